"""The Fortran module. test_recipes.py runs its example."""

from pathlib import Path

from conftest import ROOT, need_program, run_command
from filter_support import words


def test_each_call_sets_its_mode_and_replaces_the_last(tmp_path):
    need_program("gfortran")
    sources = [ROOT / "include" / "h5warp.f90", Path(__file__).parent / "programs" / "settings.f90"]
    options = ["-shlib", "-std=f2008", "-Wall", "-Werror"]
    run_command(need_program("h5fc"), *options, *sources, "-o", "settings", cwd=tmp_path)
    lines = run_command(tmp_path / "settings").stdout.splitlines()
    printed = [tuple(int(word) % 2**32 for word in line.split()) for line in lines]
    assert printed == [
        (1, 3, *words(1e-3)),
        (1, 4, *words(0.25)),
        (1, 0, 0, 0),
        (1, 35, *words(2)),
        (1, 19, *words(1e-3)),
    ]

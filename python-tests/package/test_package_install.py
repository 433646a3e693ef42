"""Builds the package, installs it outside the checkout by each route, and runs the main job from it.

This compiles the project three times, so it runs only with H5WARP_TEST_INSTALL=1. CMAKE_ARGS reaches the
wheel's build; the other two leave CUDA out.
"""

import os
import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT, need_program, run_command

pytestmark = pytest.mark.skipif(
    not os.environ.get("H5WARP_TEST_INSTALL"), reason="H5WARP_TEST_INSTALL is not set"
)

CLEAN = {"PYTHONPATH": None, "HDF5_PLUGIN_PATH": None, "LD_LIBRARY_PATH": None, "timeout": 1800}
SYSTEM_LIBRARY = r"linux-vdso|ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so"

MAIN_JOB = """
import importlib.metadata, sys
import h5warp, h5py, numpy as np
assert h5warp.__file__.startswith(sys.prefix) and h5warp.__version__ == importlib.metadata.version("h5warp")
a = np.sin(np.arange(400_000, dtype="f4") / 500).reshape(400, 1000)
with h5py.File("plain.h5", "w") as plain, h5py.File("t.h5", "w") as f:
    plain["t"] = a
    f.create_dataset("t", data=a, **h5warp.Filter(abs=0.01, of=a))
with h5py.File("t.h5") as f:
    assert np.abs(h5warp.read(f["t"]) - a.astype("f8")).max() <= 0.01 and h5warp.info(f["t"]).ratio > 5
print(h5warp.PLUGIN_PATH)
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a fresh git repository, so that uncommitted changes are tested too."""
    git, copy = need_program("git"), tmp_path_factory.mktemp("repository")
    listed = run_command(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    for command in "init", "add .", "-c user.name=test -c user.email=test@example.org commit -m Copy":
        run_command(git, *command.split(), cwd=copy)
    return copy


def build(repository, kind, folder):
    run_command(sys.executable, "-m", "build", "--no-isolation", kind, "-o", folder, repository, **CLEAN)
    (built,) = folder.iterdir()
    return built


def install_and_use(folder, source, **variables):
    """Returns what `h5warp doctor` printed."""
    programs = folder / "environment" / "bin"
    run_command(sys.executable, "-m", "venv", programs.parent, **CLEAN)
    run_command(programs / "pip", "install", source, "h5py", cwd=folder, **CLEAN, **variables)

    plugins = Path(run_command(programs / "python", "-c", MAIN_JOB, cwd=folder, **CLEAN).stdout.strip())
    for arguments in "repack --abs 0.01 plain.h5 out.h5", "verify plain.h5 out.h5", "verify plain.h5 t.h5":
        run_command(programs / "h5warp", *arguments.split(), cwd=folder, **CLEAN)
    diagnosis = run_command(programs / "h5warp", "doctor", check=False, **CLEAN).stdout
    assert str(plugins) in diagnosis
    assert run_command(programs / "h5warp", "nonsense", check=False, **CLEAN).returncode == 2
    reader = "import h5py; print(h5py.File('out.h5')['t'][0, 0])"
    with_plugin = {**CLEAN, "HDF5_PLUGIN_PATH": plugins}
    assert run_command(programs / "python", "-c", reader, cwd=folder, **with_plugin).stdout == "0.0\n"

    package = plugins.parent
    assert (package / "py.typed").exists()
    for binary in *plugins.iterdir(), *(package / "lib").iterdir(), package / "bin" / "h5warp":
        for line in run_command("ldd", binary, **CLEAN).stdout.splitlines():
            assert str(package) in line or re.search(SYSTEM_LIBRARY, line), f"{binary.name} needs {line}"
    return diagnosis


def test_the_wheel(tmp_path, repository):
    wheel = build(repository, "--wheel", tmp_path / "dist")
    assert "-py3-none-linux_" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        assert {name.partition("/")[0].partition("-")[0] for name in archive.namelist()} == {"h5warp"}
    install_and_use(tmp_path, wheel)


def test_the_source_archive(tmp_path, repository):
    source = build(repository, "--sdist", tmp_path / "dist")
    with tarfile.open(source) as archive:
        assert any(name.endswith(".cu") for name in archive.getnames())
    assert "built without CUDA" in install_and_use(tmp_path, source, CMAKE_ARGS="-DH5WARP_CUDA=OFF")


def test_a_git_url(tmp_path, repository):
    assert "built without CUDA" in install_and_use(
        tmp_path, f"git+file://{repository}", CMAKE_ARGS="-DH5WARP_CUDA=OFF"
    )

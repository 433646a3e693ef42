"""Runs the Windows build under Wine, with a Windows Python and the HDF5 DLL of h5py's wheel.

scripts/ports sets H5WARP_TEST_WINDOWS_PYTHON to that Python, and WINEPREFIX.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, need_program, probe, run_command
from filter_support import stored_chunks
from port_support import licensed, need_wheel, public_functions

HERE = Path(__file__).parent
BUILD = ROOT / "build-wheel-windows"
# Wine 8 cannot load the HDF5 of later wheels.
CLIENTS = ("h5py==3.9.0", "numpy<2")


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which the wheel and its clients are installed. Its name is not plain, as users' are not."""
    wheel, folder = need_wheel("win_amd64"), tmp_path_factory.mktemp("windows") / "Zoë packages"
    platform = ["--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:", "--no-compile"]
    run_command(sys.executable, "-m", "pip", "install", *platform, "--target", folder, wheel, *CLIENTS)
    return folder


@pytest.fixture(scope="module")
def wine(site):
    """Runs a Windows program. Wine's services are started first, or they would hold the program's pipes."""
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    assert os.environ["WINEPREFIX"]
    subprocess.run(["wineserver", "--persistent"], check=False, **quiet)  # it fails if one is running
    subprocess.run(["wineboot"], check=True, **quiet)

    def run(*command, **variables):
        clean = {
            "PYTHONPATH": windows_path(site),
            "HDF5_PLUGIN_PATH": None,
            "H5WARP_THREADS": 3,
            "LC_ALL": "C.UTF-8",
        }
        # Python under Wine starts only if its standard input is a pipe.
        return run_command("sh", "-c", ': | wine "$@"', "sh", *command, **{**clean, **variables})

    yield run
    subprocess.run(["wineserver", "--kill"], check=False, **quiet)


@pytest.fixture
def python(wine):
    program = os.environ["H5WARP_TEST_WINDOWS_PYTHON"]
    return lambda code, *arguments, **options: wine(
        program, "-c", textwrap.dedent(code), *arguments, **options
    )


def test_the_plugin_reads_every_frozen_file(python, site, tmp_path):
    plugins = shutil.copytree(site / "h5warp" / "plugins", tmp_path / "plugins")
    code = "from format_support import *; print(wrongly_read(read_through_hdf5), 'h5warp' in sys.modules)"
    result = python(code, cwd=HERE.parent / "format", HDF5_PLUGIN_PATH=windows_path(plugins))
    assert result.stdout == "[] False\n"


def write_inputs(path):
    """Fields large enough to be shared among threads, with values that show a wrong rounding mode."""
    rng = np.random.default_rng(1)
    field = sum(np.sin(axis / 9) for axis in np.indices((24, 70, 90), sparse=True)) * 30
    field += rng.normal(0, 0.1, field.shape)
    holed = np.where(field > 50, np.nan, field)
    holed.flat[::997] = rng.choice([np.inf, -0.0, 1e-42, 1e30], len(holed.flat[::997]))
    arrays = {kind: field.astype(kind) for kind in ("f2", "f4", "f8", "i2", "i4", "i8")}
    arrays |= {"holed": holed.astype("f4"), "decimal": field.round(2), "swapped": field.astype(">f4")}
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, chunks=(16, 70, 90))
        file.create_dataset("small", data=arrays["f4"][0], chunks=(16, 32))


def test_it_writes_the_same_bytes_as_linux_in_any_rounding_mode(python, tmp_path):
    write_inputs(tmp_path / "in.h5")
    run_command(sys.executable, HERE / "rewrite.py", "in.h5", "linux.h5", cwd=tmp_path)
    code = """
        import ctypes, h5py, h5warp, runpy, sys
        runtime, upward = ctypes.CDLL("ucrtbase"), 0x200
        if sys.argv[3] == "upward":
            assert runtime.fesetround(upward) == 0
        one, tiny = 1.0, 1e-30
        runpy.run_path(sys.argv[4])
        assert (one + tiny > one) == (sys.argv[3] == "upward")
    """
    for mode in "nearest", "upward":
        python(code, "in.h5", f"{mode}.h5", mode, windows_path(HERE / "rewrite.py"), cwd=tmp_path)
        with h5py.File(tmp_path / "linux.h5") as linux, h5py.File(tmp_path / f"{mode}.h5") as windows:
            assert list(linux) == list(windows) and len(linux) > 40
            assert [
                name for name in linux if stored_chunks(linux[name]) != stored_chunks(windows[name])
            ] == []


def test_it_sees_a_variable_that_python_sets_and_words_its_errors(python):
    code = """
        import os
        os.environ["H5WARP_THREADS"] = "many"
        import h5warp, numpy
        h5warp.encode(numpy.zeros(9))
    """
    assert 'H5WARP_THREADS is "many"' in python(code, check=False).stderr
    code = "import h5warp, numpy; h5warp.decode(h5warp.encode(numpy.zeros(1234))[:-1])"
    errors = python(code, check=False, H5WARP_LOG=1).stderr
    assert "DamagedError" in errors and "1 chunks, 9872 raw bytes" in errors


def test_the_command_says_that_it_needs_linux(python):
    result = python("from h5warp.__main__ import main; main()", check=False)
    assert result.returncode == 1 and "only on Linux" in result.stderr


def test_a_c_program_uses_the_library_with_vectors_and_threads(wine, site, tmp_path):
    headers = re.search(r"HDF5_C_INCLUDE_DIRS:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    for library in (
        BUILD / "bin/libh5warp.dll",
        *site.glob("h5warp/plugins/h5warp_*"),
        *site.glob("h5py/*.dll"),
    ):
        shutil.copy(library, tmp_path)
    run_command(
        need_program("x86_64-w64-mingw32-gcc"),
        *(HERE / "windows_program.c", f"-I{ROOT}/include", f"-I{headers}", "-o", "program.exe"),
        *(f"-L{BUILD}/lib", "-lh5warp", "hdf5.dll"),
        cwd=tmp_path,
    )
    result = wine("program.exe", cwd=tmp_path)
    assert result.stdout.split() == [probe().vectors.decode(), "3"]
    with h5py.File(tmp_path / "program.h5") as file:
        for name in "batched", "unclosed":
            assert stored_chunks(file[name])
            assert np.array_equal(file[name][...].ravel(), np.arange(file[name].size))


def test_the_dll_exports_the_api_and_needs_only_windows_and_its_neighbours(site):
    plugin, objdump = site / "h5warp/plugins/libh5warp_plugin.dll", need_program("x86_64-w64-mingw32-objdump")
    headers = run_command(objdump, "-p", plugin).stdout
    exports = headers.partition("[Ordinal/Name Pointer] Table")[2].partition("\n\n")[0]
    assert set(re.findall(r"(\w+)$", exports, re.MULTILINE)) == public_functions()
    needed = set(re.findall(r"DLL Name: (.*)", headers)) - {"KERNEL32.dll", "ntdll.dll", "msvcrt.dll"}
    assert needed == {path.name for path in plugin.parent.iterdir()} - {plugin.name}
    assert licensed(site) == {"libdeflate", "mingw-w64", "zstd"}


def test_no_vector_move_assumes_an_aligned_stack(site):
    """Such a move would crash only by chance, and only with the instruction set that the processor picks."""
    plugin = site / "h5warp/plugins/libh5warp_plugin.dll"
    code = run_command(need_program("x86_64-w64-mingw32-objdump"), "-d", "--no-show-raw-insn", plugin).stdout
    wide = re.findall(r"vmov\w+ .*%[yz]mm.*", code)
    assert len(wide) > 1000
    assert [move for move in wide if "(" in move and move.startswith(("vmovdqa", "vmovap"))] == []

"""Finds the build under test, and gives tests a GPU marker and child processes.

The build is the folder that H5WARP_BUILD names, or build/ in the checkout.
"""

import ctypes
import functools
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("H5WARP_BUILD", ROOT / "build")).resolve()
LIBRARY = BUILD / "lib" / "libh5warp.so"

# HDF5 reads its plugin path once, so this comes before any test imports h5py.
os.environ["HDF5_PLUGIN_PATH"] = str(BUILD / "plugins")
sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(BUILD / "python"), str(ROOT / "python-tests"), os.environ.get("PYTHONPATH")])
)


class System(ctypes.Structure):
    _fields_ = (
        ("built_with_cuda", ctypes.c_int),
        ("gpu_usable", ctypes.c_int),
        ("device", ctypes.c_int),
        ("driver_version", ctypes.c_int),
        ("threads", ctypes.c_int),
        ("gpu", ctypes.c_char * 256),
        ("vectors", ctypes.c_char * 16),
        ("backend", ctypes.c_char * 8),
    )


def probe():
    """Calls h5warp_probe in this process."""
    system = System()
    assert ctypes.CDLL(str(LIBRARY)).h5warp_probe(ctypes.byref(system)) == 0
    return system


def run_command(*command, check=True, timeout=120, cwd=None, **variables):
    """Runs a program with extra environment variables; one that is None is removed."""
    merged = {**os.environ, **variables}
    environment = {name: str(value) for name, value in merged.items() if value is not None}
    result = subprocess.run(
        [str(word) for word in command],
        env=environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
    )
    if check:
        assert result.returncode == 0, f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


def run_python(code, *arguments, **options):
    """Runs Python code in a child, since the H5WARP_ variables are read once in a process."""
    return run_command(sys.executable, "-c", textwrap.dedent(code), *arguments, **options)


def need_program(name):
    """The path of a program, or a skip if it is not installed."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@functools.cache
def why_no_gpu():
    """Empty if a GPU is usable. A child finds out, so that this process need not start CUDA."""
    code = "import conftest; s = conftest.probe(); print('' if s.gpu_usable else s.gpu.decode() or 'none')"
    return run_python(code, H5WARP_BACKEND="auto").stdout.strip()


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a usable GPU")
    if not LIBRARY.exists():
        raise pytest.UsageError(f"there is no build in {BUILD}: run scripts/test, or set H5WARP_BUILD")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and why_no_gpu():
        pytest.skip(f"no usable GPU: {why_no_gpu()}")


@pytest.fixture(scope="session")
def gpu():
    """Skips the test without a usable GPU, as the marker of the same name does."""
    if why_no_gpu():
        pytest.skip(f"no usable GPU: {why_no_gpu()}")


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def backend(request):
    """Each value of H5WARP_BACKEND that forces a back end."""
    return request.param

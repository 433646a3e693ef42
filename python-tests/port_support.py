"""Finds the wheels that scripts/wheel has built, in the folder that H5WARP_TEST_WHEELS names."""

import importlib.metadata
import os
import zipfile
from pathlib import Path

import h5warp
import pytest
from conftest import LIBRARY, need_program, run_command


def need_wheel(platform):
    folder = os.environ.get("H5WARP_TEST_WHEELS") or pytest.skip("H5WARP_TEST_WHEELS is not set")
    wheel = Path(folder, f"h5warp-{h5warp.__version__}-py3-none-{platform}.whl").resolve()
    assert wheel.exists()
    return wheel


def unpack(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def licensed(folder):
    """The libraries whose licences an unpacked wheel has."""
    (package,) = importlib.metadata.distributions(path=[str(folder)], name="h5warp")
    texts = [file for file in package.files if "bundled" in file.parts]
    assert all("copyright" in file.locate().read_text(errors="replace").lower() for file in texts)
    return {file.parts[file.parts.index("bundled") + 1] for file in texts}


def public_functions():
    """What the library exports on Linux."""
    listed = run_command(need_program("nm"), "-D", "--defined-only", "--format=just-symbols", LIBRARY).stdout
    assert "h5warp_write" in listed
    return set(listed.split())

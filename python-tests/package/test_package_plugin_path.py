"""The documented HDF5_PLUGIN_PATH adds h5warp, and keeps the plugins that were found without it."""

import os
import sys

import h5py
import h5warp
import pytest
from conftest import BUILD, run_command, run_python

PATH = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])


@pytest.fixture(params=["tool", "python"])
def plugin_path(request):
    command = {
        "tool": [BUILD / "bin/h5warp", "plugin-path"],
        "python": [sys.executable, "-c", "import h5warp; print(h5warp.plugin_path())"],
    }[request.param]
    return lambda before: run_command(*command, HDF5_PLUGIN_PATH=before, PATH=PATH).stdout.rstrip("\n")


def test_folders_that_were_set_stay_once_and_in_order(plugin_path, tmp_path):
    first, second = tmp_path / "it's b", tmp_path / "a"
    first.mkdir()
    second.mkdir()
    before = f"{first}:{tmp_path}/absent::{h5warp.PLUGIN_PATH}:{second}"
    assert plugin_path(before) == f"{h5warp.PLUGIN_PATH}:{first}:{second}"


def test_netcdf4_and_hdf5plugin_keep_their_filters(plugin_path, tmp_path):
    pytest.importorskip("netCDF4")
    pytest.importorskip("hdf5plugin")
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("t", data=range(1000), **h5warp.Filter())
    code = """
        import h5py, hdf5plugin, netCDF4
        assert netCDF4.Dataset("a.h5")["t"][999] == 999
        with netCDF4.Dataset("b.nc", "w") as nc:
            nc.createDimension("x", 1000)
            for name in "zstd", "bzip2", "blosc_lz":
                nc.createVariable(name, "i4", ["x"], compression=name)[:] = range(1000)
        with h5py.File("b.nc") as theirs, h5py.File("c.h5", "w") as f:
            assert [theirs[name][999] for name in ("zstd", "bzip2", "blosc_lz")] == [999] * 3
            for setting in hdf5plugin.Bitshuffle(), hdf5plugin.Zstd(), hdf5plugin.Blosc2():
                f.create_dataset(None, data=range(1000), **setting)
            hdf5plugin.register("blosc")
            f.create_dataset(None, data=range(1000), **hdf5plugin.Blosc())
    """
    run_python(code, cwd=tmp_path, HDF5_PLUGIN_PATH=plugin_path(None))

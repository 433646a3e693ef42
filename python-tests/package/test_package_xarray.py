"""xarray writes through h5netcdf, and reads with both engines, alone and under Dask."""

import contextlib

import h5py
import h5warp
import numpy as np
import pytest
from conftest import run_python
from package_support import largest_error, wave

xr = pytest.importorskip("xarray")
pytest.importorskip("h5netcdf")
pytest.importorskip("netCDF4")
pytest.importorskip("dask")

DATA = wave((8, 60, 70))


@pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])
def test_each_engine_reads_under_each_scheduler(tmp_path, engine):
    lazy = xr.Dataset({"t": (("time", "y", "x"), DATA)}).chunk(time=2)
    encoding = {**h5warp.Filter(abs=0.05).encoding, "chunksizes": (2, 60, 70)}
    lazy.to_netcdf(tmp_path / "a.nc", engine="h5netcdf", encoding={"t": encoding})
    with h5py.File(tmp_path / "a.nc") as f:
        assert (h5warp.info(f["t"]).bound, f["t"].chunks) == (0.05, (2, 60, 70))
        assert largest_error(f["t"], DATA) <= 0.05
        largest = float(f["t"][...].max())
    code = """
        import sys, dask, xarray, h5warp
        with xarray.open_dataset(sys.argv[1], engine=sys.argv[2], chunks={}) as ds:
            with dask.config.set({"multiprocessing.initializer": h5warp.register, "num_workers": 2}):
                for scheduler in "synchronous", "threads", "processes":
                    print(float(ds.t.max().compute(scheduler=scheduler)))
    """
    printed = run_python(code, tmp_path / "a.nc", engine, HDF5_PLUGIN_PATH=None).stdout
    assert [float(line) for line in printed.split()] == [largest] * 3


@pytest.mark.filterwarnings("ignore:only one missing value")
def test_range_heeds_a_variables_fill_values():
    variable = xr.DataArray([-999.0, -888, 2, 10], attrs={"missing_value": -888})
    variable.encoding["_FillValue"] = -999.0
    assert (
        h5warp.Filter(range=0.5, of=variable).bound
        == h5warp.Filter(range=0.5, of=variable.chunk(2)).bound
        == 4
    )


@pytest.mark.parametrize("packed", [False, True])
def test_range_heeds_valid_limits_in_the_units_that_it_reads(tmp_path, packed):
    import netCDF4

    with netCDF4.Dataset(tmp_path / "a.nc", "w") as nc:
        variable = nc.createVariable("t", "f4", nc.createDimension("x", 4).name)
        variable[:] = [-50, 2, 10, 77]
        variable.valid_range = np.array([0, 10], "f4")
        if packed:
            variable.scale_factor, variable.add_offset = np.float32(-2), np.float32(100)
        expected = 8 if packed else 4
        with pytest.warns(UserWarning, match="scale_factor") if packed else contextlib.nullcontext():
            assert h5warp.Filter(range=0.5, of=variable).bound == expected
    ds = xr.load_dataset(tmp_path / "a.nc")
    with pytest.warns(UserWarning, match="scale_factor") if packed else contextlib.nullcontext():
        assert h5warp.Filter(range=0.5, of=ds.t).bound == expected


@pytest.mark.parametrize("place", ["attrs", "encoding"])
@pytest.mark.parametrize("name", ["missing_value", "_FillValue"])
def test_missing_and_invalid_values_stay_so(tmp_path, place, name):
    import netCDF4

    gaps = np.random.default_rng(0).random(DATA.shape) < 0.1
    values = np.where(gaps, np.float32(-9.99 if place == "attrs" else np.nan), DATA)
    ds = xr.Dataset(
        {"t": (("time", "y", "x"), values, {"valid_min": np.float32(-30.3), "valid_max": np.float32(17.7)})}
    )
    getattr(ds.t, place)[name] = np.float32(-9.99)
    ds.t.encoding.update(h5warp.Filter(abs=0.5, of=ds.t).encoding)
    ds.to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    back = xr.load_dataset(tmp_path / "a.nc").t.values
    assert (np.isnan(back) == gaps).all()
    assert 0.1 < largest_error(back[~gaps], DATA[~gaps]) <= 0.5
    with netCDF4.Dataset(tmp_path / "a.nc") as nc:
        mask = gaps | (np.float32(-30.3) > DATA) | (np.float32(17.7) < DATA)
        assert (nc["t"][:].mask == mask).all()
        setting = h5warp.Filter(abs=0.9, of=nc["t"])
    with h5py.File(tmp_path / "b.h5", "w", rdcc_nbytes=0) as f:
        copy = f.create_dataset("t", data=np.where(gaps, np.float32(-9.99), DATA), **setting)[...]
    assert (
        (copy == np.float32(-9.99)) | (copy < np.float32(-30.3)) | (copy > np.float32(17.7)) == mask
    ).all()


def test_a_variable_may_be_saved_with_another_fill_value(tmp_path):
    ds = xr.Dataset({"t": (("time", "y", "x"), np.where(DATA > 30, np.nan, DATA))})
    ds.t.encoding.update(_FillValue=1e20, missing_value=1e20)
    encoding = {**h5warp.Filter(abs=0.5, of=ds.t).encoding, "_FillValue": -9.99}
    ds.to_netcdf(tmp_path / "a.nc", engine="h5netcdf", encoding={"t": encoding})
    assert (xr.load_dataset(tmp_path / "a.nc").t.isnull() == (DATA > 30)).all()

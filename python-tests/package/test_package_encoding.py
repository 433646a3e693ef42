"""h5warp.encoding saves an opened dataset again with each variable's own setting."""

import io

import h5py
import h5warp
import numpy as np
import pytest
from conftest import BUILD, run_command
from package_support import wave

xr = pytest.importorskip("xarray")
pytest.importorskip("h5netcdf")
pytest.importorskip("netCDF4")

DATA = wave((6, 60, 70))
AXES = ("time", "y", "x")
ENGINES = pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])


def settings(path):
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset) and item.shape:
            is_ours = str(h5warp.FILTER_ID) in item._filters
            info = h5warp.info(item) if is_ours else None
            found[name] = (info.mode, info.bound, info.level, info.chunks) if info else item.compression

    with h5py.File(path) as f:
        f.visititems(note)
    return found


def save(opened, path, **options):
    opened.to_netcdf(path, engine="h5netcdf", encoding=h5warp.encoding(opened, **options))


@pytest.fixture
def sample():
    ds = xr.Dataset(
        {
            "t": (AXES, np.where(DATA > 30, np.nan, DATA)),
            "u": (AXES, DATA.astype("f8"), {"valid_min": -30.3}),
            "packed": (AXES, DATA),
            "count": (AXES, DATA.astype("i4")),
            "old": (AXES, DATA),
            "label": ("x", ["é"] * 70),
            "letters": ("long", [b"abc"] * 9000),
            "scalar": 1.5,
        },
        {"time": xr.date_range("2000", periods=6), "x": np.arange(70.0), "lat": (AXES[1:], DATA[0])},
    )
    ds.t.encoding["_FillValue"] = -9.99
    ds.packed.encoding.update(dtype="i2", scale_factor=0.01, add_offset=3.0, _FillValue=-32768)
    ds.old.encoding.update(zlib=True, complevel=2)
    ds.encoding["unlimited_dims"] = {"time"}
    return ds


@ENGINES
def test_each_variable_keeps_its_setting(tmp_path, sample, engine):
    sample.t.encoding.update(h5warp.Filter(abs=0.5, of=sample.t).encoding, shuffle=True, fletcher32=True)
    sample.u.encoding.update(h5warp.Filter(rel=0.01, of=sample.u, level="fast").encoding)
    sample["count"].encoding.update(h5warp.Filter(abs=2, integers=True).encoding)
    for name in "packed", "time", "lat", "label":
        sample[name].encoding.update(h5warp.Filter().encoding)
    sample.to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    with xr.open_dataset(tmp_path / "a.nc", engine=engine) as opened:
        save(opened, tmp_path / "b.nc")
        save(opened.u, tmp_path / "u.nc")
        again = xr.load_dataset(tmp_path / "b.nc")
        # A value that was stored exactly may be rounded this time, within its bound.
        xr.testing.assert_identical(again.drop_vars("u"), opened.drop_vars("u"))
    assert (abs(again.u - sample.u) <= 0.01 * abs(sample.u)).all()
    assert settings(tmp_path / "b.nc") == {**settings(tmp_path / "a.nc"), "label": None}
    assert settings(tmp_path / "b.nc")["count"][:2] == ("abs", 2)
    assert settings(tmp_path / "u.nc")["u"][:3] == ("rel", 0.01, "fast")
    with h5py.File(tmp_path / "b.nc") as f:
        assert (f["packed"].dtype, f["t"].fillvalue, f["t"].fletcher32) == ("i2", np.float32(-9.99), True)


@ENGINES
def test_a_converted_file_and_parts_of_it(tmp_path, sample, engine):
    sample.to_netcdf(tmp_path / "in.nc", engine="netcdf4")
    run_command(BUILD / "bin/h5warp", "repack", "--range", "1e-3", tmp_path / "in.nc", tmp_path / "a.nc")
    before = settings(tmp_path / "a.nc")
    assert (before["t"][0], before["count"][0]) == ("abs", "lossless")
    with xr.open_dataset(tmp_path / "a.nc", engine=engine) as opened:
        for part in opened, opened.isel(x=slice(5)), opened.isel(y=3), opened.isel(x=slice(0)):
            save(part, tmp_path / "b.nc")
            xr.testing.assert_identical(xr.load_dataset(tmp_path / "b.nc"), part)
            after = settings(tmp_path / "b.nc")
            assert all(after[name][:3] == before[name][:3] for name in ("t", "u", "count", "packed"))


def test_groups_file_objects_and_renamed_variables(tmp_path):
    tree = xr.DataTree.from_dict({name: xr.Dataset({"t": (AXES, DATA)}) for name in ("a", "b")})
    bounds = {"/a": 0.5, "/b": 0.01}
    given = {name: {"t": h5warp.Filter(abs=bound).encoding} for name, bound in bounds.items()}
    path, copy = tmp_path / "a.nc", tmp_path / "b.nc"
    tree.to_netcdf(path, engine="h5netcdf", encoding=given)
    with xr.open_datatree(path) as opened:
        save(opened, copy)
    assert settings(copy) == settings(path)

    opened = xr.load_dataset(path, group="b")
    with pytest.raises(ValueError, match="group="):
        h5warp.encoding(opened)
    save(opened, copy, group="b")
    assert settings(copy)["t"][1] == 0.01
    with pytest.warns(UserWarning, match="no variable 'v'"):
        save(opened.rename(t="v"), copy)
    assert settings(copy)["v"][0] == "lossless"

    file = io.BytesIO(path.read_bytes())
    opened = xr.load_dataset(file, group="a", engine="h5netcdf")
    with pytest.raises(FileNotFoundError, match="source="):
        h5warp.encoding(opened, group="a")
    save(opened, copy, group="a", source=file)
    assert settings(copy)["t"][1] == 0.5

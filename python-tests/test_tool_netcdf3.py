"""netCDF-3 input: readers see the same in the copy, untidy files convert, and truncated ones do not."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import run_command
from tool_support import bounds, field, info, largest_error, read, refused, repack, tool

netCDF4 = pytest.importorskip("netCDF4")
scipy_io = pytest.importorskip("scipy.io")

FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
TEMPERATURE = field((7, 40, 50))


def write_model(path, file_format="NETCDF3_CLASSIC"):
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        file.setncatts({"title": "Modèle", "empty": "", "levels": np.arange(3, dtype="i2")})
        lengths = {"y": 40, "time": None, "x": 50, "unused": 2, "station": 3, "letters": 5}
        for name, length in lengths.items():
            file.createDimension(name, length)
        temperature = file.createVariable("temp", "f4", ("time", "y", "x"), fill_value=-999)
        temperature.setncatts({"units": "K", "long_name": "temperature", "valid_range": np.float32([0, 400])})
        temperature[:] = TEMPERATURE
        file.createVariable("time", "f8", "time")[:] = np.arange(7) / 3
        file.createVariable("x", "f4", "x")[:] = np.arange(50) / 7
        file.createVariable("y", "i2", "x")[:] = np.arange(50)  # not the coordinate of y
        file.createVariable("station", "S1", ("station", "letters"))[:] = np.full((3, 5), b"a")
        file.createVariable("crs", "i4")[...] = 4326
        file.createVariable("unwritten", "f8", ("y", "x"))
        for kind in ["i1", "i2"] + ["u1", "u2", "u4", "i8", "u8"] * (file_format == "NETCDF3_64BIT_DATA"):
            file.createVariable(kind, kind, ("time", "station"))[:5] = np.arange(15).reshape(5, 3)
    return path


def contents(path):
    """All that netCDF4-python sees, in its order, without the record of the conversion."""

    def attributes(owner):
        names = [name for name in owner.ncattrs() if name not in ("history", "h5warp_loss")]
        return [(name, repr(owner.getncattr(name))) for name in names]

    with netCDF4.Dataset(path) as file:
        dimensions = [(name, len(size), size.isunlimited()) for name, size in file.dimensions.items()]
        variables = [
            (name, each.dtype, each.dimensions, attributes(each), each[...].tolist())
            for name, each in file.variables.items()
        ]
        return attributes(file), dimensions, variables


@pytest.mark.parametrize("file_format", FORMATS)
def test_the_copy_is_the_same_to_netcdf(tmp_path, file_format):
    source = write_model(tmp_path / "in.nc", file_format)
    copy = repack(source, "--gzip", name="out.nc")
    assert contents(copy) == contents(source)
    tool("verify", source, copy)
    if shutil.which("ncdump"):
        before, after = (run_command("ncdump", "-h", path).stdout.splitlines()[1:] for path in (source, copy))
        assert [line for line in after if ":history" not in line] == before
        assert run_command("ncdump", "-k", copy).stdout == "netCDF-4\n"


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_reads_the_copy_and_netcdf_appends_to_it(tmp_path, engine):
    xarray = pytest.importorskip("xarray")
    source = write_model(tmp_path / "in.nc")
    copy = repack(source, "--gzip", name="out.nc")
    xarray.testing.assert_equal(xarray.load_dataset(source), xarray.load_dataset(copy, engine=engine))
    with netCDF4.Dataset(copy, "a") as file:
        file["temp"][7] = 1
        file.createVariable("new", "f4", ("time", "y"))[:] = 2
    assert xarray.load_dataset(copy, engine="netcdf4")["new"].shape == (8, 40)


def test_bounds_follow_the_conventions_and_verify_reads_the_original(tmp_path):
    source = write_model(tmp_path / "in.nc")
    copy = repack(source, "--abs", "0.01")
    assert bounds(copy) == {"/temp": ("abs", 0.01), "/unwritten": ("abs", 0.01)}
    assert info(source)["/temp"]["stored_bytes"] == TEMPERATURE.nbytes
    tool("verify", source, copy)
    with netCDF4.Dataset(source, "a") as file:
        file["temp"][3, 2, 1] += 1
    assert "first at (3, 2, 1)" in tool("verify", source, copy, status=1).stdout


def test_reader_processes_share_a_large_variable(tmp_path):
    values = field((3, 300, 401), "f8")
    with netCDF4.Dataset(tmp_path / "in.nc", "w", format="NETCDF3_CLASSIC") as file:
        for name, length in zip("zyx", values.shape, strict=True):
            file.createDimension(name, length)
        file.createVariable("t", "f8", tuple("zyx"))[:] = values
    assert largest_error(read(repack(tmp_path / "in.nc", "--gzip", H5WARP_THREADS="3"), "t"), values) == 0


def test_the_library_in_the_netcdf4_package_gives_the_same_bytes(tmp_path):
    libraries = list(Path(netCDF4.__file__).parent.parent.glob("net*4.libs/libnetcdf*"))
    if not libraries:
        pytest.skip("netCDF4 has no library of its own")
    source = write_model(tmp_path / "in.nc")
    other = repack(source, name="other.nc", H5WARP_NETCDF_LIBRARY=libraries[0])
    assert other.read_bytes() == repack(source).read_bytes()


def test_only_netcdf3_needs_the_library(tmp_path):
    source = write_model(tmp_path / "in.nc")
    assert "netCDF library" in refused(source, H5WARP_NETCDF_LIBRARY=tmp_path / "missing.so")
    repack(repack(source), name="again.nc", H5WARP_NETCDF_LIBRARY=tmp_path / "missing.so")


@pytest.mark.parametrize("file_format", FORMATS)
def test_a_truncated_file_is_refused(tmp_path, file_format):
    source = write_model(tmp_path / "in.nc", file_format)
    whole = source.read_bytes()
    for length in 8, 60, 500, len(whole) // 2, len(whole) - 3:  # the last two bytes may be padding
        source.write_bytes(whole[:length])
        assert "truncated" in refused(source)


@pytest.mark.parametrize("records", [0, 1, 5])
def test_a_lone_record_variable_has_no_padding(tmp_path, records):
    with netCDF4.Dataset(tmp_path / "in.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("time", None)
        file.createVariable("count", "i1", "time")[:records] = np.arange(records)
    assert contents(repack(tmp_path / "in.nc", "--gzip")) == contents(tmp_path / "in.nc")


def write_untidy(path, kind, attributes, name="v"):
    with scipy_io.netcdf_file(path, "w") as file:
        file.createDimension("n", 4)
        variable = file.createVariable(name, kind, ("n",))
        variable[:] = [1, 2, 3, 4]
        for key, value in attributes.items():
            setattr(variable, key, value)
    return path


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("f", {"_FillValue": np.float64(1e20)}, {"_FillValue": np.float32(1e20)}),
        ("f", {"_FillValue": "-999."}, {"_FillValue": np.float32(-999)}),
        ("h", {"_FillValue": np.float32(-999)}, {"_FillValue": np.int16(-999)}),
        ("h", {"_FillValue": np.int32(99999)}, {"missing_value": np.int32(99999)}),
        ("f", {"_FillValue": np.float32([2, 3])}, {"missing_value": np.float32([2, 3])}),
        (
            "f",
            {"_FillValue": np.float64([1, 2]), "missing_value": "-"},
            {"_FillValue_": np.float64([1, 2]), "missing_value": "-"},
        ),
        ("f", {"NAME": "v", "CLASS": "IMAGE"}, {"NAME_": "v", "CLASS_": "IMAGE"}),
    ],
)
def test_untidy_attributes_convert_with_a_warning(tmp_path, kind, given, expected):
    source, copy = write_untidy(tmp_path / "in.nc", kind, given), tmp_path / "out.nc"
    warnings = tool("repack", source, copy).stderr
    assert f"{next(iter(given))} of v" in warnings
    with netCDF4.Dataset(copy) as file:
        assert repr(file["v"].__dict__) == repr(expected)
    tool("verify", source, copy)


@pytest.mark.parametrize(("name", "repaired"), [("m/s", "m_s"), ("té", "t_xe9")])  # SciPy writes Latin-1
def test_a_forbidden_name_converts_with_a_warning(tmp_path, name, repaired):
    source = write_untidy(tmp_path / "in.nc", "f", {}, name=name)
    assert f"becomes {repaired}" in tool("repack", source, tmp_path / "out.nc").stderr
    assert read(tmp_path / "out.nc", repaired).tolist() == [1, 2, 3, 4]


def test_a_copy_that_is_larger_says_why(tmp_path):
    source = write_untidy(tmp_path / "in.nc", "f", {})
    assert "to describe each variable" in tool("repack", source, tmp_path / "out.nc").stderr

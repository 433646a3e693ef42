"""repack on netCDF-4 files, as ncgen, nccopy, netCDF4-python and xarray write them."""

import numpy as np
import pytest
from conftest import need_program, run_command, run_python
from tool_support import bounds, field, largest_error, read, repack, row, tool

CDL = """
netcdf model {
types:
  ubyte enum cloud { clear = 0, stratus = 1, unknown = 255 } ;
  compound wind { float u ; float v ; } ;
  int(*) ragged ;
  opaque(5) blob ;
dimensions:
  time = UNLIMITED ; lev = 3 ; y = 2 ; x = 4 ; nv = 2 ; name_length = 6 ; unused = 7 ; later = UNLIMITED ;
variables:
  double time(time) ; time:units = "days since 2000-01-01" ; time:bounds = "time_edges" ;
  double time_edges(time, nv) ;
  float lev(lev) ;
  float zonal(y, x) ;
  float meridional(y, x) ;
  float temp(lev, y, x) ;
    temp:units = "K" ; temp:coordinates = "zonal meridional" ; temp:_FillValue = -999.f ;
    temp:_DeflateLevel = 4 ; temp:_Shuffle = "true" ; temp:_Fletcher32 = "true" ;
    string temp:tags = "one", "two" ; wind temp:prevailing = {1, 2} ;
  float nv(y) ;
  float never_written(time, y, x) ;
  float empty(later, x) ;
  int crs ; crs:grid_mapping_name = "latitude_longitude" ;
  char station(y, name_length) ;
  string label(time) ;
  cloud sky(y) ;
  wind flow(y) ;
  ragged counts(y) ;
  blob raw(y) ;
  :title = "A model" ; :z = 1 ; :a = 2. ; :empty = "" ;
data:
  time = 0.1, 1.1 ; time_edges = 0.01, 1.01, 1.01, 2.01 ; lev = 1000.5, 850.5, 500.5 ;
  zonal = 1.1, 2.2, 3.3, 4.4, 5.5, 6.6, 7.7, 8.8 ; meridional = 1.1, 2.2, 3.3, 4.4, 5.5, 6.6, 7.7, 8.8 ;
  temp = 1.3, 2.6, _, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, _, 24.7 ;
  nv = 1.5, 2.5 ; crs = 4326 ; station = "Oslo", "Bergen" ;
  label = "first", "second" ; sky = clear, stratus ; flow = {1, 2}, {3, 4} ; counts = {1, 2}, {3} ;
  raw = 0X0102030405, 0X060708090A ;
group: ocean {
  dimensions: depth = 2 ;
  variables: double salt(time, depth) ; salt:coordinates = "height" ;
    double height(depth) ; wind drift(depth) ;
  data: salt = 35.1, 35.2, 35.3, 35.4 ; height = -1.5, -2.5 ;
}
}
"""

WRITERS = {
    "netCDF4": """
        import netCDF4
        with netCDF4.Dataset(path, "w") as file:
            for name, size in zip(("time", "y", "x"), (None, *values.shape[1:])):
                file.createDimension(name, size)
                file.createVariable(name, "f8", (name,))[:] = np.arange(size or len(values)) / 3
            temp = file.createVariable("temp", "f4", ("time", "y", "x"), zlib=True, fill_value=-999)
            temp[:] = np.ma.masked_invalid(values)
            temp.setncatts({f"note{n}": n for n in range(20, 0, -1)})
        """,
    "xarray": """
        import xarray
        days = np.arange("2000-01-01", "2000-01-13", dtype="M8[D]").astype("M8[ns]")
        coordinates = {"time": days, "east": (("y", "x"), values[1] / 7), "x": np.arange(50) / 3}
        variables = {"temp": (("time", "y", "x"), values), "flag": ("time", ["a"] * 12)}
        xarray.Dataset(variables, coordinates).to_netcdf(path, engine=engine, unlimited_dims=["time"])
        """,
}


def ncdump(path, *options):
    return run_command(need_program("ncdump"), "-n", "file", *options, path).stdout


def ncgen(folder, text, kind="nc4"):
    (folder / "in.cdl").write_text(text)
    run_command(need_program("ncgen"), "-k", kind, "-o", folder / "in.nc", folder / "in.cdl")
    return folder / "in.nc"


def test_ncdump_shows_no_difference(tmp_path):
    source = ncgen(tmp_path, CDL)
    target = repack(source)
    assert "Bergen" in ncdump(source)
    assert ncdump(target) == ncdump(source)
    assert ncdump(repack(target, "--gzip", name="back.nc")) == ncdump(source)


def test_a_bound_with_no_name_spares_coordinates(tmp_path):
    source = ncgen(tmp_path, CDL)
    target = tmp_path / "out.nc"
    report = tool("repack", "--abs", "0.5", source, target).stdout
    assert ncdump(target, "-h") == ncdump(source, "-h")
    assert set(bounds(target)) == {"/ocean/salt", "/never_written", "/empty"}
    for name in "/temp", "/_nc4_non_coord_nv":
        assert row(report, name)[-4:] == ["too", "small", "to", "gain"]
    for name in "/time", "/time_edges", "/lev", "/zonal", "/meridional", "/ocean/height":
        assert row(report, name)[-1] == "coordinate"
    tool("verify", source, target)


def test_a_variable_named_like_a_dimension_goes_by_its_netcdf_name(tmp_path):
    assert bounds(repack(ncgen(tmp_path, CDL), "--abs", "nv=0.5")) == {"/_nc4_non_coord_nv": ("abs", 0.5)}


def test_the_classic_model_stays_classic(tmp_path):
    source = ncgen(
        tmp_path, "netcdf a { dimensions: x = 900 ; variables: float t(x) ; data: t = 1 ; }", "nc7"
    )
    assert ncdump(repack(source), "-k") == "netCDF-4 classic model\n"


@pytest.mark.parametrize(
    ("writer", "engine"), [("netCDF4", "netCDF4"), ("xarray", "netCDF4"), ("xarray", "h5netcdf")]
)
def test_files_from_python_stay_usable(tmp_path, writer, engine):
    for module in {writer, engine, "netCDF4"}:
        if run_python(f"import {module}", check=False).returncode:
            pytest.skip(f"{module} is not installed")
    values = field()
    values[0, :9] = np.nan
    np.save(tmp_path / "values.npy", values)
    source = tmp_path / "in.nc"
    preamble = f"""
        import numpy as np
        path, engine, values = {str(source)!r}, {engine.lower()!r}, np.load({str(tmp_path / "values.npy")!r})
        """
    run_python(preamble + WRITERS[writer])
    target = repack(source, "--range", "1e-3")
    bound = 1e-3 * (float(np.nanmax(values)) - float(np.nanmin(values)))
    assert bounds(target) == {"/temp": ("abs", bound)}
    assert ncdump(target, "-h") == ncdump(source, "-h")

    append = f"""
        import netCDF4
        with netCDF4.Dataset({str(target)!r}, "a") as file:
            assert np.ma.count_masked(file["temp"][:]) == 9 * 50
            file["temp"][12] = values[5]
        """
    run_python(preamble + append)
    assert largest_error(read(target, "temp")[1:], values[[*range(1, 12), 5]]) <= bound


def test_netcdfs_default_fill_is_no_part_of_the_range(tmp_path):
    source = ncgen(
        tmp_path, "netcdf a { dimensions: x = 4 ; variables: float t(x) ; data: t = 1, _, 9, 4 ; }"
    )
    run_command(need_program("nccopy"), source, tmp_path / "copy.nc")  # which drops HDF5's fill value
    assert bounds(repack(tmp_path / "copy.nc", "--range", "t=0.25")) == {"/t": ("abs", 2)}

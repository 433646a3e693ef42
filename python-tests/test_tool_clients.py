"""A converted file serves the programs that its original served."""

import os

import h5py
import numpy as np
import pytest
from conftest import need_program, run_command, run_python
from tool_support import FILTER_ID, field, filter_ids, info, read, repack, stored_chunks, write


def need_modules(*modules):
    if run_python(f"import {', '.join(modules)}", check=False).returncode:
        pytest.skip(f"needs {' and '.join(modules)}")


@pytest.mark.parametrize("words", [["--abs", "*=0.1", "--chunks", "3000"], ["--abs", "0.1"], ["--gzip"]])
def test_pandas_reads_queries_and_appends(tmp_path, words):
    need_modules("pandas", "tables")
    preamble = f"""
        import os, numpy as np, pandas as pd
        os.chdir({str(tmp_path)!r})
        random = np.random.default_rng(0)
        frame = pd.DataFrame({{"depth": random.random(9000), "n": np.arange(9000), "tag": "a"}})
        series = pd.Series(np.arange(9000), index=frame.depth)
        """
    create = """
        frame.to_hdf("in.h5", key="rows", format="table", data_columns=["depth"], complevel=1)
        series.to_hdf("in.h5", key="fixed")
        """
    use = f"""
        assert pd.read_hdf("out.h5", "rows").equals(frame)
        assert pd.read_hdf("out.h5", "rows", where="depth < 0.01").equals(frame[frame.depth < 0.01])
        assert pd.read_hdf("out.h5", "fixed").equals(series) or {"*=0.1" in words}
        frame.to_hdf("out.h5", key="rows", append=True)
        assert len(pd.read_hdf("out.h5", "rows", where="depth < 0.01")) == 2 * (frame.depth < 0.01).sum()
        """
    run_python(preamble + create)
    target = repack(tmp_path / "in.h5", *words)
    index = "rows/_i_table/depth/sortedLR"
    assert stored_chunks(target, index) == stored_chunks(tmp_path / "in.h5", index)
    run_python(preamble + use)


def test_a_bound_on_integers_spares_the_index_and_dates_of_a_pandas_frame(tmp_path):
    need_modules("pandas", "tables")
    preamble = f"""
        import os, numpy as np, pandas as pd
        os.chdir({str(tmp_path)!r})
        n = np.random.default_rng(0).integers(0, 900, (3, 9000))
        frame = pd.DataFrame({{"a": n[0], "b": n[1].cumsum(), "n": n[2], "when": n[1].astype("M8[ns]")}})
        indexes = {{"plain": "b", "dated": "when", "multi": ["a", "b"]}}
        frames = {{key: frame.set_index(index) for key, index in indexes.items()}}
        """
    run_python(preamble + "for key in frames: frames[key].to_hdf('in.h5', key=key)")
    repack(tmp_path / "in.h5", "--abs", "2", "--integers")
    check = """
        for key, old in frames.items():
            new = pd.read_hdf("out.h5", key)
            assert new.index.equals(old.index) and abs(new.n.values - old.n.values).max() == 2
            assert key == "dated" or new.when.equals(old.when)
        """
    run_python(preamble + check)


@pytest.fixture
def series(tmp_path):
    """A converted netCDF file of three time steps."""
    need_modules("netCDF4", "xarray")
    run_python(f"""
        import netCDF4, numpy as np
        with netCDF4.Dataset({str(tmp_path / "in.nc")!r}, "w") as file:
            for name, size in ("time", None), ("y", 90), ("x", 100):
                file.createDimension(name, size)
                file.createVariable(name, "f8", name)[:] = np.arange(size or 3)
            file["time"].units = "days since 2000-01-01"
            file.createVariable("lat", "f8", ("y", "x"))[:] = np.arange(9000).reshape(90, 100)
            file.createVariable("t", "f4", ("time", "y", "x"), zlib=True)[:] = np.ones((3, 90, 100))
            file.createVariable("profile", "f4", ("time", "y"))[:] = np.ones((3, 90))
        """)
    return repack(tmp_path / "in.nc", "--abs", "0.01", name="out.nc")


def test_the_header_and_the_axes_need_no_plugin(series):
    program = f"""
        import xarray
        file = xarray.open_dataset({str(series)!r})
        assert file.time.dt.day.values.tolist() == [1, 2, 3] and file.x[-1] == 99 and file.lat[1, 0] == 100
        """
    run_python(program, HDF5_PLUGIN_PATH=None)
    assert info(series)["/lat"]["ratio"] > 2


def test_nccopy_can_fix_the_unlimited_axis(series):
    run_command(need_program("nccopy"), "-u", series, series.with_name("fixed.nc"))
    assert (read(series.with_name("fixed.nc"), "profile") == 1).all()


APPEND_IN_C = """
#include <hdf5.h>
int main(int count, char **words)
{
    static float step[90 * 100];
    for (int i = 0; i < 90 * 100; i++)
        step[i] = 5;
    hid_t file = H5Fopen(words[1], H5F_ACC_RDWR, H5P_DEFAULT), t = H5Dopen2(file, "t", H5P_DEFAULT);
    hsize_t shape[] = {4, 90, 100}, start[] = {3, 0, 0}, size[] = {1, 90, 100};
    if (H5Dset_extent(t, shape) < 0)
        return 1;
    hid_t space = H5Dget_space(t), memory = H5Screate_simple(3, size, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, size, NULL);
    return H5Dwrite(t, H5T_NATIVE_FLOAT, memory, space, H5P_DEFAULT, step) < 0 || H5Dclose(t) < 0 ||
           H5Fclose(file) < 0;
}
"""


@pytest.mark.parametrize("client", ["h5py", "netCDF4", "C"])
def test_a_new_process_appends_with_only_the_plugin_path(series, client):
    series = repack(series, name="again.nc")
    if client == "C":
        (series.parent / "append.c").write_text(APPEND_IN_C)
        run_command(need_program("h5cc"), "-shlib", "append.c", "-o", "append", cwd=series.parent)
        run_command(series.parent / "append", series)
    else:
        opened = "h5py.File" if client == "h5py" else "netCDF4.Dataset"
        run_python(f"""
            import {client}
            with {opened}({str(series)!r}, "a") as file:
                {"file['t'].resize(4, 0)" if client == "h5py" else ""}
                file["t"][3] = 5
            """)
    np.testing.assert_array_equal(read(series, "t")[:, 89, 99], [1, 1, 1, 5])


def test_only_large_coordinates_get_the_filter(tmp_path):
    source = write(tmp_path / "in.h5", {"lon": field((600, 500)), "lat": field((900,))})
    with h5py.File(source, "a") as file:
        file.create_dataset("time", data=field((900,)), compression=FILTER_ID)
    with h5py.File(repack(source)) as file:
        assert [FILTER_ID in filter_ids(file[name]) for name in ("lon", "lat", "time")] == [
            True,
            False,
            False,
        ]


@pytest.mark.parametrize("words", [["--abs", "0.1"], ["--rel", "*=1%"], ["--gzip", "--range", "1%"]])
def test_tiny_datasets_stay_as_they_are(tmp_path, words):
    source = write(tmp_path / "in.h5", {f"cell{n}": field((10, 3), seed=n) for n in range(100)})
    target = repack(source, *words)
    assert {entry["layout"] for entry in info(target).values()} == {"contiguous"}
    assert target.stat().st_size <= 1.1 * source.stat().st_size


@pytest.mark.parametrize("mode", [0o400, 0o664, 0o755])
def test_permissions_are_kept_whatever_the_umask(tmp_path, mode):
    source = write(tmp_path / "in.h5", {"t": field()})
    source.chmod(mode)
    groups = [1] if os.geteuid() == 0 else os.getgroups() or [os.getegid()]
    os.chown(source, -1, groups[-1])
    mask = os.umask(0o077)
    try:
        status = repack(source).stat()
    finally:
        os.umask(mask)
    assert (status.st_mode & 0o777, status.st_gid) == (mode, groups[-1])

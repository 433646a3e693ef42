"""Real clients under the launcher: C and Fortran on each HDF5, MPI, Python's packages and nccopy."""

import re
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, need_program, run_command
from run_support import (
    PROGRAMS,
    TOOL,
    field,
    filters_of,
    largest_error,
    launch,
    launch_python,
    line_with,
    settings_in,
)

sys.path.append(str(ROOT / "python-tests" / "clients"))
from client_support import MPI_VARIABLES, RELEASES, compile_statically

RAMP = (np.arange(4 * 256 * 256) % 1009 / 8).reshape(4, 256, 256)
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@each_release
def test_every_hooked_call_from_c(tmp_path, release):
    program = release.compile(PROGRAMS / "every_call.c", tmp_path / "calls", "-pthread")
    alone = run_command(program, cwd=tmp_path).stderr
    launched = launch(tmp_path, [], program).stderr
    settings = settings_in(tmp_path / "calls.h5")
    assert len(settings) >= 4
    assert set(settings.values()) == {0}
    assert all(largest_error(tmp_path / "calls.h5", name, RAMP) == 0 for name in settings)
    assert launched.count("HDF5-DIAG") == alone.count("HDF5-DIAG") == 3


@each_release
def test_fortran(tmp_path, release):
    # A module file suits only some releases of gfortran, so an HDF5 may come with its own.
    own = release.prefix and shutil.which("gfortran", path=release.prefix / "bin")
    program = release.compile(
        PROGRAMS / "plain.f90", tmp_path / "plain", "-lhdf5_fortran", compiler=own or "gfortran"
    )
    launch(tmp_path, ["--abs", "temp*=0.3"], program)
    assert settings_in(tmp_path / "fortran.h5") == {"temperature": 0.3}
    wave = 100 * np.sin(np.arange(RAMP.size) / 64).reshape(RAMP.shape)
    assert 0.1 < largest_error(tmp_path / "fortran.h5", "temperature", wave) <= 0.3001


def test_a_static_hdf5_runs_unchanged_and_is_told_the_cure(tmp_path):
    program = compile_statically(PROGRAMS / "every_call.c", tmp_path / "calls")
    assert "h5cc -shlib" in line_with(launch(tmp_path, [], program).stderr, "no HDF5 call was seen")
    assert set(settings_in(tmp_path / "calls.h5").values()) == {None}


def test_ranks_own_files_are_served_and_a_shared_one_is_left_alone(tmp_path):
    run_command(need_program("h5pcc"), "-shlib", PROGRAMS / "rank_files.c", "-o", "ranks", cwd=tmp_path)
    command = need_program("mpiexec"), "-n", 2, TOOL, "run", "--", "./ranks"
    log = run_command(*command, cwd=tmp_path, HDF5_PLUGIN_PATH=None, **MPI_VARIABLES).stderr
    assert log.count("left alone, in an MPI file: /d") == 2
    assert settings_in(tmp_path / "shared.h5") == {"d": None}
    assert largest_error(tmp_path / "shared.h5", "d", np.vstack([np.eye(256), 2 * np.eye(256)])) == 0
    for rank in range(2):
        assert settings_in(tmp_path / f"rank{rank}.h5") == {"d": 0}
        assert largest_error(tmp_path / f"rank{rank}.h5", "d", (rank + 1) * np.eye(256)) == 0


def test_h5py_netcdf4_and_pytables_in_one_process(tmp_path):
    for module in "netCDF4", "tables":
        pytest.importorskip(module)
    code = """
        import netCDF4, tables
        a = field(4, 256, 256)
        f, nc, t = h5py.File("a.h5", "w"), netCDF4.Dataset("b.h5", "w"), tables.open_file("c.h5", "w")
        with f, nc, t:
            axes = [nc.createDimension(name, n) for name, n in zip("zyx", a.shape)]
            arrays = [f.create_dataset("d", a.shape, "f4"), nc.createVariable("d", "f4", axes)]
            arrays.append(t.create_array("/", "d", 0 * a))
            for plane in range(len(a)):
                for array in arrays:
                    array[plane] = a[plane]
        with h5py.File("c.h5") as f, netCDF4.Dataset("b.h5") as nc, tables.open_file("a.h5") as t:
            assert all(abs(array[...] - a).max() <= 0.1 for array in (f["d"], nc["d"], t.root.d))
            assert not any(nc["d"].filters().values()) and t.root.d.filters.complevel == 0
    """
    launch_python(tmp_path, code, "--abs", "0.1")
    assert [settings_in(tmp_path / f"{name}.h5")["d"] for name in "abc"] == [0.1] * 3


def test_pandas_tables_answer_queries_under_a_bound(tmp_path):
    for module in "pandas", "tables":
        pytest.importorskip(module)
    code = """
        import pandas as pd
        frame = pd.DataFrame({"level": field(50000).astype("f8"), "count": np.arange(50000)})
        frame.to_hdf("a.h5", key="log", format="table", data_columns=True, complevel=1)
        assert pd.read_hdf("a.h5", "log", where="level > 289.9").equals(frame[frame.level > 289.9])
    """
    assert "lossy" not in launch_python(tmp_path, code, "--replace", "--abs", "0.1").stderr


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_saves_opens_and_saves_again(tmp_path, engine):
    pytest.importorskip("netCDF4" if engine == "netcdf4" else engine)
    code = f"""
        import xarray as xr
        a = field(1024, 32, 64)
        a[:, 0] = np.nan
        time = 1e6 + np.arange(1024) / 100
        first = xr.Dataset({{"t": (("time", "y", "x"), a)}}, {{"time": time}})
        first.to_netcdf("a.nc", engine="{engine}", unlimited_dims=["time"])
        xr.load_dataset("a.nc", engine="{engine}").to_netcdf("b.nc", engine="{engine}")
        back = xr.load_dataset("b.nc", engine="{engine}")
        assert (back.time == time).all() and np.allclose(back.t, a, 0, 0.1, equal_nan=True)
    """
    launch_python(tmp_path, code, "--abs", "0.1")
    assert settings_in(tmp_path / "a.nc")["t"] == settings_in(tmp_path / "b.nc")["t"] == 0.1


@each_release
def test_nccopy(tmp_path, release):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "in.nc", "w", format="NETCDF3_CLASSIC") as nc:
        nc.createVariable("t", "f4", [nc.createDimension(name, 300) for name in "yx"])[:] = field(300, 300)
    nccopy = release.program("nccopy")
    launch(tmp_path, [], nccopy, "-k", "nc4", "in.nc", "packed.nc")
    assert settings_in(tmp_path / "packed.nc")["t"] == 0
    launch(tmp_path, ["--keep"], nccopy, "-d", 1, "-s", "packed.nc", "gzip.nc")
    with h5py.File(tmp_path / "gzip.nc") as file:
        assert filters_of(file["t"]) == [2, 1]
    assert largest_error(tmp_path / "gzip.nc", "t", field(300, 300)) == 0


def test_a_program_that_uses_h5warp_itself(tmp_path):
    code = """
        import h5warp
        with h5py.File("a.h5", "w") as f:
            h5warp.write(f.create_dataset("own", (300, 300), "f4", **h5warp.Filter(abs=0.5)), field(300, 300))
            h5warp.write(f.create_dataset("plain", (300, 300), "f4"), field(300, 300))
            assert h5warp.info(f["own"]).bound == 0.5
        maps = [line.split() for line in open("/proc/self/maps")]
        assert sum(m[1] == "r-xp" and "libh5warp" in m[-1] and "_run" not in m[-1] for m in maps) == 1
    """
    launch_python(tmp_path, code)
    assert settings_in(tmp_path / "a.h5") == {"own": 0.5, "plain": 0}


def test_h5pys_own_suite(tmp_path):
    """Its ros3 tests contact a public host, so they are left out."""
    suite = Path(h5py.__file__).parent / "tests"

    def failures(done):
        return set(re.findall(r"^(?:FAILED|ERROR) \S*?(test_\w+\.py\S*)", done.stdout, re.MULTILINE))

    def pytest_on(*tests):
        options = (
            "-k",
            "not ros3",
            "-q",
            "-rfE",
            "-p",
            "no:cacheprovider",
            "-c",
            "/dev/null",
            "--rootdir",
            suite,
        )
        return sys.executable, "-m", "pytest", *options, *tests

    launched = launch(tmp_path, [], *pytest_on(suite), check=False, timeout=900)
    assert int(re.search(r"(\d+) passed", launched.stdout)[1]) > 500
    assert "new datasets" in launched.stderr
    suspects = failures(launched)
    if suspects:
        alone = run_command(*pytest_on(*(suite / name for name in suspects)), cwd=tmp_path, check=False)
        assert suspects == failures(alone), launched.stdout

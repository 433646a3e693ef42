"""h5warp_write and h5warp_read in C programs, under each kind of HDF5."""

from pathlib import Path

import pytest
from client_support import LINK_LIBRARY, MPI_VARIABLES, RELEASES, values_of
from conftest import ROOT, need_program, run_command

SOURCE = Path(__file__).parent / "programs" / "dataset_calls.c"


def assert_runs(folder, direct_chunks, *launcher, **variables):
    child = run_command(*launcher, folder / "calls", folder / "t.h5", HDF5_PLUGIN_PATH=None, **variables)
    assert child.stdout == f"wrote {direct_chunks}, read {direct_chunks}, last 7999\n"
    assert "HDF5-DIAG" not in child.stderr
    assert values_of(folder / "t.h5", "data").tolist() == list(range(8000))


def compile_with(folder, wrapper, linkage):
    run_command(
        need_program(wrapper), linkage, SOURCE, f"-I{ROOT}/include", *LINK_LIBRARY, "-o", "calls", cwd=folder
    )


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_each_release_takes_the_fast_path(tmp_path, release, backend):
    release.compile(SOURCE, tmp_path / "calls", *LINK_LIBRARY)
    assert_runs(tmp_path, 8, H5WARP_BACKEND=backend)


def test_static_hdf5_takes_the_fast_path(tmp_path):
    compile_with(tmp_path, "h5cc", "-noshlib")
    assert_runs(tmp_path, 8)


@pytest.mark.parametrize(("ranks", "direct_chunks"), [(1, 8), (2, 0)], ids=["own_file", "mpi_file"])
def test_only_an_mpi_file_goes_through_parallel_hdf5(tmp_path, ranks, direct_chunks):
    compile_with(tmp_path, "h5pcc", "-shlib")
    assert_runs(tmp_path, direct_chunks, need_program("mpiexec"), "-n", ranks, **MPI_VARIABLES)

"""Parallel HDF5, and each rank's share of a node."""

import os
import re

import numpy as np
import pytest
from client_support import MPI_VARIABLES, setting_of, values_of
from conftest import ROOT, need_program, run_command, run_python

LAUNCHERS = {
    "open_mpi": ("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", "{}"),
    "mpich": ("MPI_LOCALRANKID", "MPI_LOCALNRANKS", "{}"),
    "slurm": ("SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", "{}(x3)"),
}


@pytest.fixture(scope="module")
def run_ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mpi")
    launcher, compiler = need_program("mpiexec"), need_program("h5pcc")
    run_command(compiler, "-shlib", ROOT / "examples/mpi.c", f"-I{ROOT}/include", "-o", "mpi", cwd=folder)

    def run(ranks, path, **variables):
        return run_command(launcher, "-n", ranks, folder / "mpi", path, **MPI_VARIABLES, **variables)

    return run


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_collective_writes_and_reads_keep_the_bound_in_shared_chunks(tmp_path, run_ranks, backend, ranks):
    child = run_ranks(ranks, tmp_path / "t.h5", H5WARP_BACKEND=backend, H5WARP_LOG=1, H5WARP_THREADS=None)
    assert f"{ranks} ranks, largest error" in child.stdout
    assert child.stderr.count(f"{backend} encoded") == ranks
    if backend == "cpu":
        threads = [int(count) for count in re.findall(r"(\d+) threads", child.stderr)]
        assert len(threads) == ranks
        assert sum(threads) <= max(ranks, os.cpu_count())

    assert setting_of(tmp_path / "t.h5", "temp") == (1, 0.01)
    rows, columns = np.indices((1000, 2048), sparse=True)
    expected = 280 + 20 * np.sin(rows * 0.02) * np.cos(columns * 0.03)
    assert np.abs(values_of(tmp_path / "t.h5", "temp") - expected).max() <= 0.01 + 2**-15


def probe_as_rank(launcher, member, rank, ranks, **variables):
    rank_name, size_name, size_format = LAUNCHERS[launcher]
    variables |= {rank_name: rank, size_name: size_format.format(ranks)}
    return int(run_python(f"import conftest; print(conftest.probe().{member})", **variables).stdout)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_divide_the_cores(launcher):
    share = max(1, len(os.sched_getaffinity(0)) // 2)
    assert probe_as_rank(launcher, "threads", 1, 2, H5WARP_BACKEND="cpu", H5WARP_THREADS=None) == share


def test_a_thread_count_overrides_the_share():
    assert probe_as_rank("slurm", "threads", 1, 64, H5WARP_BACKEND="cpu", H5WARP_THREADS=3) == 3


@pytest.mark.gpu
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_rank_picks_its_gpu_by_local_rank(launcher):
    code = """
        import ctypes
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
        assert driver.cuInit(0) == driver.cuDeviceGetCount(ctypes.byref(count)) == 0
        print(count.value)
    """
    gpus = int(run_python(code).stdout)
    assert probe_as_rank(launcher, "device", 5, 8, H5WARP_BACKEND="gpu", H5WARP_DEVICE=None) == 5 % gpus

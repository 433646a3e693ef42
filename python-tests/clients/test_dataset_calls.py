"""h5warp_write and h5warp_read in C programs, under each kind of HDF5."""

import json
import sys
from pathlib import Path

import dataset_model
import pytest
from client_support import LINK_LIBRARY, MPI_VARIABLES, RELEASES, compile_statically, run_threads, values_of
from conftest import ROOT, need_program, run_command, run_python

SOURCE = Path(__file__).parent / "programs" / "dataset_calls.c"


def assert_runs(folder, direct_chunks, *launcher, **variables):
    child = run_command(*launcher, folder / "calls", folder / "t.h5", HDF5_PLUGIN_PATH=None, **variables)
    assert child.stdout == f"wrote {direct_chunks}, read {direct_chunks}, last 7999\n"
    assert "HDF5-DIAG" not in child.stderr
    assert values_of(folder / "t.h5", "data").tolist() == list(range(8000))


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_each_release_takes_the_fast_path(tmp_path, release, backend):
    release.compile(SOURCE, tmp_path / "calls", *LINK_LIBRARY)
    assert_runs(tmp_path, 8, H5WARP_BACKEND=backend)


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def library(request, tmp_path_factory):
    output = tmp_path_factory.mktemp("model") / "model.so"
    return request.param.compile(SOURCE.with_name("model_calls.c"), output, "-shared", "-fPIC", *LINK_LIBRARY)


def test_an_unwritten_chunk_is_told_from_a_damaged_index(tmp_path, library):
    code = """
        import ctypes, pathlib, sys
        import numpy as np
        sys.path.append(sys.argv[3])
        from dataset_model import FILL_NEVER, INCREMENTAL, Calls
        call, path = Calls(sys.argv[1]), pathlib.Path(sys.argv[2])

        def transfer(file, writing, array):
            dataset, address = call("open_dataset", file), ctypes.c_void_p(array.ctypes.data)
            chunks = call("transfer", dataset, writing, True, False, [0], [len(array)], address, 0)
            call("close_object", dataset)
            print(chunks, array.tolist())

        file = call("open_file", bytes(path), True, False, 0)
        call("create_dataset", file, 1, [6], [6], [2], b"w", None, FILL_NEVER, INCREMENTAL)
        transfer(file, True, np.ones(2, "i4"))
        transfer(file, False, np.full(6, 9, "i4"))
        call("close_object", file)
        path.write_bytes(path.read_bytes().replace(b"TREE\\1", b"EERT\\1"))
        transfer(call("open_file", bytes(path), False, False, 0), False, np.zeros(6, "i4"))
    """
    child = run_python(code, library, tmp_path / "t.h5", Path(__file__).parent, check=False)
    assert child.stdout == "1 [1, 1]\n1 [1, 1, 9, 9, 9, 9]\n"
    assert "the chunk at (0): H5Dread failed: wrong B-tree signature" in child.stderr


def test_random_operations_match_a_model(tmp_path, library):
    child = run_command(sys.executable, dataset_model.__file__, library, tmp_path / "t.h5", 0, 359)
    direct_chunks = json.loads(child.stdout)
    assert set(direct_chunks) == set(dataset_model.INDEXES)
    assert [index for index, chunks in direct_chunks.items() if chunks < 100] == ["implicit"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_threads_that_share_chunks_lose_nothing(tmp_path, release):
    program = release.compile(
        SOURCE.with_name("shared_chunk.c"), tmp_path / "threads", "-pthread", *LINK_LIBRARY
    )
    assert run_threads(program) == "0 lost\n"


def test_static_hdf5_takes_the_fast_path(tmp_path):
    compile_statically(SOURCE, tmp_path / "calls")
    assert_runs(tmp_path, 8)


@pytest.mark.parametrize(("ranks", "direct_chunks"), [(1, 8), (2, 0)], ids=["own_file", "mpi_file"])
def test_only_an_mpi_file_goes_through_parallel_hdf5(tmp_path, ranks, direct_chunks):
    run_command(
        need_program("h5pcc"),
        "-shlib",
        SOURCE,
        f"-I{ROOT}/include",
        *LINK_LIBRARY,
        "-o",
        "calls",
        cwd=tmp_path,
    )
    assert_runs(tmp_path, direct_chunks, need_program("mpiexec"), "-n", ranks, **MPI_VARIABLES)

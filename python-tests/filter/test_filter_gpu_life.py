"""The plugin on a GPU under real clients: long jobs, workers and exits. The jobs run from this file too."""

import multiprocessing
import os
import re
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import h5py
import pytest
from conftest import run_command
from filter_jobs import SHAPE, write_and_check
from filter_support import ABSOLUTE, assert_kept, create, sample, stored_chunks

pytestmark = pytest.mark.gpu

LEFT_OPEN = []
LONG_JOB_CHUNKS = 84  # after which `auto` starts CUDA, on two threads


def run_job(job, folder, backend):
    """The child's stderr goes to a file, where the child can follow it too."""
    variables = {"H5WARP_BACKEND": backend, "H5WARP_LOG": 1, "H5WARP_THREADS": 2}
    child = run_command(sys.executable, __file__, job.__name__, folder, check=False, **variables)
    log = (folder / "log").read_text() if (folder / "log").exists() else child.stderr
    assert child.returncode == 0, log
    assert not re.search("h5warp: (warning|cannot)", log), log
    return log


def chunks_of(log, what):
    return sum(map(int, re.findall(rf"h5warp: {what} (\d+) chunks", log)))


def outlast_the_start(folder):
    """Appends one chunk again and again, until the GPU has taken two. Leaves the file open."""
    data = sample("f4", (1, *SHAPE))
    file = h5py.File(folder / "long.h5", "w", rdcc_nbytes=0)
    dataset = create(file, "data", data, ABSOLUTE, maxshape=(None, *SHAPE))
    LEFT_OPEN.extend([file, dataset])
    deadline, since_ready = time.monotonic() + 60, 0
    while since_ready < 2:
        assert time.monotonic() < deadline
        time.sleep(0.1 if len(dataset) > LONG_JOB_CHUNKS else 0)
        since_ready += "back end gpu" in (folder / "log").read_text()
        dataset.resize(len(dataset) + 1, axis=0)
        dataset[-1] = data[0]


def test_a_long_job_moves_to_the_gpu_and_may_leave_its_file_open(tmp_path):
    log = run_job(outlast_the_start, tmp_path, "auto")
    assert chunks_of(log, "cpu encoded") > LONG_JOB_CHUNKS
    assert chunks_of(log, "gpu encoded") > 0
    with h5py.File(tmp_path / "long.h5") as file:
        chunks = stored_chunks(file["data"])
        assert len(chunks) == len(file["data"])
        assert len(set(chunks)) == 1
        assert_kept(file["data"][-1], sample("f4", (1, *SHAPE))[0], ABSOLUTE)


def fork_a_pool(folder):
    outlast_the_start(folder)
    with multiprocessing.get_context("fork").Pool(3) as pool:
        checksums = pool.map(write_and_check, [folder / f"{i}.h5" for i in range(3)])
    assert checksums == [write_and_check(folder / "parent.h5")] * 3


def test_a_pool_forked_after_auto_took_the_gpu(tmp_path):
    assert chunks_of(run_job(fork_a_pool, tmp_path, "auto"), "gpu decoded") == 1


class Files:
    """A PyTorch dataset, each item of which writes a file and reads it."""

    def __init__(self, folder, count):
        self.paths = [folder / f"{i}.h5" for i in range(count)]

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return write_and_check(self.paths[index])


def load_in_workers(folder):
    """At the first fork only PyTorch has used CUDA, and at the second h5warp has too."""
    import torch

    def epoch(count):
        options = {"batch_size": None, "num_workers": 2, "multiprocessing_context": "fork", "timeout": 60}
        return set(torch.utils.data.DataLoader(Files(folder, count), **options))

    ones = torch.ones(8, device="cuda")
    first = epoch(2 * LONG_JOB_CHUNKS)  # so that under `auto` each worker looks for a GPU
    outlast_the_start(folder)
    assert first == epoch(4) == {write_and_check(folder / "parent.h5")}
    assert ones.sum().item() == 8


@pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
@pytest.mark.parametrize("setting", ["auto", "gpu"])
def test_the_workers_of_a_data_loader(tmp_path, setting):
    log = run_job(load_in_workers, tmp_path, setting)
    assert log.count("the child of a process that has used CUDA") == 2
    assert chunks_of(log, "gpu decoded") == 1


if __name__ == "__main__":
    with open(Path(sys.argv[2], "log"), "a") as log_file:
        os.dup2(log_file.fileno(), sys.stderr.fileno())
    globals()[sys.argv[1]](Path(sys.argv[2]))

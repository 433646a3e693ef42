"""Back ends, environment variables, forks and concurrent readers."""

import json
import re
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from conftest import run_command, run_python
from filter_support import ABSOLUTE, create, round_trip, sample

JOBS = Path(__file__).with_name("filter_jobs.py")


def run_job(name, path, **variables):
    return run_command(sys.executable, JOBS, name, path, **variables)


@pytest.fixture(scope="module")
def written_by_cpu(tmp_path_factory):
    path = tmp_path_factory.mktemp("cpu") / "everything.h5"
    return path, json.loads(run_job("write_everything", path, H5WARP_BACKEND="cpu", H5WARP_THREADS=1).stdout)


def test_the_number_of_threads_does_not_change_the_stored_chunks(tmp_path, written_by_cpu):
    child = run_job("write_everything", tmp_path / "t.h5", H5WARP_BACKEND="cpu", H5WARP_THREADS=5)
    assert json.loads(child.stdout) == written_by_cpu[1]


@pytest.mark.gpu
def test_the_gpu_stores_the_same_chunks_for_every_type_mode_and_rank(tmp_path, written_by_cpu):
    child = run_job("write_everything", tmp_path / "t.h5", H5WARP_BACKEND="gpu", H5WARP_LOG=1)
    assert "gpu encoded" in child.stderr
    assert json.loads(child.stdout) == written_by_cpu[1]


@pytest.mark.gpu
def test_the_gpu_reads_the_same_values_for_every_type_mode_and_rank(written_by_cpu):
    on_cpu = run_job("read_everything", written_by_cpu[0], H5WARP_BACKEND="cpu")
    on_gpu = run_job("read_everything", written_by_cpu[0], H5WARP_BACKEND="gpu", H5WARP_LOG=1)
    assert "gpu decoded" in on_gpu.stderr
    assert json.loads(on_gpu.stdout) == json.loads(on_cpu.stdout)


def test_the_log_names_the_back_end_and_counts_its_chunks(tmp_path, backend):
    log = run_job("write_and_check", tmp_path / "t.h5", H5WARP_BACKEND=backend, H5WARP_LOG=1).stderr
    assert f"back end {backend}" in log
    assert re.findall(r"(\w+) (\w+) 1 chunks, 2097152 raw", log) == [
        (backend, "encoded"),
        (backend, "decoded"),
    ]


def test_the_filter_is_silent_by_default(tmp_path):
    assert run_job("write_and_check", tmp_path / "t.h5", H5WARP_LOG=None).stderr == ""


@pytest.mark.parametrize(
    "action", ["file.create_dataset('new', (9,), 'f4', compression=41700)", "file['data'][...]"]
)
@pytest.mark.parametrize(
    ("value", "cause"), [("gpu", "no GPU is usable"), ("cuda", "set it to auto, cpu or gpu")]
)
def test_a_back_end_that_cannot_work_fails_and_says_why(tmp_path, action, value, cause):
    round_trip(tmp_path / "t.h5", sample("f4", (100,)))
    code = f"import sys, h5py; file = h5py.File(sys.argv[1], 'r+'); {action}"
    child = run_python(code, tmp_path / "t.h5", check=False, H5WARP_BACKEND=value, CUDA_VISIBLE_DEVICES="")
    assert child.returncode == 1
    assert re.search(f"^h5warp: cannot .*{cause}", child.stderr, re.MULTILINE)


def test_forked_children_write_the_same_chunks(tmp_path, backend):
    child = run_job("fork_after_coding", tmp_path / "t.h5", H5WARP_BACKEND=backend, H5WARP_THREADS=3)
    assert "cannot" not in child.stderr


def test_a_swmr_reader_sees_right_values_while_a_writer_appends(tmp_path):
    data = sample("f4", (12, 3000))
    with h5py.File(tmp_path / "t.h5", "w", libver="latest") as file:
        dataset = create(file, "data", data[:1], ABSOLUTE, chunks=(4, 3000), maxshape=(None, 3000))
        file.swmr_mode = True
        command = [sys.executable, JOBS, "follow_a_writer", tmp_path / "t.h5"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:
            for rows in range(2, len(data) + 1):
                dataset.resize(rows, axis=0)
                dataset[rows - 1] = data[rows - 1]
                dataset.flush()
                print(rows, file=reader.stdin, flush=True)
                assert reader.stdout.readline() == f"checked {rows}\n"
    assert reader.returncode == 0

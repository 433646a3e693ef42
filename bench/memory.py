"""The suites that measure memory, on the host and on the GPU. Each figure comes from a new process."""

import contextlib
import ctypes
import math
import re
import threading
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import h5py

from . import library, trials
from .arrays import KIB, MIB, Array, Values, blank, size_text
from .child import Child
from .filters import Filter, h5warp
from .report import Row
from .session import Session

PLACES = "host", "GPU"
T = TypeVar("T")
SAMPLE_SECONDS = 0.001  # shorter than the coding of a large chunk, so that no peak is missed
ENDURANCE_CHUNKS = 100_000  # a leak of a few dozen bytes a chunk then shows in MiB
ROUND_CHUNKS = 4096  # in each file of the endurance suite


def _host(field: str = "VmRSS") -> float:
    """MiB, from a line of the process's status."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / KIB


def _gpu() -> float:
    """MiB in use on the GPU, by all processes; 0 on the CPU back end."""
    system = library.probe()
    if system.backend == b"cpu":
        return 0.0
    import cupy

    free, total = cupy.cuda.Device(system.device).mem_info
    return float(total - free) / MIB


@contextlib.contextmanager
def _gpu_samples() -> Iterator[list[float]]:
    samples, done = [_gpu()], threading.Event()

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            samples.append(_gpu())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
    samples.append(_gpu())


def _round_trip(array: Array, method: Filter, result: Values) -> None:
    with trials.scratch_file(array) as path:
        with h5py.File(path, "w") as file:
            method.create(file, array).write_direct(array.values())
        with h5py.File(path, "r") as file:
            file["x"].read_direct(result)


def _working_memory(array: Array, method: Filter) -> dict[str, float]:
    """The peak of a round trip. A tiny chunk goes first, so that code and threads are counted apart."""
    tiny = array.chunked(4 * KIB).first(4 * KIB)
    values, result = array.values(), blank(array.dtype, array.shape)
    gpu_before, host_before = _gpu(), _host()
    _round_trip(tiny, method, blank(tiny.dtype, tiny.shape))
    with _gpu_samples() as gpu:
        Path("/proc/self/clear_refs").write_text("5")  # resets this process's high-water mark
        host = _host()
        _round_trip(array, method, result)
        peak = _host("VmHWM")
    method.verify(values, result)
    first_use = {"host, first use": host - host_before, "GPU, first use": gpu[0] - gpu_before}
    return {"host": peak - host, "GPU": max(gpu) - gpu[0], **first_use}


def _levels(array: Array, method: Filter, rounds: int) -> list[dict[str, float]]:
    levels, verified = [], None
    for _ in range(rounds):
        result = blank(array.dtype, array.shape)
        _round_trip(array, method, result)
        # Verifying takes threads whose heaps grow, so values that passed once go by their checksum.
        if (checksum := zlib.crc32(result.data)) != verified:
            method.verify(array.values(), result)
            verified = checksum
        ctypes.CDLL(None).malloc_trim(0)  # or freed memory that malloc keeps would look like growth
        levels.append({"GPU": _gpu(), "host": _host()})
    return levels


def _in_new_process(backend: str, function: Callable[..., T], *arguments: object) -> T:
    with contextlib.closing(Child(backend, trials.start)) as child:
        return child.call(function, *arguments)


def _places(backend: str) -> tuple[str, ...]:
    return PLACES if backend == "gpu" else PLACES[:1]


def memory(session: Session) -> None:
    """Peak working memory of the filter"""
    rows: list[Row] = []
    for backend in session.backends:
        for nbytes, method in (
            (4 * MIB, h5warp(session.bound)),
            (64 * MIB, h5warp(session.bound)),
            (64 * MIB, h5warp()),
        ):
            part = session.field.chunked(nbytes).first(session.scaled(128 * MIB))
            used = _in_new_process(backend, _working_memory, part, method)
            label = f"{size_text(part.chunk_bytes)} chunks, {method.name}, {backend}"
            rows.append({"work": label, **used})
    session.report.table("Working memory through h5py, MiB, with HDF5's own chunk buffers", rows)


def endurance(session: Session) -> None:
    """Whether memory stays level while 100,000 chunks pass through the filter"""
    part = session.field.chunked(4 * KIB)
    part = part.first(session.scaled(ROUND_CHUNKS) * part.chunk_bytes)
    per_round = 2 * math.prod(-(-n // c) for n, c in zip(part.shape, part.chunks, strict=True))
    rounds = 1 + math.ceil(session.scaled(ENDURANCE_CHUNKS) / per_round)
    rows: list[Row] = []
    for backend in filter(lambda name: not session.skips(name), session.backends):
        first, *_, last = _in_new_process(backend, _levels, part, h5warp(session.bound), rounds)
        for place in _places(backend):
            rows.append({"back end": backend, "memory": place, "before": first[place], "after": last[place]})
    session.report.table(
        f"MiB in use, writing and reading {(rounds - 1) * per_round} chunks of {size_text(part.chunk_bytes)}",
        rows,
    )

"""The suite that shows how the cost of `h5warp repack` and `verify` grows with chunks and with files."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from .child import Failure
from .library import BUILD
from .report import Row
from .session import Session

FEWER_CHUNKS = 100_000
ROW = 4  # values in a tiny chunk
ROWS_AT_ONCE = 2000  # HDF5 takes a few KiB for each chunk in one write
SPARSE_STEP = 100
FEWER_FILES = 100
SMALL_FILE_SHAPE = 4, 90, 180

# A child's peak memory starts from its parent's, so the command is started by a small interpreter.
LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_WRONLY, 0) for n in (1, 2)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
elapsed = time.perf_counter() - start
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss, elapsed)
"""


def _rows(path: Path, count: int, step: int = 1, libver: str = "earliest", **options: object) -> None:
    """A table with a chunk for each row, and every `step`th row written."""
    values = np.random.default_rng(0).normal(size=(ROWS_AT_ONCE, ROW)).astype("f4")
    with h5py.File(path, "w", libver=(libver, "v110")) as file:
        table = file.create_dataset("t", (count, ROW), "f4", chunks=(1, ROW), maxshape=(None, ROW), **options)
        for start in range(0, count, ROWS_AT_ONCE):
            rows = range(start, min(count, start + ROWS_AT_ONCE), step)
            table[rows.start : rows.stop : step] = values[: len(rows)]


def _strings(path: Path, count: int) -> None:
    with h5py.File(path, "w") as file:
        words = np.full(count, "word", object)
        file.create_dataset("t", data=words, dtype=h5py.string_dtype(), chunks=(count,), compression=1)


# How to write each kind of file, and how many times FEWER_CHUNKS the smaller one holds.
KINDS: dict[str, tuple[Callable[[Path, int], None], int]] = {
    "tiny chunks": (_rows, 1),
    "tiny gzip chunks": (partial(_rows, compression=1), 1),
    "sparse chunks, oldest format": (partial(_rows, step=SPARSE_STEP), 1),
    "sparse chunks, 1.10 format": (partial(_rows, step=SPARSE_STEP, libver="v110"), 1),
    "strings in one chunk": (_strings, 3),
}


def _cost(command: str, *files: Path) -> tuple[float, float, float]:
    """The CPU seconds of all the tool's processes, the peak MiB of the largest, and the elapsed seconds."""
    words = [sys.executable, "-S", "-c", LAUNCHER, str(BUILD / "bin" / "h5warp"), command, *map(str, files)]
    status, seconds, kibibytes, elapsed = subprocess.check_output(words, text=True).split()
    if int(status):
        raise Failure(f"h5warp {command} ended with status {status}")
    return float(seconds), int(kibibytes) / 1024, float(elapsed)


def _folder_growth(session: Session) -> None:
    """All the files are in one folder, which is the worst case for anything that lists it."""
    source, target = session.scratch / "archive", session.scratch / "archive-repacked"
    steps = {"repack": "repack", "repack again": "repack", "verify": "verify"}
    fewer, rows, costs = session.scaled(FEWER_FILES), list[Row](), []
    random = np.random.default_rng(0)
    for count in fewer, 10 * fewer:
        source.mkdir()
        try:
            for number in range(count):
                with h5py.File(source / f"{number}.h5", "w") as file:
                    file["t"] = random.normal(size=SMALL_FILE_SHAPE).astype("f4").cumsum(axis=-1)
            costs.append({step: _cost(command, source, target) for step, command in steps.items()})
        finally:
            shutil.rmtree(source)
            shutil.rmtree(target, ignore_errors=True)
        for step, (seconds, peak, elapsed) in costs[-1].items():
            rows.append({"files": count, "command": step, "s": elapsed, "CPU s": seconds, "peak MiB": peak})
    for step in steps:
        cpu, memory, time = (more / less for less, more in zip(costs[0][step], costs[1][step], strict=True))
        session.report.figure(
            f"small files, {step}: ten times as many ÷ as many", time=time, cpu=cpu, memory=memory
        )
    session.report.table("Cost by the number of files in a folder", rows)


def repack_growth(session: Session) -> None:
    """CPU time and peak memory of repack and verify, with ten times the chunks or the files"""
    source, target = session.scratch / "growth.h5", session.scratch / "growth-repacked.h5"
    rows = list[Row]()
    for kind, (write, multiple) in KINDS.items():
        fewer, costs = session.scaled(multiple * FEWER_CHUNKS), []
        for count in fewer, 10 * fewer:
            try:
                write(source, count)
                costs.append({command: _cost(command, source, target) for command in ("repack", "verify")})
            finally:
                source.unlink(missing_ok=True)
                target.unlink(missing_ok=True)
            for command, (seconds, peak, _) in costs[-1].items():
                rows.append(
                    {"input": kind, "count": count, "command": command, "CPU s": seconds, "peak MiB": peak}
                )
        for command, (seconds, peak, _) in costs[0].items():
            more_seconds, higher_peak, _ = costs[1][command]
            what = f"{kind}, {command}: ten times as many ÷ as many"
            session.report.figure(what, time=more_seconds / seconds, memory=higher_peak / peak)
    session.report.table("Cost by the number of chunks or strings", rows)
    _folder_growth(session)

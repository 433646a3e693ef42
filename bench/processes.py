"""Races between fresh processes: bench.program writes a file, and a second one reads it."""

import dataclasses
import json
import os
import pickle
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .arrays import MIB, Array, size_text
from .child import TIMEOUT_SECONDS, Failure
from .filters import Filter
from .library import BUILD
from .program import Job
from .report import Row
from .session import DIRECTIONS, Contender, Race, Session
from .trials import Timing

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Program:
    """One way to run bench.program."""

    name: str
    array: Array
    method: Filter  # what the program itself sets
    arrays: int = 1
    calls: str = "h5py"  # as in Job
    launcher: tuple[str, ...] | None = None  # the options of `h5warp run`, if it runs under that
    bound: float = 0  # that the launcher sets
    backend: str | None = None  # None for the default


def _environment(program: Program) -> dict[str, str]:
    """No setting of h5warp's or HDF5's reaches the program but the contender's own."""
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith(("H5WARP_", "HDF5_"))
    }
    paths = [str(BUILD / "python"), *filter(None, [os.environ.get("PYTHONPATH")])]
    variables |= {"PYTHONPATH": os.pathsep.join(paths), "BLOSC_NTHREADS": str(program.method.blosc_threads)}
    variables["OPENBLAS_NUM_THREADS"] = (
        "1"  # its threads spin after NumPy is imported, and would count as CPU time
    )
    return variables | ({"H5WARP_BACKEND": program.backend} if program.backend else {})


def _launch(program: Program, job: Job) -> dict[str, Any]:
    """What the program found, and as "outside" the seconds that its process took to start and to exit."""
    job_file = job.path.with_suffix(".job")
    job_file.write_bytes(pickle.dumps(dataclasses.asdict(job)))
    command = [sys.executable, "-m", "bench.program", str(job_file)]
    if program.launcher is not None:
        command = [str(BUILD / "bin" / "h5warp"), "run", *program.launcher, "-q", "--", *command]
    start = time.perf_counter()
    try:
        done = subprocess.run(
            command,
            cwd=ROOT,
            env=_environment(program),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"no answer in {TIMEOUT_SECONDS} s") from None
    seconds = time.perf_counter() - start
    if done.returncode:
        raise Failure(f"status {done.returncode}: {''.join(done.stderr.splitlines()[-1:])}")
    found: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return {**found, "outside": seconds - found["inside"]}


def run(session: Session, program: Program, *actions: str) -> tuple[list[dict[str, Any]], int]:
    """Runs a process for each action, on one file. Returns their findings, and the size of the file."""
    array, method = program.array, program.method
    keywords = (
        session.child("peers").call(method.arguments, array) if method.plugin else method.arguments(array)
    )
    source = session.source_file(array)
    # A process that holds the GPU open would spare the others a part of starting CUDA.
    session.close(keep="peers")
    path = session.scratch.resolve() / "program.h5"
    job = Job(
        "",
        path,
        source,
        array.dtype.str,
        array.shape,
        program.arrays,
        program.calls,
        keywords,
        method.module,
        program.bound or method.allowed_error,
    )
    try:
        found = [_launch(program, dataclasses.replace(job, action=action)) for action in actions]
        return found, path.stat().st_size
    finally:
        path.unlink(missing_ok=True)


class _Rounds:
    """Keeps all that the processes found, of which a Race takes only the times."""

    def __init__(self, session: Session, baseline: Program):
        self._session, self._baseline = session, baseline
        self._found: dict[tuple[str, str], list[dict[str, Any]]] = {}

    def median(self, program: Program, direction: str, key: str) -> float:
        return float(statistics.median(found[key] for found in self._found[program.name, direction]))

    def later_speed(self, program: Program, direction: str) -> float | None:
        """GB/s on the second half of the arrays, by when CUDA has started."""
        half = program.arrays // 2
        if not half:
            return None
        seconds = (
            found["ends"][-1] - found["ends"][-1 - half] for found in self._found[program.name, direction]
        )
        return float(half * program.array.nbytes / statistics.median(seconds) / 1e9)

    def _seconds(self, program: Program, direction: str) -> float:
        """From opening to closing the file, and what h5warp adds to starting and ending the process."""
        found = self._found[program.name, direction][-1]
        if program is self._baseline or program.method.module == "hdf5plugin":
            return float(found["seconds"])
        if (self._baseline.name, direction) not in self._found:
            raise Failure(f"it needs '{self._baseline.name}' to compare with")
        added = found["outside"] - self.median(self._baseline, direction, "outside")
        return float(found["seconds"] + max(0, added))

    def trial(self, program: Program) -> Timing:
        (wrote, read), stored = run(self._session, program, *DIRECTIONS)
        for direction, found in zip(DIRECTIONS, (wrote, read), strict=True):
            self._found.setdefault((program.name, direction), []).append(found)
        write_seconds, read_seconds = (self._seconds(program, direction) for direction in DIRECTIONS)
        raw = program.arrays * program.array.nbytes
        return Timing(raw, stored, write_seconds, read_seconds, wrote["cpu"], read["cpu"])


def race(session: Session, label: str, programs: Sequence[Program], plot: str = "") -> Race:
    """Shows each program's speed, and then where its time and memory went. The first is the baseline."""
    baseline = programs[0]
    rounds = _Rounds(session, baseline)
    contenders = []
    for program in programs:
        is_peer = program.method.peer and program.launcher is None and program is not baseline
        contenders.append(Contender(program.name, partial(rounds.trial, program), is_peer, once=is_peer))
    result = session.race(label, contenders, plot)

    rows: list[Row] = []
    for program, contender in zip(programs, contenders, strict=True):
        if program.name not in result.timings or contender.peer:
            continue
        for direction in DIRECTIONS:
            raw = program.arrays * program.array.nbytes
            rows.append(
                {
                    "contender": program.name,
                    "direction": direction,
                    f"÷ {baseline.name}": result.over(program.name, [baseline.name], direction),
                    "open to close, GB/s": raw / rounds.median(program, direction, "seconds") / 1e9,
                    "second half, GB/s": rounds.later_speed(program, direction),
                    "start and exit, s": rounds.median(program, direction, "outside"),
                    "working memory": size_text(int(rounds.median(program, direction, "memory") * MIB)),
                }
            )
    session.report.table(f"{label}: in detail", rows)
    return result

"""The suites that set `h5warp repack` against h5repack, and `h5warp survey` against it."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from . import trials
from .arrays import MIB, size_text
from .child import Failure
from .filters import CONTIGUOUS, H5WARP_ID, Filter, h5warp
from .library import BUILD
from .report import Row
from .session import Session, Skipped

TOOL, PEER = "h5warp repack", "h5repack"


def _run(command: Sequence[str | Path]) -> tuple[float, int]:
    """Seconds from start to exit, and peak resident bytes."""
    environment = {**os.environ, "HDF5_PLUGIN_PATH": str(BUILD / "plugins")}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise Failure(f"{Path(command[0]).name} ended with status {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss << 10


def _compare(session: Session, source: Path, raw: int, method: Filter) -> None:
    words = method.keywords["compression_opts"]
    commands: dict[str, list[str | Path]] = {
        TOOL: [BUILD / "bin" / "h5warp", "repack", *(["--abs", repr(method.bound)] if method.bound else [])],
        PEER: [PEER, "-f", "UD=" + ",".join(map(str, (H5WARP_ID, 0, len(words), *words)))],
    }
    label = f"{size_text(raw)} file, {method.name}"
    seconds, peak, rows = {}, {}, list[Row]()
    for name, command in commands.items():
        with trials.scratch_file(session.field) as result:
            seconds[name], peak[name] = _run([*command, source, result])
            stored = session.child().call(trials.verify_stack, result, session.field, method)
        speed = {"seconds": seconds[name], "GB/s": raw / seconds[name] / 1e9}
        rows.append({"command": name, "ratio": raw / stored, **speed, "peak MiB": peak[name] / MIB})
    session.report.table(label, rows)
    session.report.figure(f"{label}: {TOOL} ÷ {PEER}", speed=seconds[PEER] / seconds[TOOL])


def repack(session: Session) -> None:
    """Converting a 4 GiB file, against h5repack with the same filter"""
    if not shutil.which(PEER):
        raise Skipped(f"{PEER} is not installed")
    source, copies = session.scratch / "unfiltered.h5", 8
    try:
        session.child().call(trials.write_stack, source, session.field, CONTIGUOUS, copies)
        for method in h5warp(session.bound), h5warp():
            if not session.skips(method.name):
                _compare(session, source, copies * session.field.nbytes, method)
    finally:
        source.unlink(missing_ok=True)


def survey(session: Session) -> None:
    """Surveying a 4 GiB file, against converting it"""
    source, copies, tool = session.scratch / "unfiltered.h5", 8, BUILD / "bin" / "h5warp"
    label, rows = f"{size_text(copies * session.field.nbytes)} file", list[Row]()
    try:
        session.child().call(trials.write_stack, source, session.field, CONTIGUOUS, copies)
        seconds, peak = _run([tool, "survey", source])
        (dataset,) = json.loads(subprocess.check_output([tool, "survey", "--json", source]))["datasets"]
        for estimate in dataset["estimates"]:
            bound = [f"--{estimate['mode']}", repr(estimate["bound"])] if estimate["bound"] else []
            with trials.scratch_file(session.field) as result:
                converting, _ = _run([tool, "repack", *bound, source, result])
                (copy,) = json.loads(subprocess.check_output([tool, "info", "--json", result]))["datasets"]
            name, size = " ".join(bound) or "lossless", estimate["bytes"] / copy["stored_bytes"]
            times = {"repack s": converting, "survey s": seconds, "survey's peak MiB": peak / MIB}
            rows.append({"bound": name, "ratio": copy["ratio"], "estimate ÷ size": size, **times})
            session.report.figure(f"{label}, {name}: survey ÷ repack", time=seconds / converting, size=size)
    finally:
        source.unlink(missing_ok=True)
    session.report.table(label, rows)

"""Measures h5warp beside its peers, and verifies what it reads back."""

import argparse
import contextlib
import fnmatch
import importlib.util
import os
import platform
import re
import shlex
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py

from . import (
    arrays,
    deflate,
    deflate_kernels,
    fast,
    fresh,
    memory,
    ratio,
    repack,
    repack_growth,
    speed,
    trials,
    tune,
)
from .child import Failure
from .library import BUILD
from .report import Report, printable
from .session import FULL_SIZE, Session, Skipped

Suite = Callable[[Session], None]
GROUPS: dict[str, dict[str, Suite]] = {
    "run": {
        "run-arrays": fresh.run_arrays,
        "run-planes": fresh.run_planes,
        "run-small": fresh.run_small_calls,
    },
    "gzip": {
        "gzip-calls": deflate.gzip_calls,
        "gzip-kernels": deflate_kernels.gzip_kernels,
        "gzip-run": deflate.gzip_run,
        "gzip-ratio": deflate.gzip_ratio,
    },
    "speed": {
        "fresh": fresh.fresh,
        "filter": speed.filter_suite,
        "chunks": speed.chunks,
        "frames": speed.frames,
        "one-core": speed.one_core,
        "small-writes": speed.small_writes,
        "all-cores": speed.all_cores,
        "auto": speed.auto,
        "kernels": speed.kernels,
        "masked-kernels": speed.masked_kernels,
        "transfers": speed.transfers,
        "from-host": speed.from_host,
        "from-gpu": speed.from_gpu,
        "repack": repack.repack,
        "survey": repack.survey,
    },
    "fast": {
        "fast-chunks": fast.fast_chunks,
        "levels-one-core": fast.levels_on_one_core,
        "levels-gpu": fast.levels_on_gpu,
    },
    "scale": {
        "growth": speed.growth,
        "memory": memory.memory,
        "endurance": memory.endurance,
        "repack-growth": repack_growth.repack_growth,
    },
    "size": {
        "ratio": ratio.ratio,
        "small-chunks": ratio.small_chunks,
        "text": ratio.text,
        "relative": ratio.relative,
        "slices": ratio.slices,
        "tight": ratio.tight,
        "masks": ratio.masks,
    },
    "tuning": {"tune": tune.tune},
}
DEFAULT_GROUPS = "speed", "run", "gzip", "scale", "size"
SMALLEST_SIZE, LARGEST_SIZE = 32, 2048  # fields of 128 KiB and 32 GiB
SUITES = {name: suite for group in GROUPS.values() for name, suite in group.items()}


def _parser() -> argparse.ArgumentParser:
    listing = "\n\n".join(
        f"suites of the group '{group}':\n" + "\n".join(f"  {n:14}{s.__doc__}" for n, s in suites.items())
        for group, suites in GROUPS.items()
    )
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog=f"{listing}\n\nexample: python -m bench filter ratio --file data.h5",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="suites or groups to run (default: all but tune)")
    add("--file", type=Path, help="an HDF5 file to measure (default: generated data)")
    add("--dataset", metavar="GLOB", default="*", help="take only these datasets of the file")
    add(
        "--size",
        type=int,
        default=FULL_SIZE,
        help="edge of the field; all amounts scale with it (default: 512)",
    )
    add(
        "--arrays", type=int, metavar="N", help="arrays that a fresh process moves (default: the suite's own)"
    )
    add("--repeats", type=int, default=3, help="rounds of each race (default: 3)")
    add("--skip", metavar="REGEX", help="leave out the contenders whose names match")
    add("--scratch", type=Path, default=Path("/dev/shm"), help="where files are written (default: /dev/shm)")
    add("--out", type=Path, default=BUILD / "bench", help="folder for the results (default: build/bench)")
    return parser


def _datasets(options: argparse.Namespace) -> list[tuple[str, str]]:
    if not options.file:
        if options.dataset != "*":
            raise ValueError("--dataset needs --file")
        return []
    found = [
        d
        for d in arrays.dataset_names(options.file)
        if fnmatch.fnmatchcase("/" + d[0], "/" + options.dataset.lstrip("/"))
    ]
    if not found:
        raise ValueError(f"{options.file} has no dataset of 4 KiB or more that matches '{options.dataset}'")
    return found


def _introduce(session: Session) -> None:
    """Finds what the machine has, and records it."""
    asked = os.environ.get("H5WARP_BACKEND") or None
    machine = session.child(asked or "auto").call(trials.describe)
    session.has_gpu = machine.pop("usable")
    session.backend = asked or session.backends[-1]
    cpus = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine |= {"CPU": cpus[0] if cpus else platform.machine(), "back end": session.backend}
    machine |= {"h5py": h5py.__version__, "HDF5": h5py.version.hdf5_version}
    with contextlib.suppress(Failure):
        machine["hdf5plugin"] = session.child("peers").call(trials.peers_version)
    session.report.table(shlex.join(["python", "-m", "bench", *sys.argv[1:]]), [machine])


def _run(session: Session, name: str) -> None:
    report, start = session.report, time.monotonic()
    report.begin(name)
    try:
        SUITES[name](session)
    except Skipped as reason:
        report.note(f"Skipped: {reason}.")
    except (Failure, OSError) as failure:
        report.fail(str(failure))
    report.end()
    print(f"{name} took {time.monotonic() - start:.1f} s\n", file=sys.stderr, flush=True)


def _draw(report: Report, folder: Path) -> None:
    if not importlib.util.find_spec("matplotlib"):
        report.note(
            "There are no plots, since matplotlib is missing. `python -m bench.plot` can draw them later."
        )
        return
    from .plot import draw

    draw(folder)


def main() -> int:
    parser = _parser()
    options = parser.parse_intermixed_args()
    names = list(
        dict.fromkeys(n for word in options.suites or DEFAULT_GROUPS for n in GROUPS.get(word, [word]))
    )
    # Turns a plain kill into an exception, so that the scratch files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.ExitStack() as cleanup:
        try:
            if unknown := [name for name in names if name not in SUITES]:
                raise ValueError(
                    f"no suite is named '{unknown[0]}'; --help lists them, and a file goes after --file"
                )
            if not SMALLEST_SIZE <= options.size <= LARGEST_SIZE:
                raise ValueError(f"--size must be from {SMALLEST_SIZE} to {LARGEST_SIZE}")
            if options.repeats < 1 or (options.arrays is not None and options.arrays < 1):
                raise ValueError("--repeats and --arrays must be at least 1")
            datasets, skip = _datasets(options), re.compile(options.skip) if options.skip else None
            scratch = cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="h5warp-", dir=options.scratch)
            )
            report = Report(options.out)
        except re.error as error:
            parser.error(f"--skip is not a regular expression: {error}")
        except (ValueError, OSError) as error:
            parser.error(printable(str(error)))
        session = Session(
            report, Path(scratch), options.file, datasets, options.size, options.repeats, skip, options.arrays
        )
        cleanup.callback(session.close)
        try:
            _introduce(session)
        except Failure as failure:
            sys.exit(f"Cannot start h5warp: {failure}\nBuild it, or set H5WARP_BUILD to its build folder.")
        for name in names:
            _run(session, name)
    if any(table.get("plot") for table in report.tables):
        _draw(report, options.out)
    return 1 if report.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Stopped. The tables so far are saved.")

"""The suites that time a fresh process under the defaults: with the filter, and under `h5warp run`."""

from dataclasses import replace

from . import filters, processes
from .arrays import MIB, size_text
from .filters import BITSHUFFLE, CONTIGUOUS, SHUFFLE_GZIP, h5warp
from .processes import Program
from .report import Row
from .session import DIRECTIONS, Session

RUN_ARRAYS = 16  # 8 GiB at full size: a job that is worth starting CUDA for
PLANES_SHARE = 4  # a plane a call is slow, so it takes this many times fewer arrays
ALONE = "alone"


def fresh(session: Session) -> None:
    """A fresh process under the defaults, against no filter and the best peers"""
    field, bound, arrays = session.field, session.bound, session.arrays or 1
    programs = [Program(CONTIGUOUS.name, field, CONTIGUOUS, arrays)]
    for method in h5warp(bound), h5warp():
        programs.append(Program(f"{method.name}, write and read", field, method, arrays, "h5warp"))
        programs.append(Program(f"{method.name}, filter", field, method, arrays))
    lossy = filters.sperr(bound, swap=True), filters.sz3(bound), filters.zfp(bound)
    for peer in (*lossy, filters.blosc(16), BITSHUFFLE, SHUFFLE_GZIP):
        programs.append(Program(peer.name, session.part_for(peer, field), peer))
    processes.race(
        session, f"{field.name}, {size_text(field.chunk_bytes)} chunks, a fresh process", programs, "fresh"
    )


def _under_run(session: Session, alone: Program, name: str, bound: float = 0) -> list[Program]:
    """The same program on the default back end and, if that may be the GPU, on the CPU."""
    default = replace(alone, name=name, launcher=("--abs", repr(bound)) if bound else (), bound=bound)
    return [default, replace(default, name=f"{name}, cpu", backend="cpu")] if session.has_gpu else [default]


def run_arrays(session: Session) -> None:
    """An unchanged program that moves 8 GiB an array at a time, alone and under h5warp run"""
    field = session.field
    alone = Program(ALONE, field, CONTIGUOUS, session.arrays or RUN_ARRAYS)
    programs = [
        alone,
        *_under_run(session, alone, "run, lossy", session.bound),
        *_under_run(session, alone, "run, lossless"),
    ]
    processes.race(session, f"{field.name}, {size_text(field.nbytes)} a call", programs)


def run_planes(session: Session) -> None:
    """The same program on 2 GiB, a plane at a time"""
    field = session.field
    alone = Program(ALONE, field, CONTIGUOUS, session.arrays or RUN_ARRAYS // PLANES_SHARE, "planes")
    programs = [alone, *_under_run(session, alone, "run, lossy", session.bound)]
    processes.race(
        session, f"{field.name}, one plane of {size_text(field.nbytes // field.shape[0])} a call", programs
    )


def run_small_calls(session: Session) -> None:
    """The time that h5warp run adds to a call on a dataset that it leaves alone"""
    alone = Program(ALONE, session.field.first(MIB), CONTIGUOUS)
    programs = alone, replace(alone, name="run", launcher=())
    # A process's time for a call depends on where its memory happens to lie, so even one round takes three.
    rounds = [
        [processes.run(session, p, "small calls")[0][0] for p in programs]
        for _ in range(max(3, session.repeats))
    ]
    rows: list[Row] = []
    for direction in DIRECTIONS:
        without, under = (min(found[direction] for found in column) for column in zip(*rounds, strict=True))
        rows.append({"call": direction, ALONE: without, "under run": under, "added": under - without})
    session.report.table("Microseconds for a call on 16 floats, at best", rows)

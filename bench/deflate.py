"""The suites that set h5warp's gzip against zlib's, on a dataset with shuffle and gzip 4."""

from dataclasses import replace
from functools import partial

from . import processes, sizes, trials
from .arrays import MIB, size_text
from .filters import SHUFFLE_GZIP
from .processes import Program
from .ratio import summary
from .report import Row
from .session import Contender, Session

CHUNK_BYTES = MIB
RUN_ARRAYS = 8  # 4 GiB at full size
ZLIB_BYTES = 64 * MIB  # what zlib writes in under two seconds
ZLIB = "h5py"
OURS = replace(SHUFFLE_GZIP, peer=False, slow=False)


def gzip_calls(session: Session) -> None:
    """h5warp.write and h5warp.read on a gzip dataset, against h5py"""
    field = session.field.chunked(CHUNK_BYTES)
    zlib = replace(session.through_h5py(field, SHUFFLE_GZIP), name=ZLIB)
    ours = [
        Contender(
            f"h5warp, {name}", partial(session.child(name).call, trials.through_hdf5, field, OURS, "Python")
        )
        for name in session.backends
    ]
    race = session.race(f"{field.name}, {OURS.name}, {size_text(field.chunk_bytes)} chunks", [zlib, *ours])
    for contender in ours:
        race.compare(contender.name, ZLIB)


def gzip_run(session: Session) -> None:
    """An unchanged program that sets gzip, alone and under h5warp run"""
    field = session.field.chunked(CHUNK_BYTES)
    programs = [
        Program("alone", field.first(session.scaled(ZLIB_BYTES)), OURS),
        Program("run", field, OURS, session.arrays or RUN_ARRAYS, launcher=()),
    ]
    if session.has_gpu:  # with no CUDA to start, one array gives the rate
        programs.append(Program("run, cpu", field, OURS, launcher=(), backend="cpu"))
    processes.race(
        session,
        f"{field.name}, {OURS.name}, {size_text(field.chunk_bytes)} chunks, a fresh process",
        programs,
    )


def gzip_ratio(session: Session) -> None:
    """The ratio of h5warp's gzip over that of zlib, array by array"""
    rows: list[Row] = []
    gains: dict[str, list[float]] = {f"{backend} ÷ zlib": [] for backend in session.backends}
    for array in session.corpus:
        zlib = session.child("peers").call(sizes.ratio, array, OURS)
        for backend, column in zip(session.backends, gains.values(), strict=True):
            column.append(session.child(backend).call(sizes.batched_ratio, array, OURS) / zlib)
        rows.append(
            {"array": array.name, "zlib": zlib, **{name: column[-1] for name, column in gains.items()}}
        )
    session.report.table(f"Ratio of {OURS.name}", [*rows, *summary(gains)])

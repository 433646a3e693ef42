"""The suites that measure size. Their figures do not depend on the machine."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import geometric_mean, median

from . import filters, generate, sizes
from .arrays import KIB, Array
from .child import Failure
from .filters import GZIP, Filter, h5warp
from .report import Cell, Row
from .session import RANGE_FRACTION, Session

FRACTIONS = {"lossless": 0, "1e-2": 1e-2, "1e-3": 1e-3, "1e-4": 1e-4}


def summary(gains: Mapping[str, Sequence[float]]) -> list[Row]:
    """The rows that end a table of arrays, for columns of equal length. One array can sway a mean."""
    count = min(map(len, gains.values()))
    measures: dict[str, Callable[[Sequence[float]], float]] = {
        f"geometric mean of {count}": geometric_mean,
        f"median of {count}": median,
        "least": min,
    }
    return [
        {"array": name, **{title: measure(column) for title, column in gains.items()}}
        for name, measure in measures.items()
        if count
    ]


def _peer(session: Session, array: Array, method: Filter | None) -> float | str:
    """A ratio, or why there is none. A peer is given 10 s, and a second more for each megabyte.

    Without a filter, the peer is pcodec."""
    if session.skips(method.name if method else "pcodec"):
        return "skipped"
    try:
        child, timeout = session.child("peers"), 10 + array.nbytes / 1e6
        if method:
            return child.call(sizes.ratio, array, method, timeout=timeout)
        return child.call(sizes.pcodec_ratio, array, timeout=timeout)
    except Failure as failure:
        return "wrong values" if str(failure).startswith("wrong values") else "no result"


def _against_peers(session: Session, title: str, arrays: Iterable[Array], fraction: float) -> None:
    rows, gains = list[Row](), []
    for array in arrays:
        if fraction and not array.span:
            continue
        bound = fraction * array.span
        ours = session.child().call(sizes.ratio, array, h5warp(bound))
        peers = {method.name: _peer(session, array, method) for method in filters.ratio_peers(bound)}
        if not bound:
            peers["pcodec"] = _peer(session, array, None)
        best = max((ratio for ratio in peers.values() if isinstance(ratio, float)), default=None)
        gain: Cell = None
        if best and bound and array.masked:
            # Most peers mishandle masks, which would flatter the mean.
            gain = f"({ours / best:.2f})"
        elif best:
            gains.append(gain := ours / best)
        rows.append({"array": array.name, "h5warp": ours, **peers, "h5warp ÷ best": gain})
    session.report.table(title, [*rows, *summary({"h5warp ÷ best": gains})])


def _setting(name: str) -> str:
    return f"{name} of the range" if FRACTIONS[name] else name


def ratio(session: Session) -> None:
    """Ratios array by array, against the best peer"""
    for name, fraction in FRACTIONS.items():
        _against_peers(session, f"Ratio, {_setting(name)}", session.corpus, fraction)


def small_chunks(session: Session) -> None:
    """Ratios in chunks of 64 KiB, and the size of a constant chunk"""
    arrays = [array.chunked(64 * KIB) for array in session.corpus]
    for name, fraction in FRACTIONS.items():
        _against_peers(session, f"Ratio, 64 KiB chunks, {_setting(name)}", arrays, fraction)
    plain = [array.first(0) for array in session.corpus if not array.dtype.names]
    largest = max((session.child().call(sizes.constant_chunk, array) for array in plain), default=None)
    session.report.figure("the largest constant chunk", bytes=largest)


def text(session: Session) -> None:
    """Text and opaque bytes, against gzip 4"""
    rows: list[Row] = []
    for array in session.make(generate.texts, max(1000, session.scaled(20_000))):
        ours, theirs = (session.child().call(sizes.ratio, array, method) for method in (h5warp(), GZIP))
        rows.append(
            {
                "data": array.name,
                "type": array.dtype.str[1:],
                "h5warp": ours,
                GZIP.name: theirs,
                "gain": ours / theirs,
            }
        )
    session.report.table("Ratio of text and opaque bytes", rows)


def relative(session: Session) -> None:
    """The pointwise relative mode, against rounded mantissas with shuffle and zstd"""
    for bound in 1e-2, 1e-3:
        rows, gains = list[Row](), []
        for array in session.corpus:
            if array.span or array.dtype.char in "FD":
                ours = session.child().call(sizes.ratio, array, h5warp(bound, relative=True))
                theirs = session.child("peers").call(sizes.rounded_ratio, array, bound)
                gains.append(ours / theirs)
                rows.append({"array": array.name, "h5warp": ours, "rounding": theirs, "gain": gains[-1]})
        session.report.table(f"Ratio at a relative bound of {bound:g}", [*rows, *summary({"gain": gains})])


def slices(session: Session) -> None:
    """A chunk of 16 slices, written one at a time"""
    rows, kept = list[Row](), []
    for array in session.corpus:
        if array.span and math.prod(array.shape[:-2]) >= sizes.SLICES:
            once, singly = session.child().call(sizes.slice_by_slice, array, RANGE_FRACTION * array.span)
            kept.append(singly / once)
            rows.append({"array": array.name, "one write": once, "16 writes": singly, "kept": kept[-1]})
    session.report.table("Ratio at 1e-3 of the range", [*rows, *summary({"kept": kept})])


def _worst_case(session: Session, title: str, figures: dict[str, dict[str, float]]) -> None:
    session.report.table(title, [{"array": name, **row} for name, row in figures.items()])
    worst = max((figure for row in figures.values() for figure in row.values()), default=None)
    session.report.figure(title, worst=worst)


def tight(session: Session) -> None:
    """Lossy against lossless, at bounds near and below the type's precision"""
    figures = {a.name: session.child().call(sizes.tight_bounds, a) for a in session.corpus if a.span}
    _worst_case(session, "Lossy ÷ lossless size of a chunk", figures)


def masks(session: Session) -> None:
    """The cost of masking 30% of a field"""
    fields = [array for array in session.corpus if array.span and not array.masked and len(array.shape) > 1]
    figures = {
        array.name: {
            f"{kind}, {name}": cost
            for name, fraction in FRACTIONS.items()
            if fraction
            for kind, cost in session.child().call(sizes.mask_cost, array, fraction * array.span).items()
        }
        for array in fields
    }
    _worst_case(session, "Bits a value added by a 30% mask", figures)

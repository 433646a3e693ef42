"""Differences and linear prediction (docs/format-planes.md, "Predictors")."""

import numpy as np
from numpy.typing import NDArray

from .reading import Integers, Reader, int32, round_up

SEGMENT = 4096

Floats = NDArray[np.float32]


def nearest(x: Floats) -> Integers:
    return np.clip(x + np.copysign(np.float32(0.5), x), -(2.0**30), 2.0**30).astype(np.int64)


def read_weights(record: Reader, count: int, order: int, precision: int) -> Floats:
    weights = [record.signed(order, 32 << precision) / (1 << precision) for _ in range(count)]
    return np.array(weights, np.float32)


def undo_differences(values: Integers, orders: list[int]) -> Integers:
    """Works in place. Sums may wrap at 64 bits, which the plane's depth then hides."""
    for axis, order in enumerate(orders):
        lines = np.moveaxis(values, axis, 0)
        for start in range(0, len(lines), SEGMENT):
            segment = lines[start : start + SEGMENT]
            if order == 2:
                segment[1:] = segment[1:].cumsum(axis=0)
            if order >= 1:
                segment[:] = segment.cumsum(axis=0)
    return values


def undo_linear(r: Integers, weights: Floats) -> Integers:
    """Goes through all segments side by side."""
    d = np.pad(r, (0, round_up(len(r), SEGMENT) - len(r))).reshape(-1, SEGMENT)
    f = np.zeros(d.shape, np.float32)
    for p in range(min(len(r), SEGMENT)):
        if p >= 17:  # unlike sum, cumsum adds in order
            d[:, p] += nearest((weights[::-1] * f[:, p - 16 : p]).cumsum(axis=1)[:, -1])
        elif p >= 2:
            d[:, p] += nearest(f[:, p - 1])
        f[:, p] = int32(d[:, p])
    return d.cumsum(axis=1).ravel()[: len(r)]

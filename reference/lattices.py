"""The magnitude V(i) of each index (docs/format-lattices.md)."""

import math

import numpy as np

from .fields import Field
from .reading import Words, divide_up


def absolute(field: Field, bound: float, indices: Words) -> Words:
    fine = 1 << field.mantissa - 6
    b = min(bound, field.real(field.infinity - 1) / fine)
    spacing = 0.3985857864 * b
    even = 5 * (fine // 5) if spacing >= 64 * field.ulp(0) else 0
    last = int(field.rounded(np.array([even * spacing if even else b]))[0])
    if not even and field.real(last) > b:
        last -= 1

    magnitudes = field.rounded(np.minimum(indices, even) * spacing)
    binned = indices > even + 2
    if binned.any():
        magnitudes[binned] = _absolute_bins(field, b, last + 1, (indices[binned] - even + 2) // 5 - 1)
    return magnitudes


def _absolute_bins(field: Field, b: float, start: int, bins: Words) -> Words:
    magnitudes, first_bin = np.zeros_like(bins), 0
    while True:
        reach = math.floor(b / field.ulp(start)) if start < field.infinity else 0
        end = (start >> field.mantissa) + 1 << field.mantissa if reach else field.infinity
        later = bins >= first_bin
        magnitudes[later] = np.minimum(start + (bins[later] - first_bin) * (2 * reach + 1) + reach, end - 1)
        if not reach:
            return magnitudes
        start, first_bin = end, first_bin + divide_up(end - start, 2 * reach + 1)


def relative(field: Field, bound: float, indices: Words) -> Words:
    epsilon = min(max(bound, 2.0**-60), 0.5)
    n = math.ceil(1.775 / epsilon + 0.9)
    binade = 1 << field.mantissa
    if 256 * n <= binade:
        exponents, fractions = _relative_points(binade, n, indices)
    else:
        exponents, fractions = _relative_bins(binade, epsilon, indices)
    exponents = np.minimum(exponents, field.infinity // binade)  # so that the product fits 64 bits
    return np.minimum(exponents * binade + np.minimum(fractions, binade - 1), field.infinity - 1)


def centres(relative: bool, size: int, indices: Words) -> Words:
    """The centres of an integer's bins, modulo 2^64, as are the indices."""
    negative = indices.view(np.int64) < 0
    i = np.where(negative, -indices, indices)
    magnitudes: Words = i * np.uint64(2 * size + 1)
    if relative:
        dropped = np.clip(i >> np.uint64(size), np.uint64(1), np.uint64(64)) - np.uint64(1)
        magnitudes = i - (dropped << np.uint64(size)) << dropped
    magnitudes[negative] = -magnitudes[negative]
    return magnitudes


def _relative_points(binade: int, n: int, indices: Words) -> tuple[Words, Words]:
    j = (indices % n).astype(np.float64)
    return indices // np.uint64(n), np.rint(12 * j / (17 * n - 5 * j) * binade).astype(np.uint64)


def _relative_bins(binade: int, epsilon: float, indices: Words) -> tuple[Words, Words]:
    reach = math.ceil(epsilon * binade) - 1
    exponents, within = np.divmod((indices + 2) // 5, np.uint64(divide_up(binade, 2 * reach + 1)))
    return exponents, within * (2 * reach + 1) + reach

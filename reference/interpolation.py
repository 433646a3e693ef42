"""Interpolation (docs/format-planes.md, "Levels and bands" and "Interpolation")."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from .predictors import Floats, nearest
from .reading import Integers, Reader, Shape, divide_up, int32, must

FEATURES = {
    1: [(2, 0, 0), (3, 0, 0), (1, 1, 0), (1, 0, 1)],
    2: [(0, 1, 0), (2, 0, 0), (0, 2, 0), (1, 1, 0), (2, 1, 0), (1, 2, 0)],
    3: [(0, 1, 0), (0, 0, 1), (2, 0, 0), (0, 2, 0), (0, 0, 2), (1, 1, 0), (1, 0, 1), (0, 1, 1), (1, 1, 1)],
}
DEFAULT_WEIGHTS = {1: [-1 / 16], 2: [9 / 32, -1 / 32, -1 / 32], 3: [9 / 48] * 2 + [-1 / 48] * 3}


@dataclass
class Band:
    grid: Shape  # its level's extents
    pitches: Shape  # the distances in the plane between the grid's points
    gaps: Shape  # 2 along the axes that the level halves, and 1 along the rest
    odd: list[int]
    coordinates: list[Integers]  # in the grid, along each axis
    roles: list[int]
    weights: Floats

    @property
    def shape(self) -> Shape:
        return tuple(len(along) for along in self.coordinates)

    @property
    def count(self) -> int:
        return math.prod(self.shape)


def axes_in(mask: int) -> list[int]:
    return [axis for axis in range(4) if mask >> axis & 1]


def make_band(grid: Shape, pitches: Shape, gaps: Shape, odd: list[int]) -> Band:
    coordinates = [np.arange(int(axis in odd), grid[axis], gaps[axis]) for axis in range(4)]
    kind, roles = len(odd), odd
    if kind == 1:
        roles = odd + [axis for axis in (3, 2, 1, 0) if axis not in odd and len(coordinates[axis]) > 1][:2]
    weights = np.zeros(1 + len(roles) if kind == 1 else len(FEATURES[kind]), np.float32)
    weights[: len(DEFAULT_WEIGHTS[kind])] = DEFAULT_WEIGHTS[kind]
    return Band(grid, pitches, gaps, odd, coordinates, roles, weights)


def read_bands(header: Reader, shape: Shape) -> list[Band]:
    bands: list[Band] = []
    grid, pitches = shape, tuple([1] * 4)
    while open_axes := sum(1 << axis for axis in range(4) if grid[axis] > 1):
        halved = header.bits(4) if open_axes.bit_count() > 1 else open_axes
        must(1 <= halved.bit_count() <= 3 and not halved & ~open_axes, "a level halves the wrong axes")
        gaps = tuple(1 + (halved >> axis & 1) for axis in range(4))
        subsets = [odd for odd in range(1, 16) if not odd & ~halved]
        for odd in sorted(subsets, key=lambda odd: (odd.bit_count(), odd), reverse=True):
            bands.append(make_band(grid, pitches, gaps, axes_in(odd)))
        grid = tuple(divide_up(extent, gap) for extent, gap in zip(grid, gaps, strict=True))
        pitches = tuple(pitch * gap for pitch, gap in zip(pitches, gaps, strict=True))
    return bands


def band_start(bands: list[Band], number: int) -> int:
    return 1 + sum(band.count for band in bands[number + 1 :])


def neighbours(grid: Integers, band: Band, distances: tuple[int, int, int]) -> list[Integers]:
    """Each neighbour's values, in the band's shape. Along a role, the lower one comes first."""
    choices = [[c] for c in band.coordinates]
    for axis, k in zip(band.roles, distances, strict=False):
        c, e, g = band.coordinates[axis], band.grid[axis], band.gaps[axis]
        if k and axis in band.odd:
            choices[axis] = [np.maximum(c - (2 * k - 1), 0), np.minimum(c + (2 * k - 1), (e - 1) // 2 * 2)]
        elif k:
            choices[axis] = [np.where(c - g >= 0, c - g, c), np.where(c + g < e, c + g, c)]
    return [grid[np.ix_(*coordinates)] for coordinates in product(*choices)]


def guess(grid: Integers, band: Band) -> tuple[Integers, Integers]:
    """The guesses, and -1 where one was rounded down and 1 elsewhere."""
    before, after = neighbours(grid, band, (1, 0, 0))
    s = np.float32(0.5) * int32(after - before).astype(np.float32)
    for weight, distances in zip(band.weights, FEATURES[len(band.odd)], strict=False):
        around = neighbours(grid, band, distances)
        s = s + weight * int32(sum(around, -(len(around) // 2) * (before + after))).astype(np.float32)
    return int32(before + nearest(s)), np.where(s > nearest(s).astype(np.float32), -1, 1)


def interpolate(
    r: Integers, shape: Shape, bands: list[Band], inexact: bool, flips_signs: bool, floor: int, ceiling: int
) -> Integers:
    values = np.zeros(shape, np.int64)
    values[0, 0, 0, 0] = min(max(int32(floor // 2 + ceiling // 2 + int(r[0])), floor), ceiling)
    for number, band in reversed(list(enumerate(bands))):
        grid = values[tuple(slice(None, None, pitch) for pitch in band.pitches)]
        stride = 1 if not inexact else 3 if 12 * grid.size <= values.size else 5
        own = r[band_start(bands, number) :][: band.count].reshape(band.shape)
        guesses, turns = guess(grid, band)
        guesses, own = np.clip(guesses, floor, ceiling), own * turns if flips_signs else own
        grid[np.ix_(*band.coordinates)] = np.clip(int32(guesses + own * stride), floor, ceiling)
    return values

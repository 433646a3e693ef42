"""Round trips that measure size alone, run in a child. Each verifies what it reads back."""

import io
import itertools
import math
from dataclasses import replace

import h5py
import numpy as np

from . import generate
from .arrays import Array, Values, verify
from .filters import SHUFFLE_ZSTD, Filter, blosc2, h5warp

SLICES = 16


def _read_back(image: io.BytesIO, values: Values, method: Filter) -> list[int]:
    with h5py.File(image, "r") as file:
        dataset = file["x"]
        method.verify(values, dataset[...])
        return [len(dataset.id.read_direct_chunk([s.start for s in box])[1]) for box in dataset.iter_chunks()]


def chunk_sizes(array: Array, method: Filter, values: Values | None = None) -> list[int]:
    """The stored bytes of each chunk. `values` stand in for the array's own."""
    values = array.values() if values is None else values
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        method.create(file, array)[...] = values
    return _read_back(image, values, method)


def ratio(array: Array, method: Filter, values: Values | None = None) -> float:
    return array.nbytes / sum(chunk_sizes(array, method, values))


def pcodec_ratio(array: Array) -> float:
    """pcodec is no HDF5 filter, so it is handed each chunk as a line of numbers."""
    from pcodec import ChunkConfig, standalone

    values, size = array.values(), 0
    for corner in itertools.product(*map(range, [0] * values.ndim, values.shape, array.chunks)):
        line = values[
            tuple(slice(at, at + side) for at, side in zip(corner, array.chunks, strict=True))
        ].ravel()
        stored = standalone.simple_compress(line, ChunkConfig())
        verify(line, standalone.simple_decompress(stored), 0, False)
        size += len(stored)
    return array.nbytes / size


def batched_ratio(array: Array, method: Filter) -> float:
    """The ratio when h5warp.write stores the array. It is HDF5's own filters that read it back."""
    from h5warp import write

    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        write(method.create(file, array), array.values())
    return array.nbytes / sum(_read_back(image, array.values(), method))


def constant_chunk(array: Array) -> int:
    values = np.full(array.shape, array.values().flat[0], array.dtype)
    return chunk_sizes(array, h5warp(), values)[0]


def round_mantissas(values: Values, bound: float) -> Values:
    """Rounds floats, or the parts of complex numbers, to the fewest bits that keep a relative bound."""
    parts = values.view(values.real.dtype)
    scale = 2.0 ** math.ceil(-math.log2(bound))
    fraction, exponent = np.frexp(parts)
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = np.ldexp(np.rint(fraction * scale) / scale, exponent)
    return np.where(np.isfinite(rounded), rounded, parts).astype(parts.dtype).view(values.dtype)


def rounded_ratio(array: Array, bound: float) -> float:
    rounded = round_mantissas(array.values(), bound)
    verify(array.values(), rounded, bound, relative=True)
    return max(ratio(array, method, rounded) for method in (SHUFFLE_ZSTD, blosc2(bits=False)))


def slice_by_slice(array: Array, bound: float) -> tuple[float, float]:
    """The ratio of a chunk of 16 slices written at once, and written one at a time with the file reopened."""
    values = array.values().reshape(-1, *array.shape[-2:])[:SLICES]
    slab, method, image = replace(array, shape=values.shape, chunks=values.shape), h5warp(bound), io.BytesIO()
    with h5py.File(image, "w") as file:
        method.create(file, slab)
    for index, plane in enumerate(values):
        with h5py.File(image, "r+") as file:
            file["x"][index] = plane
    return ratio(slab, method, values), slab.nbytes / sum(_read_back(image, values, method))


def tight_bounds(array: Array) -> dict[str, float]:
    """For each bound, the worst chunk's size over its lossless size."""
    lossless = np.array(chunk_sizes(array, h5warp()))
    methods = {f"range 1e-{n}": h5warp(array.span / 10**n) for n in (5, 6, 7, 8, 12, 20)}
    methods |= {f"relative 1e-{n}": h5warp(10.0**-n, relative=True) for n in (5, 7, 20)}
    return {name: float(max(chunk_sizes(array, method) / lossless)) for name, method in methods.items()}


def mask_cost(array: Array, bound: float) -> dict[str, float]:
    """Bits a value that the array gains when 30% of it is NaN, or a declared fill value."""
    mask, method = generate.patches(array.shape, generate.MASKED_SHARE), h5warp(bound)
    plain = sum(chunk_sizes(array, method))
    costs = {}
    for name, fill in ("NaN", math.nan), ("fill", float(np.finfo(array.dtype).max)):
        values = np.where(mask, fill, array.values()).astype(array.dtype)
        masked = replace(array, fill=None if name == "NaN" else fill)
        costs[name] = 8 * (sum(chunk_sizes(masked, method, values)) - plain) / values.size
    return costs

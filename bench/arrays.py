"""The arrays under test: kept in scratch files that all processes share, and checked on their way back."""

import contextlib
import math
import os
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np
from numpy.typing import NDArray

from .library import library

KIB, MIB = 1 << 10, 1 << 20
CHUNK_BYTES = 4 * MIB  # the library's default
SMALLEST_DATASET = 4 * KIB  # in a smaller one, headers decide the ratio
BLOCK_VALUES = 1 << 18  # few enough to stay in a core's cache

Shape = tuple[int, ...]
Values = NDArray[Any]
T = TypeVar("T")


class WrongValues(Exception):
    """What was read back is not what was written."""


def in_threads(task: Callable[[int], T], items: Iterable[int]) -> list[T]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(task, items))


def blockwise(task: Callable[..., T], *arrays: Values) -> list[T]:
    """Calls `task` on matching blocks of the arrays, on all cores."""
    flat, step = [array.reshape(-1) for array in arrays], BLOCK_VALUES
    return in_threads(lambda at: task(*(a[at : at + step] for a in flat)), range(0, flat[0].size, step))


def chunk_shape(shape: Shape, itemsize: int, nbytes: int) -> Shape:
    """The library's choice for chunks of at most `nbytes`."""
    library()
    from h5warp._filter import choose_chunks

    return choose_chunks(shape, itemsize, nbytes)


def corner(shape: Shape, chunks: Shape, itemsize: int, nbytes: int) -> Shape:
    """The shape of as many leading chunks as fit in `nbytes`, and at least one."""
    box = list(shape)
    for axis, chunk in enumerate(chunks):
        layer = math.prod(box) // box[axis] * itemsize
        if layer * box[axis] > nbytes:
            box[axis] = min(box[axis], max(1, nbytes // (layer * chunk)) * chunk)
    return tuple(box)


def size_text(nbytes: int) -> str:
    if nbytes >= KIB * MIB:
        return f"{nbytes / KIB / MIB:.4g} GiB"
    return f"{nbytes / MIB:.4g} MiB" if nbytes >= MIB else f"{nbytes / KIB:.4g} KiB"


@dataclass(frozen=True)
class Array:
    """The leading `shape` of the values in a scratch file, and the chunks to store them in."""

    name: str
    path: Path
    dtype: np.dtype[Any]
    whole: Shape
    shape: Shape
    chunks: Shape
    fill: float | None
    span: float  # the range of real floats, without NaN and fill values; 0 for other types
    masked: bool

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def chunk_bytes(self) -> int:
        return math.prod(self.chunks) * self.dtype.itemsize

    def chunked(self, nbytes: int) -> "Array":
        return replace(self, chunks=chunk_shape(self.shape, self.dtype.itemsize, nbytes))

    def first(self, nbytes: int) -> "Array":
        return replace(self, shape=corner(self.shape, self.chunks, self.dtype.itemsize, nbytes))

    def values(self) -> Values:
        """A copy in this process's own memory, as a program would hold it."""
        return _load(self.path, self.dtype, self.whole, self.shape)


@lru_cache(maxsize=4)
def _load(path: Path, dtype: np.dtype[Any], whole: Shape, shape: Shape) -> Values:
    return np.array(np.memmap(path, dtype, "r", shape=whole)[tuple(map(slice, shape))], order="C")


def save(array: Array, path: Path) -> None:
    array.values().tofile(path)


@lru_cache(maxsize=4)
def _buffer(dtype: np.dtype[Any], shape: Shape) -> Values:
    return np.empty(shape, dtype)


def blank(dtype: np.dtype[Any], shape: Shape) -> Values:
    """A reused buffer to read into. Its pages are mapped, and no earlier result is left in it."""
    buffer = _buffer(dtype, shape)
    blockwise(lambda block: block.view(np.uint8).fill(0xFF), buffer)
    return buffer


def share(
    folder: Path, name: str, values: Values, chunks: Shape | None = None, fill: float | None = None
) -> Array:
    """Saves the values where every child can load them, with their range and whether they have a mask."""

    def has_mask(block: Values) -> bool:
        return not np.isfinite(block).all() or (fill is not None and bool((block == fill).any()))

    span, masked = 0.0, False
    if values.dtype.char in "efd":
        library()
        from h5warp._bounds import fraction_of_range

        span, masked = fraction_of_range(1, values, fill), any(blockwise(has_mask, values))
    path = folder / uuid.uuid4().hex
    values.tofile(path)
    chunks = tuple(map(min, chunks or chunk_shape(values.shape, values.itemsize, CHUNK_BYTES), values.shape))
    return Array(name, path, values.dtype, values.shape, values.shape, chunks, fill, span, masked)


def dataset_names(path: Path) -> list[tuple[str, str]]:
    """The name and NumPy type code of each dataset worth measuring, largest first."""
    found = []

    def visit(name: str, item: object) -> None:
        if not isinstance(item, h5py.Dataset) or not item.shape or item.dtype.hasobject:
            return
        if item.nbytes >= SMALLEST_DATASET:
            found.append((-item.nbytes, name, item.dtype.base.char))

    if not h5py.is_hdf5(path):
        raise ValueError(f"{path} is not an HDF5 file" if path.exists() else f"{path} does not exist")
    with h5py.File(path, "r") as file:
        file.visititems(visit)
    return [(name, code) for _, name, code in sorted(found)]


def share_dataset(folder: Path, path: Path, name: str, limit: int) -> Array:
    """Copies the first `limit` bytes of a dataset, in whole chunks and in this machine's byte order."""
    with contextlib.suppress(ImportError):
        import hdf5plugin  # noqa: F401 (it registers the filters that the file may use)
    with h5py.File(path, "r") as file:
        dataset = file[name]
        itemsize = dataset.dtype.itemsize
        chunks = dataset.chunks or chunk_shape(dataset.shape, itemsize, CHUNK_BYTES)
        values = dataset[tuple(map(slice, corner(dataset.shape, chunks, itemsize, limit)))]
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
        fill = None
        if dataset.dtype.kind == "f":
            declared = dataset.attrs.get("_FillValue", dataset.fillvalue or None)
            fill = None if declared is None else float(np.ravel(declared).astype(dataset.dtype)[0])
        return share(folder, name, values, chunks + dataset.dtype.shape, fill)


def verify(written: Values, read: Values, bound: float = 0, relative: bool = False) -> None:
    """Raises WrongValues unless each value is back bit for bit, or is finite and within the bound."""

    def count_wrong(x: Values, y: Values) -> int:
        if not bound:
            return int(np.count_nonzero(x.view(np.uint8) != y.view(np.uint8)))
        x, y = x.view(x.real.dtype), y.view(x.real.dtype)
        wide = np.longdouble if x.itemsize == 8 else np.float64
        with np.errstate(invalid="ignore"):
            error = np.abs(np.subtract(y, x, dtype=wide))
            limit = bound * np.abs(x, dtype=wide) if relative else bound
            suspect = ~((error <= limit) & np.isfinite(error))
        bits = f"u{x.itemsize}"
        return int(np.count_nonzero(x[suspect].view(bits) != y[suspect].view(bits)))

    if wrong := sum(blockwise(count_wrong, written, read)):
        raise WrongValues(f"{wrong} values are outside the bound" if bound else f"{wrong} bytes differ")

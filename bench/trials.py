"""Timed round trips at each level, run in a child. Each verifies what it reads back."""

import contextlib
import io
import math
import time
import zlib
from collections.abc import Callable, Iterator
from ctypes import pointer, sizeof
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import h5py
import numpy as np

from . import library
from .arrays import Array, Shape, Values, blank, verify
from .filters import Filter

Route = Literal["h5py", "C", "Python"]
ALIGNMENT = 256  # bytes, as cudaMalloc aligns
ENOUGH_SECONDS = 0.1  # a step this long needs no repeating
SHORT_CALLS = 9  # enough for a steady median
KERNEL_CALLS = 100  # enough for an idle GPU to raise its clocks


class Duration(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, summed over the process's threads


class Timing(NamedTuple):
    raw: int
    stored: int
    write: float  # seconds
    read: float
    write_cpu: float = 0  # seconds, summed over the process's threads
    read_cpu: float = 0

    @classmethod
    def of(cls, raw: int, stored: int, write: Duration, read: Duration) -> "Timing":
        return cls(raw, stored, write.wall, read.wall, write.cpu, read.cpu)


def timed(
    action: Callable[[], object], prepare: Callable[[], object] = lambda: None, calls: int = SHORT_CALLS
) -> Duration:
    """The time of one call. A short action runs several times, for the median."""
    times: list[Duration] = []
    while sum(each.wall for each in times) < ENOUGH_SECONDS and len(times) < calls:
        prepare()
        cpu, start = time.process_time(), time.perf_counter()
        action()
        times.append(Duration(time.perf_counter() - start, time.process_time() - cpu))
    return sorted(times)[(len(times) - 1) // 2]


def start() -> None:
    """Starts CUDA and registers libh5warp's filter."""
    library.probe()


def describe() -> dict[str, Any]:
    system = library.probe()
    return {
        "h5warp": library.library().h5warp_version().decode(),
        "GPU": system.gpu.decode(errors="replace"),
        "usable": bool(system.gpu_usable),
        "threads": system.threads,
        "vectors": system.vectors.decode(),
    }


def peers_version() -> str:
    import hdf5plugin

    return str(hdf5plugin.version)


def to_device(values: Values) -> Any:
    import cupy

    copy = cupy.empty(values.shape, values.dtype)
    copy.set(values)
    cupy.cuda.runtime.deviceSynchronize()
    return copy


def device_blank(like: Values) -> Any:
    import cupy

    buffer = cupy.empty(like.shape, like.dtype)
    buffer.data.memset(0xFF, buffer.nbytes)
    cupy.cuda.runtime.deviceSynchronize()
    return buffer


def from_device(buffer: Any) -> Values:
    return np.asarray(buffer.get(out=blank(buffer.dtype, buffer.shape)))


def _address(buffer: Any) -> int:
    return int(buffer.ctypes.data if isinstance(buffer, np.ndarray) else buffer.data.ptr)


def _buffers(values: Values, device: bool) -> tuple[Any, Any]:
    """What to write from, and what to read into."""
    return (
        (to_device(values), device_blank(values)) if device else (values, blank(values.dtype, values.shape))
    )


@contextlib.contextmanager
def scratch_file(array: Array) -> Iterator[Path]:
    path = array.path.with_suffix(".h5")
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def h5py_chunks(array: Array) -> Shape:
    with h5py.File(io.BytesIO(), "w") as file:
        return tuple(file.create_dataset("x", array.shape, array.dtype, chunks=True).chunks)


def stored_size(path: Path) -> int:
    with h5py.File(path, "r") as file:
        return int(file["x"].id.get_storage_size())


def _time_file(
    path: Path,
    create: Callable[[h5py.File], h5py.Dataset],
    write: Callable[[h5py.Dataset], object],
    read: Callable[[h5py.Dataset], object],
) -> tuple[int, Duration, Duration]:
    """Stored bytes, and seconds from opening the file to closing it. Each write is to a new file."""

    def write_file() -> None:
        with h5py.File(path, "w") as file:
            write(create(file))

    def read_file() -> None:
        with h5py.File(path, "r") as file:
            read(file["x"])

    seconds = timed(write_file, lambda: path.unlink(missing_ok=True)), timed(read_file)
    return stored_size(path), *seconds


def through_hdf5(array: Array, method: Filter, route: Route = "h5py", device: bool = False) -> Timing:
    """With `device`, the data starts and ends on the GPU. For h5py, that takes a copy on the host."""
    values = array.values()
    source, result = _buffers(values, device)
    staging = blank(array.dtype, array.shape) if device and route == "h5py" else None
    if route == "Python":
        import h5warp

    def write(dataset: h5py.Dataset) -> None:
        if route == "C":
            library.transfer("h5warp_write", dataset, _address(source))
        elif route == "Python":
            h5warp.write(dataset, source)
        else:
            dataset.write_direct(source.get(out=staging) if device else source)

    def read(dataset: h5py.Dataset) -> None:
        if route == "C":
            library.transfer("h5warp_read", dataset, _address(result))
        elif route == "Python":
            h5warp.read(dataset, out=result)
        elif device:
            dataset.read_direct(staging)
            result.set(staging)
            result.device.synchronize()
        else:
            dataset.read_direct(result)

    with scratch_file(array) as path:
        timing = Timing.of(
            array.nbytes, *_time_file(path, lambda file: method.create(file, array), write, read)
        )
    method.verify(values, from_device(result) if device else result)
    return timing


def _places(dataset: h5py.Dataset, values: Values) -> list[slice]:
    """Where each copy of the values lies in the dataset."""
    return [slice(at, at + len(values)) for at in range(0, len(dataset), len(values))]


def _write_copies(dataset: h5py.Dataset, values: Values) -> None:
    for rows in _places(dataset, values):
        dataset.write_direct(values, dest_sel=rows)


def write_stack(path: Path, array: Array, method: Filter, copies: int) -> None:
    with h5py.File(path, "w") as file:
        _write_copies(method.create(file, array, copies), array.values())


def verify_stack(path: Path, array: Array, method: Filter) -> int:
    """Checks a file that holds copies of the array under the h5warp filter. Returns the stored bytes."""
    with h5py.File(path, "r") as file:
        for rows in _places(file["x"], array.values()):
            result = blank(array.dtype, array.shape)
            library.transfer("h5warp_read", file["x"], _address(result), rows)
            method.verify(array.values(), result)
    return stored_size(path)


def stacked(array: Array, method: Filter, copies: int) -> Timing:
    """A dataset of several copies of the array, written and read through h5py one copy at a time."""
    values, result = _buffers(array.values(), device=False)

    def read(dataset: h5py.Dataset) -> None:
        for rows in _places(dataset, values):
            dataset.read_direct(result, rows)

    with scratch_file(array) as path:
        measured = _time_file(
            path, lambda file: method.create(file, array, copies), lambda d: _write_copies(d, values), read
        )
        method.verify(values, result)
        verify_stack(path, array, method)
    return Timing.of(array.nbytes * copies, *measured)


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


@lru_cache(maxsize=2)
def _chunk_rows(array: Array) -> Values:
    """The array's whole chunks, one to a row, padded so that each row is aligned."""
    grid = [n // c for n, c in zip(array.shape, array.chunks, strict=True)]
    size, values = math.prod(array.chunks), array.values()
    rows = np.zeros((math.prod(grid), aligned(array.chunk_bytes) // array.dtype.itemsize), array.dtype)
    for row, place in zip(rows, np.ndindex(*grid), strict=True):
        box = tuple(slice(i * c, (i + 1) * c) for i, c in zip(place, array.chunks, strict=True))
        row[:size].reshape(array.chunks)[...] = values[box]
    return rows


def code_chunks(
    array: Array, bound: float, device: bool, singly: bool, fast: bool = False
) -> tuple[Timing, Callable[[], int]]:
    """The array's chunks in one batch, or one to a call. On the GPU, all buffers and the scratch are ours.

    The function that comes with the timing gives a checksum of the stored and the decoded bytes.
    """
    from h5warp._library import Batch, Chunk, Level, Settings

    rows, params = _chunk_rows(array), library.params(array, bound)
    count, per_call = len(rows), 1 if singly else len(rows)
    slot = aligned(library.library().h5warp_encode_bound(array.chunk_bytes))
    source, result = _buffers(rows, device)
    batch = Batch(count=per_call, raw_memory=device, stored_memory=device)
    if device:
        import cupy

        batch.scratch_size = library.library().h5warp_scratch_size(params, per_call)
        stored, scratch = cupy.empty((count, slot), np.uint8), cupy.empty(batch.scratch_size, np.uint8)
        batch.scratch = _address(scratch)
    else:
        stored = blank(np.dtype(np.uint8), (count, slot))
    chunks = (Chunk * count)()
    settings = Settings(size=sizeof(Settings), level=Level.FAST if fast else Level.DEFAULT)

    def run(function: Any, description: Any, raw: Any) -> Duration:
        for index, chunk in enumerate(chunks):
            chunk.raw, chunk.stored = _address(raw) + index * rows.strides[0], _address(stored) + index * slot
        firsts = [pointer(chunks[index]) for index in range(0, count, per_call)]

        def code() -> None:
            for first in firsts:
                batch.chunks = first
                function(description, batch, settings)

        return timed(code, calls=KERNEL_CALLS)

    write = run(library.library().h5warp_encode_with, params, source)
    read = run(library.library().h5warp_decode_with, params.layout, result)
    size = math.prod(array.chunks)
    decoded = (from_device(result) if device else result)[:, :size]
    verify(rows[:, :size], decoded, bound)

    def checksum() -> int:
        total = 0
        for chunk, row, values in zip(chunks, stored, decoded, strict=True):
            used = row[: chunk.stored_size]
            total = zlib.crc32(values.tobytes(), zlib.crc32(used.tobytes(), total))
        return total

    stored_size = sum(chunk.stored_size for chunk in chunks)
    return Timing.of(count * array.chunk_bytes, stored_size, write, read), checksum


def through_codec(
    array: Array, bound: float, device: bool, singly: bool = False, fast: bool = False
) -> Timing:
    return code_chunks(array, bound, device, singly, fast)[0]

"""The codec without HDF5: an array to the bytes of one stored chunk, and back."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._bounds import check_integers, choose_mode
from ._dlpack import resolved
from ._guards import rounded
from ._library import Batch, Chunk, Layout, Level, Params, Settings, library
from ._types import dtype_of, is_integer, set_type, warn_of_unused_bound


def encode(
    array: ArrayLike | bytes,
    *,
    abs: float | None = None,
    rel: float | None = None,
    integers: bool = False,
    fill: complex | None = None,
    valid_min: float = -math.inf,
    valid_max: float = math.inf,
    level: str = "default",
) -> bytes:
    """Compresses an array or bytes of up to 2 GiB, as the filter would one chunk.

    Args:
        array: The values.
        abs: No value's error is larger than this.
        rel: No value's error is larger than this fraction of the value.
        integers: Lets the bound apply to integers too.
        fill: A value that must come back exactly.
        valid_min, valid_max: Limits that no real value may cross, in either direction.
        level: "default" for the fewest bytes, or "fast".
    """
    mode, bound = choose_mode(abs, rel)
    values = (
        np.frombuffer(array, "V1") if isinstance(array, bytes | bytearray) else np.asarray(resolved(array))
    )
    if values.dtype.hasobject or not values.nbytes:
        raise ValueError("the array must hold at least one value, and no Python objects")
    params = Params(mode=mode, bound=bound, has_fill=fill is not None)
    set_type(params, values.dtype)
    library.h5warp_set_shape(params.layout, values.ndim, (ctypes.c_uint64 * values.ndim)(*values.shape))
    if check_integers(integers, bound > 0) and is_integer(values.dtype):
        params.mode, params.bound = mode, bound
    if params.mode != mode:
        warn_of_unused_bound(values.dtype)
    if params.has_fill:
        params.fill[: values.itemsize] = np.array(fill, values.dtype).tobytes()
    library.h5warp_check_params(params)

    values = np.ascontiguousarray(values)
    stored = np.empty(library.h5warp_encode_bound(values.nbytes), "u1")
    chunk = Chunk(values.ctypes.data, stored.ctypes.data)
    settings = Settings(
        size=ctypes.sizeof(Settings),
        integers=bool(integers),
        level=Level.named(level),
        has_limits=(valid_min, valid_max) != (-math.inf, math.inf),
        valid_min=rounded(valid_min, values.dtype),
        valid_max=rounded(valid_max, values.dtype),
    )
    library.h5warp_encode_with(params, Batch(ctypes.pointer(chunk), count=1), settings)
    return stored[: chunk.stored_size].tobytes()


def _empty_array(layout: Layout, shape: Sequence[int] | None, dtype: DTypeLike | None) -> NDArray[Any]:
    size = library.h5warp_raw_size(layout)
    element = dtype_of(layout) if dtype is None else np.dtype(dtype)
    if shape is None:
        shape = [n for n in layout.shape if n != 1] or [1]
        if math.prod(shape) * element.itemsize != size:
            shape = [size // max(1, element.itemsize)]
    if element.hasobject or math.prod(shape) * element.itemsize != size:
        raise ValueError(f"the chunk holds {size} bytes, which do not make {tuple(shape)} of {element}")
    return np.empty(shape, element)


def decode(
    data: bytes | bytearray | memoryview,
    *,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
) -> NDArray[Any]:
    """Decompresses what `encode` returned, or a chunk that the filter stored.

    A chunk records its numbers' types and up to four axes, leaving out those of length 1. For more than that,
    such as the names in a record, give `shape` or `dtype`; they reinterpret the bytes and convert nothing.
    """
    stored, layout = np.frombuffer(data, "u1"), Layout()
    library.h5warp_peek(stored.ctypes.data, stored.size, layout)
    try:
        values = _empty_array(layout, shape, dtype)
    except (ValueError, MemoryError):
        library.h5warp_inspect(stored.ctypes.data, stored.size, layout)  # the cause may be a damaged header
        raise
    library.h5warp_decode(stored.ctypes.data, stored.size, values.ctypes.data, values.nbytes)
    return values


def decode_into(data: bytes | bytearray | memoryview, out: NDArray[Any]) -> None:
    """Decompresses straight into an array of any type that has the chunk's number of bytes."""
    if not out.flags.c_contiguous or not out.flags.writeable or out.dtype.hasobject:
        raise ValueError("out must be contiguous and writable, and hold no Python objects")
    stored = np.frombuffer(data, "u1")
    library.h5warp_decode(stored.ctypes.data, stored.size, out.ctypes.data, out.nbytes)


def is_big_endian(data: bytes | bytearray | memoryview) -> bool:
    """Whether a stored chunk holds big-endian numbers."""
    stored, layout = np.frombuffer(data, "u1"), Layout()
    library.h5warp_peek(stored.ctypes.data, stored.size, layout)
    orders = {field.big_endian for field in layout.fields[: layout.field_count] if field.width > 1}
    if len(orders) > 1:
        raise ValueError("the chunk's records mix both byte orders; read it with h5warp.decode")
    return any(orders)

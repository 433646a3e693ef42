"""The codec without HDF5: an array to the bytes of one stored chunk, and back."""

import ctypes
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._bounds import choose_mode
from ._library import MAX_FIELDS, Field, Kind, Layout, Mode, Params, library

_KINDS = {
    "b": Kind.UNSIGNED,
    "u": Kind.UNSIGNED,
    "i": Kind.SIGNED,
    "m": Kind.SIGNED,
    "M": Kind.SIGNED,
    "f": Kind.FLOAT,
    "c": Kind.FLOAT,
}
_LETTERS = {Kind.UNSIGNED: "u", Kind.SIGNED: "i", Kind.FLOAT: "f", Kind.BFLOAT: "u"}


def _opaque(size: int) -> Field:
    return Field(Kind.OPAQUE, 1, 0, size)


def _fields_of(dtype: np.dtype[Any]) -> Iterator[Field]:
    """The runs of like values in an element, with its padding as opaque bytes."""
    if dtype.fields:
        end = 0
        for member, offset, *_ in sorted(dtype.fields.values(), key=lambda entry: entry[1]):
            if offset > end:
                yield _opaque(offset - end)
            yield from _fields_of(member)
            end = offset + member.itemsize
        if dtype.itemsize > end:
            yield _opaque(dtype.itemsize - end)
        return
    value = dtype.base
    width = value.itemsize // 2 if value.kind == "c" else value.itemsize
    kind = Kind.BFLOAT if value.name == "bfloat16" else _KINDS.get(value.kind)
    if kind is None or width > 8:
        yield _opaque(dtype.itemsize)
    else:
        yield Field(kind, width, value.byteorder == ">", dtype.itemsize // width)


def layout_of(dtype: np.dtype[Any], shape: Sequence[int]) -> Layout:
    fields = list(_fields_of(dtype))
    if len(fields) > MAX_FIELDS or sum(field.width * field.count for field in fields) != dtype.itemsize:
        fields = [_opaque(dtype.itemsize)]
    layout = Layout(field_count=len(fields), fields=tuple(fields))
    library.h5warp_set_shape(layout, len(shape), (ctypes.c_uint64 * len(shape))(*shape))
    return layout


def _dtype_of(field: Field) -> np.dtype[Any]:
    if field.kind == Kind.OPAQUE:
        return np.dtype("u1" if field.count == 1 else f"V{field.count}")
    order = ">" if field.big_endian else "<"
    if field.kind == Kind.FLOAT and field.count == 2 and field.width >= 4:
        return np.dtype(f"{order}c{2 * field.width}")
    value = np.dtype(f"{order}{_LETTERS[field.kind]}{field.width}")
    return value if field.count == 1 else np.dtype((value, field.count))


def encode(
    array: ArrayLike | bytes,
    *,
    abs: float | None = None,
    rel: float | None = None,
    fill: complex | None = None,
) -> bytes:
    """Compresses an array or bytes of up to 2 GiB, as the filter would one chunk.

    Args:
        array: The values.
        abs: No value's error is larger than this.
        rel: No value's error is larger than this fraction of the value.
        fill: A value that must come back exactly.
    """
    mode, bound = choose_mode(abs, rel)
    values = np.frombuffer(array, "u1") if isinstance(array, bytes | bytearray) else np.asarray(array)
    if values.dtype.hasobject or not values.nbytes:
        raise ValueError("the array must hold at least one value, and no Python objects")
    if values.dtype.fields:  # the codec would take a record of one or two floats for a number
        mode = Mode.LOSSLESS
    params = Params(layout_of(values.dtype, values.shape), mode, bound)
    if isinstance(array, bytes | bytearray):
        params.layout.fields[0] = _opaque(1)
    if fill is not None and values.itemsize <= len(params.fill):
        params.has_fill = True
        params.fill[: values.itemsize] = np.array(fill, values.dtype).tobytes()
    library.h5warp_check_params(params)

    values = np.ascontiguousarray(values)
    stored, size = np.empty(library.h5warp_encode_bound(values.nbytes), "u1"), ctypes.c_size_t()
    library.h5warp_encode(params, values.ctypes.data, stored.ctypes.data, stored.size, size)
    return stored[: size.value].tobytes()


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
    library.h5warp_inspect(stored.ctypes.data, stored.size, layout)
    size = library.h5warp_raw_size(layout)
    if dtype is None:
        members = [_dtype_of(field) for field in layout.fields[: layout.field_count]]
        dtype = members[0] if len(members) == 1 else [("", member) for member in members]
    element = np.dtype(dtype)
    if shape is None:
        shape = [n for n in layout.shape if n != 1] or [1]
        if math.prod(shape) * element.itemsize != size:
            shape = [size // max(1, element.itemsize)]
    if element.hasobject or math.prod(shape) * element.itemsize != size:
        raise ValueError(f"the chunk holds {size} bytes, which do not make {tuple(shape)} of {element}")
    values = np.empty(shape, element)
    library.h5warp_decode(stored.ctypes.data, stored.size, values.ctypes.data, size)
    return values

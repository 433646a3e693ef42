"""Translates between NumPy's types and the codec's. The library decides how a type is coded."""

import math
import sys
import warnings
from typing import Any

import numpy as np

from ._library import Field, Kind, Layout, Mode, Params, Type, library

# By NumPy's letter for a kind. h5py stores booleans as an enum of signed bytes.
_KINDS = {"u": Kind.UNSIGNED, **dict.fromkeys("bimM", Kind.SIGNED), **dict.fromkeys("fc", Kind.FLOAT)}
_LETTERS = {Kind.UNSIGNED: "u", Kind.SIGNED: "i", Kind.FLOAT: "f", Kind.BFLOAT: "u"}
_SMALLEST_COMPLEX_PART = 4  # bytes; NumPy has no pair of float16


def _walk(dtype: np.dtype[Any], name: str = "", offset: int = 0) -> Type:
    count = 1
    while dtype.subdtype:
        dtype, shape = dtype.subdtype
        count *= math.prod(shape)
    result = Type(size=dtype.itemsize, count=count, offset=offset, name=name.encode(errors="replace"))
    if dtype.names and dtype.fields:
        members = [_walk(dtype[name], name, dtype.fields[name][1]) for name in dtype.names]
        result.members = (Type * len(members))(*sorted(members, key=lambda member: member.offset))
        result.member_count = len(members)
    elif "h5py_opaque" not in (dtype.metadata or ()):
        result.kind = Kind.BFLOAT if dtype.name == "bfloat16" else _KINDS.get(dtype.kind, Kind.OPAQUE)
        result.big_endian = dtype.byteorder == ">" or (dtype.byteorder == "=" and sys.byteorder == "big")
        if dtype.kind == "c":
            result.size, result.count = dtype.itemsize // 2, 2 * count
    return result


def set_type(params: Params, dtype: np.dtype[Any]) -> None:
    """Describes an element, and clears the bound and the fill value where the type takes none."""
    library.h5warp_set_type(params, _walk(dtype))


def is_integer(dtype: Any) -> bool:
    """Whether `integers=True` lets a bound apply. Booleans, times and h5py's enums are no such integers."""
    if not isinstance(dtype, np.dtype):  # PyTorch's
        return "int" in str(dtype)
    return dtype.kind in "iu" and "enum" not in (dtype.metadata or ())


def takes_bound(dtype: Any) -> bool:
    """Whether the filter applies a bound to the dataset that h5py makes for this type."""
    if not isinstance(dtype, np.dtype):  # PyTorch's. h5py cannot use it, so the user names the dataset's type
        return bool(getattr(dtype, "is_floating_point", False) or getattr(dtype, "is_complex", False))
    if dtype.subdtype or dtype.name == "bfloat16" or not dtype.itemsize:  # h5py stores bfloat16 as opaque
        return False
    params = Params(mode=Mode.ABS, bound=1)
    set_type(params, dtype)
    return bool(params.mode == Mode.ABS)


def warn_of_unused_bound(dtype: object) -> None:
    """The warning points at the line that called the caller."""
    warnings.warn(
        f"the bound does not apply to {dtype}, which is stored losslessly; "
        f"{'give integers=True, ' if is_integer(dtype) else ''}"
        "convert the values to float16, float32 or float64, or leave the bound out",
        stacklevel=3,
    )


def _dtype_of_field(field: Field) -> np.dtype[Any]:
    if field.kind == Kind.OPAQUE:
        return np.dtype("u1" if field.count == 1 else f"V{field.count}")
    order = ">" if field.big_endian else "<"
    if field.kind == Kind.FLOAT and field.count == 2 and field.width >= _SMALLEST_COMPLEX_PART:
        return np.dtype(f"{order}c{2 * field.width}")
    value = np.dtype(f"{order}{_LETTERS[field.kind]}{field.width}")
    return value if field.count == 1 else np.dtype((value, field.count))


def dtype_of(layout: Layout) -> np.dtype[Any]:
    """The nearest NumPy type to a stored chunk's element."""
    members = [_dtype_of_field(field) for field in layout.fields[: layout.field_count]]
    return members[0] if len(members) == 1 else np.dtype([("", member) for member in members])

"""Reads what an h5py dataset, an xarray variable or a netCDF4 variable declares about its values.

The attributes are those of the CF conventions, sections 2.5.1 and 8.1.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

NETCDF_DEFAULT_FILL = 9.969209968386869e36  # netCDF reads it as missing, whether declared or not


def numbers_in(value: Any) -> list[Any]:
    """Python's numbers from a number or a list of them. Text and None give none."""
    values = np.ravel(value)
    return values.tolist() if values.dtype.kind in "iufc" else []


def _attribute(array: Any, name: str) -> list[Any]:
    """xarray moves an attribute to `encoding` once it has applied it, and netCDF4 offers each as a member."""
    for holder in getattr(array, "attrs", None), getattr(array, "encoding", None):
        if isinstance(holder, Mapping) and (found := numbers_in(holder.get(name))):
            return found
    return numbers_in(getattr(array, name, None)) if hasattr(array, "ncattrs") else []


def declares_flags(array: Any) -> bool:
    """Whether its integers are categories or bits, or have a sign that is not the stored one."""
    names = array.ncattrs() if hasattr(array, "ncattrs") else getattr(array, "attrs", ())
    return not {"flag_values", "flag_masks", "flag_meanings", "_Unsigned"}.isdisjoint(names)


def missing_values(array: Any) -> list[Any]:
    return _attribute(array, "missing_value")


def fill_values(array: Any) -> list[Any]:
    """The fill value that an h5py dataset was created with, and `_FillValue`."""
    found = _attribute(array, "_FillValue")
    if hasattr(array, "fillvalue") and hasattr(array, "id"):
        import h5py

        if array.id.get_create_plist().fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED:
            found = numbers_in(array.fillvalue) + found
    return found


def _encoding(array: Any) -> Mapping[str, Any]:
    encoding = getattr(array, "encoding", None)
    return encoding if isinstance(encoding, Mapping) else {}


def xarray_fill(array: Any) -> list[Any]:
    """The value that xarray will store in place of NaN, if the variable has one."""
    return numbers_in(_encoding(array).get("_FillValue"))


def valid_limits(array: Any) -> tuple[float, float]:
    """The least and greatest valid value as stored, or infinities. Of two limits, the tighter holds."""
    both = _attribute(array, "valid_range")
    lows, highs = _attribute(array, "valid_min")[:1], _attribute(array, "valid_max")[:1]
    if len(both) == 2:
        lows, highs = [*lows, both[0]], [*highs, both[1]]
    # With the infinity first, max and min pass over a NaN.
    least, greatest = max([-math.inf, *(x.real for x in lows)]), min([math.inf, *(x.real for x in highs)])
    return (float(least), float(greatest)) if least <= greatest else (-math.inf, math.inf)


def is_packed(array: Any) -> bool:
    """Whether xarray will store the variable as integers, although it shows floats."""
    return np.dtype(_encoding(array).get("dtype", "f4")).kind in "iu" and not declares_flags(array)


def packing(array: Any) -> tuple[float, float]:
    """The scale and offset that the array's library has applied to the stored values: 1 and 0 if none."""
    applied: Mapping[str, Any]
    if hasattr(array, "ncattrs"):
        applied = vars(array) if getattr(array, "scale", False) else {}
    else:
        applied = _encoding(array)
    scale, offset = (numbers_in(applied.get(name)) for name in ("scale_factor", "add_offset"))
    return float(scale[0]) if scale else 1.0, float(offset[0]) if offset else 0.0

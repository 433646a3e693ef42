"""Finds what a lossy mode must not disturb in an array: its marker of missing data, and its valid limits."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from . import _attributes


class Guards(NamedTuple):
    """In the order of the cd_values. NaN stands for none."""

    missing_value: float
    valid_min: float
    valid_max: float


def rounded(value: float, dtype: Any) -> float:
    """Readers compare in the array's own type, where a limit of 0.1 is the float nearest to 0.1."""
    if getattr(dtype, "kind", "") != "f":
        return float(value)
    with np.errstate(over="ignore"):
        return float(dtype.type(value))


def _markers(array: Any) -> list[float]:
    """Those that a lossy mode could alter, with first the one that the dataset may declare as its fill."""
    declared = (*_attributes.fill_values(array), *_attributes.missing_values(array))
    distinct = dict.fromkeys(rounded(value.real, array.dtype) for value in declared)
    markers = [value for value in distinct if value and math.isfinite(value)]
    if len(markers) > 1:  # netCDF's default is the greatest value of its chunk, and so is exact anyway
        markers = [value for value in markers if value != _attributes.NETCDF_DEFAULT_FILL]
    return markers


def find_guards(array: Any) -> Guards | None:
    """Warns, at the line that called the caller, if the array has more markers than the filter can keep."""
    if "complex" in str(array.dtype):
        return None
    markers = _markers(array)
    if len(markers) > 1:
        warnings.warn(
            f"only one missing value, {markers[0]:g}, is sure to come back exactly, and not "
            f"{', '.join(f'{value:g}' for value in markers[1:])}; use one marker, or leave the bound out",
            stacklevel=3,
        )
    # xarray itself declares this one to HDF5, and lets the user choose another up to the last moment.
    left_to_xarray = [rounded(value.real, array.dtype) for value in _attributes.xarray_fill(array)]
    missing = markers[0] if markers and markers[0] not in left_to_xarray else math.nan
    limits = (rounded(limit, array.dtype) for limit in _attributes.valid_limits(array))
    guards = Guards(missing, *(limit if math.isfinite(limit) else math.nan for limit in limits))
    return None if all(map(math.isnan, guards)) else guards

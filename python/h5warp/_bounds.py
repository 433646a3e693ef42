"""Checks error bounds, and measures the range of an array."""

import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._library import Mode

_BLOCK_ELEMENTS = 1 << 22
_NETCDF_DEFAULT_FILL = 9.969209968386869e36


def check_bound(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ValueError(
            f"{name} must be a positive, finite number, not {value!r}; leave it out for lossless"
        )
    if name != "abs" and float(value) >= 1:
        raise ValueError(f"{name} is a fraction, and must be less than 1, not {value!r}; one percent is 0.01")
    return float(value)


def choose_mode(absolute: float | None, relative: float | None) -> tuple[Mode, float]:
    if absolute is not None and relative is not None:
        raise ValueError("give abs or rel, not both")
    if absolute is not None:
        return Mode.ABS, check_bound("abs", absolute)
    if relative is not None:
        return Mode.REL, check_bound("rel", relative)
    return Mode.LOSSLESS, 0.0


def _declared_fills(array: Any) -> Iterator[Any]:
    """The fill values of an h5py dataset, an xarray variable or a netCDF4 variable."""
    for name in ("_FillValue", "missing_value"):
        for attributes in (getattr(array, "attrs", {}), getattr(array, "encoding", {})):
            yield attributes.get(name)
        yield getattr(array, name, None)
    if hasattr(array, "fillvalue") and hasattr(array, "id"):
        import h5py

        if array.id.get_create_plist().fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED:
            yield array.fillvalue


def _blocks(array: Any, index: tuple[int, ...] = ()) -> Iterator[Any]:
    """Parts of bounded size, since the array may be on disk."""
    shape = tuple(array.shape)[len(index) :]
    if not shape:
        yield array[...]
        return
    rows = _BLOCK_ELEMENTS // max(1, math.prod(shape[1:]))
    for row in range(0, shape[0], rows or 1):
        if rows:
            yield array[(*index, slice(row, row + rows))]
        else:
            yield from _blocks(array, (*index, row))


def fraction_of_range(fraction: float, array: Any, fill: Any) -> float:
    """That fraction of the range of the finite values that are not fills; 0 if there is no such range.

    It uses only what NumPy, CuPy, PyTorch and JAX have in common, so that GPU arrays stay where they are.
    """
    type_name = getattr(array.dtype, "name", str(array.dtype))
    is_complex = "complex" in type_name
    if ("float" not in type_name and not is_complex) or array.shape is None:
        return 0.0
    declared = (np.ravel(each) for each in (fill, *_declared_fills(array)) if each is not None)
    fills = [value.item() for values in declared if values.dtype.kind in "iufc" for value in values]
    if array.dtype.itemsize >= 4:
        fills.append(_NETCDF_DEFAULT_FILL)

    low, high = math.inf, -math.inf
    for block in _blocks(array):
        if getattr(block, "requires_grad", False):
            block = block.detach()
        if isinstance(block, np.ndarray) or not hasattr(block, "__dlpack__"):
            block = np.ma.compressed(np.asanyarray(block))
        for part in (block.real, block.imag) if is_complex else (block,):
            with np.errstate(over="ignore", invalid="ignore"):
                counts = abs(part) < math.inf
                for value in fills:
                    counts = counts & (block != value)
            values = part[counts]
            if len(values):
                low, high = min(low, float(values.min())), max(high, float(values.max()))
    if not low < high:
        return 0.0
    return fraction * (high - low) if high - low < math.inf else fraction * high - fraction * low

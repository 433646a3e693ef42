"""Checks error bounds, and measures the range of an array."""

import ctypes
import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _attributes
from ._dlpack import device_guard, is_on_gpu, resolved
from ._library import Mode, Params, Range, library
from ._types import set_type

_BLOCK_ELEMENTS = 1 << 22  # 32 MiB of float64: little memory, and few calls for a large array


def as_scalar(value: Any) -> Any:
    """The number in an array with no axes, which is what reductions give in xarray and PyTorch."""
    return value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value


def check_bound(name: str, value: Any) -> float:
    value = as_scalar(value)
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


def check_integers(integers: object, bounded: bool) -> bool:
    if not isinstance(integers, bool | np.bool_):
        raise ValueError(f"integers must be True or False, not {integers!r}; the bound goes in abs or rel")
    if integers and not bounded:
        raise ValueError("integers lets a bound apply to integers, and none is given; add one, such as abs=2")
    return bool(integers)


def _blocks(array: Any, index: tuple[int, ...] = ()) -> Iterator[Any]:
    """Parts of bounded size, since the array may be on disk, or yet to be computed by Dask."""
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


def _widen_on_host(found: Range, block: Any, markers: list[Any], valid: Range) -> None:
    if "bfloat16" in str(block.dtype) and hasattr(block, "float"):  # NumPy cannot take PyTorch's bfloat16
        _widen_in_place(found, block, markers, valid)
        return
    values = np.ma.compressed(np.asanyarray(block))
    if values.dtype.kind == "c":  # a marker stands for both parts at once
        values, markers = values[~np.isin(values, np.array(markers, values.dtype))], []
    params = Params(mode=Mode.ABS, bound=1)
    set_type(params, values.dtype)
    if params.mode != Mode.ABS:  # a kind of number that the library cannot read, such as long double
        _widen_in_place(found, values, markers, valid)
        return
    values = np.ascontiguousarray(values)
    real = np.array([marker.real for marker in markers if not marker.imag], "f8")
    address = real.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
    library.h5warp_widen_range(
        params.layout.fields, values.ctypes.data, values.size, address, real.size, valid, found
    )


def _widen_in_place(found: Range, block: Any, markers: list[Any], valid: Range) -> None:
    """Uses only what CuPy, PyTorch and JAX have in common, so that a GPU array stays on the GPU."""
    for part in (block.real, block.imag) if "complex" in str(block.dtype) else (block,):
        with np.errstate(over="ignore", invalid="ignore"):
            is_data = (abs(part) < math.inf) & (part >= valid.least) & (part <= valid.greatest)
            for marker in markers:
                is_data = is_data & (block != marker)
        values = part[is_data]
        if len(values):
            found.least = min(found.least, float(values.min()))
            found.greatest = max(found.greatest, float(values.max()))


def fraction_of_range(fraction: float, array: Any, fill: Any, integers: bool = False) -> float:
    """That fraction of the range of the finite, valid values that are not missing; 0 if they have none."""
    type_name = getattr(array.dtype, "name", str(array.dtype))
    if not (integers or "float" in type_name or "complex" in type_name) or array.shape is None:
        return 0.0
    markers = [
        *_attributes.numbers_in(fill),
        *_attributes.missing_values(array),
        *_attributes.fill_values(array),
    ]
    if array.dtype.itemsize >= np.dtype("f4").itemsize and not integers:  # no other type can hold it
        markers.append(_attributes.NETCDF_DEFAULT_FILL)
    scale, offset = _attributes.packing(array)
    valid = Range(*sorted(limit * scale + offset for limit in _attributes.valid_limits(array)))

    found = Range(math.inf, -math.inf)
    for block in map(resolved, _blocks(array)):
        if is_on_gpu(block):
            with device_guard(block):
                _widen_in_place(found, block, markers, valid)
        else:
            _widen_on_host(found, block, markers, valid)
    low, high = float(found.least), float(found.greatest)
    if not low < high:
        return 0.0
    return fraction * (high - low) if high - low < math.inf else fraction * high - fraction * low

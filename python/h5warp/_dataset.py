"""Reads, writes and describes h5py datasets. h5py is imported on use, because it is optional."""

from __future__ import annotations

import ctypes
import dataclasses
import itertools
import math
import operator
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from ._clients import h5py_lock, hdf5_of
from ._dlpack import LEGACY_STREAM, Memory, borrow, has_lazy_sign, is_on_gpu, resolved
from ._library import CD_FAST, FILTER_ID, Mode, Options, holding_gil, library
from ._pipeline import pipeline_of

if TYPE_CHECKING:
    import h5py
    from numpy.typing import NDArray

Out = TypeVar("Out")


def _check_dataset(dataset: object) -> None:
    import h5py

    if not isinstance(dataset, h5py.Dataset):
        raise TypeError(f"expected an h5py.Dataset, not {type(dataset).__name__}")
    if not dataset:
        raise ValueError("the dataset's file is closed")


def _as_tuple(selection: Any) -> tuple[Any, ...]:
    return selection if isinstance(selection, tuple) else (selection,)


def _needs_h5py(dataset: h5py.Dataset, selection: Any) -> bool:
    """Whether h5py's own conventions decide what the selection looks like in NumPy."""
    import h5py

    if any(isinstance(index, str | h5py.RegionReference) for index in _as_tuple(selection)):
        return True
    return dataset.shape is None or dataset.dtype.hasobject or dataset.dtype.subdtype is not None


def _select(dataset: h5py.Dataset, selection: Any) -> Any:
    from h5py._hl.selections import select

    return select(dataset.shape, _as_tuple(selection), dataset)


def _same_shape(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return [n for n in first if n != 1] == [n for n in second if n != 1]


def _memory_of(array: Any) -> Memory:
    if not isinstance(array, np.ndarray):
        return borrow(array)
    dtype = "bfloat16" if array.dtype.name == "bfloat16" else array.dtype
    return Memory(array, array.ctypes.data, array.shape, array.strides, array.itemsize, dtype, on_gpu=False)


def _memory_type(memory: Memory, dataset: h5py.Dataset) -> h5py.h5t.TypeID:
    from h5py import h5t

    if isinstance(memory.dtype, str) and memory.dtype == "bfloat16":
        if dataset.dtype == "V2":  # h5py stores such an array as opaque bytes
            return dataset.id.get_type()
        bfloat16 = h5t.IEEE_F32LE.copy()
        bfloat16.set_fields(15, 7, 8, 0, 7)  # sign at 15; 8 bits of exponent at 7; 7 of mantissa at 0
        bfloat16.set_precision(16)
        bfloat16.set_size(2)
        return bfloat16
    if dataset.dtype == memory.dtype:  # the dataset's also carries an enum's names and a string's encoding
        return h5t.py_create(dataset.dtype, logical=True)
    return h5t.py_create(np.dtype(memory.dtype))


def _check_fields(memory_type: h5py.h5t.TypeID, file_type: h5py.h5t.TypeID) -> None:
    """HDF5 pairs the fields of records by name, and moves nothing, in silence, if no name is shared."""
    from h5py import h5t

    if memory_type.get_class() == file_type.get_class() == h5t.COMPOUND:
        given, stored = (
            [record.get_member_name(i).decode(errors="replace") for i in range(record.get_nmembers())]
            for record in (memory_type, file_type)
        )
        if set(given).isdisjoint(stored):
            raise ValueError(f"none of the array's fields {given} is among the dataset's {stored}")


def _memory_space(memory: Memory) -> h5py.h5s.SpaceID | None:
    """The array as a box within a dense one, or None if its strides are not those of such a box."""
    from h5py import h5s

    axes = [(n, stride) for n, stride in zip(memory.shape, memory.strides, strict=True) if n != 1]
    if not axes or axes[-1][1] != memory.element_size:
        axes.append((1, memory.element_size))
    dims = [axes[0][0]]
    for (_, outer), (n, stride) in itertools.pairwise(axes):
        if stride <= 0 or outer % stride or outer // stride < n:
            return None
        dims.append(outer // stride)
    space = h5s.create_simple(tuple(dims))
    space.select_hyperslab((0,) * len(dims), tuple(n for n, _ in axes))
    return space


def _is_in_file_object(dataset: h5py.Dataset) -> bool:
    from h5py import h5fd, h5i

    return bool(h5i.get_file_id(dataset.id).get_access_plist().get_driver() == h5fd.fileobj_driver)


def _transfer(
    function: Any, dataset: h5py.Dataset, selected: Any, array: Any, memory_limit: int | None
) -> bool:
    """False, with nothing done, if the array is on the host and HDF5 cannot follow its strides."""
    if memory_limit is not None and operator.index(memory_limit) <= 0:
        raise ValueError("memory_limit must be a positive number of bytes")
    memory = _memory_of(array)
    if not _same_shape(memory.shape, selected.array_shape):
        raise ValueError(f"the array has shape {memory.shape}, but the selection has {selected.array_shape}")
    if not selected.nselect:
        return True
    space = _memory_space(memory)
    if space is None:
        if memory.on_gpu:
            raise ValueError("the GPU array is transposed, reversed or broadcast; make it contiguous first")
        return False
    options = Options(
        size=ctypes.sizeof(Options),
        stream=LEGACY_STREAM if memory.on_gpu else None,
        memory_limit=memory_limit or 0,
        hdf5=ctypes.cast(hdf5_of("h5py").H5open, ctypes.c_void_p),
        require_gpu=memory.on_gpu,
    )
    memory_type = _memory_type(memory, dataset)
    _check_fields(memory_type, dataset.id.get_type())
    # h5py keeps a dataset's collective mode in this list.
    transfer_list = dataset._dxpl.id if dataset._dxpl else 0
    if _is_in_file_object(dataset):
        function = holding_gil(function)
    function(dataset.id.id, memory_type.id, space.id, selected.id.id, transfer_list, memory.address, options)
    return True


def write(
    dataset: h5py.Dataset, array: Any, selection: Any = ..., *, memory_limit: int | None = None
) -> None:
    """Does `dataset[selection] = array`, coding many chunks at once.

    Args:
        dataset: Any h5py dataset. Those with the h5warp filter or gzip take the fast path.
        array: A NumPy array, or a CuPy, PyTorch or JAX array on the host or a GPU.
        selection: An index, such as `numpy.s_[4:8, :]`.
        memory_limit: Bytes of working memory; 1 GiB by default.
    """
    array = resolved(array)
    with h5py_lock():
        _check_dataset(dataset)
        needs_h5py = _needs_h5py(dataset, selection)
        if not hasattr(array, "__dlpack__") and not needs_h5py:
            array = np.asarray(array, dtype=None if hasattr(array, "dtype") else dataset.dtype)
        # h5py assigns a plain value to every field of a record.
        needs_h5py = needs_h5py or bool(dataset.dtype.names and not getattr(array.dtype, "names", None))
        if is_on_gpu(array) or not (needs_h5py or getattr(array.dtype, "kind", "f") in "OUT"):
            selected = _select(dataset, selection)
            if is_on_gpu(array) or _same_shape(array.shape, selected.array_shape):
                if not _transfer(library.h5warp_write, dataset, selected, array, memory_limit):
                    _transfer(
                        library.h5warp_write, dataset, selected, np.ascontiguousarray(array), memory_limit
                    )
                return
        dataset[selection] = array  # h5py converts objects and text, and broadcasts


@overload
def read(
    dataset: h5py.Dataset, out: None = None, selection: Any = ..., *, memory_limit: int | None = None
) -> NDArray[Any]: ...
@overload
def read(
    dataset: h5py.Dataset, out: Out, selection: Any = ..., *, memory_limit: int | None = None
) -> Out: ...
def read(
    dataset: h5py.Dataset, out: Any = None, selection: Any = ..., *, memory_limit: int | None = None
) -> Any:
    """Returns `dataset[selection]`, decoding many chunks at once.

    Args:
        dataset: Any h5py dataset. Those with the h5warp filter or gzip take the fast path.
        out: An array of the selection's shape to fill and return: NumPy, or CuPy, PyTorch or JAX on the host
            or a GPU. By default, a new NumPy array.
        selection: An index, such as `numpy.s_[4:8, :]`.
        memory_limit: Bytes of working memory; 1 GiB by default.
    """
    if out is not None and not hasattr(out, "__dlpack__"):
        raise TypeError(f"out must be an array, not {type(out).__name__}; a selection goes in selection=")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ValueError("out is read-only")
    if has_lazy_sign(out):
        return out.copy_(read(dataset, resolved(out), selection, memory_limit=memory_limit))
    with h5py_lock():
        _check_dataset(dataset)
        if _needs_h5py(dataset, selection) or (isinstance(out, np.ndarray) and out.dtype.hasobject):
            if out is None:
                return dataset[selection]
            out[...] = dataset[selection]
            return out
        selected = _select(dataset, selection)
        if out is None:
            out = np.zeros(selected.array_shape, dataset.dtype)
        if not _transfer(library.h5warp_read, dataset, selected, out, memory_limit):
            view = out if isinstance(out, np.ndarray) else np.asarray(out)
            view[...] = read(dataset, view.copy(order="C"), selection, memory_limit=memory_limit)
        return out


@dataclasses.dataclass(frozen=True)
class Info:
    """How a dataset is compressed."""

    mode: str
    """The mode in effect: "lossless", "abs" or "rel"."""
    bound: float
    """0 if lossless."""
    ratio: float
    """`raw_bytes` over `stored_bytes`; NaN while nothing is stored."""
    raw_bytes: int
    """The size of the values, leaving out chunks that were never written."""
    stored_bytes: int
    chunks: tuple[int, ...]
    level: str = "default"


def info(dataset: h5py.Dataset) -> Info:
    """Describes a dataset that has the h5warp filter, and raises ValueError for any other."""
    with h5py_lock():
        _check_dataset(dataset)
        values = dict(pipeline_of(dataset)).get(FILTER_ID)
        if values is None:
            raise ValueError(f"{dataset.name!r} does not have the h5warp filter")
        mode, bound = ctypes.c_int(), ctypes.c_double()
        library.h5warp_parse_cd_values(len(values), (ctypes.c_uint * len(values))(*values), mode, bound)
        stored = dataset.id.get_storage_size()
        elements = min(dataset.size, dataset.id.get_num_chunks() * math.prod(dataset.chunks))
        raw = elements * dataset.id.get_type().get_size()
        ratio = raw / stored if stored else math.nan
        level = "fast" if values and values[0] & CD_FAST else "default"
        return Info(Mode(mode.value).name.lower(), bound.value, ratio, raw, stored, dataset.chunks, level)

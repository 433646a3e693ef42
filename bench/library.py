"""libh5warp as a C program calls it, through the package's binding and the structures that it lacks.

The package is imported on use, since the peers' process is not to load it.
"""

import ctypes
import os
import struct
import sys
from ctypes import POINTER, c_char, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import h5py

if TYPE_CHECKING:
    from .arrays import Array

BUILD = Path(os.environ.get("H5WARP_BUILD", Path(__file__).parent.parent / "build")).resolve()
H5S_ALL = H5P_DEFAULT = 0


class System(ctypes.Structure):
    _fields_ = (
        ("built_with_cuda", c_int),
        ("gpu_usable", c_int),
        ("device", c_int),
        ("driver_version", c_int),
        ("threads", c_int),
        ("gpu", c_char * 256),
        ("vectors", c_char * 16),
        ("backend", c_char * 8),
    )


class Outcome(ctypes.Structure):
    _fields_ = (("chunks", c_uint64), ("stored_bytes", c_uint64))


@cache
def library() -> ctypes.CDLL:
    """Imports the build's package, which registers libh5warp's filter. Its calls raise on failure."""
    sys.path.insert(0, str(BUILD / "python"))
    from h5warp._library import NATIVE_ROOT, Batch, Error, Layout, Params, Settings, declare, library

    if NATIVE_ROOT != BUILD:
        raise RuntimeError(f"there is no build in {BUILD}")
    declare("h5warp_probe", Error, POINTER(System))
    declare("h5warp_scratch_size", c_size_t, POINTER(Params), c_size_t)
    declare("h5warp_decode_with", Error, POINTER(Layout), POINTER(Batch), POINTER(Settings))
    return library


@cache
def probe() -> System:
    """Starts CUDA, unless the back end is the CPU, and waits for it."""
    system = System()
    library().h5warp_probe(system)
    return system


def params(array: "Array", bound: float) -> ctypes.Structure:
    """For one chunk of an array of plain numbers."""
    from h5warp._library import Mode, Params
    from h5warp._types import set_type

    mode = Mode.ABS if bound else Mode.LOSSLESS
    result = Params(mode=mode, bound=bound, has_fill=array.fill is not None)
    set_type(result, array.dtype)
    library().h5warp_set_shape(
        result.layout, len(array.chunks), (c_uint64 * len(array.chunks))(*array.chunks)
    )
    if array.fill is not None:
        result.fill[: array.dtype.itemsize] = struct.pack(array.dtype.char, array.fill)
    return result


def transfer(name: str, dataset: h5py.Dataset, address: int, rows: slice | None = None) -> None:
    """Calls h5warp_write or h5warp_read on the whole dataset, or on a range of its first axis."""
    from h5warp._clients import hdf5_of
    from h5warp._library import Options

    memory_type = h5py.h5t.py_create(dataset.dtype)
    spaces = [H5S_ALL, H5S_ALL]
    if rows is not None:
        box = (rows.stop - rows.start, *dataset.shape[1:])
        memory_space, file_space = h5py.h5s.create_simple(box), dataset.id.get_space()
        file_space.select_hyperslab((rows.start,) + (0,) * (len(box) - 1), box)
        spaces = [memory_space.id, file_space.id]
    outcome = Outcome()
    hdf5 = ctypes.cast(hdf5_of("h5py").H5open, c_void_p)
    options = Options(size=ctypes.sizeof(Options), hdf5=hdf5, report=ctypes.addressof(outcome))
    getattr(library(), name)(dataset.id.id, memory_type.id, *spaces, H5P_DEFAULT, address, options)
    if not outcome.chunks:
        raise RuntimeError(f"{name} did not take the direct path")

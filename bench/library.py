"""libh5warp through ctypes, as a C program calls it. The structures mirror the headers in include/."""

import ctypes
import os
import struct
import sys
from ctypes import (
    POINTER,
    byref,
    c_char,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint32,
    c_uint64,
    c_void_p,
)
from functools import cache
from pathlib import Path
from typing import Any

import h5py

from .arrays import Array

BUILD = Path(os.environ.get("H5WARP_BUILD", Path(__file__).parent.parent / "build")).resolve()
KINDS = {"u": 1, "i": 2, "f": 3}
H5S_ALL = H5P_DEFAULT = 0


class Field(ctypes.Structure):
    _fields_ = (("kind", c_uint8), ("width", c_uint8), ("big_endian", c_uint8), ("count", c_uint32))


class Layout(ctypes.Structure):
    _fields_ = (("shape", c_uint32 * 4), ("field_count", c_uint32), ("fields", Field * 20))


class Params(ctypes.Structure):
    _fields_ = (
        ("layout", Layout),
        ("mode", c_int),
        ("bound", c_double),
        ("has_fill", c_int),
        ("fill", c_uint8 * 16),
    )


class Chunk(ctypes.Structure):
    _fields_ = (("raw", c_void_p), ("stored", c_void_p), ("stored_size", c_size_t), ("status", c_int))


class Batch(ctypes.Structure):
    _fields_ = (
        ("chunks", POINTER(Chunk)),
        ("count", c_size_t),
        ("raw_memory", c_int),
        ("stored_memory", c_int),
        ("stream", c_void_p),
        ("scratch", c_void_p),
        ("scratch_size", c_size_t),
    )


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


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("stream", c_void_p),
        ("memory_limit", c_size_t),
        ("hdf5", c_void_p),
        ("report", POINTER(Outcome)),
    )


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(BUILD / "lib" / "libh5warp.so"))
    loaded.h5warp_last_error.restype = loaded.h5warp_version.restype = ctypes.c_char_p
    loaded.h5warp_encode_bound.restype = loaded.h5warp_scratch_size.restype = c_size_t
    loaded.h5warp_filter_class.restype = c_void_p
    return loaded


def call(name: str, *arguments: Any) -> None:
    if getattr(library(), name)(*arguments):
        raise RuntimeError(f"{name}: {library().h5warp_last_error().decode(errors='replace')}")


@cache
def probe() -> System:
    """Starts CUDA, unless the back end is the CPU, and waits for it."""
    system = System()
    call("h5warp_probe", byref(system))
    return system


def params(array: Array, bound: float) -> Params:
    """For one chunk of an array of plain numbers."""
    result = Params(mode=1 if bound else 0, bound=bound, has_fill=array.fill is not None)
    rank = len(array.chunks)
    call("h5warp_set_shape", byref(result.layout), rank, (c_uint64 * rank)(*array.chunks))
    result.layout.field_count = 1
    result.layout.fields[0] = Field(KINDS[array.dtype.kind], array.dtype.itemsize, sys.byteorder == "big", 1)
    if array.fill is not None:
        result.fill[: array.dtype.itemsize] = struct.pack(array.dtype.char, array.fill)
    return result


@cache
def _hdf5() -> c_void_p:
    """An address in h5py's own copy of HDF5."""
    return ctypes.cast(ctypes.CDLL(h5py.defs.__file__).H5open, c_void_p)


def transfer(name: str, dataset: h5py.Dataset, address: int, rows: slice | None = None) -> None:
    """Calls h5warp_write or h5warp_read on the whole dataset, or on a range of its first axis."""
    memory_type = h5py.h5t.py_create(dataset.dtype)
    spaces = [H5S_ALL, H5S_ALL]
    if rows is not None:
        box = (rows.stop - rows.start, *dataset.shape[1:])
        memory_space, file_space = h5py.h5s.create_simple(box), dataset.id.get_space()
        file_space.select_hyperslab((rows.start,) + (0,) * (len(box) - 1), box)
        spaces = [memory_space.id, file_space.id]
    outcome = Outcome()
    options = Options(size=ctypes.sizeof(Options), hdf5=_hdf5(), report=ctypes.pointer(outcome))
    identifiers = map(c_int64, (dataset.id.id, memory_type.id, *spaces, H5P_DEFAULT))
    call(name, *identifiers, c_void_p(address), byref(options))
    if not outcome.chunks:
        raise RuntimeError(f"{name} did not take the direct path")

"""libh5warp through ctypes. The structures mirror h5warp_codec.h and h5warp_dataset.h."""

import ctypes
import enum
import os
import sys
from ctypes import (
    POINTER,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint,
    c_uint8,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

from ._location import NATIVE

FILTER_ID = 41700
CD_FAST = 16  # added to the first of the cd_values, for the fast level
MAX_FIELDS = 20
NATIVE_ROOT = (Path(__file__).parent / NATIVE).resolve()
PLUGIN_PATH = str(NATIVE_ROOT / "plugins")
"""The folder that holds the plugin."""


class Error(OSError):
    """A failure of HDF5, the GPU or the codec."""


class DamagedError(Error, ValueError):
    """Stored bytes that are truncated, altered or not h5warp's."""


class Mode(enum.IntEnum):
    LOSSLESS = 0
    ABS = 1
    REL = 2


class Level(enum.IntEnum):
    DEFAULT = 0
    FAST = 1

    @classmethod
    def named(cls, name: object) -> "Level":
        if not isinstance(name, str) or name.strip().upper() not in cls.__members__:
            raise ValueError(f'level must be "default" or "fast", not {name!r}')
        return cls[name.strip().upper()]


class Kind(enum.IntEnum):
    OPAQUE = 0
    UNSIGNED = 1
    SIGNED = 2
    FLOAT = 3
    BFLOAT = 4


class Field(ctypes.Structure):
    _fields_ = (("kind", c_uint8), ("width", c_uint8), ("big_endian", c_uint8), ("count", c_uint32))


class Layout(ctypes.Structure):
    _fields_ = (("shape", c_uint32 * 4), ("field_count", c_uint32), ("fields", Field * MAX_FIELDS))


class Params(ctypes.Structure):
    _fields_ = (
        ("layout", Layout),
        ("mode", c_int),
        ("bound", c_double),
        ("has_fill", c_int),
        ("fill", c_uint8 * 16),
    )


class Range(ctypes.Structure):
    _fields_ = (("least", c_double), ("greatest", c_double))


class Type(ctypes.Structure):
    pass


Type._fields_ = (
    ("kind", c_uint8),
    ("big_endian", c_uint8),
    ("size", c_size_t),
    ("count", c_size_t),
    ("members", POINTER(Type)),
    ("member_count", c_size_t),
    ("offset", c_size_t),
    ("name", c_char_p),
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


class Settings(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("backend", c_int32),
        ("threads", c_int32),
        ("level", c_int32),
        ("has_limits", c_int32),
        ("valid_min", c_double),
        ("valid_max", c_double),
        ("integers", c_int32),
        ("adds_no_loss", c_int32),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("stream", c_void_p),
        ("memory_limit", c_size_t),
        ("hdf5", c_void_p),
        ("report", c_void_p),
        ("require_gpu", c_size_t),
    )


def _load() -> ctypes.CDLL:
    """The plugin file is the library. If another copy of this release is loaded already, that one serves."""
    suffix = ".dll" if sys.platform == "win32" else ".so"
    own = ctypes.CDLL(str(Path(PLUGIN_PATH, "libh5warp_plugin" + suffix)))
    if sys.platform != "linux":  # two copies matter little where there is no GPU memory to share
        return own
    first = ctypes.CDLL("libh5warp.so.1", mode=os.RTLD_NOLOAD)
    own.h5warp_version.restype = first.h5warp_version.restype = c_char_p
    return first if first.h5warp_version() == own.h5warp_version() else own


library = _load()

# By h5warp_status: a bad argument, no memory, and damage. Any other is an Error.
_EXCEPTIONS: dict[int, type[Exception]] = {1: ValueError, 2: MemoryError, 4: DamagedError}


def _raise_on_failure(status: Any, _function: Any, _arguments: Any) -> Any:
    if status:
        raise _EXCEPTIONS.get(status, Error)(library.h5warp_last_error().decode(errors="replace"))


def declare(name: str, result: Any, *arguments: Any) -> None:
    """A result of `Error` stands for an h5warp_status, which is raised."""
    function = getattr(library, name)
    function.argtypes = arguments
    if result is Error:
        function.errcheck = _raise_on_failure
    else:
        function.restype = result


def holding_gil(function: Any) -> Any:
    """The same function, for a call during which HDF5 runs Python code.

    ctypes raises an exception that such code left behind only if it has held the interpreter's lock.
    """
    holding = ctypes.PYFUNCTYPE(function.restype, *function.argtypes)((function.__name__, library))
    holding.errcheck = function.errcheck
    return holding


declare("h5warp_last_error", c_char_p)
declare("h5warp_version", c_char_p)
declare("h5warp_filter_class", c_void_p)
declare("h5warp_find_hdf5_function", c_void_p, c_void_p, c_char_p)
declare("h5warp_parse_cd_values", Error, c_size_t, POINTER(c_uint), POINTER(c_int), POINTER(c_double))
declare("h5warp_set_shape", Error, POINTER(Layout), c_int, POINTER(c_uint64))
declare("h5warp_set_type", Error, POINTER(Params), POINTER(Type))
declare("h5warp_check_params", Error, POINTER(Params))
declare("h5warp_raw_size", c_size_t, POINTER(Layout))
declare("h5warp_encode_bound", c_size_t, c_size_t)
declare(
    "h5warp_choose_chunk",
    Error,
    c_int,
    *[POINTER(c_uint64)] * 2,
    c_size_t,
    c_int,
    c_size_t,
    POINTER(c_uint64),
)
declare(
    "h5warp_widen_range",
    Error,
    POINTER(Field),
    c_void_p,
    c_size_t,
    POINTER(c_double),
    c_size_t,
    *[POINTER(Range)] * 2,
)
declare("h5warp_encode_with", Error, POINTER(Params), POINTER(Batch), POINTER(Settings))
declare("h5warp_decode", Error, c_void_p, c_size_t, c_void_p, c_size_t)
declare("h5warp_inspect", Error, c_void_p, c_size_t, POINTER(Layout))
declare("h5warp_peek", Error, c_void_p, c_size_t, POINTER(Layout))
declare("h5warp_write", Error, *[c_int64] * 5, c_void_p, POINTER(Options))
declare("h5warp_read", Error, *[c_int64] * 5, c_void_p, POINTER(Options))
declare("h5warp_release_memory", None)


def release_memory() -> None:
    """Gives back the host and GPU memory that h5warp keeps between calls. The next call allocates anew."""
    library.h5warp_release_memory()

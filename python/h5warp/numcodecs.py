"""The codec for numcodecs, and so for Zarr's format 2 and for kerchunk's references."""

import dataclasses
from typing import Any

import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_ndarray
from numcodecs.registry import register_codec

from ._codec import decode, decode_into
from ._configuration import Configuration


@dataclasses.dataclass(frozen=True)
class H5warp(Configuration, Codec):  # type: ignore[misc]
    """Compresses an array as the HDF5 filter would. Zarr does not tell it the array's fill value."""

    codec_id = "h5warp"

    def get_config(self) -> dict[str, Any]:
        return {"id": self.codec_id, **self.as_json()}

    def encode(self, buf: Any) -> bytes:
        return self.encode_chunk(_in_memory_order(buf))

    def decode(self, buf: Any, out: Any = None) -> Any:
        stored = np.ascontiguousarray(ensure_ndarray(buf)).data
        if out is None:
            return decode(stored)
        decode_into(stored, _in_memory_order(out))
        return out


def _in_memory_order(buffer: Any) -> Any:
    """A codec keeps the order of the bytes, so a Fortran array counts as its transpose."""
    array = ensure_ndarray(buffer)
    return array.T if array.flags.f_contiguous and not array.flags.c_contiguous else array


register_codec(H5warp)  # for a program that has changed sys.path since numcodecs read the entry points

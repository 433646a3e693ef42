"""The codec for Zarr's format 3. Zarr finds it through the package's entry points."""

from __future__ import annotations

import asyncio
import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from zarr.abc.codec import ArrayBytesCodec, BytesBytesCodec
from zarr.registry import register_codec

from ._codec import decode, is_big_endian
from ._configuration import Configuration

if TYPE_CHECKING:
    from zarr.core.array_spec import ArraySpec
    from zarr.core.buffer import Buffer, NDBuffer


class _Named(Configuration):
    """A codec's entry in an array's metadata."""

    name: ClassVar[str]
    is_fixed_size = False

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Any:
        given = data.get("configuration") or {}
        known = [field.name for field in dataclasses.fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise ValueError(f"this h5warp codec has no setting {unknown[0]!r}, only {', '.join(known)}")
        return cls(**given)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "configuration": self.as_json()}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of an h5warp chunk depends on its values")


@dataclasses.dataclass(frozen=True)
class H5warp(_Named, ArrayBytesCodec):
    """An array's `serializer`, which stores each chunk as the HDF5 filter would."""

    name = "h5warp"

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> H5warp:
        """Refuses an array when it is created, and not at its first write."""
        dtype = array_spec.dtype.to_native_dtype()
        if dtype.hasobject:
            raise ValueError(f"h5warp stores elements of a fixed size, and {dtype} has none")
        self.fill_for(dtype, array_spec.fill_value)
        return self

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        # Format 3 leaves the byte order to the serializer, and a chunk does not record that of text.
        dtype = chunk_spec.dtype.to_native_dtype().newbyteorder("<")
        values = chunk_data.as_numpy_array().astype(dtype, copy=False)
        stored = await asyncio.to_thread(self.encode_chunk, values, chunk_spec.fill_value)
        return chunk_spec.prototype.buffer.from_bytes(stored)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        stored = chunk_data.as_numpy_array().data
        dtype = chunk_spec.dtype.to_native_dtype().newbyteorder(">" if is_big_endian(stored) else "<")
        values = await asyncio.to_thread(decode, stored, shape=chunk_spec.shape, dtype=dtype)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(values)


@dataclasses.dataclass(frozen=True)
class H5warpBytes(_Named, BytesBytesCodec):
    """What VirtualiZarr makes of the numcodecs codec when it turns references into format 3."""

    name = "numcodecs.h5warp"

    def get_config(self) -> dict[str, Any]:
        """VirtualiZarr's way back to format 2."""
        return {"id": "h5warp", **self.as_json()}

    async def _encode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> Buffer:
        stored = await asyncio.to_thread(self.encode_chunk, chunk_data.as_numpy_array())
        return chunk_spec.prototype.buffer.from_bytes(stored)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> Buffer:
        raw = await asyncio.to_thread(decode, chunk_data.as_numpy_array().data, dtype=np.uint8)
        return chunk_spec.prototype.buffer.from_bytes(raw.reshape(-1).data)


# For a program that has changed sys.path since Zarr read the entry points.
register_codec(H5warp.name, H5warp)
register_codec(H5warpBytes.name, H5warpBytes)

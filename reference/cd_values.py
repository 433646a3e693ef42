"""From an HDF5 chunk to a stream and back (docs/cd-values.md, "Reading a chunk")."""

import struct
from collections.abc import Sequence

import numpy as np

from .fields import Field
from .frame import Layout, decode
from .reading import Reader, TooNewError, must

CHUNK, CHUNK_AND_FLETCHER32, ANY_BYTES = range(3)


def input_of(cd_values: Sequence[int]) -> int:
    if len(cd_values) < 4 or cd_values[3] >> 8 != 0x575250:
        return ANY_BYTES
    version = cd_values[3] % 256
    if version > 1:
        raise TooNewError(f"the cd_values have version {version}")
    must(version == 1 and len(cd_values) == 20, "the cd_values have a wrong version or count")
    flags = cd_values[4]
    must(flags < 1 << 13 and flags >> 8 & 3 <= ANY_BYTES, "the cd_values have unknown flags")
    return flags >> 8 & 3


def layout_of(cd_values: Sequence[int]) -> Layout:
    halves, layout = Reader(struct.pack("<10I", *cd_values[10:])), Layout(tuple(cd_values[5:9]), [])
    for _ in range(cd_values[4] % 256):
        kind, width, big_endian = halves.bits(3), 1 << halves.bits(2), bool(halves.bits(1))
        layout.fields.append(Field(kind, width, big_endian, halves.bits(10) or halves.bits(32)))
    layout.check()
    return layout


def shuffle(data: bytes, element_size: int) -> bytes:
    whole = len(data) - len(data) % element_size
    return np.frombuffer(data[:whole], np.uint8).reshape(-1, element_size).T.tobytes() + data[whole:]


def decode_chunk(cd_values: Sequence[int], stored: bytes) -> bytes:
    """What the filter hands back to HDF5, for the bytes that HDF5 hands to it."""
    source = input_of(cd_values)
    if source == ANY_BYTES:
        return decode(stored)
    stream, fletcher32 = (stored[:-4], stored[-4:]) if source == CHUNK_AND_FLETCHER32 else (stored, b"")
    chunk, element_size = decode(stream, layout_of(cd_values).raw_size), max(cd_values[9], 1)
    if cd_values[4] >> 12 & 1:
        return shuffle(chunk + fletcher32, element_size)
    return shuffle(chunk, element_size) + fletcher32

"""From an HDF5 chunk to a stored chunk and back (docs/cd-values.md, "Reading a chunk")."""

import math
import struct
from collections.abc import Callable, Sequence

import numpy as np

from .fields import Field
from .frame import Layout, decode
from .reading import Reader, TooNewError, int32, must

CHUNK, CHUNK_AND_FLETCHER32, ANY_BYTES = range(3)
FAST, INTEGERS = 16, 32


def input_of(cd_values: Sequence[int]) -> int:
    if len(cd_values) < 4 or cd_values[3] >> 8 != 0x575250:
        return ANY_BYTES
    version = cd_values[3] % 256
    if version > 2:
        raise TooNewError(f"the cd_values have version {version}")
    must(version >= 1 and len(cd_values) == 20, "the cd_values have a wrong version or count")
    flags = cd_values[4]
    must(flags < 1 << 13 and flags >> 8 & 3 <= ANY_BYTES, "the cd_values have unknown flags")
    return flags >> 8 & 3


def layout_of(cd_values: Sequence[int]) -> Layout:
    halves, layout = Reader(struct.pack("<10I", *cd_values[10:])), Layout(tuple(cd_values[5:9]), [])
    for _ in range(cd_values[4] % 256):
        kind, width, big_endian = halves.bits(3), 1 << halves.bits(2), bool(halves.bits(1))
        layout.fields.append(Field(kind, width, big_endian, halves.bits(10) or halves.bits(32)))
    layout.check()
    must(not cd_values[4] >> 11 & 1 or len(layout.fields) == 1, "a record has a fill value")
    return layout


def bound_of(cd_values: Sequence[int]) -> float:
    """0 if the setting has none."""
    mode, first, second = cd_values[:3]
    mode &= ~(FAST | INTEGERS)
    if mode in (3, 4):
        return float(struct.unpack("<d", struct.pack("<II", first, second))[0])
    return float(f"{int32(first)}e-{second}") if mode in (1, 2) else 0


def shuffle(data: bytes, element_size: int) -> bytes:
    whole = len(data) - len(data) % element_size
    return np.frombuffer(data[:whole], np.uint8).reshape(-1, element_size).T.tobytes() + data[whole:]


def decode_chunk(
    cd_values: Sequence[int], stored: bytes, decode_stored: Callable[[bytes, int | None], bytes] = decode
) -> bytes:
    """What the filter hands back to HDF5, for the bytes that HDF5 hands to it."""
    source = input_of(cd_values)
    if source == ANY_BYTES:
        return decode_stored(stored, None)
    must(
        not cd_values[4] >> 10 & 1 or (source == CHUNK and 0 < bound_of(cd_values) < math.inf),
        "the lossy setting is invalid",
    )
    frame, fletcher32 = (stored[:-4], stored[-4:]) if source == CHUNK_AND_FLETCHER32 else (stored, b"")
    chunk, element_size = decode_stored(frame, layout_of(cd_values).raw_size), max(cd_values[9], 1)
    if cd_values[4] >> 12 & 1:
        return shuffle(chunk + fletcher32, element_size)
    return shuffle(chunk, element_size) + fletcher32

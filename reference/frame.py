"""A whole stored chunk (docs/format.md, "The frame")."""

import functools
import math
import zlib
from dataclasses import dataclass
from enum import IntEnum
from itertools import product

import numpy as np
import zstandard

from .fast import decode_fast
from .fields import MANTISSAS, Field, Kind
from .maps import MapKind
from .reading import DamagedError, Reader, Shape, TooNewError, Words, divide_up, must, round_up
from .transforms import Transform, undo_runs, undo_transform
from .unit import decode_unit


class Method(IntEnum):
    STORED = 0
    CONSTANT = 1
    CODED = 2
    SPLIT = 3
    FAST = 4
    TRANSFORMED = 5


@dataclass
class Layout:
    shape: Shape
    fields: list[Field]

    @property
    def element_size(self) -> int:
        return sum(field.size for field in self.fields)

    @property
    def raw_size(self) -> int:
        return math.prod(self.shape) * self.element_size

    def check(self) -> None:
        must(all((f.kind, f.width) in MANTISSAS and f.count for f in self.fields), "a field is invalid")
        must(1 <= self.raw_size <= 2**31, "the array is empty or over 2 GiB")


CRC_OF_BYTE = [
    functools.reduce(lambda crc, _: crc >> 1 ^ crc % 2 * 0x82F63B78, range(8), byte) for byte in range(256)
]


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC_OF_BYTE[crc & 255 ^ byte]
    return crc ^ 0xFFFFFFFF


def read_frame(stored: bytes) -> tuple[Method, Layout, bytes]:
    """The method, the layout and the body."""
    must(len(stored) >= 10, "the stored chunk is too short")
    reader = Reader(stored[:-4])
    must(reader.take(3) == b"\x895W", "the magic number is wrong")
    must(crc32c(reader.data) == int.from_bytes(stored[-4:], "little"), "the checksum does not match")
    version, method = reader.take(2)
    if version > 2:
        raise TooNewError(f"the stored chunk has version {version}")
    must(
        version >= 1 and method <= (max(Method) if version > 1 else Method.SPLIT),
        "the version or the method is unknown",
    )
    layout = Layout(tuple(reader.extent() for _ in range(4)), [])
    for _ in range(1 + reader.number(0, 19)):
        layout.fields.append(
            Field(reader.bits(3), 1 << reader.bits(2), bool(reader.bits(1)), reader.extent())
        )
    reader.pad(2)
    layout.check()
    must(len(stored) <= round_up(layout.raw_size + 164, 16), "the stored chunk is too long")
    return Method(method), layout, reader.rest()


def boxes_of(shape: Shape) -> list[tuple[slice, ...]]:
    box = list(shape)
    while math.prod(box) > 2**21:
        box[box.index(max(box))] = divide_up(max(box), 2)
    cuts = [[slice(i, i + side) for i in range(0, e, side)] for e, side in zip(shape, box, strict=True)]
    return list(product(*cuts))


def rotation_of(shape: Shape) -> list[int]:
    """The box's axes in the order that a unit has them."""
    axes = [0, 1, 2, 3]
    while max(shape) >= 8 and shape[axes[3]] < 8:
        axes = [axes[3], *axes[:3]]
    return axes


def decode_coded(version: int, layout: Layout, body: bytes) -> bytes:
    must(sum(field.count for field in layout.fields) <= 1024, "there are too many columns")
    columns = [field for field in layout.fields for _ in range(field.count)]
    array = np.zeros(layout.shape, [("", f"{'>' if c.big_endian else '<'}u{c.width}") for c in columns])
    units = list(product(boxes_of(layout.shape), enumerate(columns)))
    for (box, (column, field)), piece in zip(units, Reader(body).directory(len(units)), strict=True):
        must(version >= 2 or piece[0] % 16 <= MapKind.RELATIVE, "the map is unknown in version 1")
        values = array[f"f{column}"][box]
        values = values.transpose(rotation_of(values.shape))
        values[...] = decode_unit(piece, field, values.shape).reshape(values.shape)
    return array.tobytes()


def decompress(frames: bytes, size: int) -> bytes:
    result = b""
    while frames and len(result) <= size:
        decompressor = zstandard.ZstdDecompressor().decompressobj()
        try:
            result += decompressor.decompress(frames)
        except zstandard.ZstdError as error:
            raise DamagedError(f"the Zstandard data is invalid: {error}") from error
        must(decompressor.eof, "the Zstandard data is cut short")
        frames = decompressor.unused_data
    must(len(result) == size, "the Zstandard data has the wrong size")
    return result


def decode_split(version: int, layout: Layout, body: bytes) -> bytes:
    reader = Reader(body)
    inner = reader.take(reader.bits(32))
    if not inner:
        return decompress(reader.rest(), layout.raw_size)
    opaque = np.repeat([f.kind == Kind.OPAQUE for f in layout.fields], [f.size for f in layout.fields])
    in_place = len(inner) > 4 and inner[3] <= version and inner[4] != Method.SPLIT
    must(in_place and not opaque.all(), "the inner chunk is out of place")
    opaque = np.tile(opaque, math.prod(layout.shape))
    array = np.zeros(layout.raw_size, np.uint8)
    array[~opaque] = np.frombuffer(decode(inner, int((~opaque).sum())), np.uint8)
    array[opaque] = np.frombuffer(decompress(reader.rest(), int(opaque.sum())), np.uint8)
    return array.tobytes()


def inflate(stream: bytes, size: int) -> bytes:
    inflater = zlib.decompressobj(-15)
    try:
        result = inflater.decompress(stream, size + 1)
    except zlib.error as error:
        raise DamagedError(f"the Deflate data is invalid: {error}") from error
    must(
        inflater.eof and not inflater.unused_data and len(result) == size,
        "the Deflate data has the wrong size",
    )
    return result


def decode_transformed(layout: Layout, body: bytes) -> bytes:
    reader = Reader(body)
    number = reader.bits(8)
    must(number <= max(Transform), "the transform is unknown")
    if number == Transform.RUNS:
        return undo_runs(reader, layout.raw_size)
    if number >= Transform.DEFLATE:
        data = (decompress if number >= Transform.ZSTANDARD else inflate)(reader.rest(), layout.raw_size)
        if number in (Transform.DEFLATE, Transform.ZSTANDARD):
            return data
        return np.frombuffer(data, np.uint8).reshape(layout.element_size, -1).T.tobytes()

    def next_part(count: int, width: int) -> Words:
        part = reader.take(reader.bits(32))
        must(len(part) > 3 and part[3] <= 2, "a part has no known version")
        method, _, own = read_frame(part)
        later = method == Method.TRANSFORMED and own[:1] > body[:1]
        must(method <= Method.CODED or later, "a part is out of place")
        return np.frombuffer(decode(part, count * width), f"<u{width}").astype(np.uint64)

    field = layout.fields[0]
    must(len(layout.fields) == 1, "a record takes no parts")
    words = undo_transform(Transform(number), reader, next_part, field, layout.shape)
    must(not reader.rest(), "the parts end before the body")
    return words.astype(f"{'>' if field.big_endian else '<'}u{field.width}").tobytes()


def decode(stored: bytes, raw_size: int | None = None) -> bytes:
    """The array that a stored chunk holds, which must have `raw_size` bytes if that is given."""
    method, layout, body = read_frame(stored)
    must(raw_size in (None, layout.raw_size), "the array has another size than expected")
    if method == Method.CODED:
        return decode_coded(stored[3], layout, body)
    if method == Method.TRANSFORMED:
        return decode_transformed(layout, body)
    if method == Method.FAST:
        return decode_fast(layout.fields, layout.shape, len(stored) - 4 - len(body), body)
    if method == Method.SPLIT:
        return decode_split(stored[3], layout, body)
    repeats = math.prod(layout.shape) if method == Method.CONSTANT else 1
    must(len(body) * repeats == layout.raw_size, "the body has the wrong size")
    return body * repeats

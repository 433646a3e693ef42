"""The body of a chunk at the fast level (docs/format-fast.md)."""

import math
import struct
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np

from . import lattices
from .fields import Field
from .reading import Reader, Shape, Words, divide_up, must

LOSSLESS, ABSOLUTE, RELATIVE = range(3)


@dataclass
class Tile:
    """A tile's header and list. Keys are signed, and words are not."""

    step: int
    predictor: int
    flat: bool
    zeros: int = 0
    base: int = 0
    low: int = 0
    high: int = 0
    origin: int = 0
    least: int = 0
    greatest: int = 0
    holes: tuple[int, int] = (0, 0)
    listed: dict[int, int] = field(default_factory=dict)


def key_bits(column: Field) -> int:
    return 64 if column.width == 8 else 32


def boxes_of(shape: Shape, columns: list[Field]) -> list[tuple[slice, ...]]:
    box = list(shape)
    while math.prod(box) > 2**18 // max(map(key_bits, columns)):
        axis = 0 if box[0] > 1 else 3 if box[3] > 16 * max(box[1:3]) else 1 if box[1] >= box[2] else 2
        box[axis] = divide_up(box[axis], 2)
    cuts = [[slice(i, i + side) for i in range(0, e, side)] for e, side in zip(shape, box, strict=True)]
    return list(product(*cuts))


def read_tile(reader: Reader, column: Field, mode: int, count: int) -> Tile:
    bits = key_bits(column)
    sign = 1 << bits - 1

    def key() -> int:
        return (reader.bits(bits) ^ sign) - sign

    tile = Tile(reader.bits(8), reader.bits(4), bool(reader.bits(1)))
    has_holes, unused, number, tile.base = reader.bits(1), reader.bits(2), reader.bits(16), key()
    must(
        tile.step in ((0, 1, 5) if mode else (0,)) and tile.predictor < 12 and not unused, "a tile is unknown"
    )
    if not tile.step:
        must(number < column.bits and not has_holes, "an exact tile's header is invalid")
        tile.zeros = number
        return tile
    tile.low, tile.high, tile.least, tile.greatest = key(), key(), reader.bits(bits), reader.bits(bits)
    tile.origin = key() if mode == RELATIVE else 0
    if has_holes:
        tile.holes = reader.bits(bits), reader.bits(bits)
    limit = 2**59 if bits == 64 else 2**31 - 8
    must(-limit <= tile.low <= tile.high <= limit and 0 <= tile.origin <= limit, "a tile's range is invalid")
    must(number <= count // 16, "a list is too long")
    entries = [(reader.bits(16), reader.bits(column.bits)) for _ in range(number)]
    must(all(a < b for a, b in pairwise([*(e[0] for e in entries), count])), "a list is out of order")
    tile.listed = dict(entries)
    return tile


def read_groups(reader: Reader, widths: Words) -> Words:
    """The 8 numbers of each group in turn."""
    planes = np.zeros((len(widths), 64), np.uint8)
    planes[np.arange(64) < widths[:, None]] = np.frombuffer(reader.take(int(widths.sum())), np.uint8)
    bits = np.unpackbits(planes[:, None, :], axis=1, bitorder="little")
    return np.packbits(bits, axis=2, bitorder="little").view("<u8").reshape(-1)


def read_residuals(reader: Reader, bits: int, count: int) -> Words:
    groups = divide_up(count, 8)
    spans = np.frombuffer(reader.take(divide_up(groups, 8)), np.uint8).astype(np.uint64)
    widths = (np.repeat(spans % 32 * (bits // 32), 8) + read_groups(reader, spans // 32))[:groups]
    must((widths <= bits).all(), "a group is too wide")
    return read_groups(reader, widths)[:count]


def undo_differences(residuals: Words, predictor: int, shape: Shape) -> Words:
    """Modulo 2^64."""
    if not predictor:
        return residuals
    sums: Words = ((residuals >> 1) ^ -(residuals & 1)).astype(np.uint64)
    for lag in (
        [1] * (predictor % 3) + [shape[3]] * (predictor // 3 % 2) + [shape[2] * shape[3]] * (predictor // 6)
    ):
        rows = np.pad(sums, (0, -len(sums) % lag)).reshape(-1, lag)
        sums = rows.cumsum(axis=0, dtype=np.uint64).reshape(-1)[: len(sums)]
    return sums


def decode_tile(piece: bytes, column: Field, shape: Shape, mode: int, bound: float) -> Words:
    reader, count, bits = Reader(piece), math.prod(shape), key_bits(column)
    tile = read_tile(reader, column, mode, count)
    residuals = np.zeros(count, np.uint64) if tile.flat else read_residuals(reader, bits, count)
    reader.pad(4)
    must(not reader.rest(), "a tile has spare bytes")
    sums = undo_differences(residuals, tile.predictor, shape) + np.uint64(tile.base % 2**64)
    keys = sums.astype(f"i{bits // 8}").astype(np.int64)
    if not tile.step:
        flipped = (column.sign - 1) >> tile.zeros if column.mantissa else 0
        return np.where(keys < 0, keys ^ flipped, keys).astype(np.uint64) << np.uint64(tile.zeros)

    indices = (np.abs(keys.clip(tile.low, tile.high)) + tile.origin).astype(np.uint64) * np.uint64(tile.step)
    words = (lattices.relative if mode == RELATIVE else lattices.absolute)(column, bound, indices)
    words[keys < 0] |= np.uint64(column.sign)
    words[keys == 0] = 0
    words[keys > tile.high] = tile.greatest
    for below, word in enumerate([tile.least, 0, *tile.holes]):
        words[keys < tile.low - below] = word
    for position, word in tile.listed.items():
        words[position] = word
    return words


def read_body(
    fields: list[Field], shape: Shape, header_size: int, body: bytes
) -> tuple[int, float, list[bytes]]:
    """The mode, the bound and the tiles."""
    must(sum(each.count for each in fields) <= 1024, "there are too many columns")
    columns = [each for each in fields for _ in range(each.count)]
    reader = Reader(body)
    mode = reader.bits(16)
    reader.take((header_size + 2) % 4)
    bound = struct.unpack("<d", reader.take(8))[0] if mode else 0.0
    lossy = mode <= RELATIVE and 0 < bound < math.inf and len(fields) == 1 and fields[0].mantissa > 0
    must(mode == LOSSLESS or lossy, "the mode or the bound is invalid")
    return mode, bound, reader.directory(len(boxes_of(shape, columns)) * len(columns))


def decode_fast(fields: list[Field], shape: Shape, header_size: int, body: bytes) -> bytes:
    mode, bound, pieces = read_body(fields, shape, header_size, body)
    columns = [each for each in fields for _ in range(each.count)]
    array = np.zeros(shape, [("", f"{'>' if c.big_endian else '<'}u{c.width}") for c in columns])
    tiles = product(boxes_of(shape, columns), enumerate(columns))
    for (box, (number, column)), piece in zip(tiles, pieces, strict=True):
        values = array[f"f{number}"][box]
        values[...] = decode_tile(piece, column, values.shape, mode, bound).reshape(values.shape)
    return array.tobytes()

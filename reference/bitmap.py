"""A unit's bitmap (docs/format-bitmaps.md)."""

from collections import defaultdict
from itertools import product

import numpy as np

from .reading import Integers, Reader, Shape, Words

Bits = list[int]


class BitDecoder:
    def __init__(self, piece: bytes) -> None:
        self.rest = iter(piece[4:])
        self.low, self.high, self.code = 0, 2**32 - 1, int.from_bytes(piece[:4].ljust(4, b"\0"), "big")
        self.contexts: dict[tuple[str, int, int], tuple[int, int]] = defaultdict(lambda: (2**14, 1))
        for side, score in product(range(2), range(15)):
            self.contexts["turns", side, score] = 2 ** (16 + score) // (2**score + 512), 8

    def bit(self, name: str, number: int, score: int = 0) -> int:
        probability, seen = self.contexts[name, number, score]
        split = self.high - 1 - (self.high - self.low) * probability // 2**16
        bit = int(self.code > split)
        self.low, self.high = (split + 1, self.high) if bit else (self.low, split)
        seen = min(seen + 1, 64)
        divisor = 2 ** (seen.bit_length() - 1)
        probability += (65535 - probability) // divisor if bit else -(probability // divisor)
        self.contexts[name, number, score] = probability, seen
        while self.low // 2**24 == self.high // 2**24:
            self.low, self.high = self.low % 2**24 * 256, self.high % 2**24 * 256 + 255
            self.code = self.code % 2**24 * 256 + next(self.rest, 0)
        return bit


def at(row: Bits, x: int) -> int:
    return row[min(max(x, 0), len(row) - 1)]


def decode_row(decoder: BitDecoder, a: Bits, aa: Bits, b: Bits, bb: Bits, c: Bits) -> Bits:
    places = range(len(a))
    at_edge = [x for x in places if len({at(a, x - 1), a[x], at(a, x + 1), b[x], c[x]}) > 1]
    row = list(a)
    for x in places if decoder.bit("strays", bool(at_edge)) else at_edge:
        left = at(row, x - 1)
        votes = 3 * a[x] + at(a, x + 1) + at(a, x + 2) + 2 * b[x] + at(b, x + 1) + c[x]
        votes += 2 * (1 - aa[x]) + 2 * (1 - bb[x])
        score = (13 - votes if left else votes) + (left == at(row, x - 2))
        row[x] = left ^ decoder.bit("turns", b[x] ^ left, score)
    return row


def decode_tile(piece: bytes, depth: int, height: int, width: int) -> Integers:
    decoder, differed = BitDecoder(piece), 1
    rows: dict[tuple[int, int], Bits] = {}
    for z, y in product(range(depth), range(height)):
        a = rows.get((z, y - 1), rows.get((z - 1, y), [0] * width))
        b = rows.get((z - 1, y), a)
        moving = rows.get((z - 1, y - 1), a) != a
        differed = decoder.bit("differs", differed + 2 * (len(set(b)) == 1) + 4 * moving)
        aa, bb, c = rows.get((z, y - 2), a), rows.get((z - 2, y), b), rows.get((z - 1, y + 1), b)
        rows[z, y] = decode_row(decoder, a, aa, b, bb, c) if differed else b
    return np.array(list(rows.values()), np.int64).reshape(depth, height, width)


def decode_bitmap(part: bytes, shape: Shape, transposed: bool, scale: int) -> Words:
    """The bits in C order."""
    slices, rows = shape[0] * shape[1], 128 << scale
    height = min(shape[2], max(16, rows // slices))
    depth = min(slices, rows // height)
    bits = np.zeros((slices, *shape[2:]), np.uint64)
    corners = list(product(range(0, slices, depth), range(0, shape[2], height), range(0, shape[3], 64)))
    for (z, y, x), piece in zip(corners, Reader(part).directory(len(corners)), strict=True):
        tile = bits[z : z + depth, y : y + height, x : x + 64]
        tile[...] = decode_tile(piece, *tile.shape)
    return (bits.reshape(shape[1], shape[0], -1).swapaxes(0, 1) if transposed else bits).ravel()

"""A unit's map, from keys and symbols to words (docs/format.md, "Units" and "From planes to words")."""

import math
import struct
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from . import lattices
from .fields import Field
from .reading import Reader, Words, must, unzigzag


class MapKind(IntEnum):
    RAW = 0
    CONSTANT = 1
    ORDERED = 2
    FIXED = 3
    SCALED = 4
    RANKS = 5
    ABSOLUTE = 6
    RELATIVE = 7
    BINNED = 8


SIGNS_IN_SYMBOLS = 2


@dataclass
class Map:
    kind: MapKind
    type: Field
    zeros: int = 0
    exponent: int = 0
    decimals: int = 0
    signs: int = 0
    bound: float = 0
    relative_bins: bool = False
    bin_size: int = 0
    end_words: tuple[int, int] = (0, 0)
    step: int = 1
    least: int = 0
    span: int = 0
    symbol_plane: bool = False
    bitmap_bit: int = 0
    transposed: bool = False
    tile_scale: int = 0
    hidden_count: int = 0
    palette: list[int] = field(default_factory=list)

    @property
    def lossy(self) -> bool:
        return self.kind in (MapKind.ABSOLUTE, MapKind.RELATIVE)

    @property
    def base(self) -> int:
        return 5 * ((self.least - 1) // 5) if self.lossy else self.least

    @property
    def first(self) -> int:
        return self.least - self.base

    @property
    def top(self) -> int:
        return (self.first + self.span + 1 + self.step // 2 if self.lossy else self.span) // self.step

    @property
    def low_bits(self) -> int:
        return min(max(self.top.bit_length() - 30, 0), 32) if self.type.bits == 64 else 0

    @property
    def main_top(self) -> int:
        return self.top >> self.low_bits


def read_map(header: Reader, kind: MapKind, type_: Field) -> Map:
    m, mantissa = Map(kind, type_), type_.mantissa
    if kind not in (MapKind.ORDERED, MapKind.RANKS):
        must(mantissa > 0 or kind == MapKind.BINNED, "the map is for floats only")
        must(mantissa == 0 or kind != MapKind.BINNED, "the map is for integers only")
    if kind in (MapKind.ORDERED, MapKind.FIXED):
        m.zeros = header.number(0, mantissa or type_.bits - 1)
    if kind == MapKind.FIXED:
        m.exponent = 1 + header.bits(11)
    if kind == MapKind.SCALED:
        m.decimals = header.number(1, 18)
        m.exponent = header.signed(0, 900)
        m.step = 2 ** header.number(0, 6)
    if mantissa and kind in (MapKind.ORDERED, MapKind.RELATIVE):
        m.signs = header.number(0, 2)
    if m.lossy:
        (m.bound,) = struct.unpack("<d", struct.pack("<Q", header.bits(64)))
        must(0 < m.bound < math.inf, "the bound is invalid")
        m.step = 5 if header.bits(1) else 1
    if kind == MapKind.BINNED:
        m.relative_bins, m.bin_size = bool(header.bits(1)), header.sized()
        must(m.bin_size <= (56 if m.relative_bins else 2**61), "the bins are too wide or too fine")
        m.end_words = header.bits(type_.bits), header.bits(type_.bits)
    if kind != MapKind.RANKS:
        m.least = unzigzag(header.sized())
    m.span = header.sized()
    m.symbol_plane = bool(header.bits(1))
    m.bitmap_bit = header.number(0, 2)
    if m.bitmap_bit:
        m.transposed, m.tile_scale = bool(header.bits(1)), header.bits(2)
    if m.symbol_plane or m.bitmap_bit:
        palette_size = header.number(1, 9)
        m.hidden_count = header.number(0, palette_size)
        m.palette = [header.bits(type_.bits) for _ in range(palette_size)]

    must(m.main_top < 2**32, "the keys are too wide")
    if kind == MapKind.FIXED:
        limit = 1 << min(mantissa + 1, 29)
        must(-limit <= m.least and m.least + m.span < limit, "the fixed-point indices are too wide")
    if m.lossy:
        must(-(2**61) <= m.least < 2**61 and m.span < 2**62, "the lattice's indices are too wide")
    return m


def meanings_of(m: Map, symbols: Words) -> Words:
    return symbols >> np.uint64(1) if m.signs == SIGNS_IN_SYMBOLS else symbols


def fixed_words(m: Map, indices: Words) -> Words:
    mantissa, i = m.type.mantissa, indices.view(np.int64)
    w = np.where(i < 0, -1 - i, i)
    a = np.frexp(w)[1].astype(np.int64) - 1
    magnitudes = np.where(w, (m.exponent + a - 1 << mantissa) + (w << mantissa - a), 0).view(np.uint64)
    return magnitudes % m.type.sign | (i < 0) * np.uint64(m.type.sign)


def words_of_indices(m: Map, indices: Words, dictionary: Words) -> Words:
    """The indices are modulo 2^64."""
    type_, i = m.type, indices.view(np.int64)
    match m.kind:
        case MapKind.ORDERED:
            shifted = indices << np.uint64(m.zeros) & np.uint64(2**type_.bits - 1)
            return shifted if type_.mantissa else type_.unorder(shifted)
        case MapKind.FIXED:
            return fixed_words(m, indices)
        case MapKind.SCALED:
            return type_.rounded(i.astype(np.float64) / math.ldexp(10**m.decimals, m.exponent))
        case MapKind.RANKS:
            return type_.unorder(dictionary[indices])
        case MapKind.BINNED:
            words = lattices.centres(m.relative_bins, m.bin_size, indices) & np.uint64(2**type_.bits - 1)
            words[indices == np.uint64((m.least + m.span) % 2**64)] = m.end_words[1]
            words[indices == np.uint64(m.least % 2**64)] = m.end_words[0]
            return words
        case MapKind.ABSOLUTE:
            magnitudes = lattices.absolute(type_, m.bound, np.abs(i).view(np.uint64))
            return magnitudes | (i < 0) * np.uint64(type_.sign)
        case _:
            return lattices.relative(type_, m.bound, indices)


def words_of(m: Map, keys: Words, symbols: Words, dictionary: Words) -> Words:
    """Steps 1 to 5: the words before tails and the list."""
    meanings = meanings_of(m, symbols)
    signs = symbols % 2 if m.signs == SIGNS_IN_SYMBOLS else np.full_like(symbols, m.signs)
    last = m.first + m.span
    offsets = np.where(keys > m.top, last, np.clip(keys * m.step, np.uint64(m.first), np.uint64(last)))
    indices = offsets + np.uint64(m.base % 2**64)
    patches = np.maximum(meanings.view(np.int64) - len(m.palette), 0)
    if m.lossy or m.step > 1:
        indices += (unzigzag(patches) if m.lossy else patches).view(np.uint64)
    words = words_of_indices(m, indices, dictionary) | signs * np.uint64(m.type.sign)
    for meaning, word in enumerate(m.palette, 1):
        words[meanings == meaning] = word
    return words

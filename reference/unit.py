"""A stored unit (docs/format.md, "Units")."""

import math

import numpy as np

from .bitmap import decode_bitmap
from .fields import Field
from .maps import Map, MapKind, meanings_of, read_map, words_of
from .plane import decode_plane
from .reading import Reader, Shape, Words, divide_up, must, round_up

TAIL_RUN = 2048


def main_limits(m: Map) -> tuple[int, int]:
    if m.main_top.bit_length() == 32:
        return -(2**31), 2**31 - 1
    if m.lossy and m.step == 1 and not m.low_bits:
        return m.first, m.first + m.span
    return 0, m.main_top


def add_tails(part: bytes, m: Map, words: Words, symbols: Words) -> None:
    type_, meanings = m.type, meanings_of(m, symbols)
    above = (words % type_.sign >> type_.mantissa).astype(np.int64) - m.exponent
    widths = np.where(above < 0, type_.bits - 1 - m.zeros, np.maximum(type_.mantissa - above - m.zeros, 0))
    widths[(meanings >= 1) & (meanings <= m.hidden_count)] = 0

    reader = Reader(part)
    sizes = [2 * reader.bits(16) for _ in range(divide_up(len(words), TAIL_RUN))]
    for number, size in enumerate(sizes):
        run, positions = Reader(reader.take(size)), slice(number * TAIL_RUN, (number + 1) * TAIL_RUN)
        must(8 * size == round_up(int(widths[positions].sum()), 16), "a run of tails has the wrong size")
        tails = [run.bits(n) << m.zeros for n in widths[positions].tolist()]
        words[positions] |= np.array(tails, np.uint64)


def apply_list(part: bytes, listed: int, type_: Field, words: Words) -> None:
    reader, previous = Reader(part), -1
    for _ in range(listed):
        position = reader.bits(24)
        must(previous < position < len(words), "a listed position is out of order or range")
        words[position], previous = reader.bits(type_.bits), position


def decode_parts(reader: Reader, m: Map, shape: Shape) -> Words:
    count, bits, ranks = math.prod(shape), m.type.bits, m.kind == MapKind.RANKS
    must(not ranks or m.span < min(65536, count), "the dictionary is too large")
    listed = reader.number(1, count)
    present = {
        "main": True,
        "symbols": m.symbol_plane,
        "low": m.low_bits > 0,
        "low dictionary": ranks,
        "high dictionary": ranks and bits == 64,
        "tails": m.kind == MapKind.FIXED,
        "bitmap": m.bitmap_bit,
    }
    sizes = {name: 2 * reader.number(10, 2**24) for name in present if present[name]}
    reader.pad(2)
    entries = reader.take(round_up(listed * (3 + m.type.width), 2))
    parts = {name: reader.take(size) for name, size in sizes.items()}

    def plane(name: str, own_shape: Shape, depth: int) -> Words:
        if name not in parts:
            return np.zeros(math.prod(own_shape), np.uint64)
        return decode_plane(parts[name], own_shape, depth, main_limits(m) if name == "main" else None)

    main = plane("main", shape, max(m.main_top.bit_length(), 1))
    keys = main << np.uint64(m.low_bits) | plane("low", shape, m.low_bits)
    symbols = plane("symbols", shape, 7)
    if m.bitmap_bit:
        symbols |= decode_bitmap(parts["bitmap"], shape, m.transposed, m.tile_scale) * np.uint64(m.bitmap_bit)
    line = (1, 1, 1, m.span + 1 if ranks else 0)
    dictionary = plane("low dictionary", line, min(bits, 32))
    dictionary |= plane("high dictionary", line, 32) << np.uint64(32)
    words = words_of(m, keys, symbols, dictionary)
    if "tails" in parts:
        add_tails(parts["tails"], m, words, symbols)
    apply_list(entries, listed, m.type, words)
    return words


def decode_unit(piece: bytes, type_: Field, shape: Shape) -> Words:
    """The unit's words, in C order."""
    reader, count = Reader(piece), math.prod(shape)
    kind = reader.bits(4)
    must(kind <= max(MapKind), "the map is unknown")
    if kind == MapKind.RAW:
        reader.pad(2)
        words = np.frombuffer(reader.take(count * type_.width), f"<u{type_.width}").astype(np.uint64)
    elif kind == MapKind.CONSTANT:
        words = np.full(count, reader.bits(type_.bits), np.uint64)
    else:
        words = decode_parts(reader, read_map(reader, MapKind(kind), type_), shape)
    reader.pad(2)
    must(not reader.rest(), "a unit ends before its piece")
    return words

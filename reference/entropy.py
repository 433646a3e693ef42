"""From streams to residuals (docs/format-planes.md, "Entropy coding")."""

from dataclasses import dataclass

import numpy as np

from .reading import Integers, Reader, Shape, must, round_up

LANES, GROUP, SUPERGROUP, ONE, FLOOR = 32, 256, 128, 4096, 1 << 16

TOKENS = np.arange(128)
RAW_BITS = np.where(TOKENS < 16, 0, TOKENS // 4 - 2)
LEAST_RESIDUAL = np.where(TOKENS < 16, TOKENS, 4 + TOKENS % 4 << RAW_BITS)
LANE_BEFORE, LANE_AFTER = (np.clip(np.arange(LANES) + side, 0, LANES - 1) for side in (-1, 1))
CONTEXT_OF_SUM = np.array(
    [
        min(31, (s + 1) // 2, (s + 7) // 4, (s + 28) // 8, (s + 116) // 16, (s + 432) // 32)
        for s in range(3 * 4 * 63 + 1)
    ]
)


def read_table(record: Reader) -> Integers:
    """For each state mod 4096: its token, that token's frequency, and its start."""
    first = record.number(0, 127)
    last = first + record.number(3, 127 - first)
    sqrt_counts = np.zeros(128, np.int64)
    sqrt_counts[first] = sqrt_count = 1 + record.number(4, 126)
    change = sqrt_count // 2
    for token in range(first + 1, last + 1):
        d = record.signed((change // 2).bit_length(), 127)
        sqrt_counts[token] = sqrt_count = sqrt_count + d
        must(0 <= sqrt_count <= 127, "a sqrt_count is out of range")
        change = (change + 2 * abs(d)) // 3

    squares = sqrt_counts**2
    frequencies = np.where(
        sqrt_counts, 1 + squares * (ONE - np.count_nonzero(sqrt_counts)) // squares.sum(), 0
    )
    frequencies[sqrt_counts.argmax()] += ONE - frequencies.sum()
    return np.repeat(
        np.stack([TOKENS, frequencies, frequencies.cumsum() - frequencies], axis=1), frequencies, axis=0
    )


def lags_of(shape: Shape) -> tuple[int, int, int]:
    extents = [extent for extent in shape if extent > 1]
    y, x = [1, 1, *extents][-2:]
    row = round_up(32, x)
    if len(extents) >= 3 and row + x <= x * y <= 4096:
        return row, x * y - x, x * y
    if len(extents) >= 2 and row < 4096:
        return max(row - 1, 32), 32 if row == 32 else row + 1, row if row + x > 4096 else row + x
    return 32, 48, 64


@dataclass
class Section:
    start: int
    lags: tuple[int, int, int]
    table_of_context: Integers


def read_section(record: Reader, start: int, shape: Shape, table_count: int) -> Section:
    tables = 1 - np.cumsum([record.signed(0, 24) for _ in range(32)])
    must(tables.min() >= 1 and tables.max() < table_count, "a context has no table")
    return Section(start, lags_of(shape), tables)


@dataclass
class Model:
    tables: Integers
    sections: list[Section]
    token_offset: int


class Lanes:
    def __init__(self, stream: bytes, tables: Integers) -> None:
        reader = Reader(stream)
        self.states = np.frombuffer(reader.take(4 * LANES), "<u4").astype(np.int64)
        must(self.states.min() >= FLOOR, "a lane starts with too small a state")
        self.words = np.frombuffer(reader.rest(), "<u2")
        self.tables = tables

    def refill(self) -> None:
        (low,) = (self.states < FLOOR).nonzero()
        must(len(low) <= len(self.words), "a stream runs out of words")
        self.states[low] = self.states[low] << 16 | self.words[: len(low)]
        self.words = self.words[len(low) :]

    def raw_bits(self, counts: Integers) -> Integers:
        bits = self.states & (1 << counts) - 1
        self.states >>= counts
        self.refill()
        return bits

    def step(self, table_numbers: Integers) -> tuple[Integers, Integers]:
        """The tokens and the residuals."""
        slots = self.states % ONE
        tokens, frequencies, starts = self.tables[table_numbers, slots].T
        self.states = frequencies * (self.states // ONE) + slots - starts
        self.refill()
        residuals, counts = LEAST_RESIDUAL[tokens], RAW_BITS[tokens]
        most = counts.max()  # a round in which no lane has bits changes nothing
        if most:
            residuals += self.raw_bits(np.minimum(counts, 16))
        if most > 16:
            residuals += self.raw_bits(np.maximum(counts - 16, 0)) << 16
        return tokens, residuals


def contexts_at(history: Integers, p: int, lags: tuple[int, int, int]) -> Integers:
    if p < lags[0]:
        return np.full(LANES, 31)
    a, b, c = (p - (lag if lag <= p else lags[0]) for lag in lags)
    return CONTEXT_OF_SUM[history[a : a + LANES] + history[b : b + LANES] + history[c : c + LANES]]


def decode_stream(stream: bytes, model: Model, first: int, count: int) -> Integers:
    """`count` residuals of the plane, from number `first`."""
    lanes = Lanes(stream, model.tables)
    residuals, history = np.zeros((2, round_up(count, LANES)), np.int64)
    size_of_token = np.clip(TOKENS - model.token_offset, 0, 63)
    for group, start in enumerate(range(0, count, GROUP)):
        if group % SUPERGROUP == 0:
            flags, _ = lanes.step(np.zeros(LANES, np.int64))
        if flags[group % SUPERGROUP // 4] >> group % 4 & 1:
            continue
        section = [section for section in model.sections if section.start <= first + start][-1]
        for p in range(start, min(start + GROUP, count), LANES):
            tables = section.table_of_context[contexts_at(history, p, section.lags)]
            tokens, residuals[p : p + LANES] = lanes.step(tables)
            sizes = size_of_token[tokens]
            history[p : p + LANES] = sizes[LANE_BEFORE] + 2 * sizes + sizes[LANE_AFTER]
    must((lanes.states == FLOOR).all() and not len(lanes.words), "a stream does not end as it began")
    return np.asarray(residuals[:count])

"""The transforms that have parts, and runs (docs/format-transforms.md)."""

import math
from collections.abc import Callable
from enum import IntEnum

import numpy as np

from .fields import Field, Kind
from .reading import Reader, Shape, Words, divide_up, must


class Transform(IntEnum):
    STEP = 0
    GAIN = 1
    MIX = 2
    COLUMNS = 3
    SORTED = 4
    RECENT = 5
    RETYPE = 6
    DEFLATE = 7
    SHUFFLED_DEFLATE = 8
    ZSTANDARD = 9
    SHUFFLED_ZSTANDARD = 10
    RUNS = 11


# Reads the next part, given its number of words and their width.
NextPart = Callable[[int, int], Words]


def extended(words: Words, bits: int) -> Words:
    """Signed words as 64-bit ones."""
    sign = np.uint64(1 << bits - 1)
    return ((words & np.uint64(2**bits - 1)) ^ sign) - sign


def undo_step(reader: Reader, part: NextPart, field: Field, count: int, period: int) -> Words:
    parameters = np.array([reader.bits(field.bits) for _ in range(2 * period)], np.uint64)
    return parameters[0::2] + parameters[1::2] * part(count, field.width).reshape(-1, period)


def undo_gain(reader: Reader, part: NextPart, field: Field, count: int, period: int) -> Words:
    gains = np.frombuffer(reader.take(8 * period), "<f8")
    must((np.isfinite(gains) & ~np.signbit(gains)).all(), "a gain is invalid")
    counts = extended(part(count, 4), 32).view(np.int64).reshape(-1, period)
    with np.errstate(over="ignore"):
        return field.rounded(counts * gains).ravel() + part(count, field.width)


def undo_mix(reader: Reader, part: NextPart, field: Field, count: int, period: int) -> Words:
    weights = [[reader.bits(16) for _ in range(min(column, 12))] for column in range(period)]
    words = part(count, max(field.width, 4)).reshape(-1, period)
    for column, own in enumerate(weights):
        total = np.full(len(words), 128, np.uint64)
        for back, weight in enumerate(extended(np.array(own, np.uint64), 16), 1):
            total += weight * words[:, column - back]
        found = words[:, column] + (total.view(np.int64) >> 8).view(np.uint64)
        signed = field.kind == Kind.SIGNED
        words[:, column] = extended(found, field.bits) if signed else found & np.uint64(2**field.bits - 1)
    return words


def undo_columns(_reader: Reader, part: NextPart, field: Field, count: int, period: int) -> Words:
    return np.stack([part(count // period, field.width) for _ in range(period)], axis=1)


def undo_sorted(unfolded: Words, falling: bool) -> Words:
    steps = np.where(unfolded.view(np.int64) < 0, ~(unfolded + unfolded), unfolded + unfolded)
    return np.cumsum(np.uint64(0) - steps if falling else steps, dtype=np.uint64)


def undo_recent(codes: Words, fresh: Words, row: int) -> Words:
    must(codes.max() <= 66 and (codes == 66).sum() == len(fresh), "the codes of recent values are invalid")
    words, recent, new = list[int](), [0] * 64, iter(fresh.tolist())
    for i, code in enumerate(codes.tolist()):
        left = words[-1] if i else 0
        guesses = left, left
        if i > row > 1:
            before, above, after = words[i - row - 1 : i - row + 2]
            first, other = (above, left) if before == left else (left, above)
            guesses = first, after if above == left else other
        if code >= 2:
            recent = [next(new) if code == 66 else recent.pop(code - 2), *recent][:64]
        words.append(guesses[code] if code < 2 else recent[0])
    return np.array(words, np.uint64)


def undo_runs(reader: Reader, size: int) -> bytes:
    must(size <= 2**24, "the array is too large for runs")
    distance, array = reader.number(2, size), bytearray()
    while len(array) < size:
        array.extend([reader.bits(8) for _ in range(reader.number(1, size - len(array)))])
        if left := size - len(array):
            run = reader.number(7, left) or left
            cycle = array[-distance:].rjust(distance, b"\0") if distance else b"\0"
            array += (cycle * divide_up(run, len(cycle)))[:run]
    reader.pad(1)
    must(not reader.rest(), "the runs end before the body")
    return bytes(array)


def undo_transform(transform: Transform, reader: Reader, part: NextPart, field: Field, shape: Shape) -> Words:
    """The words, of which only the type's bits count. `reader` is at the argument."""
    count, argument = math.prod(shape), reader.bits(32)
    must(field.kind != Kind.OPAQUE and field.count == 1 and count <= 2**24, "the array takes no parts")
    if transform == Transform.GAIN:
        must(field.kind == Kind.FLOAT and field.width >= 4, "only wide floats take a gain")
    elif transform not in (Transform.COLUMNS, Transform.RECENT):
        must(not field.mantissa, "only integers take this transform")
    if transform <= Transform.COLUMNS:
        must(1 <= argument <= 1024 and count % argument == 0, "the period is invalid")
        undo = [undo_step, undo_gain, undo_mix, undo_columns][transform]
        return undo(reader, part, field, count, argument).ravel()
    if transform == Transform.SORTED:
        must(argument <= 1, "the direction is invalid")
        return undo_sorted(extended(part(count, field.width), field.bits), bool(argument))
    if transform == Transform.RECENT:
        must(1 <= argument <= count, "the number of new values is invalid")
        return undo_recent(part(count, 1), part(argument, field.width), shape[3])
    must(argument == 0 and field.width >= 2, "the array cannot be retyped")
    return part(count, field.width)

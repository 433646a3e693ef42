"""Bit strings, directories and arithmetic (docs/format.md, "Conventions")."""

from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Words = NDArray[np.uint64]
Shape = tuple[int, ...]
Whole = TypeVar("Whole", int, Integers)


class DamagedError(ValueError):
    """The stored bytes fail a check."""


class TooNewError(ValueError):
    """The stored bytes are from a later version of the format."""


def must(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise DamagedError(fault)


def divide_up(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, b: int) -> int:
    return divide_up(a, b) * b


def unzigzag(x: Whole) -> Whole:
    return (x >> 1) ^ -(x & 1)


def int32(x: Whole) -> Whole:
    return (x + 2**31) % 2**32 - 2**31


class Reader:
    """Reads the fields of a piece in turn."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0  # in bits

    def bits(self, n: int) -> int:
        start, self.position = self.position, self.position + n
        must(self.position <= 8 * len(self.data), "a field runs past the end")
        covering = int.from_bytes(self.data[start // 8 : divide_up(self.position, 8)], "little")
        return (covering >> start % 8) % (1 << n)

    def number(self, k: int, limit: int) -> int:
        n = k
        while not self.bits(1):
            n += 1
            must(n < 31, "a number is too long")
        value = (1 << n) - (1 << k) + self.bits(n)
        must(value <= limit, "a number is over its limit")
        return value

    def signed(self, k: int, limit: int) -> int:
        return unzigzag(self.number(k, 2 * limit))

    def sized(self) -> int:
        n = self.bits(7)
        must(n <= 64, "a number has over 64 bits")
        return self.bits(n)

    def extent(self) -> int:
        n = self.number(0, 31)
        return (1 << n) + self.bits(n)

    def pad(self, multiple: int) -> None:
        """Moves on to a multiple of so many bytes."""
        self.bits(-self.position % (8 * multiple))

    def take(self, size: int) -> bytes:
        """The next `size` bytes, from a position on a whole byte."""
        start = self.position // 8
        must(start + size <= len(self.data), "a piece runs past the end")
        self.position += 8 * size
        return self.data[start : start + size]

    def rest(self) -> bytes:
        return self.take(len(self.data) - self.position // 8)

    def directory(self, count: int) -> list[bytes]:
        """The pieces of a directory that takes up all that is left."""
        ends = [self.bits(32) for _ in range(count - 1)]
        pieces = self.rest()
        spans = list(pairwise([0, *ends, len(pieces)]))
        must(all(start < end and end % 2 == 0 for start, end in spans), "a directory is invalid")
        return [pieces[start:end] for start, end in spans]

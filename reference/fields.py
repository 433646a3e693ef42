"""The types of values (docs/format.md, "The frame"; docs/format-lattices.md)."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from .reading import Words


class Kind(IntEnum):
    OPAQUE = 0
    UNSIGNED = 1
    SIGNED = 2
    FLOAT = 3
    BFLOAT = 4


# The mantissa bits of each kind and width that exists.
MANTISSAS: dict[tuple[int, int], int] = {
    (Kind.OPAQUE, 1): 0,
    **{(kind, width): 0 for kind in (Kind.UNSIGNED, Kind.SIGNED) for width in (1, 2, 4, 8)},
    (Kind.FLOAT, 2): 10,
    (Kind.FLOAT, 4): 23,
    (Kind.FLOAT, 8): 52,
    (Kind.BFLOAT, 2): 7,
}


@dataclass(frozen=True)
class Field:
    kind: int
    width: int
    big_endian: bool
    count: int

    @property
    def size(self) -> int:
        return self.width * self.count

    @property
    def bits(self) -> int:
        return 8 * self.width

    @property
    def mantissa(self) -> int:
        """0 unless the values are floats."""
        return MANTISSAS[self.kind, self.width]

    @property
    def sign(self) -> int:
        return 1 << self.bits - 1

    @property
    def infinity(self) -> int:
        return self.sign - (1 << self.mantissa)

    @property
    def bias(self) -> int:
        return (1 << self.bits - self.mantissa - 2) - 1

    def ulp(self, magnitude: int) -> float:
        return math.ldexp(1, max(magnitude >> self.mantissa, 1) - self.bias - self.mantissa)

    def real(self, magnitude: int) -> float:
        field, fraction = divmod(magnitude, 1 << self.mantissa)
        return (fraction + (min(field, 1) << self.mantissa)) * self.ulp(magnitude)

    def rounded(self, values: NDArray[np.float64]) -> Words:
        """The nearest words."""
        if self.kind == Kind.FLOAT:
            with np.errstate(over="ignore"):
                return values.astype(f"f{self.width}").view(f"u{self.width}").astype(np.uint64)
        # NumPy has no bfloat16, and going by way of float32 would round twice.
        unit = np.maximum(np.frexp(values)[1] - 1, 1 - self.bias) - self.mantissa
        with np.errstate(over="ignore"):
            nearest = np.ldexp(np.rint(np.ldexp(values, -unit)), unit).astype(np.float32)
        return np.array(nearest.view(np.uint32) >> 16, np.uint64)

    def unorder(self, orders: Words) -> Words:
        if self.mantissa:
            return np.where(orders & self.sign, orders ^ self.sign, orders ^ (2 * self.sign - 1))
        return orders if self.kind == Kind.UNSIGNED else orders ^ np.uint64(self.sign)

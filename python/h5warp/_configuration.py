"""The setting that the codecs for Zarr and numcodecs share, and keep in an array's metadata."""

import dataclasses
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._attributes import NETCDF_DEFAULT_FILL
from ._bounds import as_scalar, check_integers, choose_mode
from ._codec import encode
from ._guards import rounded
from ._library import Level


@dataclasses.dataclass(frozen=True, kw_only=True)
class Configuration:
    """The arguments of `h5warp.encode`. With no bound, a codec is lossless."""

    abs: float | None = None
    rel: float | None = None
    level: str = "default"
    integers: bool = False
    fill: float | None = None
    valid_min: float | None = None
    valid_max: float | None = None

    def __post_init__(self) -> None:
        _, bound = choose_mode(self.abs, self.rel)
        object.__setattr__(self, "integers", check_integers(self.integers, bound > 0))
        object.__setattr__(self, "level", Level.named(self.level).name.lower())
        for name in "abs", "rel", "fill", "valid_min", "valid_max":
            if (value := as_scalar(getattr(self, name))) is None:
                continue
            if not isinstance(value, numbers.Real):
                raise ValueError(f"{name} must be a real number, not {value!r}")
            # JSON holds neither NumPy's numbers nor NaN and the infinities, which need no protection.
            number = int(value) if isinstance(value, numbers.Integral) else float(value)
            object.__setattr__(self, name, number if math.isfinite(number) else None)
        if self.valid_min is not None and self.valid_max is not None and self.valid_min > self.valid_max:
            raise ValueError(f"valid_min ({self.valid_min}) is above valid_max ({self.valid_max})")

    def as_json(self) -> dict[str, Any]:
        """The arguments that differ from their defaults."""
        given = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {field.name: value for field, value in given if value != field.default}

    def fill_for(self, dtype: np.dtype[Any], declared: Any) -> Any:
        """The one value to keep exact, of `fill` and the array's own. The filter chooses in the same way."""
        if dtype.kind not in "iufc":
            return None
        if self.fill is None or dtype.kind == "c":
            return self.fill if declared is None else declared
        if declared is None or not np.isfinite(declared) or float(declared) in (0, NETCDF_DEFAULT_FILL):
            return self.fill
        if self.fill and (self.abs or self.rel) and rounded(self.fill, dtype) != float(declared):
            raise ValueError(
                f"fill ({self.fill}) is not the array's fill value ({declared}), and a bound can spare only "
                "one of them. Make them equal, or leave the bound out"
            )
        return declared

    def encode_chunk(self, values: NDArray[Any], declared_fill: Any = None) -> bytes:
        return encode(values, **{**self.as_json(), "fill": self.fill_for(values.dtype, declared_fill)})

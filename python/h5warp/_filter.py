"""The filter's setting, in the form that h5py and xarray take."""

import ctypes
import struct
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from . import _attributes
from ._bounds import check_bound, check_integers, choose_mode, fraction_of_range
from ._guards import find_guards
from ._library import CD_FAST, FILTER_ID, Level, Mode, library
from ._types import is_integer, takes_bound, warn_of_unused_bound

_CD_MODE_WITH_DOUBLE = {Mode.ABS: 3, Mode.REL: 4}  # the first of the cd_values; see docs/settings.md
_GUARDS_TAG = 0x57524744  # see docs/cd-values.md
_CD_INTEGERS = 32  # added to the first of the cd_values
_ACCESS_ANY = 0  # an h5warp_access


def _words(*doubles: float) -> tuple[int, ...]:
    """Two cd_values for each, the low half first."""
    return struct.unpack(f"<{2 * len(doubles)}I", struct.pack(f"<{len(doubles)}d", *doubles))


def choose_chunks(shape: Sequence[int], element_size: int, max_bytes: int = 0) -> tuple[int, ...]:
    """The library's choice for an array that does not grow. A `max_bytes` of 0 stands for its default."""
    extents = ctypes.c_uint64 * len(shape)
    chunk = extents()
    library.h5warp_choose_chunk(
        len(shape), extents(*shape), None, element_size, _ACCESS_ANY, max_bytes, chunk
    )
    return tuple(chunk)


class Filter(Mapping[str, Any]):
    """Keyword arguments for h5py's `create_dataset`. With no bound, the filter is lossless.

    Args:
        abs: No value's error is larger than this.
        rel: No value's error is larger than this fraction of the value.
        range: As `abs`, for this fraction of the range of `of`. NaN, infinities, and masked, missing and
            invalid values do not count. Data with no range is stored losslessly.
        integers: Lets the bound apply to integers too, but never to booleans, enums or the flags of `of`.
        of: The array or dataset to be stored. The filter then also supplies chunks that suit it, keeps
            the missing value that it declares, and moves no value across its valid limits.
        fill: One or more fill values for `range` to leave out, beside those that `of` declares.
        level: "default" for the smallest files, or "fast".
    """

    def __init__(
        self,
        *,
        abs: float | None = None,
        rel: float | None = None,
        range: float | None = None,
        integers: bool = False,
        of: Any = None,
        fill: Any = None,
        level: str = "default",
    ) -> None:
        self._level = Level.named(level)
        if sum(bound is not None for bound in (abs, rel, range)) > 1:
            raise ValueError("give only one of abs, rel and range")
        if of is not None and not hasattr(of, "dtype"):
            of = np.asarray(of)
            if not of.ndim:
                raise ValueError("of must be an array or a dataset")
        if fill is not None and (range is None or np.asarray(fill).dtype.kind not in "iufc"):
            raise ValueError("fill takes numbers, and goes with range; h5py's fillvalue declares a dataset's")
        bounded = any(bound is not None for bound in (abs, rel, range))
        self._integers = check_integers(integers, bounded)
        if of is not None and not _attributes.is_packed(of):  # other types stay readable by release 1.0
            self._integers &= is_integer(of.dtype) and not _attributes.declares_flags(of)
        if integers and of is not None and is_integer(of.dtype) and not self._integers:
            warnings.warn(
                "the variable holds flags or is marked _Unsigned, so it stays lossless", stacklevel=2
            )
        elif bounded and of is not None and not (self._integers or takes_bound(of.dtype)):
            warn_of_unused_bound(of.dtype)
        if range is not None:
            fraction = check_bound("range", range)
            if of is None:
                raise ValueError("range needs the data: Filter(range=..., of=array)")
            abs = fraction_of_range(fraction, of, fill, self._integers) or None
        self._mode, self._bound = choose_mode(abs, rel)
        if self._integers and (scale := _attributes.packing(of)[0]) != 1:
            warnings.warn(
                f"the variable has a scale_factor, and the bound applies to the packed integers; one step of "
                f"those is {scale:g}",
                stacklevel=2,
            )
        elif bounded and _attributes.packing(of)[0] != 1:
            warnings.warn(
                "the variable has a scale_factor. If it is stored packed, the bound applies to the packed "
                "values, or not at all if they are integers; drop the scale_factor, or leave the bound out",
                stacklevel=2,
            )

        options: tuple[int, ...] = (0,)
        if self._mode != Mode.LOSSLESS:
            options = (_CD_MODE_WITH_DOUBLE[self._mode] + _CD_INTEGERS * self._integers, *_words(self._bound))
            if of is not None and (guards := find_guards(of)):
                options += (_GUARDS_TAG, *_words(*guards))
        if self._level == Level.FAST:
            options = (options[0] + CD_FAST, *options[1:])
        self._arguments: dict[str, Any] = {"compression": FILTER_ID, "compression_opts": options}
        if of is not None and of.shape and all(of.shape):
            element_size = getattr(of.dtype, "itemsize", 1)  # netCDF4 gives text the type `str`
            self._arguments["chunks"] = choose_chunks(of.shape, element_size or 1)

    @property
    def mode(self) -> str:
        """One of "lossless", "abs" and "rel"."""
        return self._mode.name.lower()

    @property
    def bound(self) -> float:
        """0 if lossless."""
        return self._bound

    @property
    def level(self) -> str:
        """Either "default" or "fast"."""
        return self._level.name.lower()

    @property
    def encoding(self) -> dict[str, Any]:
        """A variable's encoding for xarray's `to_netcdf(engine="h5netcdf")`."""
        return {"chunksizes" if name == "chunks" else name: value for name, value in self.items()}

    def __getitem__(self, name: str) -> Any:
        return self._arguments[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arguments)

    def __len__(self) -> int:
        return len(self._arguments)

    def __repr__(self) -> str:
        level = f", level {self.level}" if self._level else ""
        return f"<h5warp.Filter {self.mode}, bound {self.bound!r}{level}, chunks {self.get('chunks')}>"

"""The filters that compete, as picklable recipes for h5py."""

import os
import struct
from dataclasses import dataclass, field
from typing import Any

import h5py

from .arrays import Array, Values, verify

H5WARP_ID = 41700
# SPERR overshoots by a rounding error. Ruling it out for that would flatter h5warp, which gets no slack.
PEER_SLACK = 1.01


@dataclass(frozen=True)
class Filter:
    name: str
    keywords: dict[str, Any] = field(default_factory=dict)  # for create_dataset
    plugin: tuple[str, dict[str, Any]] | None = None  # a class of hdf5plugin, and its arguments
    bound: float = 0
    relative: bool = False
    peer: bool = True
    slow: bool = False  # it takes a smaller part of an array
    blosc_threads: int = 1

    @property
    def module(self) -> str | None:
        """What a program imports to get the filter."""
        if self.keywords.get("compression") == H5WARP_ID:
            return "h5warp"
        return "hdf5plugin" if self.plugin else None

    @property
    def allowed_error(self) -> float:
        return self.bound * (PEER_SLACK if self.peer else 1)

    def arguments(self, array: Array) -> dict[str, Any]:
        """For create_dataset."""
        keywords = {"chunks": array.chunks, "fillvalue": array.fill, **self.keywords}
        if self.plugin:
            # Imported late, so that h5warp's own figures need no hdf5plugin.
            import hdf5plugin

            keywords.update(getattr(hdf5plugin, self.plugin[0])(**self.plugin[1]))
        return keywords

    def create(self, file: h5py.File, array: Array, copies: int = 1) -> h5py.Dataset:
        """Makes the dataset "x". Copies of the array follow each other along the first axis."""
        os.environ["BLOSC_NTHREADS"] = str(self.blosc_threads)
        shape = (copies * array.shape[0], *array.shape[1:])
        return file.create_dataset("x", shape, array.dtype, **self.arguments(array))

    def verify(self, written: Values, read: Values) -> None:
        verify(written, read, self.allowed_error, self.relative)


def h5warp(bound: float = 0, relative: bool = False, fast: bool = False) -> Filter:
    """Modes 3 and 4 take their bound as the two halves of a double. The fast level adds 16."""
    words = (4 if relative else 3, *struct.unpack("<II", struct.pack("<d", bound))) if bound else ()
    if fast:
        words = (16 + (words[0] if words else 0), *words[1:])
    keywords = {"compression": H5WARP_ID, "compression_opts": words}
    name = f"h5warp {'fast, ' * fast}{'lossy' if bound else 'lossless'}"
    return Filter(name, keywords, bound=bound, relative=relative, peer=False)


def sz3(bound: float) -> Filter:
    return Filter("SZ3", plugin=("SZ3", {"absolute": bound}), bound=bound, slow=True)


def zfp(bound: float) -> Filter:
    return Filter("ZFP", plugin=("Zfp", {"accuracy": bound}), bound=bound, slow=True)


def sperr(bound: float, swap: bool) -> Filter:
    """`swap` reverses the order in which SPERR takes the axes, which suits a chunk that is not a cube."""
    name = "SPERR swapped" if swap else "SPERR"
    return Filter(name, plugin=("Sperr", {"absolute": bound, "swap": swap}), bound=bound, slow=True)


def blosc(threads: int, bits: bool = False) -> Filter:
    name = f"Blosc-LZ4, {threads} thread{'s' * (threads > 1)}"
    return Filter(name, plugin=("Blosc", {"cname": "lz4", "shuffle": 1 + bits}), blosc_threads=threads)


def blosc2(bits: bool) -> Filter:
    name = "Blosc2 bitshuffle" if bits else "Blosc2 shuffle"
    return Filter(name, plugin=("Blosc2", {"cname": "zstd", "clevel": 5, "filters": 1 + bits}))


NONE = Filter("no filter", peer=False)
CONTIGUOUS = Filter("no filter, contiguous", {"chunks": None}, peer=False)
GZIP = Filter("gzip 4", {"compression": "gzip", "compression_opts": 4}, slow=True)
SHUFFLE_GZIP = Filter("shuffle + gzip 4", {**GZIP.keywords, "shuffle": True}, slow=True)
SHUFFLE_ZSTD = Filter("shuffle + zstd 5", {"shuffle": True}, ("Zstd", {"clevel": 5}))
BITSHUFFLE = Filter("bitshuffle-LZ4", plugin=("Bitshuffle", {"cname": "lz4"}))


def ratio_peers(bound: float) -> list[Filter]:
    if bound:
        return [sz3(bound), zfp(bound), sperr(bound, swap=False), sperr(bound, swap=True)]
    return [SHUFFLE_GZIP, BITSHUFFLE, blosc2(bits=False), blosc2(bits=True)]

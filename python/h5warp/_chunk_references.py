"""Says where a dataset's chunks lie in its file, and which numcodecs codecs decode them."""

import base64
import collections
import ctypes
import functools
import math
from typing import Any, NamedTuple

import h5py
import numcodecs
import numpy as np

from ._clients import h5py_lock, hdf5_of
from ._library import FILTER_ID, library
from ._pipeline import Stage, pipeline_of
from .numcodecs import H5warp

Index = tuple[int, ...]  # a chunk's place in the grid of chunks

_CHECKSUM_BYTES = 4  # Fletcher32's
_UNFILTERED_EDGES = 2  # H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS
_EVERY_FILTER_SKIPPED = 0xFFFFFFFF
_INPUT_CHECKSUMMED, _INPUT_BYTES = 1, 2  # what reaches the filter; see docs/cd-values.md

# Filters whose chunks describe themselves, by their registered numbers.
_PLAIN_CODECS = {
    h5py.h5z.FILTER_DEFLATE: numcodecs.Zlib,
    h5py.h5z.FILTER_FLETCHER32: numcodecs.Fletcher32,
    307: numcodecs.BZ2,
    32001: numcodecs.Blosc,
    32015: numcodecs.Zstd,
    FILTER_ID: H5warp,
}


class Place(NamedTuple):
    offset: int
    size: int
    mask: int  # bit i is set if the chunk skipped filter i


class Decoding(NamedTuple):
    codecs: list[Any]  # in the order of writing
    trailer: int = 0  # bytes at the end of a stored chunk that the codecs must not see


def _filter_input(cd_values: tuple[int, ...]) -> int:
    count = len(cd_values)
    # This refuses settings that are damaged, or too new for the slots to be read here.
    library.h5warp_parse_cd_values(
        count, (ctypes.c_uint * count)(*cd_values), ctypes.c_int(), ctypes.c_double()
    )
    return cd_values[4] >> 8 & 3 if count > 4 else _INPUT_BYTES


def _decoding(pipeline: list[Stage], mask: int, chunk_bytes: int) -> Decoding | None:
    """For chunks with that mask. None if numcodecs cannot do what HDF5 does."""
    applied = [stage for position, stage in enumerate(pipeline) if not mask >> position & 1]
    ids = [stage.filter_id for stage in applied]
    if FILTER_ID in ids:
        position = ids.index(FILTER_ID)
        received = _filter_input(applied[position].cd_values)
        if received != _INPUT_BYTES:
            # The filter has undone a shuffle in front of it, and passed a checksum on. It has its own CRC.
            if applied[: position + 1] != pipeline[: position + 1]:
                return None
            applied, later = applied[position:], ids[position + 1 :]
            if all(each == h5py.h5z.FILTER_FLETCHER32 for each in later):
                return Decoding([H5warp()], _CHECKSUM_BYTES * (len(later) + (received == _INPUT_CHECKSUMMED)))
            if received == _INPUT_CHECKSUMMED:
                return None

    codecs = []
    size: int | None = chunk_bytes  # None once it depends on the values
    for stage in applied:
        if stage.filter_id == h5py.h5z.FILTER_SHUFFLE:
            if size is None or size % stage.cd_values[0]:  # numcodecs refuses bytes that are left over
                return None
            codecs.append(numcodecs.Shuffle(stage.cd_values[0]))
        elif stage.filter_id in _PLAIN_CODECS:
            codecs.append(_PLAIN_CODECS[stage.filter_id]())
            size = size + _CHECKSUM_BYTES if size and stage.filter_id == h5py.h5z.FILTER_FLETCHER32 else None
        else:
            return None
    return Decoding(codecs)


def _has_unfiltered_edges(dataset: h5py.Dataset) -> bool:
    """HDF5 then stores the chunks that overhang the dataset as they are, and does not mark them."""
    options = ctypes.c_uint()
    with h5py_lock():
        creation = dataset.id.get_create_plist()
        hdf5_of("h5py").H5Pget_chunk_opts(ctypes.c_int64(creation.id), ctypes.byref(options))
    return bool(options.value & _UNFILTERED_EDGES)


def _places(dataset: h5py.Dataset, file: Any) -> dict[Index, Place]:
    if dataset.chunks is None:
        size = dataset.id.get_storage_size()
        return {(0,) * dataset.ndim: Place(dataset.id.get_offset(), size, 0)} if size else {}
    stored: list[Any] = []
    dataset.id.chunk_iter(stored.append)
    base = 0
    if stored and dataset.file.userblock_size:  # some releases of HDF5 count from the end of the user block
        file.seek(stored[0].byte_offset)
        if file.read(stored[0].size) != dataset.id.read_direct_chunk(stored[0].chunk_offset)[1]:
            base = dataset.file.userblock_size
    unfiltered_edges = _has_unfiltered_edges(dataset)
    places = {}
    for chunk in stored:
        axes = list(zip(chunk.chunk_offset, dataset.chunks, dataset.shape, strict=True))
        overhangs = any(start + length > extent for start, length, extent in axes)
        mask = _EVERY_FILTER_SKIPPED if unfiltered_edges and overhangs else chunk.filter_mask
        places[tuple(start // length for start, length, _ in axes)] = Place(
            base + chunk.byte_offset, chunk.size, mask
        )
    return places


def _lies_as_in_numpy(dataset: h5py.Dataset, dtype: np.dtype[Any]) -> bool:
    stored = dataset.id.get_type()
    if dtype.kind == "S":
        return bool(stored.get_strpad() != h5py.h5t.STR_SPACEPAD)
    if dtype.names:
        return bool(dtype == dataset.dtype and stored.get_size() == dtype.itemsize)
    return dtype == dataset.dtype and bool(stored == h5py.h5t.py_create(dataset.dtype, logical=True))


def embedded(codecs: list[Any], values: Any) -> str:
    """A chunk as a reference that holds it."""
    stored = functools.reduce(lambda data, codec: codec.encode(data), codecs, values)
    return "base64:" + base64.b64encode(bytes(stored)).decode()


class Chunks:
    """A dataset's chunks as Zarr will see them, in an array of `shape` and `dtype`.

    Attributes:
        codecs: What decodes every chunk, in the order of writing.
        in_place: The offset and size of each chunk that those codecs decode where it lies.
        to_copy: The other chunks that hold values, which HDF5 has to read.
    """

    def __init__(self, dataset: h5py.Dataset, file: Any, shape: Index, dtype: np.dtype[Any]) -> None:
        self._dataset, self._dtype = dataset, dtype
        self.shape = dataset.chunks or tuple(max(1, extent) for extent in shape)
        self.grid = tuple(-(-extent // length) for extent, length in zip(shape, self.shape, strict=True))
        self.bytes_each = math.prod(self.shape) * dtype.itemsize
        self.codecs: list[Any] = [numcodecs.VLenUTF8()] if dtype.hasobject else [H5warp()]
        self.in_place: dict[Index, tuple[int, int]] = {}

        if dtype.hasobject or dataset.id.get_create_plist().get_layout() == h5py.h5d.COMPACT:
            self.to_copy = list(np.ndindex(self.grid))
            return
        places = _places(dataset, file)
        # Zarr has one list of codecs for all chunks, so follow the commonest mask.
        masks = collections.Counter(place.mask for place in places.values())
        mask = max(masks, key=lambda each: (masks[each], -each), default=0)
        decoding = _decoding(pipeline_of(dataset), mask, self.bytes_each)
        if decoding and _lies_as_in_numpy(dataset, dtype):
            self.codecs = decoding.codecs
            self.in_place = {
                index: (place.offset, place.size - decoding.trailer)
                for index, place in places.items()
                if place.mask == mask and not self._needs_padding(index, shape)
            }
        self.to_copy = [index for index in places if index not in self.in_place]

    def _needs_padding(self, index: Index, shape: Index) -> bool:
        """Whether the array shows a part of the chunk that lies outside the dataset."""
        axes = zip(index, self.shape, self._dataset.shape, shape, strict=True)
        return any(stored < min(shown, (i + 1) * length) for i, length, stored, shown in axes)

    def read(self, index: Index) -> Any:
        """A whole chunk through HDF5, padded with the dataset's fill value."""
        is_text = self._dtype.hasobject
        source = self._dataset.asstr("utf-8", "replace") if is_text else self._dataset
        part = source[tuple(slice(i * n, (i + 1) * n) for i, n in zip(index, self.shape, strict=True))]
        values = np.empty(self.shape, self._dtype)
        values[...] = "" if is_text else self._dataset.fillvalue
        values[tuple(map(slice, np.shape(part)))] = part
        return values

    def first_value(self, index: Index) -> Any:
        """As an array with no axes."""
        corner = tuple(i * length for i, length in zip(index, self.shape, strict=True))
        is_inside = all(start < extent for start, extent in zip(corner, self._dataset.shape, strict=True))
        return np.array(self._dataset[corner] if is_inside else self._dataset.fillvalue).astype(self._dtype)

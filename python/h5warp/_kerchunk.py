"""Extends kerchunk's translator of HDF5 files.

kerchunk translates attributes and dimension scales, and writes the references. It has no way to add a
filter, and misreads filter masks and the fill value of unwritten chunks, so the arrays are made here.
"""

import json
import math
import posixpath
from typing import Any

import h5py
import numpy as np
from kerchunk.hdf import SingleHdf5ToZarr
from numpy.lib.recfunctions import repack_fields

from ._chunk_references import Chunks, Index, embedded
from ._xarray import NON_COORDINATE_PREFIX

_DIMENSION_ONLY = b"This is a netCDF dimension but not a netCDF variable"
_KEY_BYTES = 100  # about what Python needs for one more reference, beside its content


class _LeftOut(Exception):
    """Why a dataset gets no references."""


def _zarr_dtype(dataset: h5py.Dataset) -> np.dtype[Any]:
    dtype: np.dtype[Any] = dataset.dtype
    if h5py.check_string_dtype(dtype) and dtype.hasobject:
        return np.dtype(object)
    members = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
    if any(member.kind not in "biufcSV" or member.char in "gG" or member.subdtype for member in members):
        raise _LeftOut(f"Zarr has no type for {dtype}")
    return repack_fields(dtype, recurse=True) if dtype.names else np.dtype(dtype.str)


def _declared_fill(dataset: h5py.Dataset, dtype: np.dtype[Any]) -> Any:
    """`_FillValue`, if it is a number. xarray masks Zarr's fill value, so HDF5's must not become that."""
    values = np.ravel(dataset.attrs.get("_FillValue", ()))
    if dtype.kind not in "iufc" or values.dtype.kind not in "iufc" or not values.size:
        return None
    with np.errstate(all="ignore"):
        fill = values[:1].astype(dtype)[0]
    return fill if dtype.kind in "fc" or fill == values[0] else None


class Translator(SingleHdf5ToZarr):  # type: ignore[misc]
    def __init__(self, file: Any, url: str, embed_limit: int) -> None:
        super().__init__(file, url)
        self._embed_limit = embed_limit
        self._chunk_references: dict[str, Any] = {}
        self._phony_lengths: list[int] = []
        self._dimension_names: dict[int, str] = {}  # by netCDF's number
        self._unlimited_lengths: dict[str, int] = {}  # by the path of the dimension scale
        self.warnings: list[str] = []

    def references(self) -> dict[str, Any]:
        items: dict[str, Any] = {}

        def collect(name: str, item: Any) -> None:
            items.setdefault(name, item)

        self._h5f.visititems(collect)
        self._h5f.visititems_links(collect)
        for name, item in items.items():
            self._note_dimensions(name, item)
        for name, item in items.items():
            self._add(name, item)
        result: dict[str, Any] = self.translate()
        if any(isinstance(item, h5py.Group) for item in items.values()):
            # Zarr cannot list a subgroup of references, and takes it for empty unless it has this summary.
            metadata = {key: json.loads(text) for key, text in result["refs"].items()}
            result["refs"][".zmetadata"] = json.dumps({"zarr_consolidated_format": 1, "metadata": metadata})
        result["refs"].update(self._chunk_references)
        return result

    def _note_dimensions(self, name: str, item: Any) -> None:
        """netCDF extends only the variables that are written, and shows the others as long as the longest."""
        if not isinstance(item, h5py.Dataset) or not item.shape:
            return
        if item.is_scale and "_Netcdf4Dimid" in item.attrs:
            self._dimension_names[int(np.ravel(item.attrs["_Netcdf4Dimid"])[0])] = name
        if None in item.maxshape and "_NCProperties" in self._h5f.attrs:
            for scale, length, most in zip(self._scales(item), item.shape, item.maxshape, strict=True):
                if most is None and scale:
                    self._unlimited_lengths[scale] = max(length, self._unlimited_lengths.get(scale, 0))

    def _scales(self, dataset: h5py.Dataset) -> list[str | None]:
        """The path of each axis's dimension scale."""
        if dataset.is_scale and dataset.ndim > 1:  # HDF5 attaches no scale to a scale, so netCDF lists them
            numbers = dataset.attrs.get("_Netcdf4Coordinates", [-1] * dataset.ndim)
            return [dataset.name[1:], *(self._dimension_names.get(number) for number in numbers[1:])]
        if any(len(scales) > 1 for scales in dataset.dims):  # kerchunk refuses these
            return [scales[0].name[1:] if len(scales) else None for scales in dataset.dims]
        return [
            name if name in self._h5f and (dataset.is_scale or len(scales)) else None
            for name, scales in zip(self._get_array_dims(dataset), dataset.dims, strict=True)
        ]

    def _dimensions(self, scales: list[str | None], shape: Index) -> list[str]:
        """xarray needs one length for each name, so axes with no scale share a name only if equally long."""
        names: list[str] = []
        for scale, length in zip(scales, shape, strict=True):
            if scale:
                names.append(posixpath.basename(scale))
                continue
            alike = (f"phony_dim_{i}" for i, other in enumerate(self._phony_lengths) if other == length)
            name = next((each for each in alike if each not in names), None)
            if name is None:
                name = f"phony_dim_{len(self._phony_lengths)}"
                self._phony_lengths.append(length)
            names.append(name)
        return names

    def _translator(self, name: str, item: Any) -> None:
        """Does nothing, because kerchunk calls it with h5py's lock held.

        A call to Zarr would wait for Zarr's thread, which needs that lock if it collects an h5py object.
        """

    def _add(self, name: str, item: Any) -> None:
        try:
            if isinstance(item, h5py.Group):
                self._transfer_attrs(item, self._zroot.require_group(name))
                return
            if isinstance(item, h5py.ExternalLink):
                raise _LeftOut("it is a link to another file")
            if isinstance(item, h5py.SoftLink | h5py.HardLink):
                item = self._h5f.get(name)
                if not isinstance(item, h5py.Dataset) or item.file != self._h5f:
                    raise _LeftOut("it is a link, and not to a dataset of this file")
            if isinstance(item, h5py.Dataset):
                label = item.attrs.get("NAME")
                if not (isinstance(label, bytes) and label.startswith(_DIMENSION_ONLY)):
                    self._add_array(name.replace(NON_COORDINATE_PREFIX, ""), item)
        except _LeftOut as reason:
            self.warnings.append(f"{name!r} is left out of the references: {reason}")

    def _add_array(self, name: str, dataset: h5py.Dataset) -> None:
        if dataset.is_virtual or dataset.external:
            raise _LeftOut("its values lie in other datasets or files")
        if dataset.shape is None:
            raise _LeftOut("it has no shape")
        dtype, scales = _zarr_dtype(dataset), self._scales(dataset)
        shape = tuple(
            max(length, self._unlimited_lengths.get(scale or "", 0)) if most is None else length
            for scale, length, most in zip(scales, dataset.shape, dataset.maxshape, strict=True)
        )
        chunks = Chunks(dataset, self.input_file, shape, dtype)
        if (copied := len(chunks.to_copy) * chunks.bytes_each) > self._embed_limit:
            raise _LeftOut(
                f"only HDF5 can read {copied} bytes of it. Raise embed_limit, or convert the file with "
                "`h5warp repack`"
            )
        found: dict[Index, Any] = {index: [self._uri, *place] for index, place in chunks.in_place.items()}
        try:
            found.update((index, embedded(chunks.codecs, chunks.read(index))) for index in chunks.to_copy)
        except OSError as error:
            raise _LeftOut(f"only HDF5 can read some of it, and fails: {error}") from error
        fill = self._cover_unwritten(name, chunks, found, _declared_fill(dataset, dtype))

        array = self._zroot.create_array(
            name,
            shape=shape,
            dtype=str if dtype.hasobject else dtype,
            chunks=chunks.shape,
            fill_value=fill,
            filters=chunks.codecs or None,
            compressors=None,
            order="C",
            attributes={"_ARRAY_DIMENSIONS": self._dimensions(scales, shape)},
        )
        self._transfer_attrs(dataset, array)
        for index, reference in found.items():
            self._chunk_references[f"{name}/{'.'.join(map(str, index)) or 0}"] = reference

    def _cover_unwritten(self, name: str, chunks: Chunks, found: dict[Index, Any], declared: Any) -> Any:
        """Makes unwritten chunks read as they do in HDF5, and returns the array's fill value."""
        count = math.prod(chunks.grid) - len(found)
        if not count:
            return declared
        unwritten = (index for index in np.ndindex(chunks.grid) if index not in found)
        first = next(unwritten)
        value = chunks.first_value(first)
        if value.tobytes() == (
            bytes(value.nbytes) if declared is None else np.array(declared, value.dtype).tobytes()
        ):
            return declared
        if value.dtype.kind == "f" and np.isnan(value) and (declared is None or np.isnan(declared)):
            return value[()]
        if chunks.bytes_each <= self._embed_limit:
            reference = embedded(chunks.codecs, np.full(chunks.shape, value))
            if count * (len(reference) + _KEY_BYTES) <= self._embed_limit:
                found.update(dict.fromkeys([first, *unwritten], reference))
                return declared
        if declared is not None:
            raise _LeftOut(f"{count} unwritten chunks hold {value}, not its _FillValue. Raise embed_limit")
        self.warnings.append(
            f"{name!r} gets the fill value {value} for its {count} unwritten chunks, and xarray will mask "
            "that value. To avoid this, raise embed_limit"
        )
        return value[()]

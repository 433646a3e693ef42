"""Recovers the filters that xarray forgets when it opens a file."""

import contextlib
import os
import posixpath
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from ._filter import Filter, choose_chunks
from ._library import FILTER_ID
from ._pipeline import Stage, pipeline_of

NON_COORDINATE_PREFIX = "_nc4_non_coord_"  # netCDF's, for a variable that has the name of a dimension
_FIRST_PLUGIN_ID = 256  # HDF5 keeps the lower numbers for its own filters, which xarray knows

# What xarray notes about a variable's storage. It refuses some of these in `encoding=`, and the rest clash
# with a plugin. The other keys say how values are packed, masked and dated, and so are passed on.
_STORAGE_KEYS = {
    *("source", "original_shape", "contiguous", "chunksizes", "preferred_chunks", "coordinates", "endian"),
    *("compression", "compression_opts", "complevel", "shuffle", "zlib", "szip", "zstd", "bzip2", "blosc"),
    *("blosc_shuffle", "szip_coding", "szip_pixels_per_block", "least_significant_digit"),
}

_Plugins = dict[Hashable, Stage | None]  # by variable; None for one that is stored without a plugin


@contextlib.contextmanager
def _opened(source: Any) -> Iterator[Any]:
    """The HDF5 file, or None for another format, such as netCDF-3."""
    import h5py

    if isinstance(source, str | os.PathLike):
        if not os.path.exists(source):
            raise FileNotFoundError(
                f"the settings are in {source}, which is not a local file; pass its path or the open file "
                "as source="
            )
        if not h5py.is_hdf5(source):
            yield None
            return
    with h5py.File(source, "r") as file:
        yield file


def _plugins_in(group: Any, variables: Mapping[Hashable, Any]) -> _Plugins:
    """Leaves out a variable unless the group has a dataset with its name and chunks."""
    found: _Plugins = {}
    for name, variable in variables.items():
        dataset = group.get(f"{NON_COORDINATE_PREFIX}{name}") or group.get(str(name))
        chunks = tuple(variable.encoding.get("chunksizes") or ())
        if hasattr(dataset, "chunks") and chunks == (dataset.chunks or ()):
            plugins = [stage for stage in pipeline_of(dataset) if stage.filter_id >= _FIRST_PLUGIN_ID]
            found[name] = min(plugins, key=lambda stage: stage.filter_id != FILTER_ID, default=None)
    return found


def _find_plugins(file: Any, group: str | None, variables: Mapping[Hashable, Any]) -> _Plugins:
    """xarray does not note the group that it opened, so take the one that has most of the variables."""
    import h5py

    if group is not None:
        if not isinstance(file.get(posixpath.join("/", group)), h5py.Group):
            raise ValueError(f"{file.filename} has no group {group!r}")
        return _plugins_in(file[posixpath.join("/", group)], variables)
    groups = [file]
    file.visititems(lambda _, item: groups.append(item) if isinstance(item, h5py.Group) else None)
    candidates = {each.name: _plugins_in(each, variables) for each in groups}
    best = max(candidates.values(), key=len)
    if any(len(other) == len(best) and other != best for other in candidates.values()):
        names = [name for name, other in candidates.items() if len(other) == len(best)]
        raise ValueError(f"the groups {names} all have these variables; say which one was opened with group=")
    return best


def _chunks(variable: Any, unlimited: Any) -> tuple[int, ...] | None:
    """The variable's own chunks, cut to what is left of it. None lets h5py choose."""
    own = variable.encoding.get("chunksizes") or ()
    if not variable.shape or not all(variable.shape) or "char_dim_name" in variable.encoding:
        return None
    if len(own) != variable.ndim:
        return choose_chunks(variable.shape, variable.dtype.itemsize)
    axes = zip(variable.dims, own, variable.shape, strict=True)
    return tuple(chunk if name in unlimited else min(chunk, extent) for name, chunk, extent in axes)


def encoding(opened: Any, *, group: str | None = None, source: Any = None) -> dict[Any, Any]:
    """The `encoding=` with which `to_netcdf(engine="h5netcdf")` gives each variable the setting that it had.

    Args:
        opened: An xarray Dataset, DataArray or DataTree that came from a netCDF-4 file, by either engine.
        group: The group that was opened. It is needed only if several have the same variables.
        source: The file's path or file object, if it is not where xarray found it.
    """
    if hasattr(opened, "subtree"):
        return {
            node.path: encoding(
                node.to_dataset(inherit=False), group=(group or "") + node.path, source=source
            )
            for node in opened.subtree
        }
    if not hasattr(opened, "data_vars"):
        opened = opened.to_dataset()

    by_source: dict[Any, dict[Hashable, Any]] = defaultdict(dict)
    for name, variable in opened.variables.items():
        if "source" in variable.encoding and variable.encoding.get("chunksizes"):
            by_source[variable.encoding["source"] if source is None else source][name] = variable

    result = {}
    for each_source, variables in by_source.items():
        with _opened(each_source) as file:
            if file is None:
                continue
            plugins = _find_plugins(file, group, variables)
        for name, variable in variables.items():
            if name not in plugins:
                warnings.warn(
                    f"{each_source} has no variable {name!r} with these chunks, so it will be saved "
                    "losslessly; take the encoding before you rename a variable or change its chunks",
                    stacklevel=2,
                )
            if stage := plugins.get(name, Stage(FILTER_ID, Filter()["compression_opts"])):
                result[name] = {
                    **{key: value for key, value in variable.encoding.items() if key not in _STORAGE_KEYS},
                    "compression": stage.filter_id,
                    "compression_opts": stage.cd_values,
                    "chunksizes": _chunks(variable, opened.encoding.get("unlimited_dims") or ()),
                }
    return result

"""Reads a dataset's filter pipeline from h5py's HDF5."""

import ctypes
from typing import Any, NamedTuple

from ._clients import h5py_lock, hdf5_of

_MAX_CD_VALUES = 256  # the most that HDF5 will return


class Stage(NamedTuple):
    filter_id: int
    cd_values: tuple[int, ...]


def pipeline_of(dataset: Any) -> list[Stage]:
    """In the order of writing. It asks HDF5 itself, since h5py up to 3.15 has room for only 16 values."""
    stages = []
    values = (ctypes.c_uint * _MAX_CD_VALUES)()
    with h5py_lock():
        creation = dataset.id.get_create_plist()
        for index in range(creation.get_nfilters()):
            count = ctypes.c_size_t(len(values))
            filter_id = hdf5_of("h5py").H5Pget_filter2(
                ctypes.c_int64(creation.id),
                index,
                None,
                ctypes.byref(count),
                values,
                ctypes.c_size_t(0),
                None,
                None,
            )
            stages.append(Stage(filter_id, tuple(values[: count.value])))
    return stages

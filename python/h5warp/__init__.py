"""The h5warp compression filter for HDF5.

Importing this package makes the filter available to h5py, netCDF4 and PyTables, whether they are imported
before or after it:

    with h5py.File("run.h5", "w") as f:
        f.create_dataset("t", data=a, **h5warp.Filter(abs=0.01))
"""

from ._clients import register
from ._codec import decode, encode
from ._dataset import Info, info, read, write
from ._filter import Filter
from ._library import FILTER_ID, PLUGIN_PATH, DamagedError, Error, library, release_memory
from ._plugin_path import plugin_path
from ._references import references
from ._xarray import encoding

__version__: str = library.h5warp_version().decode()

__all__ = [
    "FILTER_ID",
    "PLUGIN_PATH",
    "DamagedError",
    "Error",
    "Filter",
    "Info",
    "decode",
    "encode",
    "encoding",
    "info",
    "plugin_path",
    "read",
    "references",
    "register",
    "release_memory",
    "write",
]

register()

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
    "info",
    "read",
    "register",
    "release_memory",
    "write",
]

register()

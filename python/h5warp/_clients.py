"""Registers the filter with the copies of HDF5 that h5py, netCDF4 and PyTables use. It imports none."""

import contextlib
import ctypes
import functools
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ._library import Error, library

# Each client's extension module that is linked with HDF5.
_EXTENSIONS = {"h5py": "h5py.defs", "netCDF4": "netCDF4._netCDF4", "tables": "tables.utilsextension"}


class _Hdf5:
    """Has as attributes the functions of the HDF5 that an extension module is linked with."""

    def __init__(self, extension: str) -> None:
        module = ctypes.CDLL(importlib.import_module(extension).__file__)
        self._code = module["PyInit_" + extension.rpartition(".")[2]]

    def __getattr__(self, name: str) -> Any:
        address = library.h5warp_find_hdf5_function(self._code, name.encode())
        if not address:
            raise AttributeError(f"this HDF5 has no function {name}")
        function = ctypes.CFUNCTYPE(ctypes.c_int)(address)
        setattr(self, name, function)
        return function


@functools.cache
def hdf5_of(client: str) -> _Hdf5:
    return _Hdf5(_EXTENSIONS[client])


def h5py_lock() -> contextlib.AbstractContextManager[object]:
    lock: contextlib.AbstractContextManager[object] = importlib.import_module("h5py._objects").phil
    return lock


def _register_with(client: str) -> None:
    function = getattr(hdf5_of(client), "H5Zregister", None)
    if function is None:  # netCDF can be built without HDF5
        return
    with h5py_lock() if client == "h5py" else contextlib.nullcontext():
        if function(ctypes.c_void_p(library.h5warp_filter_class())) < 0:
            raise Error(f"the HDF5 that {client} uses refused the h5warp filter")


class _ImportWatcher:
    """Lets the other finders find a client, and registers the filter once it has loaded."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _EXTENSIONS:
            return None
        later = sys.meta_path[sys.meta_path.index(cls) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # a loader may serve many modules
                _register_with(name)

        spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def register() -> None:
    """Makes the filter available to h5py, netCDF4 and PyTables, now or when they are imported.

    Importing h5warp does this. The function is for a pool of worker processes to run as its initializer.
    """
    if _ImportWatcher not in sys.meta_path:
        sys.meta_path.insert(0, _ImportWatcher)
    for client, extension in _EXTENSIONS.items():
        if extension in sys.modules:
            _register_with(client)

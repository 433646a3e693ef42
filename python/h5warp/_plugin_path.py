"""A value for HDF5_PLUGIN_PATH that adds the h5warp plugin and loses no other."""

import glob
import importlib.util
import os

from ._library import PLUGIN_PATH

# The defaults of the HDF Group's builds, of h5py's wheel, and of Debian's and Ubuntu's packages.
_DEFAULT_FOLDERS = (
    "/usr/local/hdf5/lib/plugin",
    "/usr/local/lib/plugin",
    "/usr/lib/*/hdf5/serial/plugins",
    "%ALLUSERSPROFILE%/hdf5/lib/plugin",
)


def plugin_path() -> str:
    """HDF5_PLUGIN_PATH for other programs: h5warp's folder, and then those that they would search now."""
    package = importlib.util.find_spec("netCDF4")
    of_netcdf4 = (
        [os.path.join(os.path.dirname(package.origin), "plugins")] if package and package.origin else []
    )
    folders = os.environ.get("HDF5_PLUGIN_PATH", "").split(os.pathsep)
    if folders in ([""], of_netcdf4):  # importing netCDF4 sets the variable if it is unset
        defaults = (glob.glob(os.path.expandvars(pattern)) for pattern in _DEFAULT_FOLDERS)
        folders = [folder for found in defaults for folder in found] + of_netcdf4
    # HDF5 1.10 ends its search at a folder that does not exist.
    return os.pathsep.join(dict.fromkeys(filter(os.path.isdir, [PLUGIN_PATH, *folders])))

"""The h5warp command, which is a native program that comes with the package."""

import importlib.util
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from ._library import NATIVE_ROOT


def _netcdf_library() -> Path | None:
    """The netCDF library in the netCDF4 package's wheel, or in a conda environment."""
    package = importlib.util.find_spec("netCDF4")
    found = list(Path(sys.prefix, "lib").glob("libnetcdf.so*"))
    if package and package.origin:
        found += Path(package.origin).parent.parent.glob("net[cC][dD][fF]4.libs/libnetcdf*")
    return found[-1] if found else None


def main() -> NoReturn:
    if sys.platform != "linux":
        sys.exit("h5warp: the command runs only on Linux. Here, use the package from Python: import h5warp")
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if library := _netcdf_library():
        os.environ.setdefault("H5WARP_NETCDF_LIBRARY", str(library))
    if sys.argv[1:2] in (["plugin-path"], ["doctor"]):  # they ask python3 where netCDF4 keeps its plugins
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    program = str(NATIVE_ROOT / "bin" / "h5warp")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()

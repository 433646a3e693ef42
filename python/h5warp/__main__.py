"""The h5warp command, which is a native program that comes with the package."""

import os
import signal
import sys
from typing import NoReturn

from ._library import NATIVE_ROOT


def main() -> NoReturn:
    if sys.platform != "linux":
        sys.exit("h5warp: the command runs only on Linux. Here, use the package from Python: import h5warp")
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(NATIVE_ROOT / "bin" / "h5warp")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()

"""Starts programs under `h5warp run`, with no plugin path, and reads what they leave behind."""

import sys
import textwrap
from pathlib import Path

import h5py
import h5warp
import numpy as np
from conftest import BUILD, run_command

TOOL = BUILD / "bin" / "h5warp"
PROGRAMS = Path(__file__).parent / "programs"

# Every Python program under test starts with this.
PRELUDE = """
import os, sys, h5py, numpy as np
def field(*shape):
    i = np.arange(np.prod(shape))
    return (280 + 10 * np.sin(i / 300) + i * 7919 % 101 / 500).reshape(shape).astype("f4")
"""


def field(*shape):
    """The same values as the prelude's."""
    names = {}
    exec(PRELUDE, names)
    return names["field"](*shape)


def launch(folder, options, *command, **keywords):
    return run_command(
        TOOL, "run", *options, "--", *command, cwd=folder, **{"HDF5_PLUGIN_PATH": None, **keywords}
    )


def python_command(code):
    return sys.executable, "-c", PRELUDE + textwrap.dedent(code)


def launch_python(folder, code, *options, **keywords):
    return launch(folder, options, *python_command(code), **keywords)


def filters_of(dataset):
    creation = dataset.id.get_create_plist()
    return [creation.get_filter(i)[0] for i in range(creation.get_nfilters())]


def settings_in(path):
    """For each dataset with h5warp, its bound, or 0 if it is lossless. None for the others."""
    found = {}

    def visit(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = (h5warp.info(item).bound or 0) if h5warp.FILTER_ID in filters_of(item) else None

    with h5py.File(path) as file:
        file.visititems(visit)
    return found


def largest_error(path, name, expected):
    with h5py.File(path) as file:
        return np.abs(file[name][...].astype("f8") - expected).max()


def line_with(summary, words):
    (line,) = (line for line in summary.splitlines() if words in line)
    return line

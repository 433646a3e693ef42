"""What the tests of the h5warp command share."""

import contextlib
import fcntl
import json
import os
import signal
import subprocess

import h5py
import numpy as np
import pytest
from conftest import BUILD, run_command

TOOL = BUILD / "bin" / "h5warp"
FILTER_ID = 41700
MIB = 1 << 20


def tool(*words, status=0, **options):
    """Runs the tool with no plugin path, and checks its exit status."""
    result = run_command(TOOL, *words, check=False, **{"HDF5_PLUGIN_PATH": None, **options})
    assert result.returncode == status, f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


def repack(source, *words, name="out.h5", **options):
    """Repacks a file into its own folder, and returns the new path."""
    target = source.with_name(name)
    tool("repack", *words, source, target, **options)
    return target


def refused(source, *words, status=1, **options):
    """Checks that a repack fails and leaves the folder as it was. Returns the message."""
    before = snapshot(source.parent)
    result = tool("repack", *words, source, source.with_name("refused.h5"), status=status, **options)
    assert snapshot(source.parent) == before
    return result.stderr


@contextlib.contextmanager
def stopped_on_creating(folder, *words, **variables):
    """The tool's process. The kernel stops its whole group at the instant that a file appears in `folder`."""
    with contextlib.ExitStack() as cleanup:
        watch = os.open(folder, os.O_RDONLY)
        cleanup.callback(os.close, watch)
        try:
            fcntl.fcntl(watch, fcntl.F_NOTIFY, fcntl.DN_CREATE)
        except OSError:
            pytest.skip("this kernel has no dnotify")

        def direct_the_signal_here():
            fcntl.fcntl(watch, fcntl.F_SETOWN, -os.getpid())
            fcntl.fcntl(watch, fcntl.F_SETSIG, signal.SIGSTOP)

        process = subprocess.Popen(
            [TOOL, *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, **variables},
            start_new_session=True,
            preexec_fn=direct_the_signal_here,
        )
        cleanup.enter_context(process)
        cleanup.callback(process.kill)
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        yield process


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def info(path):
    """The entries of `h5warp info --json`, by name."""
    return {entry["name"]: entry for entry in json.loads(tool("info", "--json", path).stdout)["datasets"]}


def bounds(path):
    """The mode and bound of each lossy dataset."""
    return {name: (entry["mode"], entry["bound"]) for name, entry in info(path).items() if entry["bound"]}


def row(text, name):
    """The words after `name` in its row of a table."""
    (line,) = (line for line in text.splitlines() if line.startswith(name + "  "))
    return line[len(name) :].split()


def field(shape=(12, 40, 50), dtype="f4", seed=0):
    """A smooth field near 280, with a little noise."""
    waves = sum(np.sin(axis / 7 + n) for n, axis in enumerate(np.indices(shape, "f4", sparse=True)))
    return (280 + 10 * waves + np.random.default_rng(seed).normal(0, 0.05, shape)).astype(dtype)


def write(path, datasets, **options):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, **options)
    return path


def read(path, name):
    with h5py.File(path) as file:
        return file[name][()]


def largest_error(a, b):
    return np.max(np.abs(a.astype("f8") - b.astype("f8")))


def filter_ids(dataset):
    creation = dataset.id.get_create_plist()
    return [creation.get_filter(i)[0] for i in range(creation.get_nfilters())]


def stored_chunks(path, name):
    """Each stored chunk's filter mask and bytes, by its position."""
    with h5py.File(path) as file:
        dataset = file[name].id
        starts = [dataset.get_chunk_info(i).chunk_offset for i in range(dataset.get_num_chunks())]
        return {start: dataset.read_direct_chunk(start) for start in starts}


def damage_chunk(path, name, start):
    """Flips one bit in the middle of a stored chunk."""
    with h5py.File(path) as file:
        chunk = file[name].id.get_chunk_info_by_coord(start)
    with open(path, "r+b") as file:
        place = chunk.byte_offset + chunk.size // 2
        os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, place)[0] ^ 4]), place)

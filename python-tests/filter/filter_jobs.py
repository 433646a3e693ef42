"""Jobs that the tests run in a process of their own: `python filter_jobs.py JOB PATH`."""

import json
import multiprocessing
import sys
import zlib

import h5py
from filter_support import (
    ABSOLUTE,
    SETTINGS,
    assert_kept,
    create,
    digests,
    round_trip,
    sample,
    shape_of_rank,
    write_every_type,
)

# Large enough for the codec to use its threads.
SHAPE = (4, 256, 512)


def write_everything(path):
    with h5py.File(path, "w") as file:
        for name, setting in SETTINGS.items():
            group = file.create_group(name)
            write_every_type(group, setting)
            for rank in range(1, 33):
                create(group, f"rank{rank}", sample("f4", shape_of_rank(rank)), setting)
            create(group, "large", sample("f4", SHAPE), setting, shuffle=True)
    with h5py.File(path) as file:
        print(json.dumps(digests(file)))


def read_everything(path):
    """Record padding is left out, since it is not read."""

    def checksum(array):
        names = array.dtype.names
        return [checksum(array[name]) for name in names] if names else zlib.crc32(array.tobytes())

    with h5py.File(path) as file:
        print(json.dumps({f"{g}/{n}": checksum(file[g][n][...]) for g in file for n in file[g]}))


def write_and_check(path):
    data = sample("f4", SHAPE)
    result, chunks = round_trip(path, data, ABSOLUTE)
    assert_kept(result, data, ABSOLUTE)
    return zlib.crc32(chunks[0])


def fork_after_coding(path):
    expected = write_and_check(path)
    with multiprocessing.get_context("fork").Pool(3) as pool:
        assert pool.map(write_and_check, [f"{path}.{i}" for i in range(3)]) == [expected] * 3
    assert write_and_check(path) == expected


def follow_a_writer(path):
    """For each line of input, which is a number of rows, checks those rows."""
    data = sample("f4", (12, 3000))
    with h5py.File(path, swmr=True) as file:
        dataset = file["data"]
        for line in sys.stdin:
            rows = int(line)
            dataset.refresh()
            assert_kept(dataset[:rows], data[:rows], ABSOLUTE)
            print("checked", rows, flush=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])

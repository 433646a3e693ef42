"""Random writes, reads, resizes and reopenings, through h5warp's calls and HDF5's, against a NumPy model.

Usage: dataset_model.py LIBRARY FILE FIRST_SEED LAST_SEED, where LIBRARY is built from programs/model_calls.c.
It prints the chunk indexes that it met, each with the number of chunks that h5warp took directly.
"""

import collections
import ctypes
import json
import random
import sys

import numpy as np

UNLIMITED = 2**64 - 1
INDEXES = [
    "version 1 B-tree",
    "single chunk",
    "implicit",
    "fixed array",
    "extensible array",
    "version 2 B-tree",
]
FILL_AT_ALLOCATION, FILL_NEVER, FILL_IF_SET = range(3)
EARLY, LATE, INCREMENTAL = range(1, 4)
PIPELINES = ["w", "w", "sw", "wf", "swf", "g", "sg", "sgf", "fsg", "fg", ""]
STEPS = 30
LONGEST = {1: 60, 2: 12, 3: 6}


class Calls:
    """The library's functions. They take integers, lists of sizes and pointers, and raise on failure."""

    def __init__(self, path):
        self.library = ctypes.CDLL(path)
        self.library.open_file.restype = self.library.open_dataset.restype = ctypes.c_int64
        self.library.h5warp_last_error.restype = ctypes.c_char_p

    def __call__(self, name, *arguments):
        def convert(argument):
            if isinstance(argument, list):
                return (ctypes.c_uint64 * len(argument))(*argument)
            return ctypes.c_int64(argument) if isinstance(argument, int) else argument

        result = getattr(self.library, name)(*map(convert, arguments))
        assert result >= 0, f"{name}{arguments} failed: {self.library.h5warp_last_error()}"
        return result


class Trial:
    """One dataset, which is open twice, and what it should hold."""

    def __init__(self, call, path, seed):
        self.call, self.path, self.random = call, path.encode(), random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.direct_chunks = 0
        pick = self.random.choice
        rank = pick([1, 2, 2, 3])
        shape = [self.random.randint(2, LONGEST[rank]) for _ in range(rank)]
        self.chunk = [self.random.randint(1 + n // 6, n) for n in shape]
        limits = list(shape)
        kind = seed % 6
        if kind <= 1:
            self.chunk = list(shape)
        elif kind == 2:
            limits = [n + pick([0, 5]) for n in shape]
        else:
            for axis in self.random.sample(range(rank), 1 if kind == 3 else rank):
                limits[axis] = UNLIMITED
        self.largest = [min(limit, 2 * n) for limit, n in zip(limits, shape, strict=True)]
        self.latest_format = kind != 5 and self.random.random() < 0.9

        fill = pick([None, -7])
        fill_time = pick([FILL_AT_ALLOCATION, FILL_NEVER, FILL_IF_SET])
        self.fill, self.fills = fill or 0, fill_time != FILL_NEVER
        self.values = np.full(shape, self.fill, "i4")
        self.known = np.full(shape, self.fills)  # HDF5 promises nothing of values that were never filled
        filters, allocation = pick(PIPELINES), pick([EARLY, LATE, INCREMENTAL, INCREMENTAL])
        if seed % 60 == 2:
            filters, self.latest_format = "", True  # the implicit index takes no filter
        if not filters:  # with other settings, HDF5 itself may leave parts of such chunks unfilled
            allocation, fill_time, self.fills, self.known[...] = EARLY, FILL_AT_ALLOCATION, True, True
        self.file = self.open_file(create=True)
        layout = [rank, shape, limits, self.chunk, filters.encode()]
        filling = [fill and ctypes.byref(ctypes.c_int(fill)), fill_time, allocation]
        self.index = INDEXES[call("create_dataset", self.file, *layout, *filling)]
        self.handles = [call("open_dataset", self.file) for _ in range(2)]
        self.log = [(seed, self.index, layout, fill, fill_time, allocation)]

    def open_file(self, create):
        cache_bytes = self.random.choice([0, 300, 1 << 20, 1 << 20])
        return self.call("open_file", self.path, create, self.latest_format, cache_bytes)

    def close(self):
        for handle in [*self.handles, self.file]:
            self.call("close_object", handle)

    def pick_box(self):
        box = []
        for n, chunk in zip(self.values.shape, self.chunk, strict=True):
            start = self.random.randrange(n)
            stop = self.random.randint(start + 1, n)
            on_chunks = slice(start // chunk * chunk, min(n, -(-stop // chunk) * chunk))
            box.append(self.random.choice([slice(start, stop), slice(start, n), slice(0, n), on_chunks]))
        return tuple(box)

    def transfer(self, writing, batched, box, array):
        self.log.append(("write" if writing else "read", "h5warp" if batched else "HDF5", box))
        place = [[s.start for s in box], list(array.shape), ctypes.c_void_p(array.ctypes.data)]
        handle, limit = self.random.choice(self.handles), self.random.choice([0, 1, 20000])
        self.direct_chunks += self.call(
            "transfer", handle, writing, batched, array.dtype == ">i4", *place, limit
        )

    def write(self):
        box = self.pick_box()
        top = self.random.choice([2, 1000, 2**31])
        array = self.numbers.integers(1, top, self.values[box].shape).astype(
            self.random.choice(["<i4", ">i4"])
        )
        self.transfer(True, self.random.random() < 0.6, box, array)
        self.values[box], self.known[box] = array, True

    def check(self, batched, box):
        array = np.full(self.values[box].shape, -99, self.random.choice(["<i4", ">i4"]))
        self.transfer(False, batched, box, array)
        assert (array == self.values[box])[self.known[box]].all(), f"{array} is not {self.values[box]}"

    def read(self):
        self.check(self.random.random() < 0.6, self.pick_box())

    def resize(self):
        shape = [self.random.randint(1, n) for n in self.largest]
        self.log.append(("resize", shape))
        self.call("resize", self.random.choice(self.handles), shape)
        kept = tuple(map(slice, np.minimum(shape, self.values.shape)))
        values, known = np.full(shape, self.fill, "i4"), np.full(shape, self.fills)
        values[kept], known[kept] = self.values[kept], self.known[kept]
        self.values, self.known = values, known

    def flush(self):
        self.log.append("flush")
        self.call("flush", self.random.choice(self.handles))

    def reopen(self):
        self.log.append("reopen")
        self.close()
        self.file = self.open_file(create=False)
        self.handles = [self.call("open_dataset", self.file) for _ in range(2)]

    def run(self):
        steps = [self.write, self.read, self.resize, self.flush, self.reopen]
        try:
            for step in self.random.choices(steps, [10, 6, 4, 1, 1], k=self.random.randint(2, STEPS)):
                step()
            self.reopen()
            for batched in False, True:
                self.check(batched, tuple(slice(0, n) for n in self.values.shape))
        except AssertionError:
            print(*self.log, sep="\n", file=sys.stderr)
            raise
        self.close()


def main(library, path, first_seed, last_seed):
    call, direct_chunks = Calls(library), collections.Counter()
    for seed in range(int(first_seed), int(last_seed) + 1):
        trial = Trial(call, path, seed)
        trial.run()
        direct_chunks[trial.index] += trial.direct_chunks
    print(json.dumps(direct_chunks))


if __name__ == "__main__":
    main(*sys.argv[1:])

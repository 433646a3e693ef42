"""An ordinary h5py program that times itself. It imports h5warp only where its job says so.

Its argument is a file with a pickled dictionary of a Job's members, and it prints its findings as JSON.
"""

import json
import pickle
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SAMPLE_STEP = 4099  # a prime, so that the sample reaches every column; sparse, so that it takes no time
CALLS_IN_BATCH, BATCHES = 2000, 25  # of small calls. The fastest batch is the one that nothing disturbed


@dataclass(frozen=True)
class Job:
    action: str  # "write", "read" or "small calls"
    path: Path  # the HDF5 file
    source: Path  # the values, raw
    dtype: str
    shape: tuple[int, ...]
    arrays: int  # datasets in the file
    calls: str  # "h5py" for an array a call, "planes" for a plane a call, or "h5warp" for its write and read
    keywords: dict[str, Any]  # for create_dataset
    plugin: str | None  # the module that registers the filter
    bound: float


# NumPy and h5py are imported in the functions, so that main() can time the imports and leave them out.


def memory_mib(field: str) -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1024


def load_arrays(job: Job) -> list[Any]:
    """Each array is the source rolled by one more plane, so that no two are alike and all share one copy."""
    import numpy as np

    planes = job.shape[0]
    values = np.empty((planes + job.arrays, *job.shape[1:]), job.dtype)
    with job.source.open("rb") as source:
        source.readinto(values[:planes].data)
    for extra in range(job.arrays):
        values[planes + extra] = values[extra]
    return [values[first : first + planes] for first in range(job.arrays)]


def write(job: Job, file: Any, index: int, values: Any) -> None:
    dataset = file.create_dataset(f"field{index}", job.shape, job.dtype, **job.keywords)
    if job.calls == "h5warp":
        sys.modules["h5warp"].write(dataset, values)
    elif job.calls == "planes":
        for at, plane in enumerate(values):
            dataset[at] = plane
    else:
        dataset[...] = values


def read(job: Job, file: Any, index: int, values: Any) -> None:
    dataset = file[f"field{index}"]
    if job.calls == "h5warp":
        sys.modules["h5warp"].read(dataset, out=values)
    elif job.calls == "planes":
        for at in range(len(values)):
            dataset.read_direct(values, (at,), (at,))
    else:
        dataset.read_direct(values)


def verify(job: Job, arrays: list[Any], last: Any, samples: list[Any]) -> None:
    """Checks the last array whole, and a sample of each.

    A pause to check each array as it came would let CUDA start while the clock stood still.
    """
    from . import arrays as checks

    checks.verify(arrays[-1], last, job.bound)
    for written, sample in zip(arrays, samples, strict=True):
        checks.verify(written.reshape(-1)[::SAMPLE_STEP].copy(), sample, job.bound)


def move_arrays(job: Job) -> dict[str, Any]:
    import h5py
    import numpy as np

    reading = job.action == "read"
    arrays, samples, ends = load_arrays(job), [], []
    result = np.full(job.shape if reading else 0, np.nan, job.dtype)
    if job.plugin == "hdf5plugin":  # it loads a dozen filters, which one peer should not pay for
        __import__(job.plugin)

    memory, cpu, start = memory_mib("VmRSS"), time.process_time(), time.perf_counter()
    if job.plugin:
        __import__(job.plugin)
    with h5py.File(job.path, "r" if reading else "w") as file:
        for index, values in enumerate(arrays):
            if reading:
                read(job, file, index, result)
                samples.append(result.reshape(-1)[::SAMPLE_STEP].copy())
            else:
                write(job, file, index, values)
            ends.append(time.perf_counter() - start)
    found = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu, "ends": ends}
    found["memory"] = memory_mib("VmHWM") - memory
    if reading:
        verify(job, arrays, result, samples)
    return found


def small_calls(job: Job) -> dict[str, Any]:
    """Microseconds for a call on a dataset of a few values, through h5py's thinnest layer."""
    import timeit

    import h5py
    import numpy as np

    values, result, everything = np.arange(16, dtype="f4"), np.zeros(16, "f4"), h5py.h5s.ALL
    with h5py.File(job.path, "w") as file:
        dataset = file.create_dataset("small", values.shape, values.dtype).id
        calls = {
            "write": lambda: dataset.write(everything, everything, values, h5py.h5t.NATIVE_FLOAT),
            "read": lambda: dataset.read(everything, everything, result, h5py.h5t.NATIVE_FLOAT),
        }
        found = {
            name: 1e6 * min(timeit.repeat(call, number=CALLS_IN_BATCH, repeat=BATCHES)) / CALLS_IN_BATCH
            for name, call in calls.items()
        }
    if (result != values).any():
        sys.exit("wrong values")
    return found


def main() -> None:
    start = time.perf_counter()
    job = Job(**pickle.loads(Path(sys.argv[1]).read_bytes()))
    found = small_calls(job) if job.action == "small calls" else move_arrays(job)
    print(json.dumps({**found, "inside": time.perf_counter() - start}))


if __name__ == "__main__":
    main()

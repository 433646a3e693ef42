"""Usage: rewrite.py INPUT OUTPUT. Stores each dataset of INPUT in several ways, on Linux or on Windows."""

import sys

import h5py
import h5warp

SETTINGS = {"lossless": {}, "abs": {"abs": 1.5}, "rel": {"rel": 0.001}}
SETTINGS |= {f"fast-{label}": {**setting, "level": "fast"} for label, setting in SETTINGS.items()}

with h5py.File(sys.argv[1]) as source, h5py.File(sys.argv[2], "w") as output:
    for name, dataset in source.items():
        values = dataset[...]
        for label, setting in SETTINGS.items():
            bounded = bool(setting.keys() & {"abs", "rel"})
            integers = bounded and values.dtype.kind == "i"
            options = {**h5warp.Filter(**setting, integers=integers), "chunks": dataset.chunks}
            filtered = output.create_dataset(f"{name}-{label}", data=values, **options)
            batched = output.create_dataset(f"{name}-{label}-batched", values.shape, values.dtype, **options)
            h5warp.write(batched, values)
    output.flush()

with h5py.File(sys.argv[2]) as output:
    for name, dataset in output.items():
        assert h5warp.read(dataset).tobytes() == dataset[...].tobytes(), name

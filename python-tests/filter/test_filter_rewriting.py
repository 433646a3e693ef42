"""The bound holds however often HDF5 decodes a chunk, changes a part of it, and encodes it again."""

import h5py
import numpy as np
import pytest
from filter_support import ABSOLUTE, FILTER, RELATIVE, assert_kept, assert_same, sample, stored_chunks

FILL = -9999
pytestmark = [
    pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "c8"]),
    pytest.mark.parametrize("setting", [ABSOLUTE, RELATIVE], ids=["absolute", "relative"]),
]


def rough(dtype, shape, seed):
    """Values over a wide range that are never negative, among zeros, NaNs and infinities."""
    draw = np.random.default_rng(seed).random(shape)
    data = sample(dtype, shape, seed)
    data.real[draw < 0.1] *= 1e-4
    for low, special in ((0.97, 0), (0.98, np.nan), (0.99, np.inf)):
        data[draw > low] = special
    return data


def assert_promises(result, written, setting):
    special = ~np.isfinite(written) | (written == 0) | (written == written.dtype.type(FILL))
    assert_same(result[special], written[special])
    assert_kept(result[~special], written[~special], setting)
    assert not np.signbit(result[~special].real).any()


def create(file, name, shape, dtype, setting, **options):
    fill = np.array(FILL, dtype)
    return file.create_dataset(
        name, shape, dtype, compression=FILTER, compression_opts=setting, fillvalue=fill, **options
    )


def test_boxes_written_over_each_other(tmp_path, dtype, setting):
    shape = (60, 90)
    random = np.random.default_rng(1)
    written = np.full(shape, FILL, dtype)
    with h5py.File(tmp_path / "t.h5", "w", rdcc_nbytes=0) as file:
        dataset = create(file, "data", shape, dtype, setting, chunks=(50, 64))
        for seed in range(40):
            starts = random.integers(0, shape)
            box = tuple(slice(start, start + 25, random.integers(1, 3)) for start in starts)
            dataset[box] = written[box] = rough(dtype, shape, seed)[box]
            assert_promises(dataset[...], written, setting)
        assert stored_chunks(dataset)


def test_slices_appended_with_the_file_reopened(tmp_path, dtype, setting):
    written = rough(dtype, (20, 24, 31), 0)
    with h5py.File(tmp_path / "t.h5", "w") as file:
        create(file, "data", (0, 24, 31), dtype, setting, chunks=(16, 24, 31), maxshape=(None, 24, 31))
    for count in range(1, len(written) + 1):
        with h5py.File(tmp_path / "t.h5", "r+") as file:
            file["data"].resize(count, axis=0)
            file["data"][-1] = written[count - 1]
    with h5py.File(tmp_path / "t.h5") as file:
        assert_promises(file["data"][...], written, setting)
        assert stored_chunks(file["data"])


def test_copies_of_copies_in_other_chunks(tmp_path, dtype, setting):
    values = written = rough(dtype, (70, 80), 0)
    random = np.random.default_rng(2)
    with h5py.File(tmp_path / "t.h5", "w", rdcc_nbytes=0) as file:
        for copy in range(16):
            chunks = tuple(random.integers(20, written.shape))
            dataset = create(file, str(copy), written.shape, dtype, setting, chunks=chunks)
            dataset[...] = values
            values = dataset[...]
            assert_promises(values, written, setting)

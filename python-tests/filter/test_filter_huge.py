"""The largest chunk, and more elements than 32 bits can count. H5WARP_TEST_HUGE=1 turns these on."""

import os

import h5py
import h5warp
import numpy as np
import pytest
from conftest import run_python
from filter_support import field

pytestmark = pytest.mark.skipif(os.environ.get("H5WARP_TEST_HUGE") != "1", reason="set H5WARP_TEST_HUGE=1")
BOUND = 0.01


def slabs(first, count):
    """Each is the first plus its number, so one that is out of place shows."""
    array = np.empty((count, *first.shape), first.dtype)
    return np.add(first, np.arange(count).astype(first.dtype).reshape(-1, 1, 1), out=array)


def round_trip_in_place(path, array, **setting):
    """Replaces the array with what the filter makes of it as one chunk, and returns the stored size."""
    assert array.nbytes == 2**31
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=array, **{**h5warp.Filter(**setting), "chunks": array.shape})
    array[...] = 0
    with h5py.File(path) as file:
        file["data"].read_direct(array)
        chunk = file["data"].id.get_chunk_info(0)
    assert chunk.filter_mask == 0
    return chunk.size


def lossy_chunk(path):
    first = field((1024, 1024)).astype("f4")
    array = slabs(first, 512)
    assert round_trip_in_place(path, array, abs=BOUND) < 2**29
    for number, slab in enumerate(array):
        assert np.abs(slab - (first + np.float32(number))).max() <= BOUND


def noise(number):
    slab = np.random.SFC64(number).random_raw((512, 512))
    return slab if number >= 64 else slab % 2


def nearly_incompressible_chunk(path):
    array = np.empty((1024, 512, 512), "u8")
    for number in range(len(array)):
        array[number] = noise(number)
    assert 0.9 * 2**31 < round_trip_in_place(path, array) < 2**31
    for number, slab in enumerate(array):
        assert np.array_equal(slab, noise(number))


def many_elements(path):
    first = field((2048, 2048)).astype("u1")
    array = slabs(first, 1025)
    array[-1] = 200  # or it would equal the slab 2^32 elements before it
    with h5py.File(path, "w") as file:
        options = {**h5warp.Filter(), "chunks": (4, 1024, 1024)}
        h5warp.write(file.create_dataset("data", array.shape, array.dtype, **options), array)
    array[...] = 0
    with h5py.File(path) as file:
        h5warp.read(file["data"], out=array)
        assert np.array_equal(file["data"][-2:], array[-2:])
    assert (array[-1] == 200).all()
    for number, slab in enumerate(array[:-1]):
        assert np.array_equal(slab, first + np.uint8(number % 256))


@pytest.mark.parametrize("job", ["lossy_chunk", "nearly_incompressible_chunk", "many_elements"])
def test_round_trip(tmp_path, backend, job):
    path = tmp_path / "huge.h5"
    code = (
        f"import sys; sys.path.insert(0, sys.argv[2]); from test_filter_huge import {job}; {job}(sys.argv[1])"
    )
    try:
        log = run_python(
            code, path, os.path.dirname(__file__), H5WARP_BACKEND=backend, H5WARP_LOG=1, timeout=900
        )
    finally:
        path.unlink(missing_ok=True)
    assert f"{backend} encoded" in log.stderr
    assert f"{backend} decoded" in log.stderr

"""Arrays that predictors do not suit are never much larger than under gzip or zstd, and often far smaller."""

import io
import zlib

import h5py
import h5warp
import kinds
import numpy as np
import pytest


def chunks_of(array, small):
    """The array whole, or in the whole chunks that h5py would pick."""
    if not small:
        return [array]
    with h5py.File(io.BytesIO(), "w") as file:
        dataset = file.create_dataset("d", array.shape, array.dtype, chunks=True)
        return [array[box].copy() for box in dataset.iter_chunks() if array[box].shape == dataset.chunks]


def best_peer(chunks):
    zstandard = pytest.importorskip("zstandard")
    plain = [chunk.tobytes() for chunk in chunks]
    shuffled = [np.frombuffer(raw, "u1").reshape(-1, chunks[0].itemsize).T.tobytes() for raw in plain]
    sizes = [sum(len(zlib.compress(raw, 4)) for raw in way) for way in (plain, shuffled)]
    return min(*sizes, sum(len(zstandard.compress(raw, 3)) for raw in plain))


@pytest.mark.parametrize("small", [False, True], ids=["whole", "small chunks"])
@pytest.mark.parametrize("kind", kinds.KINDS)
def test_it_comes_back_and_is_never_behind(kind, small):
    chunks = chunks_of(kinds.make(kind), small)
    stored = [h5warp.encode(chunk) for chunk in chunks]
    for chunk, own in zip(chunks, stored, strict=True):
        assert h5warp.decode(own, shape=chunk.shape, dtype=chunk.dtype).tobytes() == chunk.tobytes()
    assert sum(map(len, stored)) <= 1.02 * best_peer(chunks)


@pytest.mark.parametrize("kind", ["time stamps", "calibrated", "leads", "weather", "labels"])
def test_structure_is_worth_far_more_than_repeats(kind):
    array = kinds.make(kind)
    assert len(h5warp.encode(array)) <= 0.75 * best_peer([array])


def test_a_bound_does_not_hide_repeats():
    array = kinds.make("tiled")
    assert len(h5warp.encode(array, abs=1e-4)) <= 1.02 * best_peer([array])


@pytest.mark.parametrize("kind", ["calibrated", "weather", "wide table"])
def test_a_bound_does_not_hide_a_tables_columns(kind):
    array = kinds.make(kind)
    assert len(h5warp.encode(array, rel=1e-4)) <= 1.04 * len(h5warp.encode(array))


def test_a_relative_bound_does_not_enlarge_smooth_integers():
    y, x = np.ogrid[:300, :400]
    array = (3000 * np.sin(y / 17) * np.cos(x / 23)).astype("i2")
    assert len(h5warp.encode(array, rel=0.01, integers=True)) <= len(h5warp.encode(array))


@pytest.mark.parametrize("bound", [None, 0.01])
def test_a_field_stays_in_version_1(bound):
    field = kinds.wave(np.random.default_rng(0), 256, 256).astype("f4")
    assert bytes(h5warp.encode(field, abs=bound))[3] == 1

"""Data and comparisons for the tests of the Python package."""

import numpy as np


def wave(shape, dtype="f4", seed=0):
    """A smooth field with a little noise."""
    rng = np.random.default_rng(seed)
    field = sum(np.sin(axis / 7.0 + seed) for axis in np.indices(shape, sparse=True))
    return (20 * field + rng.normal(0, 0.05, shape)).astype(dtype)


def stored_chunks(dataset):
    dataset.flush()
    offsets = (dataset.id.get_chunk_info(i).chunk_offset for i in range(dataset.id.get_num_chunks()))
    return {offset: dataset.id.read_direct_chunk(offset) for offset in offsets}


def largest_error(found, expected):
    return np.abs(np.asarray(found, "f8") - np.asarray(expected, "f8")).max()

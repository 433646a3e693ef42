"""The encoder keeps the rules of docs/format-lattices.md, on the lattices as that page defines them."""

import h5py
import numpy as np
import pytest
from filter_support import FILTER, words
from format_support import bfloat16_type, read_through_hdf5

pytest.importorskip("zstandard")
from reference import lattices
from reference.fields import Field, Kind

TYPES = {
    "float16": (Field(Kind.FLOAT, 2, False, 1), h5py.h5t.py_create("<f2")),
    "float32": (Field(Kind.FLOAT, 4, False, 1), h5py.h5t.py_create("<f4")),
    "float64": (Field(Kind.FLOAT, 8, False, 1), h5py.h5t.py_create("<f8")),
    "bfloat16": (Field(Kind.BFLOAT, 2, False, 1), bfloat16_type()),
}
MODES = {"absolute": (3, lattices.absolute), "relative": (4, lattices.relative)}
INDEX_BITS = 60  # so that no bin is above 2^58


def point_at_or_below(value_of, magnitudes):
    """By bisection, since V never decreases."""
    indices = np.zeros_like(magnitudes)
    for bit in reversed(range(INDEX_BITS)):
        higher = indices | np.uint64(1 << bit)
        indices = np.where(value_of(higher) <= magnitudes, higher, indices)
    return value_of(indices)


def stored_and_read(path, type_, setting, data):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_chunk(data.shape)
    properties.set_filter(FILTER, h5py.h5z.FLAG_MANDATORY, setting)
    with h5py.File(path, "w") as file:
        dataset = h5py.h5d.create(file.id, b"data", type_, h5py.h5s.create_simple(data.shape), properties)
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, data, type_)
        dataset.close()
    with h5py.File(path) as file:
        return np.frombuffer(read_through_hdf5(file["data"]), data.dtype).reshape(data.shape)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", TYPES)
def test_values_move_only_onto_the_lattice_and_its_points_stay(tmp_path, name, mode, share):
    (field, type_), (code, lattice) = TYPES[name], MODES[mode]
    random, moved = np.random.default_rng(field.bits), 0
    for bound in (0.6, 0.05, 1e-3, 3e-6, 2e-13):

        def snapped(magnitudes, bound=bound):
            return point_at_or_below(lambda indices: lattice(field, bound, indices), magnitudes)

        wave = (
            np.sin(np.arange(48)[:, None] / 9) + np.cos(np.arange(50) / 7) + random.normal(0, 0.02, (48, 50))
        )
        magnitudes = field.rounded(np.abs(wave) * 3 + 0.001)
        magnitudes = np.where(random.random(wave.shape) < share, snapped(magnitudes), magnitudes)
        data = (magnitudes | (wave < 0) * np.uint64(field.sign)).astype(f"<u{field.width}")

        result = stored_and_read(tmp_path / "t.h5", type_, (code, *words(bound)), data)
        changed = result != data
        landed = result[changed].astype(np.uint64) % field.sign
        assert np.array_equal(snapped(landed), landed), bound
        assert not np.any(changed & (snapped(magnitudes) == magnitudes)), bound
        moved += np.count_nonzero(changed)
    assert moved

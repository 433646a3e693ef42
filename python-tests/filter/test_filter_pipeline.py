"""The filter beside other filters."""

import h5py
import numpy as np
import pytest
from conftest import run_python
from filter_support import (
    ABSOLUTE,
    FILTER,
    LOSSLESS,
    SETTINGS,
    TYPES,
    assert_kept,
    assert_same,
    round_trip,
    sample,
    stored_chunks,
)
from h5py import h5p, h5z


def write_through(path, data, pipeline):
    """`pipeline` lists filters in order: a name, or a setting of h5warp."""
    properties = h5p.create(h5p.DATASET_CREATE)
    properties.set_chunk(data.shape)
    others = {
        "shuffle": properties.set_shuffle,
        "fletcher32": properties.set_fletcher32,
        "gzip": lambda: properties.set_deflate(1),
        "scale-offset": lambda: properties.set_scaleoffset(h5z.SO_FLOAT_DSCALE, 2),
        "N-bit": lambda: properties.set_filter(h5z.FILTER_NBIT, h5z.FLAG_OPTIONAL),
    }
    for step in pipeline:
        if step in others:
            others[step]()
        else:
            properties.set_filter(FILTER, h5z.FLAG_OPTIONAL, step)
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=data, dcpl=properties)
    with h5py.File(path) as file:
        return file["data"][...], stored_chunks(file["data"])[0]


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
@pytest.mark.parametrize("name", ["u1", "<f2", ">f4", "<f8", "<c16", "record", "array", "string"])
def test_shuffle_changes_neither_the_values_nor_the_stored_bytes(tmp_path, name, setting):
    data = sample(TYPES[name], (41, 53))
    options = {"dtype": TYPES[name], "chunks": (31, 37)}
    expected, expected_chunks = round_trip(tmp_path / "t.h5", data, setting, **options)
    result, chunks = round_trip(tmp_path / "t.h5", data, setting, shuffle=True, **options)
    assert chunks == expected_chunks
    assert_same(result, expected)


@pytest.mark.parametrize("count", [1, 255, 256, 257, 300_001])
def test_shuffle_at_the_edges_of_tiles_and_tasks(tmp_path, count):
    data = sample("f4", (count,))
    result, chunks = round_trip(tmp_path / "t.h5", data, shuffle=True)
    assert_same(result, data)
    assert chunks == round_trip(tmp_path / "t.h5", data)[1]


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
@pytest.mark.parametrize("shuffle", [False, True])
def test_fletcher32_after_the_filter(tmp_path, setting, shuffle):
    data = sample("f4", (50, 60))
    result, (stored,) = round_trip(tmp_path / "t.h5", data, setting, shuffle=shuffle, fletcher32=True)
    assert_kept(result, data, setting)
    assert [stored[:-4]] == round_trip(tmp_path / "t.h5", data, setting)[1]


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8", "S3"])
@pytest.mark.parametrize("front", [["fletcher32"], ["fletcher32", "shuffle"], ["shuffle", "fletcher32"]])
def test_fletcher32_in_front_costs_only_its_four_bytes(tmp_path, front, dtype):
    data = sample(dtype, (50, 61))
    result, stored = write_through(tmp_path / "t.h5", data, [*front, LOSSLESS])
    assert_same(result, data)
    assert stored[:-4] == write_through(tmp_path / "t.h5", data, [LOSSLESS])[1]


@pytest.mark.parametrize(
    "front",
    [["gzip"], ["shuffle", "gzip"], ["gzip", "shuffle"], ["scale-offset"], ["N-bit"], ["fletcher32"] * 2],
)
def test_lossless_mode_takes_whatever_comes_before_it(tmp_path, front):
    data = sample("f4", (50, 60))
    expected, _ = write_through(tmp_path / "t.h5", data, front)
    assert_same(write_through(tmp_path / "t.h5", data, [*front, LOSSLESS])[0], expected)


@pytest.mark.parametrize("shuffle", [[], ["shuffle"]])
@pytest.mark.parametrize("other", ["gzip", "fletcher32", "scale-offset", "N-bit"])
def test_a_lossy_mode_is_refused_behind_any_filter_but_shuffle(tmp_path, other, shuffle):
    with pytest.raises(ValueError, match=rf"(?i)\({other}\) comes first. Remove that filter"):
        write_through(tmp_path / "t.h5", sample("f4", (50, 60)), [other, *shuffle, ABSOLUTE])


@pytest.mark.parametrize("other", ["gzip", "shuffle"])
def test_a_lossy_mode_works_in_front_of_other_filters(tmp_path, other):
    data = sample("f4", (50, 60))
    assert_kept(write_through(tmp_path / "t.h5", data, [ABSOLUTE, other])[0], data, ABSOLUTE)


def test_the_filter_is_refused_twice_over(tmp_path):
    with pytest.raises(ValueError, match="set twice"):
        write_through(tmp_path / "t.h5", sample("f4", (50, 60)), [LOSSLESS, ABSOLUTE])


COPY_BEFORE_THE_PLUGIN_LOADS = """
    import sys, h5py
    with h5py.File(sys.argv[1], "r+") as file:
        source = file["data"]
        properties = source.id.get_create_plist()
        properties.set_chunk((int(sys.argv[2]), 60))
        copy = h5py.h5d.create(file.id, b"copy", source.id.get_type(), source.id.get_space(), properties)
        h5py.Dataset(copy)[...] = source[...]
"""


def test_a_copy_made_before_the_plugin_loads_keeps_its_bound(tmp_path):
    """HDF5 then skips our set_local, but not the shuffle's, and still calls the filter."""
    data = sample("f4", (50, 60))
    round_trip(tmp_path / "t.h5", data, ABSOLUTE, shuffle=True)
    run_python(COPY_BEFORE_THE_PLUGIN_LOADS, tmp_path / "t.h5", 50)
    with h5py.File(tmp_path / "t.h5") as file:
        stored_chunks(file["copy"])
        assert_kept(file["copy"][...], data, ABSOLUTE)


def test_a_failure_to_encode_leaves_the_chunk_for_hdf5_to_store(tmp_path):
    expected, _ = round_trip(tmp_path / "t.h5", sample("f4", (50, 60)), ABSOLUTE, shuffle=True)
    child = run_python(COPY_BEFORE_THE_PLUGIN_LOADS, tmp_path / "t.h5", 25)
    assert "got a chunk of 6000 bytes, but the dataset's cd_values describe one of 12000" in child.stderr
    with h5py.File(tmp_path / "t.h5") as file:
        assert np.array_equal(file["copy"], expected)

"""Every type and shape of dataset."""

import h5py
import numpy as np
import pytest
from filter_support import (
    ABSOLUTE,
    FILTER,
    FLOATS,
    LOSSLESS,
    OTHERS,
    RELATIVE,
    SETTINGS,
    TYPES,
    assert_kept,
    assert_same,
    cd_values,
    create,
    field,
    round_trip,
    sample,
    shape_of_rank,
    stored_chunks,
)
from h5py import h5s, h5t

OPAQUE, UNSIGNED, SIGNED, FLOAT, BFLOAT = range(5)


def described(dataset):
    """The shape and the (kind, width, big-endian, count) runs, read as docs/cd-values.md specifies."""
    values = cd_values(dataset)
    halves = iter(np.array(values[10:], "<u4").view("<u2").tolist())
    runs = []
    for _ in range(values[4] & 0xFF):
        half = next(halves)
        count = half >> 6 or next(halves) | next(halves) << 16
        runs.append((half & 7, 1 << (half >> 3 & 3), half >> 5 & 1, count))
    return values[5:9], runs


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
@pytest.mark.parametrize("name", TYPES)
def test_each_type_keeps_the_promise_of_each_mode(tmp_path, name, setting):
    data = sample(TYPES[name], (40, 50))
    result, _ = round_trip(tmp_path / "t.h5", data, setting, dtype=TYPES[name], chunks=(32, 40))
    assert_kept(result, data, setting if name in FLOATS else LOSSLESS)


@pytest.mark.parametrize("setting", [(1, 5, 1), RELATIVE], ids=["absolute", "relative"])
@pytest.mark.parametrize("name", FLOATS)
def test_a_lossy_mode_shrinks_floating_point_data(tmp_path, name, setting):
    data = sample(name, (100, 100))
    _, (lossy,) = round_trip(tmp_path / "t.h5", data, setting)
    _, (lossless,) = round_trip(tmp_path / "t.h5", data)
    assert len(lossy) < 0.8 * len(lossless)


@pytest.mark.parametrize("names", [("re", "im"), ("real", "imag"), ("i", "r")])
def test_a_named_pair_is_a_complex_number(tmp_path, names):
    data = sample("c8", (60, 70))
    _, expected = round_trip(tmp_path / "t.h5", data, ABSOLUTE)
    _, chunks = round_trip(tmp_path / "t.h5", data.view([(name, "f4") for name in names]), ABSOLUTE)
    assert chunks == expected


@pytest.mark.parametrize(
    ("name", "shape", "runs"),
    [
        (">f2", (1, 1, 4, 5), [(FLOAT, 2, 1, 1)]),
        ("<c16", (1, 1, 4, 5), [(FLOAT, 8, 0, 2)]),
        ("enum", (1, 1, 4, 5), [(SIGNED, 2, 1, 1)]),
        ("long_double", (1, 1, 4, 5), [(UNSIGNED, 8, 0, 2)]),
        ("string", (1, 1, 4, 5), [(OPAQUE, 1, 0, 11)]),
        ("array", (4, 5, 2, 3), [(FLOAT, 4, 0, 1)]),
        ("reordered", (1, 1, 4, 5), [(SIGNED, 2, 0, 1), (FLOAT, 4, 0, 1)]),
        ("nested", (1, 1, 4, 5), [(SIGNED, 4, 0, 1)] + [(FLOAT, 4, 0, 1), (SIGNED, 2, 0, 1)] * 3),
        ("wide", (1, 1, 4, 5), [(UNSIGNED, 1, 0, 124)]),
        ("long_run", (1, 1, 4, 5), [(SIGNED, 4, 0, 1), (SIGNED, 2, 0, 1100)]),
        (
            "padded",
            (1, 1, 4, 5),
            [(UNSIGNED, 1, 0, 1), (OPAQUE, 1, 0, 7), (FLOAT, 8, 0, 1), (SIGNED, 2, 0, 1), (OPAQUE, 1, 0, 6)],
        ),
    ],
)
def test_a_type_is_described_to_the_codec(tmp_path, name, shape, runs):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        dataset = create(file, "data", sample(TYPES[name], (4, 5)), dtype=TYPES[name])
        assert described(dataset) == (shape, runs)


@pytest.mark.parametrize(("fields", "count", "runs"), [(20, 1, 20), (21, 1, 1), (6, 1024, 6), (7, 1024, 1)])
def test_a_record_that_does_not_fit_the_slots_is_split_by_byte(tmp_path, fields, count, runs):
    data = sample([(f"f{i}", ("i1", "u2")[i % 2], (count,)) for i in range(fields)], (3,))
    assert_same(round_trip(tmp_path / "t.h5", data)[0], data)
    with h5py.File(tmp_path / "t.h5") as file:
        assert len(described(file["data"])[1]) == runs


def float_type(size, exponent_bits, bias):
    mantissa_bits = 8 * size - 1 - exponent_bits
    made = h5t.IEEE_F32LE.copy()
    made.set_fields(8 * size - 1, mantissa_bits, exponent_bits, 0, mantissa_bits)
    made.set_precision(8 * size)
    made.set_size(size)
    made.set_ebias(bias)
    return made


def integer_type(size, precision):
    made = h5t.STD_I32LE.copy()
    made.set_precision(precision)
    made.set_size(size)
    return made


def round_trip_unconverted(path, file_type, data, setting):
    """For types that NumPy lacks: `data` holds the bytes of 2,000 elements."""
    with h5py.File(path, "w") as file:
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_chunk((2000,))
        properties.set_filter(FILTER, 0, setting)
        dataset = h5py.h5d.create(file.id, b"data", file_type, h5s.create_simple((2000,)), properties)
        dataset.write(h5s.ALL, h5s.ALL, data, file_type)
    with h5py.File(path) as file:
        result = np.empty_like(data)
        file["data"].id.read(h5s.ALL, h5s.ALL, result, file_type)
        return result, described(file["data"])[1]


@pytest.mark.parametrize(
    ("file_type", "run"),
    [
        (float_type(1, 4, 7), (UNSIGNED, 1, 0, 1)),
        (float_type(3, 8, 127), (UNSIGNED, 1, 0, 3)),
        (float_type(4, 8, 100), (UNSIGNED, 4, 0, 1)),
        (integer_type(4, 17), (SIGNED, 4, 0, 1)),
        (integer_type(6, 32), (UNSIGNED, 2, 0, 3)),
        (h5t.STD_B16BE, (UNSIGNED, 2, 1, 1)),
    ],
    ids=["float8", "float24", "other_bias", "int17", "int48", "bitfield"],
)
def test_unusual_numbers_stay_lossless(tmp_path, file_type, run):
    data = sample("u1", (2000 * file_type.get_size(),))
    result, runs = round_trip_unconverted(tmp_path / "t.h5", file_type, data, ABSOLUTE)
    assert runs == [run]
    assert_same(result, data)


def test_bfloat16_is_lossy(tmp_path):
    bits = (sample("f4", (2000,)).view("u4") >> 16).astype("u2")
    result, runs = round_trip_unconverted(tmp_path / "t.h5", float_type(2, 8, 127), bits, (1, 4, 0))
    assert runs == [(BFLOAT, 2, 0, 1)]
    error = np.abs((result.astype("u4") << 16).view("f4") - (bits.astype("u4") << 16).view("f4"))
    assert 0 < error.max() <= 4


@pytest.mark.skipif(h5py.version.hdf5_version_tuple < (2,), reason="native complex types need HDF5 2")
def test_native_complex_is_lossy(tmp_path):
    data = sample("c8", (2000,))
    result, runs = round_trip_unconverted(tmp_path / "t.h5", h5t.COMPLEX_IEEE_F32LE, data, ABSOLUTE)
    assert runs == [(FLOAT, 4, 0, 2)]
    assert_kept(result, data, ABSOLUTE)
    assert not np.array_equal(result, data)


def variable_length_samples():
    text = np.array([f"név {i}" * (i % 4) for i in range(300)], h5py.string_dtype())
    ragged = np.empty(300, h5py.vlen_dtype("f4"))
    ragged[:] = [sample("f4", (i % 5 + 1,), i) for i in range(300)]
    record = np.empty(300, [("x", "f8"), ("label", text.dtype), ("n", "i2")])
    record["x"], record["label"], record["n"] = field((300,)), [t.encode() for t in text], np.arange(300)
    return {"text": record["label"].copy(), "ragged": ragged, "record": record}


@pytest.mark.parametrize("name", ["text", "ragged", "record"])
def test_variable_length_data_stays_lossless(tmp_path, name):
    data = variable_length_samples()[name]
    assert_same(round_trip(tmp_path / "t.h5", data, ABSOLUTE, chunks=(128,))[0], data)


def test_references_still_point_at_their_objects(tmp_path):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        references = [file.create_group(f"g{i}").ref for i in range(40)]
        create(file, "data", np.array(references, h5py.ref_dtype), ABSOLUTE)
    with h5py.File(tmp_path / "t.h5") as file:
        stored_chunks(file["data"])
        assert [file[reference].name for reference in file["data"]] == [f"/g{i}" for i in range(40)]


@pytest.mark.parametrize("rank", range(1, 33))
def test_each_rank(tmp_path, rank):
    data = sample("f4", shape_of_rank(rank))
    for setting in SETTINGS.values():
        assert_kept(round_trip(tmp_path / "t.h5", data, setting)[0], data, setting)


@pytest.mark.parametrize("dtype", ["u1", "f8", OTHERS["record"]])
def test_chunks_of_one_element(tmp_path, dtype):
    data = sample(dtype, (3, 2))
    result, chunks = round_trip(tmp_path / "t.h5", data, ABSOLUTE, chunks=(1, 1))
    assert len(chunks) == 6
    assert_kept(result, data, ABSOLUTE)


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_a_dataset_grows_with_the_file_reopened(tmp_path, setting):
    data = sample("f4", (11, 30, 40))
    with h5py.File(tmp_path / "t.h5", "w") as file:
        create(file, "data", data[:1], setting, chunks=(8, 30, 32), maxshape=(None, 30, 40))
    for step in range(1, len(data)):
        with h5py.File(tmp_path / "t.h5", "r+") as file:
            file["data"].resize(step + 1, axis=0)
            file["data"][step] = data[step]
    with h5py.File(tmp_path / "t.h5") as file:
        assert len(stored_chunks(file["data"])) == 4
        assert_kept(file["data"][...], data, setting)


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8"])
def test_the_declared_fill_value_comes_back_exactly(tmp_path, dtype):
    data = sample(dtype, (60, 70))
    fill = data.dtype.type(50.123)  # neither the least nor the greatest value, which are kept anyway
    data[10:20] = fill
    result, _ = round_trip(tmp_path / "t.h5", data, (1, 1, 0), fillvalue=fill)
    assert np.array_equal(result == fill, data == fill)
    assert not np.array_equal(result, data)


def test_an_undeclared_sentinel_comes_back_exactly(tmp_path):
    data = sample("f4", (60, 70))
    data[:9], data[-9:] = 9.96921e36, np.nan
    result, _ = round_trip(tmp_path / "t.h5", data, ABSOLUTE)
    assert_same(result[:9], data[:9])
    assert_same(result[-9:], data[-9:])
    assert_kept(result[9:-9], data[9:-9], ABSOLUTE)


@pytest.mark.parametrize("dtype", ["u1", "i4", "f8", "S16", OTHERS["wide"]])
@pytest.mark.parametrize("count", [1, 37, 5000])
def test_incompressible_data_barely_grows_and_never_keeps_its_size(tmp_path, dtype, count):
    size = count * np.dtype(dtype).itemsize
    data = np.frombuffer(np.random.default_rng(count).bytes(size), dtype)
    result, (stored,) = round_trip(tmp_path / "t.h5", data)
    assert_same(result, data)
    assert size != len(stored) <= size * 1.001 + 64

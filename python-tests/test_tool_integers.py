"""Bounds on integers, through the tool, the filter and the Python package."""

import itertools

import h5py
import h5warp
import numpy as np
import pytest
from conftest import run_python
from tool_support import FILTER_ID, bounds, field, info, read, refused, repack, row, tool, write

TYPES = ["i1", "u1", *map("".join, itertools.product("<>", "iu", "248"))]


def counts(dtype="u2", shape=(60, 70), mean=40, seed=0):
    return np.random.default_rng(seed).poisson(mean, shape).astype(dtype)


def at_both_ends(dtype):
    """Rows near the least value, near the greatest, and near zero."""
    ends, steps = np.iinfo(dtype), counts("i8", (150, 70), 20).astype("O")
    steps[:, 0] = 0
    rows = [ends.min + steps[:50], ends.max - steps[50:100], steps[100:] - (20 if ends.min else 0)]
    return np.array(np.concatenate(rows).tolist(), dtype)


def errors(a, b):
    """In Python's integers, which neither round nor overflow."""
    return abs(a.astype("O") - b.astype("O"))


def assert_kept(back, values, bound):
    assert back.dtype == values.dtype
    assert 0 < errors(back, values).max() <= bound
    for special in 0, values.min(), values.max():
        assert (back[values == special] == special).all()
    assert (back.min(), back.max()) == (values.min(), values.max())


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_to_the_ends_of_its_range(dtype):
    values = at_both_ends(dtype)
    for bound in 1, 2.9, 7, 1e30:
        back = h5warp.decode(h5warp.encode(values, abs=bound, integers=True), dtype=dtype)
        assert_kept(back, values, bound)
    back = h5warp.decode(h5warp.encode(values, rel=1 / 16, integers=True), dtype=dtype)
    assert_kept(back, values, np.inf)
    assert (16 * errors(back, values) <= abs(values.astype("O"))).all()


@pytest.mark.parametrize("mean", [0.3, 3, 300])
def test_counts_are_as_unbiased_and_as_small_as_plain_bins(mean):
    values = counts(shape=(300, 300), mean=mean)
    stored, bins = h5warp.encode(values, abs=2, integers=True), (values + 2) // 5
    assert abs(h5warp.decode(stored).mean() - (5 * bins).mean()) <= 0.02 * 2
    assert len(stored) <= 1.02 * len(h5warp.encode(bins)) + 400


def test_evenly_spaced_values_take_no_more_room_than_without_the_bound():
    for values in 3 * np.arange(50000), 1001 * counts("i4", (50000,)), 60_000_000_001 * counts("i8", (9000,)):
        assert len(h5warp.encode(values, abs=2, integers=True)) <= len(h5warp.encode(values))


def test_partial_writes_do_not_drift_and_padding_hides_no_extreme(tmp_path, backend):
    code = """
        import sys
        from test_tool_integers import *
        values = counts("i2", (50, 45), 1000)
        setting = h5warp.Filter(abs=7, integers=True)
        with h5py.File(sys.argv[1], "w", rdcc_nbytes=0) as file:
            dataset = file.create_dataset("d", data=values, chunks=(64, 64), maxshape=(64, 64), **setting)
            assert_kept(dataset[...], values, 7)
            for step in range(40):
                values[step] = dataset[step] = counts("i2", (45,), 900 + 5 * step, step)
                assert errors(dataset[...], values).max() <= 7
            before = dataset[...]
            dataset[...] = before
            assert np.array_equal(dataset[...], before)
    """
    run_python(code, tmp_path / "a.h5", H5WARP_BACKEND=backend)


def test_only_plain_integers_take_the_bound_and_only_when_asked(tmp_path):
    narrow = h5py.h5t.STD_I16LE.copy()
    narrow.set_precision(12)
    types = {
        "plain": h5py.h5t.STD_I16LE,
        "bits": h5py.h5t.STD_B16LE,
        "narrow": narrow,
        "enum": h5py.h5t.py_create(h5py.enum_dtype({str(n): n for n in range(99)}, "i2"), logical=True),
    }
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as file:
        for (name, type_), mode in itertools.product(types.items(), (1, 33)):
            creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            creation.set_chunk((60, 70))
            creation.set_filter(FILTER_ID, 0, (mode, 3, 0))
            space, back = h5py.h5s.create_simple((60, 70)), np.empty((60, 70), "i2")
            dataset = h5py.h5d.create(file.id, f"{name}{mode}".encode(), type_, space, creation)
            dataset.write(space, space, counts("i2"), type_)
            dataset.read(space, space, back, type_)
            assert errors(back, counts()).max() == (3 if (name, mode) == ("plain", 33) else 0)
    assert bounds(tmp_path / "a.h5") == {"/plain33": ("abs", 3)}


def test_the_python_package_says_when_the_bound_cannot_apply(tmp_path):
    with pytest.raises(ValueError, match="none is given"):
        h5warp.Filter(integers=True)
    with pytest.raises(ValueError, match="True or False"):
        h5warp.encode(counts(), abs=1, integers=2)
    with pytest.warns(UserWarning, match="integers=True"):
        assert np.array_equal(h5warp.decode(h5warp.encode(counts(), abs=2)), counts())
    with pytest.warns(UserWarning, match="does not apply to bool"):
        assert h5warp.encode(counts() > 40, abs=2, integers=True) == h5warp.encode(counts() > 40)
    with h5py.File(write(tmp_path / "a.h5", {"d": counts()}), "r+") as file:
        assert h5warp.Filter(range=0.5, integers=True, of=file["d"]).bound == np.ptp(counts()) / 2
        file["d"].attrs["flag_masks"] = [1, 2]
        with pytest.warns(UserWarning, match="flags"):
            assert h5warp.Filter(abs=2, integers=True, of=file["d"])["compression_opts"][0] == 3


@pytest.mark.parametrize("words", [[], ["--gzip"]])
def test_repack_bounds_integer_data_and_nothing_else(tmp_path, words):
    data = {dtype: at_both_ends(dtype) for dtype in TYPES}
    source = write(tmp_path / "in.h5", {**data, "t": field(), "on": counts() > 40})
    with h5py.File(source, "r+") as file:
        for name in "flag_values", "flag_meanings", "_Unsigned":
            file.create_dataset(name, data=counts("i2")).attrs[name] = 1
        file.create_dataset("vast", data=counts("i8")).attrs["missing_value"] = 2**60 + 1
        file["lat"] = counts()
    assert set(bounds(repack(source, *words, "--abs", "2", name="floats.h5"))) == {"/t"}
    packed = repack(source, *words, "--integers", "--abs", "2", "--abs", "flag_*=2")
    assert set(bounds(packed)) == {"/t", *(f"/{dtype}" for dtype in TYPES)}
    for dtype, values in data.items():
        assert_kept(read(packed, dtype), values, 2)
    assert row(tool("verify", source, packed).stdout, "/<u8")[:3] == ["abs", "2", "2"]
    assert "already lossy" in refused(packed, "--integers", "--abs", "<i2=3")
    again = repack(packed, "--chunks", "25x25", name="again.h5")
    assert all(np.array_equal(read(again, dtype), read(packed, dtype)) for dtype in TYPES)
    assert bounds(again) == bounds(packed)


@pytest.mark.parametrize("words", [[], ["--gzip"]])
def test_repack_keeps_markers_and_limits(tmp_path, words):
    values = counts("i2")
    source = write(tmp_path / "in.h5", {"d": values}, fillvalue=42)
    with h5py.File(source, "r+") as file:
        file["d"].attrs.update(missing_value=35, valid_range=[30, 51])
    packed = repack(source, *words, "--integers", "--abs", "3")
    back = read(packed, "d")
    assert errors(back, values).max() in (1, 2, 3)
    for meaning in lambda a: a == 42, lambda a: a == 35, lambda a: a < 30, lambda a: a > 51:
        assert np.array_equal(meaning(back), meaning(values))
    tool("verify", source, packed)


def test_repack_takes_every_kind_of_bound(tmp_path):
    values = counts(mean=1000)
    source = write(tmp_path / "in.h5", dict.fromkeys(("range", "rel", "tight"), values))
    packed = repack(source, "--integers", "--range", "0.125", "--rel", "rel=1%", "--abs", "tight=0.9")
    assert bounds(packed) == {"/range": ("abs", np.ptp(values) / 8), "/rel": ("rel", 0.01)}
    assert info(packed)["/rel"]["stored_bytes"] < 0.7 * info(packed)["/tight"]["stored_bytes"]
    tool("verify", source, packed)
    assert "none is given" in refused(source, "--integers", status=2)


@pytest.mark.parametrize(
    ("bound", "allowed"), [(("--abs", "2"), 2), (("--rel", "1.1102230246251565e-16"), 512)]
)
def test_verify_sees_one_step_too_many_in_64_bits(tmp_path, bound, allowed):
    values = 2**62 + counts("i8")
    packed = repack(write(tmp_path / "in.h5", {"d": values}), "--integers", *bound)
    for steps, status in (allowed, 0), (allowed + 1, 1):
        values[3, 4] = read(packed, "d")[3, 4] + steps
        result = tool("verify", write(tmp_path / "other.h5", {"d": values}), packed, status=status)
        assert row(result.stdout, "/d")[2] == str(steps)


def test_args_spells_the_option():
    text = tool("args", "--integers", "--abs", "2").stdout
    assert all(
        part in text for part in ("41700,33,2,0", "abs=2, integers=True", "h5warp_set_integers(dcpl, 1)")
    )


def test_the_fast_level_gives_way_to_the_default_one(tmp_path):
    fast = h5warp.encode(counts(), abs=2, integers=True, level="fast")
    assert fast == h5warp.encode(counts(), abs=2, integers=True)
    setting = h5warp.Filter(abs=2, integers=True, level="fast")
    source = write(tmp_path / "in.h5", {"d": counts()})
    for path in (
        write(tmp_path / "a.h5", {"d": counts()}, chunks=(60, 70), **setting),
        repack(source, "--integers", "--abs", "2", "--level", "fast"),
    ):
        assert_kept(read(path, "d"), counts(), 2)
        with h5py.File(path) as file:
            assert_kept(h5warp.read(file["d"]), counts(), 2)

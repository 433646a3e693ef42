"""The user's cd_values."""

import math
import random

import h5py
import numpy as np
import pytest
from filter_support import (
    ABSOLUTE,
    FILTER,
    assert_kept,
    cd_values,
    create,
    parse_cd_values,
    round_trip,
    sample,
    words,
)


@pytest.fixture
def file(tmp_path):
    with h5py.File(tmp_path / "settings.h5", "w") as opened:
        yield opened


def stored_values(file, setting, dtype="f4", **options):
    return cd_values(create(file, None, sample(dtype, (4, 5)), setting, **options))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ((1, 0.001), "the bound is zero"),
        ((1, 0.001, 0), "the bound is zero"),
        ((2, 0, 3), "the bound is zero"),
        ((1, 1, 400), "the bound is zero"),
        ((1, *words(1e-3)), "the bound is negative"),
        ((3, 0, 0), "the bound is zero"),
        ((3, *words(-0.0)), "the bound is zero"),
        ((1, 2**32 - 5, 3), "the bound is negative"),
        ((3, *words(-1e-3)), "the bound is negative"),
        ((4, *words(math.nan)), "the bound is NaN"),
        ((3, *words(math.inf)), "the bound is infinite"),
        ((1,), "the bound is missing"),
        ((3, 981668463), "the bound is missing"),
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_a_bad_bound_fails_at_creation_with_its_cause_and_cure(file, capfd, setting, cause, dtype):
    with pytest.raises(ValueError, match=rf"h5warp.*{cause}.*0\.001 is [12],1,3"):
        file.create_dataset("data", (9,), dtype, compression=FILTER, compression_opts=setting)
    assert cause in capfd.readouterr().err
    assert "data" not in file


def test_an_unknown_mode_fails_at_creation(file):
    with pytest.raises(ValueError, match=r"unknown mode 5.*0 for lossless"):
        stored_values(file, (5, 1, 3))


@pytest.mark.parametrize("in_front", [(0, 3), (1, 3), (3,)])
def test_h5repacks_flag_and_count_are_not_taken_for_a_setting(file, in_front):
    with pytest.raises(ValueError, match=r"a setting has at most 3"):
        stored_values(file, (*in_front, 1, 1, 3))


@pytest.mark.parametrize("chunks", [(2**29 + 1,), (2**15, 2**14 + 1)])
def test_a_chunk_over_2_gib_fails_at_creation(file, chunks):
    with pytest.raises(ValueError, match=r"over the limit of 2 GiB\. Use smaller chunks"):
        file.create_dataset("data", chunks, "f4", chunks=chunks, compression=FILTER)


def test_a_chunk_of_2_gib_is_accepted(file):
    dataset = file.create_dataset("data", (2**31,), "u1", chunks=(2**31,), compression=FILTER)
    assert cd_values(dataset)[5:9] == (1, 1, 1, 2**31)


@pytest.mark.parametrize("setting", [None, (), (0,), (0, 0, 0), (0,) * 8])
def test_no_setting_means_lossless(file, setting):
    assert parse_cd_values(stored_values(file, setting)) == (0, 0, 0)


def test_a_decimal_bound_is_the_nearest_double(file):
    stored = stored_values(file, ABSOLUTE)
    generator = random.Random(1)
    for _ in range(2000):
        digits, decimals = generator.randrange(1, 2 ** generator.randint(1, 31)), generator.randrange(320)
        assert parse_cd_values((1, digits, decimals, *stored[3:])) == (0, 1, float(f"{digits}e-{decimals}"))


@pytest.mark.parametrize("mode", [1, 2])
def test_every_spelling_of_a_bound_stores_the_same_chunks(tmp_path, mode):
    data = sample("f8", (50, 60))
    spellings = [(mode, 3, 3), (mode, 3000000, 9), (mode + 2, *words(0.003))]
    first, *others = (round_trip(tmp_path / "t.h5", data, setting)[1] for setting in spellings)
    assert others == [first, first]


def test_the_mode_in_effect_is_reported(file):
    assert parse_cd_values(stored_values(file, (4, *words(0.25)))) == (0, 2, 0.25)
    assert parse_cd_values(stored_values(file, ABSOLUTE, "i4")) == (0, 0, 0)
    assert parse_cd_values(ABSOLUTE) == (0, 0, 0)  # as HDF5 1.x stores them for variable-length strings


def test_the_stored_values_are_as_specified(file):
    values = stored_values(file, (1, 5, 3), ">f4", shuffle=True, fillvalue=-2)
    assert values == (1, 5, 3, 0x57525001, 0xC01, 1, 1, 4, 5, 4, 0x73, 0, 0, 0, 0, 0, 0xC0, 0, 0, 0)


def test_stored_values_are_recomputed_when_they_are_used_again(tmp_path, file):
    reused = stored_values(file, ABSOLUTE, "i2", shuffle=True, fillvalue=7)
    assert stored_values(file, reused, "f8") == stored_values(file, ABSOLUTE, "f8")
    data = sample("f8", (70, 9))
    assert_kept(round_trip(tmp_path / "t.h5", data, reused)[0], data, ABSOLUTE)


def test_stored_values_tell_damaged_from_too_new(file):
    values = stored_values(file, ABSOLUTE)
    damaged, too_new = 4, 5
    assert parse_cd_values((*values[:3], values[3] + 2, *values[4:]))[0] == too_new
    assert parse_cd_values(values[:-1])[0] == damaged
    assert parse_cd_values((*values[:8], 0, *values[9:]))[0] == damaged
    assert parse_cd_values((1, 0, *values[2:]))[0] == damaged


@pytest.mark.parametrize(
    ("dtype", "setting", "flags"),
    [
        ("f4", (0,), 1 << 13),
        ("f4", (0,), 3 << 8),
        ("f4", (0,), 1 << 10),
        ("f4", ABSOLUTE, 1 << 8),
        ("f4,i2", (0,), 1 << 11),
    ],
    ids=[
        "unknown flag",
        "unknown input",
        "lossy with no bound",
        "lossy behind Fletcher32",
        "a record's fill",
    ],
)
def test_flags_that_the_specification_rules_out_are_damage(file, dtype, setting, flags):
    values = stored_values(file, setting, dtype)
    assert parse_cd_values(values)[0] == 0
    assert parse_cd_values((*values[:4], values[4] | flags, *values[5:]))[0] == 4


@pytest.mark.parametrize(("kind", "fill"), [("i8", 2 - 2**63), ("u8", 2**64 - 2), ("i8", 2**53 + 1)])
def test_a_copy_that_declares_no_fill_value_inherits_the_exact_one(tmp_path, kind, fill):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        options = {"shape": (100,), "dtype": kind, "compression": 41700}
        first = file.create_dataset(
            "a", fillvalue=np.array(fill, kind), compression_opts=(33, 2, 0), **options
        )
        copy = file.create_dataset("b", compression_opts=tuple(cd_values(first)), **options)
        assert np.array(cd_values(copy)[16:18], "u4").view(kind) == fill

"""repack --gzip under a bound: rounding that any HDF5 reads, and the record of its loss."""

from fractions import Fraction

import h5py
import numpy as np
import pytest
from conftest import need_program, run_command, run_python
from tool_support import bounds, field, filter_ids, info, largest_error, read, refused, repack, tool, write


def any_bits(dtype, seed):
    """Values of every magnitude, with NaNs and subnormals, then ordinary and special ones."""
    random = np.random.default_rng(seed)
    bits = np.frombuffer(random.bytes(1500 * np.dtype(dtype).itemsize), dtype)
    largest = np.finfo(dtype).max
    special = np.array([0, -0.0, np.inf, -np.inf, largest, -largest], dtype)
    return np.concatenate([bits, random.normal(0, 9, 1500).astype(dtype), special], dtype=dtype)


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8"])
@pytest.mark.parametrize(
    ("mode", "bound"),
    [
        ("abs", 0.1),
        ("abs", 0.25),
        ("abs", 1e-320),
        ("abs", 1e308),
        ("rel", 1e-3),
        ("rel", 0.125),
        ("rel", 0.9),
    ],
)
def test_the_bound_holds_exactly_and_rounding_again_changes_nothing(tmp_path, dtype, mode, bound):
    values = any_bits(dtype, 0)
    source = write(tmp_path / "in.h5", {"t": values})
    target = repack(source, "--gzip", f"--{mode}={bound}")
    rounded = read(target, "t")
    with np.errstate(invalid="ignore"):
        special = ~np.isfinite(values) | (values == 0)
    assert rounded[special].tobytes() == values[special].tobytes()
    for before, after in zip(values[~special].tolist(), rounded[~special].tolist(), strict=True):
        limit = Fraction(bound) * (abs(Fraction(before)) if mode == "rel" else 1)
        assert abs(Fraction(after) - Fraction(before)) <= limit
    tool("verify", source, target)
    unrecorded = write(tmp_path / "unrecorded.h5", {"t": rounded})
    again = repack(unrecorded, "--gzip", f"--{mode}={bound}", name="again.h5")
    assert read(again, "t").tobytes() == rounded.tobytes()


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.h5", {"t": field()})


def test_low_bits_are_zero_and_the_extremes_stay(source):
    target = repack(source, "--gzip", "--abs", "0.1")
    rounded = read(target, "t")
    assert (rounded.min(), rounded.max()) == (field().min(), field().max())
    assert (rounded[(rounded > rounded.min()) & (rounded < rounded.max())] % 0.125 == 0).all()
    assert abs(np.mean(rounded.astype("f8") - field())) < 0.002
    with h5py.File(target) as file:
        assert filter_ids(file["t"]) == [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
    dump = run_command(need_program("ncdump"), target, HDF5_PLUGIN_PATH=None).stdout
    assert '\tt:h5warp_loss = "abs 0.1" ;' in dump


def test_both_parts_of_a_complex_number_are_rounded(tmp_path):
    values = field() + 1j * field(seed=1)
    rounded = read(repack(write(tmp_path / "in.h5", {"t": values}), "--gzip", "--abs", "0.1"), "t")
    assert 0 < largest_error(rounded.real, values.real) <= 0.1
    assert 0 < largest_error(rounded.imag, values.imag) <= 0.1


@pytest.mark.parametrize("first", [[], ["--gzip"]], ids=["converted", "rounded"])
@pytest.mark.parametrize("output", [[], ["--gzip"]], ids=["h5warp", "gzip"])
def test_the_record_is_heeded(source, first, output):
    lossy = repack(source, "--range", "1%", *first, name="lossy.h5")
    recorded = repack(lossy, "--gzip", name="recorded.h5")
    assert bounds(recorded) == bounds(lossy)
    tool("verify", source, recorded)
    assert "already lossy (abs 0." in refused(recorded, "--abs", "0.1", *output)
    same = repack(recorded, "--range", "1%", *output)
    assert read(same, "t").tobytes() == read(lossy, "t").tobytes()
    assert bounds(same) == bounds(lossy)


@pytest.mark.parametrize("first", [[], ["--gzip"]], ids=["h5warp", "gzip"])
@pytest.mark.parametrize("second", [[], ["--gzip"]], ids=["h5warp", "gzip"])
def test_forced_bounds_add_up_in_the_record(source, first, second):
    twice = repack(repack(source, "--abs", "0.25", *first, name="once.h5"), "-f", "--abs", "0.375", *second)
    entry = info(twice)["/t"]
    assert (entry["bound"], entry.get("loss")) == ((0.625, None) if second else (0.375, "abs 0.625"))
    tool("verify", source, twice)
    mixed = repack(twice, "-f", "--gzip", "--rel", "1%", name="mixed.h5")
    assert "whole loss: rel 0.01 after abs 0.625" in tool("info", mixed).stdout


def test_verify_holds_a_file_to_its_record(source):
    target = repack(source, "--gzip", "--abs", "0.1")
    with h5py.File(target, "a") as file:
        file["t"].attrs["h5warp_loss"] = "abs 0.01"
    assert "outside the bound" in tool("verify", source, target, status=1).stdout


def test_another_filters_loss_stays_on_record(tmp_path):
    target = repack(write(tmp_path / "in.h5", {"t": field()}, scaleoffset=1), "--gzip")
    assert "already lossy (scaleoffset)" in refused(target, "--abs", "0.1")


@pytest.mark.parametrize("mode", ["abs", "rel"])
@pytest.mark.parametrize("offset", [0, 20, 300])
def test_no_larger_than_netcdfs_bitround_at_an_equal_error(tmp_path, mode, offset):
    if run_python("import netCDF4", check=False).returncode:
        pytest.skip("netCDF4 is not installed")
    values = field((24, 80, 100)) - np.float32(280 - offset)
    np.save(tmp_path / "values.npy", values)
    run_python(f"""
        import os, netCDF4, numpy as np
        os.chdir({str(tmp_path)!r})
        values = np.load("values.npy")
        rounding = dict(significant_digits=9, quantize_mode="BitRound")
        for name, options in ("in.nc", {{}}), ("peer.nc", rounding):
            with netCDF4.Dataset(name, "w") as file:
                axes = [file.createDimension(*axis) for axis in zip("zyx", values.shape)]
                file.createVariable("t", "f4", axes, zlib=True, **options)[:] = values
        """)
    errors = abs(read(tmp_path / "peer.nc", "t").astype("f8") - values)
    largest = float(np.max(errors if mode == "abs" else errors[values != 0] / abs(values[values != 0])))
    target = repack(tmp_path / "in.nc", "--gzip", f"--{mode}={largest!r}")
    assert target.stat().st_size <= (tmp_path / "peer.nc").stat().st_size

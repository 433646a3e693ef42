"""What other programs create from a repacked dataset's setting gets no new loss."""

import sys

import h5py
import h5warp
import numpy as np
import pytest
from conftest import need_program, run_command, run_python
from tool_support import field, info, largest_error, read, refused, repack, tool, write

SHAPE = (12, 40, 50)
BOUNDS = [("--abs", "0.1"), ("--rel", "1e-3"), ("--abs", "1e-4")]


def copy_with_properties(source, target, values=None, chunks=None):
    """Creates /t as a program does that reuses a dataset's creation properties."""
    with h5py.File(source) as old, h5py.File(target, "w") as new:
        values = old["t"][...] if values is None else values
        creation = old["t"].id.get_create_plist()
        creation.set_chunk(chunks or old["t"].chunks)
        space = h5py.h5s.create_simple(values.shape, (h5py.h5s.UNLIMITED, *values.shape[1:]))
        created = h5py.h5d.create(new.id, b"t", h5py.h5t.py_create(values.dtype), space, creation)
        h5py.Dataset(created)[...] = values
    return target


def stored_bytes(path):
    return info(path)["/t"]["stored_bytes"]


@pytest.fixture
def original(tmp_path):
    return write(tmp_path / "in.h5", {"t": field(SHAPE)}, chunks=(4, 40, 50), maxshape=(None, 40, 50))


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "c8"])
@pytest.mark.parametrize("bound", BOUNDS)
def test_computed_values_are_exact(original, tmp_path, bound, dtype):
    packed = repack(original, *bound)
    values = read(packed, "t").astype(dtype)
    values[:2] = field(SHAPE, dtype, seed=1)[:2]  # whole planes, and a sprinkling among lattice points
    values.flat[::97] *= 1.001
    copy = copy_with_properties(packed, tmp_path / "copy.h5", values)
    assert read(copy, "t").tobytes() == values.tobytes()
    again = copy_with_properties(copy, tmp_path / "again.h5", values / 3)
    assert np.array_equal(read(again, "t"), values / 3)


def test_what_is_derived_from_a_launched_programs_dataset_is_exact_too(original, tmp_path):
    code = (
        "import h5py, sys; h5py.File(sys.argv[2], 'w').create_dataset('t', data=h5py.File(sys.argv[1])['t'])"
    )
    tool("run", "--abs", "0.1", "--", sys.executable, "-c", code, original, tmp_path / "run.h5")
    assert info(tmp_path / "run.h5")["/t"]["bound"] == 0.1
    values = read(tmp_path / "run.h5", "t") / 1000
    assert np.array_equal(
        read(copy_with_properties(tmp_path / "run.h5", tmp_path / "copy.h5", values), "t"), values
    )


@pytest.mark.parametrize("chunks", [None, (12, 20, 50)])
@pytest.mark.parametrize("bound", BOUNDS)
def test_a_plain_copy_is_exact_and_no_larger_than_one_under_the_bound(original, tmp_path, bound, chunks):
    packed = repack(original, *bound, "--chunks", "keep")
    values = read(packed, "t")
    copy = copy_with_properties(packed, tmp_path / "copy.h5", chunks=chunks)
    assert np.array_equal(read(copy, "t"), values)
    setting = h5warp.Filter(**{bound[0][2:]: float(bound[1])})
    rounded = write(tmp_path / "rounded.h5", {"t": values}, chunks=chunks or (4, 40, 50), **setting)
    assert stored_bytes(copy) <= 1.01 * stored_bytes(rounded)


def test_both_back_ends_keep_the_values(original, tmp_path, backend):
    packed = repack(original, "--abs", "0.1")
    code = """
        import sys
        from test_tool_derived import *
        values = read(sys.argv[1], "t")
        values.flat[::50] += 0.01
        assert np.array_equal(read(copy_with_properties(*sys.argv[1:], values), "t"), values)
    """
    run_python(code, packed, tmp_path / "copy.h5", H5WARP_BACKEND=backend)


def test_the_bound_does_not_return_after_a_detour_through_integers(original, tmp_path):
    whole = copy_with_properties(repack(original, "--abs", "0.1"), tmp_path / "whole.h5", field(SHAPE, "i2"))
    assert np.array_equal(read(copy_with_properties(whole, tmp_path / "copy.h5", field()), "t"), field())


@pytest.mark.parametrize("again", [None, [], ["--chunks", "6x40x50"]])
def test_appending_to_the_dataset_itself_uses_its_bound(original, again):
    packed = repack(original, "--abs", "0.1")
    packed = packed if again is None else repack(packed, *again, name="again.h5")
    with h5py.File(packed, "r+") as file:
        h5py.h5z.filter_avail(h5warp.FILTER_ID)
        file["t"].resize(24, axis=0)
        file["t"][12:] = field(SHAPE, seed=2)
    assert 0.05 < largest_error(read(packed, "t")[12:], field(SHAPE, seed=2)) <= 0.1


def test_a_program_that_reuses_its_own_properties_keeps_its_bound(tmp_path):
    own = write(tmp_path / "own.h5", {"t": field()}, chunks=(4, 40, 50), **h5warp.Filter(abs=0.1))
    copy = copy_with_properties(own, tmp_path / "copy.h5", field(seed=3))
    assert 0.05 < largest_error(read(copy, "t"), field(seed=3)) <= 0.1
    assert "inherited" not in info(copy)["/t"]


def test_the_tool_knows_a_copy_for_what_it_is(original, tmp_path):
    packed = repack(original, "--abs", "0.1")
    copy = copy_with_properties(packed, tmp_path / "copy.h5")
    assert "inherited" not in info(packed)["/t"]
    assert "no loss added" in tool("info", copy).stdout
    tool("verify", original, copy)
    assert "already lossy (abs 0.1)" in refused(copy, "--abs", "0.2")
    for number, words in enumerate([[], ["--abs", "0.1", "--chunks", "6x20x50"]]):
        again = repack(copy, *words, name=f"again{number}.h5")
        entry = info(again)["/t"]
        assert (entry["mode"], entry["bound"], entry["inherited"]) == ("abs", 0.1, True)
        assert np.array_equal(read(again, "t"), read(packed, "t"))
    forced = info(repack(copy, "--force", "--abs", "0.4", name="forced.h5"))["/t"]
    assert (forced["bound"], "inherited" in forced) == (0.4, False)


@pytest.fixture
def converted(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "in.nc", "w") as file:
        for name, size in zip(("time", "lat", "lon"), (None, *SHAPE[1:]), strict=True):
            file.createDimension(name, size)
            file.createVariable(name, "f8", (name,))[:] = np.arange(size or SHAPE[0])
        file.createVariable("t", "f4", ("time", "lat", "lon"))[:] = field(SHAPE)
    return repack(tmp_path / "in.nc", "--abs", "0.1", name="out.nc")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ncwa -a lat,lon", lambda t: t.mean((1, 2))),
        ("ncra", lambda t: t.mean(0)),
        ("ncap2 -s t=t-280", lambda t: t - 280),
        ("ncks -d lat,3,30", lambda t: t[:, 3:31]),
        ("cdo -s timmean", lambda t: t.mean(0)),
        ("nccopy -c time/6,lat/20,lon/50", lambda t: t),
        ("h5repack -l t:CHUNK=6x20x50", lambda t: t),
    ],
)
def test_other_programs_add_no_loss(converted, command, expected):
    program, *words = command.split()
    run_command(need_program(program), *words, converted, converted.with_name("derived.nc"))
    derived = read(converted.with_name("derived.nc"), "t").squeeze()
    assert largest_error(derived, expected(read(converted, "t").astype("f8"))) < 1e-4


def test_integers_under_a_bound_are_inherited_alike(tmp_path):
    values = (100 * field()).astype("i4")
    packed = repack(write(tmp_path / "in.h5", {"t": values}), "--integers", "--abs", "5")
    assert np.array_equal(read(copy_with_properties(packed, tmp_path / "new.h5", values), "t"), values)
    copy = copy_with_properties(packed, tmp_path / "copy.h5")
    assert np.array_equal(read(copy, "t"), read(packed, "t"))
    assert stored_bytes(copy) <= 1.01 * stored_bytes(packed)


@pytest.mark.parametrize("bound", BOUNDS)
def test_the_fast_level_is_inherited_alike(original, tmp_path, bound):
    packed = repack(original, *bound, "--level", "fast", "--chunks", "keep")
    assert np.array_equal(read(copy_with_properties(packed, tmp_path / "new.h5", field()), "t"), field())
    copy = copy_with_properties(packed, tmp_path / "copy.h5")
    assert np.array_equal(read(copy, "t"), read(packed, "t"))
    assert stored_bytes(copy) <= 1.05 * stored_bytes(packed)

"""Choosing the fast level: in Python, repack and args, and as info shows it."""

import h5py
import h5warp
import numpy as np
import pytest
from tool_support import field, info, read, refused, repack, row, stored_chunks, tool, write

FAST_METHOD = 4


def methods(path, name):
    with h5py.File(path) as file:
        dataset = file[name].id
        offsets = [dataset.get_chunk_info(i).chunk_offset for i in range(dataset.get_num_chunks())]
        return {dataset.read_direct_chunk(offset)[1][4] for offset in offsets}


@pytest.mark.parametrize("bound", [{}, {"abs": 0.01}, {"rel": 0.01}], ids=str)
def test_the_filter_the_dataset_calls_and_encode_store_the_same_bytes(tmp_path, bound):
    data, setting = field(), h5warp.Filter(level="fast", **bound)
    with h5py.File(tmp_path / "t.h5", "w") as file:
        through_filter = file.create_dataset("a", data=data, chunks=data.shape, **setting)
        direct = file.create_dataset("b", data.shape, data.dtype, chunks=data.shape, **setting)
        h5warp.write(direct, data)
        assert setting.level == h5warp.info(direct).level == "fast"
        assert h5warp.info(direct).mode == setting.mode
        stored = h5warp.encode(data, level="fast", **bound)
        assert stored[4] == FAST_METHOD
        for dataset in through_filter, direct:
            assert dataset.id.read_direct_chunk((0, 0, 0))[1] == stored
        np.testing.assert_array_equal(h5warp.read(direct), h5warp.decode(stored))


def test_an_unknown_level_is_refused(tmp_path):
    with pytest.raises(ValueError, match='"default" or "fast"'):
        h5warp.Filter(level=1)
    source = write(tmp_path / "in.h5", {"t": field()})
    assert "default or fast" in refused(source, "--level", "9", status=2)
    assert "--gzip" in refused(source, "--level", "fast", "--gzip", status=2)


def test_repack_changes_the_level_of_lossy_data_only_when_asked_and_keeps_its_values(tmp_path):
    source = write(tmp_path / "in.h5", {"t": field(), "n": field(dtype="i4")})
    fast = repack(source, "--abs", "0.01", "--level", " Fast", name="fast.h5")
    tool("verify", source, fast)
    assert methods(fast, "t") == methods(fast, "n") == {FAST_METHOD}
    assert {each["level"] for each in info(fast).values()} == {"fast"}
    assert "fast" in row(tool("info", fast).stdout, "/t")

    assert stored_chunks(repack(fast, name="kept.h5"), "t") == stored_chunks(fast, "t")
    small = repack(fast, "--level", "default", name="small.h5")
    assert FAST_METHOD not in methods(small, "t")
    assert (info(small)["/t"].get("level"), info(small)["/t"]["bound"]) == (None, 0.01)
    np.testing.assert_array_equal(read(small, "t"), read(fast, "t"))


def test_args_spells_the_level():
    text = tool("args", "--abs", "1e-3", "--level", "fast").stdout
    for spelling in "UD=41700,0,3,17,1,3", "(17, 1, 3)", 'abs=0.001, level="fast"', "H5WARP_LEVEL_FAST":
        assert spelling in text
    assert "(16,)" in tool("args", "--level", "fast").stdout

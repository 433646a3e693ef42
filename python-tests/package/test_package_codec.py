"""h5warp.encode and h5warp.decode."""

import h5py
import h5warp
import numpy as np
import pytest
from package_support import largest_error, wave


@pytest.mark.parametrize("dtype", ["u1", ">i2", "u4", "i8", "f2", "f4", ">f8", "c8", ">c16", "f4,>i2"])
@pytest.mark.parametrize("shape", [(1,), (999,), (20, 30), (3, 4, 5, 6)])
def test_type_and_shape_come_back(dtype, shape):
    data = np.abs(wave(shape)).astype(dtype)
    np.testing.assert_array_equal(h5warp.decode(h5warp.encode(data)), data, strict=True)


@pytest.mark.parametrize(
    "dtype",
    [
        "?",
        "S7",
        "U3",
        "M8[s]",
        "g",
        np.dtype([("a", "u1"), ("b", "f8", 3)], align=True),
        ",".join(["u1,f4"] * 15),
    ],
)
def test_other_arrays_come_back_given_shape_and_type(dtype):
    data = np.abs(wave((2, 1, 3, 4, 5, 6), "i4")).astype(dtype)
    back = h5warp.decode(h5warp.encode(data), shape=data.shape, dtype=data.dtype)
    np.testing.assert_array_equal(back, data, strict=True)


def test_views_and_bytes_come_back():
    view, text = wave((30, 40)).T[::2], b"to be or not to be " * 100
    np.testing.assert_array_equal(h5warp.decode(memoryview(h5warp.encode(view))), view, strict=True)
    assert len(h5warp.encode(text)) < len(text) / 10
    assert h5warp.decode(h5warp.encode(text)).tobytes() == text


def test_a_bound_holds_and_shrinks_the_result():
    data = wave((64, 64, 64))
    data[5, 5, :2] = -7.123
    stored = h5warp.encode(data, abs=0.1, fill=-7.123)
    assert len(stored) < len(h5warp.encode(data)) / 3
    assert largest_error(h5warp.decode(stored), data) <= 0.1
    assert h5warp.decode(stored)[5, 5, 0] == data[5, 5, 0]


@pytest.mark.parametrize("dtype", [[("time", "f8")], [("place", "f4", 2)]])
def test_a_bound_leaves_records_exact(dtype):
    data = wave((5000,), "f8").view(dtype)
    assert h5warp.decode(h5warp.encode(data, abs=0.1)).tobytes() == data.tobytes()


def test_the_bytes_are_the_filters(tmp_path):
    data = wave((40, 50))
    with h5py.File(tmp_path / "a.h5", "w") as f:
        dataset = f.create_dataset("a", data=data, fillvalue=-1, **h5warp.Filter(rel=0.01, of=data))
        assert dataset.id.read_direct_chunk((0, 0))[1] == h5warp.encode(data, rel=0.01, fill=-1)


def test_bad_input_is_refused():
    stored = h5warp.encode(wave((100,)))
    for damaged in b"", b"something else", stored[:-1], stored[:30] + bytes([stored[30] ^ 1]) + stored[31:]:
        with pytest.raises(h5warp.DamagedError):
            h5warp.decode(damaged)
    for wrong in {"shape": (99,)}, {"dtype": "S7"}, {"dtype": object}:
        with pytest.raises(ValueError, match="400 bytes"):
            h5warp.decode(stored, **wrong)
    for array in [], [None], np.broadcast_to(0.0, (1 << 20, 1 << 20)):
        with pytest.raises(ValueError, match=r"at least one|2 GiB"):
            h5warp.encode(array)

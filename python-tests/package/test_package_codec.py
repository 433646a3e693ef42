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
    with pytest.warns(UserWarning, match="bound does not apply"):
        assert h5warp.decode(h5warp.encode(data, abs=0.1)).tobytes() == data.tobytes()


LEAVES = [
    "?",
    "i1",
    "u1",
    "<i2",
    ">u2",
    ">i4",
    "u8",
    "f2",
    "f4",
    ">f4",
    "f8",
    "c8",
    ">c16",
    "g",
    "G",
    "S5",
    "V3",
]


def random_dtype(rng, leaves, depth=0):
    """Records within arrays within records, with padding, and with members out of order."""
    if depth == 3 or rng.random() < 0.15 + 0.3 * depth:
        return np.dtype(rng.choice(leaves))
    formats, offsets, end = [], [], 0
    for _ in range(rng.choice([1, 2, 2, 3, 25 if depth == 0 else 4])):
        member = random_dtype(rng, leaves, depth + 1)
        if rng.random() < 0.2 and member.itemsize < 100:
            member = np.dtype(
                (member, [(1,), (2,), (2, 3), (1030,) if depth == 0 else (7,)][rng.integers(4)])
            )
        formats.append(member)
        offsets.append(end + (rng.random() < 0.15) * int(rng.integers(1, 8)))
        end = offsets[-1] + member.itemsize
    names = (
        ["re", "im"] if len(formats) == 2 and rng.random() < 0.5 else [f"m{i}" for i in range(len(formats))]
    )
    order = rng.permutation(len(formats))
    columns = {"names": names, "formats": formats, "offsets": offsets}
    shuffled = {key: [column[i] for i in order] for key, column in columns.items()}
    return np.dtype({**shuffled, "itemsize": end + 3 * (rng.random() < 0.15)})


@pytest.mark.filterwarnings("ignore:the bound does not apply")
@pytest.mark.parametrize("seed", range(4))
def test_any_type_gives_the_filters_bytes(tmp_path, seed):
    rng = np.random.default_rng(seed)
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as f:
        for _ in range(100):
            # Few kinds of member make neighbours that merge.
            dtype = random_dtype(rng, rng.choice(LEAVES, rng.choice([1, 1, 2, 9])))
            shape = [(70,), (5, 1, 14), (2, 2, 2, 3, 3)][rng.integers(3)]
            size = np.prod(shape) * dtype.itemsize
            data = wave((size // 4 + 1,)).view("u1")[:size].view(dtype).reshape(shape)
            bound = {"abs": 0.1} if rng.random() < 0.5 else {}
            dataset = f.create_dataset(None, shape, dtype, chunks=shape, **h5warp.Filter(**bound))
            dataset.id.write(h5py.h5s.ALL, h5py.h5s.ALL, data, dataset.id.get_type())  # padding included
            assert h5warp.encode(data, **bound) == dataset.id.read_direct_chunk((0,) * len(shape))[1], dtype


def test_members_that_overlap_come_back():
    dtype = np.dtype({"names": ["whole", "half"], "formats": ["u4", "u2"], "offsets": [0, 2]})
    data = np.arange(500, dtype="u4").view(dtype)
    assert h5warp.decode(h5warp.encode(data), dtype=dtype).tobytes() == data.tobytes()


def test_damage_to_any_byte_is_called_damage():
    stored = h5warp.encode(wave((30,)))
    for at in range(len(stored)):
        for hints in {}, {"shape": (30,), "dtype": "f4"}:
            with pytest.raises(h5warp.DamagedError):
                h5warp.decode(stored[:at] + bytes([stored[at] ^ 4]) + stored[at + 1 :], **hints)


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


def test_coding_goes_on_after_memory_is_released():
    data = wave((64, 64, 64))
    stored = h5warp.encode(data, abs=0.1)
    h5warp.release_memory()
    assert h5warp.encode(data, abs=0.1) == stored


def test_limits_out_of_order_are_refused():
    with pytest.raises(ValueError, match="lesser first"):
        h5warp.encode(wave((100,)), abs=0.1, valid_min=2, valid_max=1)


def test_a_bound_may_be_an_array_with_no_axes():
    values = np.linspace(0, 1, 5000)
    assert h5warp.encode(values, abs=np.array(0.01)) == h5warp.encode(values, abs=0.01)
    assert h5warp.Filter(rel=np.array(0.25, "f4")).bound == 0.25
    with pytest.raises(ValueError, match="positive"):
        h5warp.Filter(abs=np.array(True))

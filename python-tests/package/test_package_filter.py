"""h5warp.Filter and h5warp.info."""

import math
import pickle

import h5py
import h5warp
import numpy as np
import pytest
from package_support import largest_error, wave


@pytest.mark.parametrize(
    ("arguments", "mode", "bound"),
    [({}, "lossless", 0), ({"abs": 0.001}, "abs", 0.001), ({"rel": np.float64(0.01)}, "rel", 0.01)],
)
def test_the_setting_holds_and_shows(tmp_path, arguments, mode, bound):
    data = wave((40, 50, 60))
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("a", data=data, **h5warp.Filter(of=data, **arguments))
    with h5py.File(tmp_path / "a.h5") as f:
        error, info = np.abs(f["a"][...].astype("f8") - data), h5warp.info(f["a"])
        assert (error <= bound * (np.abs(data.astype("f8")) if mode == "rel" else 1)).all()
        assert (info.mode, info.bound, info.chunks) == (mode, bound, data.shape)
        assert info.ratio == data.nbytes / f["a"].id.get_storage_size() > 1


@pytest.mark.parametrize(
    "arguments",
    [
        *({name: value} for name in ("abs", "rel") for value in (0, -1, math.nan, math.inf, "0.1", True, 1j)),
        {"abs": 1, "rel": 0.1},
        {"rel": 0.1, "range": 0.1, "of": [1.0]},
        {"rel": 1},
        {"range": 5, "of": [1.0, 2.0]},
        {"range": 1e-3},
        {"range": 0, "of": [1.0]},
        {"range": 1e-3, "of": "temperature"},
        {"range": 1e-3, "of": [1.0], "fill": "none"},
        {"abs": 1, "fill": -999},
    ],
)
def test_wrong_arguments_raise_at_once(arguments):
    with pytest.raises(ValueError, match=r"abs|rel|range|of|fill"):
        h5warp.Filter(**arguments)


@pytest.mark.parametrize(
    ("data", "fill", "expected"),
    [
        (np.array([np.nan, 2, -np.inf, 10, np.inf], ">f4"), None, 4),
        (np.array([-999.9, 2, 10, 9.969209968386869e36], "f4"), -999.9, 4),
        (np.array([-999.9, 2, 10], "f4"), np.float64(-999.9), 4),
        (np.array([-9, 2, 10, 99], "f2"), [-9, 99, 1e20], 4),
        (np.ma.masked_less([-5.0, 2, 10], 0), None, 4),
        (np.array([2 + 10j, 3 + 4j]), None, 4),
        (np.array([-1.5e308, 1.5e308]), None, 1.5e308),
        (np.full(5, 3.0), None, 0),
        (np.full(5, np.nan), None, 0),
        (np.zeros((0, 3)), None, 0),
        (np.float32(3), None, 0),
        (np.array([2 + 10j, -9 - 9j, 3 + 4j]), -9 - 9j, 4),
    ],
)
def test_range_counts_only_real_values(data, fill, expected):
    setting = h5warp.Filter(range=0.5, of=data, fill=fill)
    assert (setting.mode, setting.bound) == ("abs" if expected else "lossless", expected)


def test_range_heeds_what_a_dataset_declares(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        declared = f.create_dataset("a", data=np.array([-999, -888, -777, 2, 10], "f4"), fillvalue=-999)
        declared.attrs.update({"_FillValue": np.array([-888], "f4"), "missing_value": -777})
        with pytest.warns(UserWarning, match="only one missing value, -999, .* not -888, -777"):
            assert h5warp.Filter(range=0.5, of=declared).bound == 4
        assert h5warp.Filter(range=0.5, of=f.create_dataset("b", data=[0.0, 2, 10])).bound == 5
        assert h5warp.Filter(range=0.5, of=f.create_dataset("null", data=h5py.Empty("f4"))).bound == 0


def test_range_sees_every_block_of_a_large_array():
    data = np.zeros((2, 5_000_000), "f4")
    data[0, -1], data[1, 4_500_000] = -3, 5
    assert h5warp.Filter(range=0.5, of=data).bound == 4


@pytest.mark.parametrize("shape", [(512, 512, 512), (10**9,), (3, 1441, 2881), (7, 100, 1, 33, 900)])
def test_chunks_are_a_few_mib_with_little_padding(shape):
    chunks = h5warp.Filter(of=np.broadcast_to(np.float32(0), shape))["chunks"]
    assert 2 << 20 <= 4 * math.prod(chunks) <= 4 << 20
    assert math.prod(-(-n // c) * c for n, c in zip(shape, chunks, strict=True)) < 1.1 * math.prod(shape)


def test_a_filter_survives_pickling():
    setting = h5warp.Filter(abs=0.25, of=np.ones((3, 4)))
    assert pickle.loads(pickle.dumps(setting)) == {
        "compression": 41700,
        "compression_opts": (3, 0, 0x3FD00000),
        "chunks": (3, 4),
    }


def test_info_tells_the_mode_in_effect_and_counts_written_chunks(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        counts = f.create_dataset("counts", (1000, 100), "i4", chunks=(10, 100), **h5warp.Filter(abs=5))
        assert math.isnan(h5warp.info(counts).ratio)
        counts[:20] = data = wave((20, 100), "i4")
        info = h5warp.info(counts)
        assert (info.mode, info.bound, info.raw_bytes) == ("lossless", 0, data.nbytes)
        assert largest_error(h5warp.read(counts)[:20], data) == 0
        with pytest.raises(ValueError, match="does not have the h5warp filter"):
            h5warp.info(f.create_dataset("plain", data=data, compression="gzip"))


@pytest.mark.parametrize("dtype", ["i4", "g", "f4,f4", "S3", "bfloat16"])
@pytest.mark.parametrize("bound", ["abs", "rel", "range"])
def test_a_bound_that_cannot_apply_warns_and_loses_nothing(tmp_path, dtype, bound):
    if dtype == "bfloat16":
        pytest.importorskip("ml_dtypes")
    data = wave((500,)).astype(dtype)
    with pytest.warns(UserWarning, match="bound does not apply") as caught:
        setting = h5warp.Filter(of=data, **{bound: 0.5})
    assert [warning.filename for warning in caught] == [__file__]
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as f:
        assert (f.create_dataset("a", data=data, **setting)[...].view(data.dtype) == data).all()


@pytest.mark.parametrize(
    ("dtype", "warns"),
    [("V2", True), ("g", True), ("f4,i2", True), ("3f4", True), ("i4", False), ("c8", False)],
)
def test_the_filter_warns_of_floats_that_take_no_bound(tmp_path, capfd, dtype, warns):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("exact", (100,), dtype, **h5warp.Filter())
        f.create_dataset("bounded", (100,), dtype, **h5warp.Filter(abs=0.1))
    assert capfd.readouterr().err.count("the bound does not apply") == warns


@pytest.mark.parametrize(
    "limits",
    [
        {"valid_range": [0, 10]},
        {"valid_min": np.float32(0), "valid_max": 10},
        {"valid_range": [-100, 10], "valid_min": 0, "valid_max": np.nan},
    ],
)
def test_range_leaves_out_invalid_values(tmp_path, limits):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        dataset = f.create_dataset("a", data=np.array([-50, 2, 10, 77], "f4"))
        dataset.attrs.update(limits)
        assert h5warp.Filter(range=0.5, of=dataset).bound == 4


@pytest.mark.parametrize("dtype", ["f4", ">f8"])
@pytest.mark.parametrize("marker", ["missing_value", "_FillValue"])
@pytest.mark.parametrize("bound", [{"abs": 0.7}, {"rel": 0.05}])
def test_a_copy_keeps_what_is_missing_and_what_is_valid(tmp_path, dtype, marker, bound):
    data, (missing, low, high) = wave((60, 70), dtype), np.array([-9.99, -20.1, 0.1], dtype)
    data[::7, ::3], data[5, :9], data[6, :9] = missing, low, high
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as f:
        original = f.create_dataset("a", data=data)
        original.attrs.update({marker: -9.99, "valid_range": [-20.1, 0.1]})
        copy = f.create_dataset("b", data=data, **h5warp.Filter(of=original, **bound))
        back, stored = copy[...], copy.id.read_direct_chunk((0, 0))[1]
    assert (back != data).mean() > 0.5
    for meaning in (lambda a: a == missing), (lambda a: a < low), (lambda a: a > high):
        assert (meaning(back) == meaning(data)).all()
    assert h5warp.encode(data, fill=-9.99, valid_min=-20.1, valid_max=0.1, **bound) == stored

"""The codecs for Zarr's formats 3 and 2, alone and under xarray and Dask."""

import ctypes
import importlib
import json
import pickle
import re
import tracemalloc

import h5py
import h5warp
import numpy as np
import pytest
from conftest import ROOT, run_python
from package_support import largest_error, stored_chunks, wave

zarr = pytest.importorskip("zarr", minversion="3.1")
numcodecs = pytest.importorskip("numcodecs")
# Zarr's pytest plugin has read the entry points before the build was on sys.path.
# A child process tests those.
for module in "h5warp.zarr", "h5warp.numcodecs":
    importlib.import_module(module)

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")

DATA = wave((9, 50, 70))
CHUNKS = (4, 32, 32)
FILL = np.float32(-9.99)  # among the values, where rounding could move it or make more of it
GAPS = np.random.default_rng(0).random(DATA.shape) < 0.1


def codec(zarr_format, **setting):
    if zarr_format == 3:
        return {"serializer": {"name": "h5warp", "configuration": setting}, "compressors": None}
    return {"compressors": [numcodecs.get_codec({"id": "h5warp", **setting})]}


def create(store, zarr_format, setting, like=DATA, chunks=CHUNKS, **options):
    options |= codec(zarr_format, **setting)
    return zarr.create_array(
        store, shape=like.shape, dtype=like.dtype, chunks=chunks, zarr_format=zarr_format, **options
    )


@pytest.mark.parametrize("fill", [None, FILL, np.nan])
@pytest.mark.parametrize("setting", [{}, {"abs": 0.05}, {"rel": 0.01}, {"abs": 0.05, "level": "fast"}])
def test_a_chunk_has_the_filters_bytes(tmp_path, setting, fill):
    values = DATA if fill is None else np.where(GAPS, np.float32(fill), DATA)
    create(tmp_path / "3", 3, setting, fill_value=fill)[...] = values
    create(tmp_path / "2", 2, {**setting, "fill": fill}, fill_value=fill)[...] = values
    with h5py.File(tmp_path / "a.h5", "w") as f:
        dataset = f.create_dataset(
            "t", data=values, chunks=CHUNKS, fillvalue=fill, **h5warp.Filter(**setting)
        )
        chunks = stored_chunks(dataset)
    assert len(chunks) == 18
    for offset, (_, stored) in chunks.items():
        index = [str(start // length) for start, length in zip(offset, CHUNKS, strict=True)]
        assert tmp_path.joinpath("3", "c", *index).read_bytes() == stored
        if fill is not np.nan:  # JSON cannot tell numcodecs of that one
            assert tmp_path.joinpath("2", ".".join(index)).read_bytes() == stored


@pytest.mark.parametrize("setting", [{"abs": 0.5}, {"rel": 0.05}, {"abs": 0.5, "level": "fast"}])
@pytest.mark.parametrize(
    ("zarr_format", "options"), [(3, {}), (3, {"shards": (8, 64, 64)}), (2, {}), (2, {"order": "F"})]
)
def test_the_bound_and_the_fill_value_outlast_partial_writes(zarr_format, options, setting):
    named = {"fill": FILL} if zarr_format == 2 else {}
    array = create({}, zarr_format, setting | named, fill_value=FILL, **options)
    values, expected = np.where(GAPS, FILL, DATA), np.full_like(DATA, FILL)
    rng = np.random.default_rng(1)
    for _ in range(8):
        box = tuple(slice(*sorted(rng.choice(n + 1, 2, replace=False).tolist())) for n in DATA.shape)
        array[box] = expected[box] = values[box]
        array[...] = array[...]
    found = array[...]
    assert ((found == FILL) == (expected == FILL)).all()
    error = abs(found.astype("f8") - expected)
    assert error.any()
    assert (error <= setting.get("abs", 0) + setting.get("rel", 0) * abs(expected.astype("f8"))).all()


@pytest.mark.parametrize("zarr_format", [3, 2])
@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "f2", ">f8", "c8", "M8[s]", "S5", ">U3", "<i2,<f8"])
def test_every_type_of_fixed_size_comes_back(tmp_path, zarr_format, dtype):
    values = (np.arange(35).reshape(5, 1, 7) % 9).astype(dtype)
    create(tmp_path, zarr_format, {}, values, (2, 1, 4))[...] = values
    assert (zarr.open_array(tmp_path)[...] == values).all()


def test_the_manuals_recipes_run(tmp_path):
    for name in "xarray", "h5netcdf", "kerchunk":
        pytest.importorskip(name)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/zarr.md").read_text(), re.M | re.S)
    assert len(blocks) == 2
    run_python("".join(blocks), cwd=tmp_path, HDF5_PLUGIN_PATH=None)


def test_scalars_and_chunks_from_a_big_endian_file(tmp_path):
    scalar = create({}, 3, {"abs": 0.1}, np.float64(0), ())
    scalar[...] = 2.5
    assert scalar[...] == 2.5
    array = create(tmp_path, 3, {}, chunks=DATA.shape)
    array[...] = 1
    (tmp_path / "c/0/0/0").write_bytes(h5warp.encode(DATA.astype(">f4")))
    assert (array[...] == DATA).all()
    (tmp_path / "c/0/0/0").write_bytes(h5warp.encode(DATA)[:-1])
    with pytest.raises(h5warp.DamagedError):
        array[...]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"abs": -1}, "positive"),
        ({"abs": 1, "rel": 0.1}, "not both"),
        ({"level": 9}, "fast"),
        ({"fill": "none"}, "real number"),
        ({"range": 0.1}, "no setting 'range'"),
        ({"abs": 1, "fill": -1}, "not the array's fill value"),
    ],
)
def test_a_bad_setting_is_refused_at_creation(setting, cause):
    with pytest.raises(ValueError, match=cause):
        create({}, 3, setting, fill_value=FILL)


def test_numcodecs_configuration_is_plain_json():
    made = numcodecs.get_codec({"id": "h5warp", "abs": np.float32(0.5), "fill": np.nan, "level": "fast"})
    config = json.loads(json.dumps(made.get_config()))
    assert config == {"id": "h5warp", "abs": 0.5, "level": "fast"}
    assert numcodecs.get_codec(config) == made == pickle.loads(pickle.dumps(made))


def test_numcodecs_decodes_into_the_callers_buffer_without_the_gil():
    lossless = numcodecs.get_codec({"id": "h5warp"})
    stored, out = lossless.encode(DATA), np.empty_like(DATA)
    tracemalloc.start()
    assert lossless.decode(stored, out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (out == DATA).all()
    assert peak < DATA.nbytes / 4
    assert lossless.decode(lossless.encode(b"some text"), bytearray(9)) == b"some text"
    for unfit in bytes(DATA.nbytes), np.empty(2 * DATA.size, "f4")[::2], np.empty(5):
        with pytest.raises((ValueError, h5warp.Error), match=r"contiguous and writable|bytes"):
            lossless.decode(stored, unfit)
    for function in h5warp.library.h5warp_decode, h5warp.library.h5warp_encode_with:
        assert not function._flags_ & ctypes._FUNCFLAG_PYTHONAPI


@pytest.mark.parametrize("zarr_format", [3, 2])
def test_xarray_and_dask_need_no_import(tmp_path, zarr_format):
    xr = pytest.importorskip("xarray")
    pytest.importorskip("dask")
    ds = xr.Dataset({"t": (("time", "y", "x"), np.where(GAPS, np.nan, DATA))}).chunk(time=4)
    encoding = {**codec(zarr_format, abs=0.5, fill=FILL), "_FillValue": FILL, "chunks": CHUNKS}
    ds.to_zarr(tmp_path / "a", zarr_format=zarr_format, encoding={"t": encoding}, consolidated=False)
    code = """
        import dask, xarray
        with dask.config.set(scheduler="processes", num_workers=1):
            xarray.open_zarr("a", consolidated=False).to_zarr("b", zarr_format=%d, consolidated=False)
    """
    run_python(code % zarr_format, cwd=tmp_path, HDF5_PLUGIN_PATH=None)
    first, again = (xr.open_zarr(tmp_path / name, consolidated=False).t for name in "ab")
    assert "H5warp" in repr(again.encoding)
    assert first.equals(again)
    assert (np.isnan(again.values) == GAPS).all()
    assert 0.1 < largest_error(again.values[~GAPS], DATA[~GAPS]) <= 0.5

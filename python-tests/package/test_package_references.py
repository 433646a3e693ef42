"""Through references, Zarr and xarray read what HDF5 reads."""

import ctypes
import importlib
import itertools
import json

import h5py
import h5warp
import numpy as np
import pytest
from conftest import BUILD, run_command, run_python
from h5warp._clients import hdf5_of
from package_support import wave

pytest.importorskip("kerchunk")
fsspec = pytest.importorskip("fsspec")
zarr = pytest.importorskip("zarr", minversion="3.1")
xr = pytest.importorskip("xarray")
importlib.import_module("h5warp.numcodecs")  # as in test_package_zarr.py

pytestmark = pytest.mark.filterwarnings("error:.*(left out|gets the fill value)")

DATA = wave((40, 50))
CHUNKS = (16, 20)
STAGES = {
    "h5warp": lambda creation: creation.set_filter(h5warp.FILTER_ID, h5py.h5z.FLAG_OPTIONAL, (0,)),
    "shuffle": lambda creation: creation.set_shuffle(),
    "fletcher32": lambda creation: creation.set_fletcher32(),
    "gzip": lambda creation: creation.set_deflate(1),
}


def group_of(references):
    from kerchunk.utils import refs_as_store

    return zarr.open_group(refs_as_store(json.loads(json.dumps(references))), mode="r", zarr_format=2)


def in_place(references, name):
    return sum(isinstance(to, list) for key, to in references["refs"].items() if key.startswith(f"{name}/"))


def checked_references(path, **options):
    references = h5warp.references(path, **options)
    group = group_of(references)
    with h5py.File(path) as f:
        assert sorted(group) == sorted(f)
        for name, dataset in f.items():
            expected = dataset.asstr()[...] if dataset.dtype.hasobject else dataset[...]
            np.testing.assert_array_equal(group[name][...], expected, err_msg=name)
    return references


def creation_list(*stages):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_chunk(CHUNKS)
    for stage in stages:
        STAGES[stage](creation)
    return creation


def store(file, name, values, creation):
    space, kind = h5py.h5s.create_simple(values.shape), h5py.h5t.py_create(values.dtype)
    dataset = h5py.Dataset(h5py.h5d.create(file.id, name.encode(), kind, space, creation))
    dataset[...] = values
    return dataset


@pytest.mark.parametrize("dtype", ["<f4", ">f8"])
def test_every_order_of_filters(tmp_path, dtype):
    orders = [order for count in range(4) for order in itertools.permutations(STAGES, count)]
    with h5py.File(tmp_path / "a.h5", "w") as f:
        for order in orders:
            store(f, "-".join(order) or "none", DATA.astype(dtype), creation_list(*order))
    references = checked_references(tmp_path / "a.h5")
    usual = ["none", "shuffle-gzip", "shuffle-gzip-fletcher32", "gzip-h5warp", "shuffle-h5warp-gzip"]
    usual += ["h5warp", "shuffle-h5warp", "fletcher32-h5warp", "h5warp-fletcher32"]
    usual += ["shuffle-h5warp-fletcher32", "fletcher32-shuffle-h5warp", "shuffle-fletcher32-h5warp"]
    for name in usual:
        assert in_place(references, name) == 9, name


def test_chunks_that_skipped_filters(tmp_path):
    raw = np.ascontiguousarray(DATA[:16, :20])
    shuffled = raw.view("u1").reshape(-1, 4).T.tobytes()
    with h5py.File(tmp_path / "a.h5", "w") as f:
        ours = f.create_dataset("ours", data=DATA, chunks=CHUNKS, shuffle=True, **h5warp.Filter(abs=0.1))
        ours.id.write_direct_chunk((0, 0), raw.tobytes(), 0b11)
        ours.id.write_direct_chunk((32, 40), shuffled, 0b10)
        f.create_dataset("gzip", data=DATA, chunks=CHUNKS, compression=1).id.write_direct_chunk(
            (0, 0), raw.tobytes(), 1
        )
        every = f.create_dataset("every", CHUNKS, "f4", chunks=CHUNKS, shuffle=True, **h5warp.Filter())
        every.id.write_direct_chunk((0, 0), shuffled, 0b10)
        creation = creation_list("h5warp")
        assert hdf5_of("h5py").H5Pset_chunk_opts(ctypes.c_int64(creation.id), 2) >= 0
        store(f, "edges", DATA, creation)
    references = checked_references(tmp_path / "a.h5")
    assert [in_place(references, name) for name in ("ours", "gzip", "every", "edges")] == [7, 8, 1, 5]


def test_unwritten_chunks_hold_hdf5s_fill_value_and_xarray_masks_only_the_attribute(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        for fill, attribute in itertools.product([None, 7, np.nan], [None, 7, -1]):
            dataset = f.create_dataset(
                f"{fill} {attribute}", DATA.shape, ">f4", chunks=CHUNKS, fillvalue=fill, **h5warp.Filter()
            )
            dataset[20, :3] = 0, 7, -1
            if attribute:
                dataset.attrs["_FillValue"] = np.float32(attribute)
        f.create_dataset("contiguous", (5,), "i2", fillvalue=3)
    references = checked_references(tmp_path / "a.h5")
    expected = xr.load_dataset(tmp_path / "a.h5", engine="h5netcdf", phony_dims="sort")
    for name, variable in xr.open_dataset(references, engine="kerchunk").items():
        np.testing.assert_array_equal(variable, expected[name])


def test_types_layouts_links_and_a_user_block(tmp_path):
    padded = np.dtype({"names": ["a", "b"], "formats": ["u1", "f8"]}, align=True)
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512) as f:
        for dtype in "?", ">u2", "f2", "c16", "S3", "i2,f4", padded:
            f.create_dataset(f"t{len(f)}", data=abs(DATA).astype(dtype), chunks=CHUNKS, **h5warp.Filter())
        f["plain"], f["scalar"], f["empty"], f["text"], f["word"] = DATA, 2.5, DATA[:0], ["a", "", "é"], "w"
        f["like JSON"], f["hard"], f["soft"] = np.bytes_(b" 1.50 "), f["t2"], h5py.SoftLink("/t1")
        f.create_dataset("lzf", data=DATA.round(-1), compression="lzf")
        f.create_dataset("scaled", data=DATA, scaleoffset=2)
        compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        compact.set_layout(h5py.h5d.COMPACT)
        store(f, "compact", DATA, compact)
    references = checked_references(tmp_path / "a.h5")
    assert [in_place(references, f"t{i}") for i in range(6)] == [9] * 6


def test_what_cannot_be_served_is_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("lzf", data=DATA.round(-1), compression="lzf")
        f.create_dataset("sparse", (10**6, 10**6), "f4", chunks=CHUNKS, fillvalue=3, **h5warp.Filter())
        f.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))
        f.create_virtual_dataset("virtual", h5py.VirtualLayout((2,), "i4"))
        f["outside"], f["null"] = h5py.ExternalLink("b.h5", "t"), h5py.Empty("f4")
    with pytest.warns(UserWarning) as caught:
        group = group_of(h5warp.references(tmp_path / "a.h5", embed_limit=1000))
    named = sorted(str(warning.message).split("'")[1] for warning in caught)
    assert named == ["lzf", "null", "outside", "ragged", "sparse", "virtual"]
    assert list(group) == ["sparse"]
    assert group["sparse"][5, 5] == 3


@pytest.fixture
def converted(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "in.nc", "w") as nc:
        nc.title = "a run"
        for name, length in {"time": None, "y": 40, "x": 50, "station": 2, "letter": 3}.items():
            nc.createDimension(name, length)
        nc.createVariable("time", "f8", ["time"]).units = "days since 2000-01-01"
        nc["time"][:] = [0, 1, 2]
        nc.createVariable("x", "f4", ["x"])[:] = np.arange(50)
        nc.createVariable("station", "S1", ["station", "letter"])[:] = [list("abc"), list("def")]
        nc.createVariable("y", "i4", ["x"])[:] = np.arange(50)
        nc.createVariable("t", "f4", ["time", "y", "x"], fill_value=-9.5)[:] = np.ma.masked_less(
            [DATA] * 3, 0
        )
        nc.createVariable("behind", "f4", ["time", "x"], chunksizes=(2, 50))[0] = DATA[0]
        inner = nc.createGroup("inner")
        inner.createDimension("z", 40)
        inner.createVariable("z", "i2", ["z"])[:] = np.arange(40)
        inner.createVariable("u", "f8", ["z", "x"], zlib=True, fletcher32=True)[:] = DATA
    run_command(BUILD / "bin/h5warp", "repack", "--abs", "0.01", tmp_path / "in.nc", tmp_path / "out.nc")
    return tmp_path / "out.nc"


@pytest.mark.parametrize("name", ["in.nc", "out.nc"])
def test_xarray_sees_what_netcdf_shows(converted, name):
    path = converted.with_name(name)
    memory = fsspec.filesystem("memory")
    memory.pipe("/references/a.nc", path.read_bytes())
    for references in h5warp.references(path), h5warp.references("memory://references/a.nc"):
        assert in_place(references, "t")
        tree = xr.open_datatree(group_of(references).store, engine="zarr", zarr_format=2)
        with xr.open_datatree(path, engine="netcdf4") as expected:
            xr.testing.assert_identical(tree, expected)
    memory.rm("/references/a.nc")


def test_a_reader_needs_no_hdf5_and_no_import(tmp_path, monkeypatch):
    pytest.importorskip("virtualizarr")
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("t", data=DATA.astype(">f4"), chunks=CHUNKS, shuffle=True, **h5warp.Filter(abs=0.1))
    with h5py.File(tmp_path / "a.h5") as f:
        np.save(tmp_path / "t.npy", f["t"])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.json").write_text(json.dumps(h5warp.references("a.h5")))
    assert h5warp.references("a.h5", url="memory://b.h5")["refs"]["t/0.0"][0] == "memory://b.h5"
    code = """
        import sys, numpy, xarray
        sys.modules["h5py"] = None
        expected = numpy.load(sys.argv[1] + "/t.npy")
        assert (xarray.open_dataset(sys.argv[1] + "/a.json", engine="kerchunk").t == expected).all()

        del sys.modules["h5py"]
        from obspec_utils.registry import ObjectStoreRegistry
        from obstore.store import LocalStore
        from virtualizarr.parsers import KerchunkJSONParser
        registry = ObjectStoreRegistry({"file://": LocalStore()})
        store = KerchunkJSONParser()(f"file://{sys.argv[1]}/a.json", registry)
        assert (xarray.open_zarr(store, zarr_format=3, consolidated=False).t == expected).all()
        back = store.to_virtual_dataset().vz.to_kerchunk(format="dict")
        assert (xarray.open_dataset(back, engine="kerchunk").t == expected).all()
    """
    run_python(code, tmp_path, cwd="/", HDF5_PLUGIN_PATH=None)

"""h5warp.write and h5warp.read on standard gzip datasets. HDF5 and zlib say what is right."""

import ctypes
import itertools
import zlib

import h5py
import h5warp
import numpy as np
import pytest
from conftest import need_program, run_command, run_python
from h5warp._library import library
from numpy import s_
from package_support import wave

SHAPE, CHUNKS, CHUNK_COUNT = (9, 30, 41), (5, 16, 17), 12
# A letter for each filter, in order: Fletcher32, shuffle and gzip. netCDF and PyTables put Fletcher32 first.
PIPELINES = ["g", "sg", "gf", "sgf", "fg", "fsg"]


@pytest.fixture
def file(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as f:
        yield f


@pytest.fixture
def direct_chunks(monkeypatch):
    """For each call that reaches the library, the number of chunks that took the fast path."""
    counts = []

    def counted(function):
        def call(*arguments):
            report = (ctypes.c_uint64 * 2)()
            arguments[-1].report = ctypes.addressof(report)
            function(*arguments)
            counts.append(report[0])

        return call

    for name in "h5warp_write", "h5warp_read":
        monkeypatch.setattr(library, name, counted(getattr(library, name)))
    return counts


def create(file, pipeline, dtype="f4", shape=SHAPE, chunks=CHUNKS, level=4, name=None):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_chunk(chunks)
    adders = {
        "f": creation.set_fletcher32,
        "s": creation.set_shuffle,
        "g": lambda: creation.set_deflate(level),
    }
    for letter in pipeline:
        adders[letter]()
    stored_type, space = h5py.h5t.py_create(np.dtype(dtype)), h5py.h5s.create_simple(shape)
    return h5py.Dataset(h5py.h5d.create(file.id, name, stored_type, space, creation))


def values(dtype, shape=SHAPE):
    return (50 + 40 * wave(shape)).astype(dtype)


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4", "f8", "c16", "S3", "i1,f8"])
def test_each_side_reads_what_the_other_wrote(file, direct_chunks, pipeline, dtype):
    data, ours, theirs = values(dtype), create(file, pipeline, dtype), create(file, pipeline, dtype)
    h5warp.write(ours, data)
    theirs[...] = data
    assert ours[...].tobytes() == h5warp.read(theirs).tobytes() == data.tobytes()
    data[2:7, 3:20, 5:] = data[1:6, 4:21, :-5].copy()
    h5warp.write(theirs, data[2:7, 3:20, 5:], s_[2:7, 3:20, 5:])
    assert theirs[...].tobytes() == data.tobytes()
    assert direct_chunks == [CHUNK_COUNT] * 3


@pytest.mark.parametrize("pipeline", ["sgf", "fsg"])
@pytest.mark.parametrize("size", [1, 2, 3, 31, 32, 33, 8191, 8192, 8225, 300_001])
def test_checksums_agree_on_the_extremes(file, direct_chunks, pipeline, size):
    """Zeros and 0xFFFF are both zero in the checksum's arithmetic, and noise does not deflate."""
    noise = np.random.default_rng(size).integers(0, 256, size, "u1")
    data = np.stack([np.zeros(size, "u1"), np.full(size, 255, "u1"), noise])
    ours, theirs = (create(file, pipeline, "u1", data.shape, (1, size)) for _ in "ab")
    h5warp.write(ours, data)
    theirs[...] = data
    assert ours[...].tobytes() == h5warp.read(theirs).tobytes() == data.tobytes()
    assert direct_chunks == [3, 3]


def test_each_level_gives_about_the_size_that_zlib_gives(file):
    data = np.round(values("f4", (20, 60, 70)), 1)
    sizes = []
    for level in range(10):
        ours, theirs = (create(file, "sg", "f4", data.shape, (10, 60, 70), level) for _ in "ab")
        h5warp.write(ours, data)
        theirs[...] = data
        assert (ours[...] == data).all()
        sizes.append(ours.id.get_storage_size())
        assert sizes[-1] < 1.06 * theirs.id.get_storage_size()
    assert sizes[0] > data.nbytes > sizes[1] > sizes[9]


@pytest.mark.parametrize("pipeline", ["gs", "sfg", "gg", "ssg", "gfs", "sf"])
def test_other_orders_go_through_hdf5(file, direct_chunks, pipeline):
    dataset, data = create(file, pipeline), values("f4")
    h5warp.write(dataset, data)
    assert dataset[...].tobytes() == h5warp.read(dataset).tobytes() == data.tobytes()
    assert direct_chunks == [0, 0]


# ---- Chunks that other programs stored ----

ROWS = np.arange(3000, dtype="i4").reshape(3, 1000)


def stored_by_hdf5(file, pipeline):
    """The bytes of the middle row of ROWS."""
    dataset = create(file, pipeline, "i4", ROWS.shape, (1, 1000))
    dataset[...] = ROWS
    return dataset.id.read_direct_chunk((1, 0))[1]


def with_middle_row(file, pipeline, stored, mask=0):
    dataset = create(file, pipeline, "i4", ROWS.shape, (1, 1000))
    dataset.id.write_direct_chunk((1, 0), stored, mask)
    dataset[0], dataset[2] = ROWS[0], ROWS[2]
    return dataset


@pytest.mark.parametrize("pipeline", ["sgf", "fsg"])
@pytest.mark.parametrize("mask", [*range(1, 8), 0xFFFFFFF8, 0xFFFFFFFF])
def test_filter_masks_are_honoured(file, pipeline, mask):
    kept = "".join(letter for bit, letter in enumerate(pipeline) if not mask >> bit & 1)
    stored = stored_by_hdf5(file, kept) if kept else ROWS[1].tobytes()
    dataset = with_middle_row(file, pipeline, stored, mask)
    assert h5warp.read(dataset).tolist() == dataset[...].tolist() == ROWS.tolist()
    expected = ROWS.copy()
    expected[:2, 5:9] = -1
    h5warp.write(dataset, expected[:2, 5:9], s_[:2, 5:9])
    assert dataset[1].tolist() == expected[1].tolist()
    assert h5warp.read(dataset).tolist() == expected.tolist()


def flushed_after_each_byte(data):
    compressor = zlib.compressobj(wbits=9)
    parts = [compressor.compress(bytes([byte])) + compressor.flush(zlib.Z_FULL_FLUSH) for byte in data]
    return b"".join(parts) + compressor.flush()


def test_unusual_streams_that_hdf5_reads_are_read(file):
    row, checksummed = ROWS[1].tobytes(), stored_by_hdf5(file, "gf")
    as_before_hdf5_1_6_3 = checksummed[:-4] + np.frombuffer(checksummed[-4:], "u2").byteswap().tobytes()
    for pipeline, stored in [
        ("g", zlib.compress(row) + b"padding"),
        ("g", zlib.compress(row) + bytes(3 * len(row))),
        ("g", zlib.compress(row, 0)),
        ("g", flushed_after_each_byte(row)),
        ("gf", as_before_hdf5_1_6_3),
    ]:
        dataset = with_middle_row(file, pipeline, stored)
        assert h5warp.read(dataset).tolist() == dataset[...].tolist() == ROWS.tolist()


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_damaged_chunk_is_named(file, pipeline):
    good = stored_by_hdf5(file, pipeline)
    flipped = [
        good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :] for at in (0, len(good) // 2, len(good) - 1)
    ]
    for stored in [*flipped, good[:-1], good[:3], good[: len(good) // 2]]:
        dataset = with_middle_row(file, pipeline, stored)
        with pytest.raises(h5warp.DamagedError, match=r"the chunk at \(1, 0\): it is damaged"):
            h5warp.read(dataset)
        with pytest.raises(h5warp.DamagedError, match=r"the chunk at \(1, 0\)"):
            h5warp.write(dataset, ROWS[:, :5], s_[:, :5])
        h5warp.write(dataset, ROWS)
        assert dataset[...].tolist() == ROWS.tolist()


def test_a_checksum_inside_the_stream_is_checked(file):
    dataset = with_middle_row(file, "fg", zlib.compress(ROWS[1].tobytes() + b"1234"))
    with pytest.raises(h5warp.DamagedError, match=r"\(1, 0\).*Fletcher32"):
        h5warp.read(dataset)


@pytest.mark.parametrize(
    ("stored", "mask", "words"),
    [
        (zlib.compress(bytes(3999)), 0, "inflates to 3999 bytes where 4000"),
        (zlib.compress(bytes(4001)), 0, "more than the 4000 bytes"),
        (zlib.compress(b""), 1, "inflates to 0 bytes where 4000"),
        (bytes(12), 2, "holds 12 bytes where 4000"),
    ],
    ids=["short", "long", "empty", "not_deflated"],
)
def test_a_chunk_of_the_wrong_size_is_refused(file, stored, mask, words):
    with pytest.raises(h5warp.DamagedError, match=rf"\(1, 0\).*{words}"):
        h5warp.read(with_middle_row(file, "sg", stored, mask))


@pytest.mark.parametrize("mask", [0, 1])
def test_a_chunk_that_inflates_to_a_gibibyte_takes_no_memory(tmp_path, mask):
    compressor = zlib.compressobj()
    first, block = (compressor.compress(bytes(1 << 20)) + compressor.flush(zlib.Z_FULL_FLUSH) for _ in "ab")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["d"] = with_middle_row(file, "sg", first + block * 1023, mask)
    code = """
        import resource, sys, h5py, h5warp
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        try:
            h5warp.read(h5py.File(sys.argv[1])["d"])
        except h5warp.DamagedError as error:
            print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) >> 10, error)
    """
    mebibytes, message = run_python(code, tmp_path / "a.h5", H5WARP_BACKEND="cpu").stdout.split(" ", 1)
    assert int(mebibytes) < 50
    assert "(1, 0)" in message and "more than the 4000 bytes" in message


# ---- GPU memory ----


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
def test_arrays_on_the_gpu(tmp_path, dtype):
    pytest.importorskip("cupy")
    data = values(dtype, (9, 100, 120))
    data[4:8] = 0  # chunks that the kernels leave to the host
    np.save(tmp_path / "data.npy", data)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for pipeline in PIPELINES:
            create(file, pipeline, data.dtype, data.shape, (4, 100, 64), name=pipeline.encode())
    code = """
        import cupy, h5py, h5warp, numpy
        data = numpy.load("data.npy")
        with h5py.File("a.h5", "r+", rdcc_nbytes=0) as file:
            for dataset in file.values():
                h5warp.write(dataset, cupy.asarray(data))
                assert (dataset[...] == data).all()
                dataset[...] = data[::-1]
                found = cupy.ones(data.shape, data.dtype)
                h5warp.read(dataset, out=found)
                assert (found.get() == data[::-1]).all()
    """
    run_python(code, cwd=tmp_path)


# ---- Readers that have no plugin ----


def test_hdf5s_tools_and_h5py_read_the_file(tmp_path, backend):
    data = values("<f4", (6, 100, 120))
    np.save(tmp_path / "data.npy", data)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for pipeline in PIPELINES:
            create(file, pipeline, data.dtype, data.shape, (4, 100, 64), name=pipeline.encode())
    write = """
        import h5py, h5warp, numpy
        with h5py.File("a.h5", "r+") as file:
            for dataset in file.values():
                h5warp.write(dataset, numpy.load("data.npy"))
    """
    run_python(write, cwd=tmp_path, H5WARP_BACKEND=backend)
    read = """
        import h5py, numpy
        print(sum((d[...] == numpy.load("data.npy")).all() for d in h5py.File("a.h5").values()))
    """
    assert run_python(read, cwd=tmp_path, HDF5_PLUGIN_PATH=None).stdout == f"{len(PIPELINES)}\n"
    for name in PIPELINES:
        command = [need_program("h5dump"), "-d", name, "-b", "LE", "-o", "dump", "a.h5"]
        run_command(*command, cwd=tmp_path, HDF5_PLUGIN_PATH=None)
        assert (tmp_path / "dump").read_bytes() == data.tobytes()


@pytest.mark.parametrize(("shuffle", "fletcher32"), list(itertools.product([False, True], repeat=2)))
def test_netcdf_reads_a_variable_that_it_defined(tmp_path, direct_chunks, shuffle, fletcher32):
    filters = shuffle * 'v:_Shuffle = "true";' + fletcher32 * 'v:_Fletcher32 = "true";'
    variable = f"short v(y, x); v:_ChunkSizes = 4, 5; v:_DeflateLevel = 5; {filters}"
    (tmp_path / "a.cdl").write_text(f"netcdf a {{ dimensions: y = 6; x = 7; variables: {variable} }}")
    run_command(need_program("ncgen"), "-k", "nc4", "-o", "a.nc", "a.cdl", cwd=tmp_path)
    with h5py.File(tmp_path / "a.nc", "r+") as file:
        assert (file["v"].shuffle, file["v"].fletcher32) == (shuffle, fletcher32)
        h5warp.write(file["v"], np.arange(35, dtype="i2").reshape(5, 7), s_[:5])
    assert direct_chunks == [4]
    dump = run_command(need_program("ncdump"), "a.nc", cwd=tmp_path, HDF5_PLUGIN_PATH=None).stdout
    printed = dump.split("v =")[1].split(";")[0].replace(",", " ").split()
    assert printed == [*map(str, range(35)), *"_" * 7]

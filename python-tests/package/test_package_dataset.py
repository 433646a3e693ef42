"""h5warp.write and h5warp.read on host arrays, with h5py's indexing as the truth."""

import io
from concurrent.futures import ThreadPoolExecutor

import h5py
import h5warp
import numpy as np
import pytest
from conftest import run_python
from numpy import s_
from package_support import largest_error, stored_chunks, wave

SHAPE, CHUNKS = (12, 30, 41), (5, 16, 16)


@pytest.fixture
def file(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as f:
        yield f


def twins(file, dtype="f4", **options):
    return [
        file.create_dataset(None, SHAPE, dtype, chunks=CHUNKS, **h5warp.Filter(abs=0.01), **options)
        for _ in "ab"
    ]


def test_each_back_end_stores_the_filters_chunks(tmp_path, backend):
    code = """
        import sys, h5py, h5warp, numpy as np
        sys.path.append(sys.argv[2])
        from package_support import stored_chunks, wave
        data = wave((70, 130, 150))
        for bound in {}, {"abs": 0.01}, {"rel": 0.001}:
            with h5py.File(sys.argv[1], "w") as f:
                options = dict(chunks=(32, 64, 64), shuffle=True, fletcher32=True, fillvalue=-9)
                options.update(h5warp.Filter(**bound))
                ours = f.create_dataset("ours", data.shape, data.dtype, **options)
                h5warp.write(ours, data, memory_limit=64 << 20)
                assert stored_chunks(ours) == stored_chunks(f.create_dataset("theirs", data=data, **options))
            with h5py.File(sys.argv[1]) as f:
                assert h5warp.read(f["theirs"]).tobytes() == f["ours"][...].tobytes()
    """
    run_python(
        code, tmp_path / "a.h5", __file__.rpartition("/")[0], H5WARP_BACKEND=backend, HDF5_PLUGIN_PATH=None
    )


@pytest.mark.parametrize(
    "selection",
    [
        ...,
        (),
        3,
        -1,
        s_[2:11, 7:, :-3],
        s_[..., 40],
        s_[1, 2, 3],
        s_[::2, 1::3],
        s_[:, [1, 4, 20]],
        s_[4:4],
        wave(SHAPE) > 0,
    ],
)
def test_selections_mean_what_they_do_in_h5py(file, selection):
    ours, theirs = twins(file, fillvalue=7)
    values = wave(SHAPE)[selection]
    h5warp.write(ours, values, selection)
    theirs[selection] = values
    assert stored_chunks(ours) == stored_chunks(theirs)
    np.testing.assert_array_equal(h5warp.read(ours, selection=selection), theirs[selection], strict=True)
    np.testing.assert_array_equal(h5warp.read(ours), theirs[...], strict=True)


RECORD = np.dtype([("t", "f8"), ("n", ">i2"), ("tag", "S3")], align=True)


@pytest.mark.parametrize(
    "dtype",
    [
        "?",
        "i1",
        ">u2",
        "i8",
        "f2",
        ">f4",
        "f8",
        "g",
        "c8",
        ">c16",
        "S5",
        RECORD,
        h5py.enum_dtype({"a": 0, "b": 1}),
    ],
)
def test_every_type_takes_the_fast_path(file, dtype):
    ours, theirs = twins(file, dtype)
    values = np.zeros(SHAPE, dtype)
    values[...] = (wave(SHAPE) > 0) if values.dtype.metadata else wave(SHAPE, "i2")
    h5warp.write(ours, values)
    theirs[...] = values
    np.testing.assert_array_equal(h5warp.read(ours), theirs[...], strict=True)
    # Only the fast path names a damaged chunk.
    ours.id.write_direct_chunk((5, 16, 0), b"not a chunk")
    with pytest.raises(h5warp.DamagedError, match=r"chunk at \(5, 16, 0\)"):
        h5warp.read(ours)


VIEWS = {
    "inside a halo": lambda: np.zeros((14, 32, 43), "f4")[1:-1, 1:-1, 1:-1],
    "one component": lambda: np.zeros((*SHAPE, 3), "f4")[..., 1],
    "every other row": lambda: np.zeros((12, 60, 41), "f4")[:, ::2],
    "transposed": lambda: np.zeros(SHAPE, "f4", order="F"),
    "reversed": lambda: np.zeros(SHAPE, "f4")[:, ::-1],
    "with a new axis": lambda: np.zeros((1, *SHAPE), "f4"),
    "other byte order": lambda: np.zeros(SHAPE, ">f4"),
    "other type": lambda: np.zeros(SHAPE, "f8"),
}


@pytest.mark.parametrize("make_view", VIEWS.values(), ids=VIEWS)
def test_views_are_written_and_filled(file, make_view):
    ours, theirs = twins(file)
    source, out = make_view(), make_view()
    source[...] = theirs[...] = wave(SHAPE)
    h5warp.write(ours, source)
    assert stored_chunks(ours) == stored_chunks(theirs)
    assert h5warp.read(ours, out) is out
    assert largest_error(out, theirs) == 0
    assert out.base is None or np.count_nonzero(out.base) == np.count_nonzero(out)


def test_what_h5py_alone_can_do_still_works(file):
    ours, _ = twins(file)
    h5warp.write(ours, 3)
    h5warp.write(ours, [[1.0] * 41], s_[2])
    assert h5warp.read(ours).sum(axis=(1, 2)).tolist() == [30 * 41 * (1 if i == 2 else 3) for i in range(12)]

    names = file.create_dataset("names", (2,), h5py.string_dtype(), **h5warp.Filter())
    h5warp.write(names, ["é", "b"])
    assert h5warp.read(names).tolist() == ["é".encode(), b"b"]
    for name, dtype, values in ("scalar", "f4", np.float32(2)), ("vectors", "(3,)i4", np.eye(3, dtype="i4")):
        dataset = file.create_dataset(name, values.shape[:1], dtype)
        h5warp.write(dataset, values)
        np.testing.assert_array_equal(h5warp.read(dataset), values)


def test_field_names_and_region_references_select_as_in_h5py(file):
    records = file.create_dataset("records", (6, 5), "f4,i2", **h5warp.Filter())
    h5warp.write(records, wave((2, 5)), s_[1:3, "f0"])
    np.testing.assert_array_equal(records["f0"][1:3], wave((2, 5)))
    for selection in "f0", records.regionref[1:4, 2:]:
        np.testing.assert_array_equal(
            h5warp.read(records, selection=selection), records[selection], strict=True
        )


def test_a_python_file_object_works():
    data, stream = wave(SHAPE), io.BytesIO()
    with h5py.File(stream, "w") as f:
        h5warp.write(f.create_dataset("a", SHAPE, "f4", chunks=CHUNKS, **h5warp.Filter()), data)
    with h5py.File(stream) as f:
        assert largest_error(h5warp.read(f["a"]), data) == 0


def test_threads_may_mix_these_calls_with_h5pys(file):
    dataset = file.create_dataset("a", (16, *SHAPE), "f4", chunks=(1, *CHUNKS), **h5warp.Filter())

    def error_of_step(step):
        data = wave(SHAPE, seed=step)
        h5warp.write(dataset, data, step)
        return largest_error(dataset[step], data) + largest_error(h5warp.read(dataset, selection=step), data)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(error_of_step, range(16))) == [0] * 16


def test_mistakes_are_named_and_lose_nothing(tmp_path):
    data = wave(SHAPE)
    with h5py.File(tmp_path / "a.h5", "w") as f:
        dataset = f.create_dataset("a", data=data, **h5warp.Filter())
        with pytest.raises(ValueError, match="shape"):
            h5warp.read(dataset, np.empty(SHAPE[::-1], "f4"))
        with pytest.raises(TypeError, match="broadcast"):
            h5warp.write(dataset, data[1:])
        with pytest.raises(ValueError, match="read-only"):
            h5warp.read(dataset, np.broadcast_to(data, SHAPE))
        with pytest.raises(TypeError, match="selection="):
            h5warp.read(dataset, s_[1:3])
        with pytest.raises(IndexError):
            h5warp.write(dataset, data[0], 12)
        with pytest.raises(ValueError, match="memory_limit"):
            h5warp.write(dataset, data, memory_limit=-1)
        with pytest.raises(TypeError, match="Dataset"):
            h5warp.write(f, data)
    with pytest.raises(ValueError, match="closed"):
        h5warp.read(dataset)
    with h5py.File(tmp_path / "a.h5") as f:
        with pytest.raises(OSError, match="write intent"):
            h5warp.write(f["a"], data + 1)
        assert largest_error(f["a"], data) == 0


class DiskFull(Exception):
    pass


class FailingFile(io.BytesIO):
    """Raises from the call of `method` that the countdown reaches, and from every later one."""

    method, countdown = None, 0

    def _count(self, method):
        if method == self.method:
            self.countdown -= 1
            if self.countdown < 0:
                raise DiskFull

    def write(self, data):
        self._count("write")
        return super().write(data)

    def readinto(self, buffer):
        self._count("readinto")
        return super().readinto(buffer)


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize("countdown", [0, 1, 5])
@pytest.mark.parametrize(
    ("action", "method"), [("write", "write"), ("write", "readinto"), ("read", "readinto")]
)
def test_an_error_in_a_file_object_comes_out_as_itself(action, method, countdown, compressed):
    image, data, part = FailingFile(), wave(SHAPE), s_[1:, 1:, 1:]
    with h5py.File(image, "w") as f:
        f.create_dataset(
            "a", data=data, chunks=CHUNKS, **(h5warp.Filter() if compressed else {"compression": 1})
        )
    with h5py.File(image, "r+", rdcc_nbytes=0) as f:
        dataset = f["a"]
        image.method, image.countdown = method, countdown
        with pytest.raises(DiskFull):
            getattr(h5warp, action)(dataset, data[part].copy(), part)
        image.method = None
        assert h5warp.read(dataset).shape == SHAPE


def test_bfloat16_goes_into_the_opaque_dataset_that_h5py_makes_for_it(file):
    data = wave(SHAPE).astype(pytest.importorskip("ml_dtypes").bfloat16)
    dataset = file.create_dataset("a", SHAPE, data.dtype, chunks=CHUNKS, **h5warp.Filter())
    h5warp.write(dataset, data)
    assert dataset[...].tobytes() == h5warp.read(dataset, np.empty_like(data)).tobytes() == data.tobytes()


def test_records_that_share_no_field_are_refused(file):
    dataset = file.create_dataset("d", (50,), [("u", "f4"), ("v", "f4")], **h5warp.Filter())
    with pytest.raises(ValueError, match=r"\['U', 'V'\].*\['u', 'v'\]"):
        h5warp.write(dataset, np.ones(50, [("U", "f4"), ("V", "f4")]))
    with pytest.raises(ValueError, match=r"\['r', 'i'\].*\['u', 'v'\]"):
        h5warp.read(dataset, np.ones(50, "c8"))


@pytest.mark.parametrize(
    "dtype",
    [[("u", ">f4"), ("v", "<f4")], [("v", ">f4"), ("u", ">f4")], [("v", "f8"), ("w", "i1")], "f4", "i8"],
)
def test_other_records_are_written_as_h5py_writes_them(file, dtype):
    start = np.full(50, 9, [("u", "<f4"), ("v", "<f4")])
    ours, theirs = (file.create_dataset(name, data=start, chunks=(20,), **h5warp.Filter()) for name in "ab")
    array = np.arange(50).astype(dtype)
    h5warp.write(ours, array)
    theirs[...] = array
    assert ours[...].tolist() == theirs[...].tolist() != start.tolist()

"""Sample data and checks shared by the tests of the filter."""

import ctypes
import struct
import zlib
from fractions import Fraction

import h5py
import numpy as np
from conftest import LIBRARY

FILTER = 41700
LOSSLESS, ABSOLUTE, RELATIVE = (0,), (1, 5, 2), (2, 1, 2)
SETTINGS = {"lossless": LOSSLESS, "absolute": ABSOLUTE, "relative": RELATIVE}

FLOATS = [order + name for name in ("f2", "f4", "f8", "c8", "c16") for order in "<>"]
INTEGERS = ["i1", "u1"] + [order + kind + width for kind in "iu" for width in "248" for order in "<>"]
OTHERS = {
    "bool": np.dtype("?"),
    "enum": h5py.enum_dtype({f"v{i}": i for i in range(128)}, basetype=">i2"),
    "long_double": np.dtype("g"),
    "string": np.dtype("S11"),
    "opaque": np.dtype("V7"),
    "array": np.dtype(("f4", (2, 3))),
    "record": np.dtype([("t", "f8"), ("flux", ">f4", (3,)), ("flag", "u1"), ("name", "S5")]),
    "padded": np.dtype([("a", "u1"), ("b", "f8"), ("c", "i2")], align=True),
    "reordered": np.dtype({"names": ["b", "a"], "formats": ["f4", "i2"], "offsets": [2, 0]}),
    "nested": np.dtype([("id", "i4"), ("points", [("x", "f4"), ("n", "i2")], (3,))]),
    "one_float": np.dtype([("x", "f4")]),
    "two_floats": np.dtype([("lat", "f4"), ("lon", "f4")]),
    "mixed_pair": np.dtype([("re", "f4"), ("im", "f8")]),
    "wide": np.dtype([(f"f{i}", ("f4", "i2")[i % 2]) for i in range(41)]),
    "long_run": np.dtype([("id", "i4"), ("trace", "i2", (1100,))]),
}
TYPES = {name: np.dtype(name) for name in FLOATS + INTEGERS} | OTHERS


def field(shape, seed=0):
    """Smooth values between 5 and 95, with a little noise."""
    ramps = np.indices(shape, sparse=True)
    phase = sum(ramp * 0.11 / (axis + 1) for axis, ramp in enumerate(ramps))
    return 50 + 40 * np.sin(phase + seed) + np.random.default_rng(seed).normal(0, 0.02, shape)


def sample(dtype, shape, seed=0):
    """An array of any type. An array type adds its axes to the shape."""
    array = np.zeros(shape, dtype)
    if array.dtype.names:
        for index, name in enumerate(array.dtype.names):
            array[name] = sample(array.dtype[name], array.shape, seed + index)
    elif array.dtype.kind in "SV":
        array[...] = np.char.mod("n%d", field(shape, seed)).astype(f"S{array.itemsize}").view(array.dtype)
    elif array.dtype.kind == "c":
        array[...] = field(shape, seed) - 1j * field(shape, seed + 1)
    else:
        array[...] = field(array.shape, seed) > 50 if array.dtype.kind == "b" else field(array.shape, seed)
    if array.dtype.char == "g" and np.finfo("g").nmant == 63:
        array.view("u1").reshape(-1, array.itemsize)[:, 10:] = 0  # padding, which is stored too
    return array


def create(group, name, data, setting=LOSSLESS, dtype=None, **options):
    """A dataset with the filter. `dtype` is for an array type, which NumPy folds into the shape."""
    dtype = data.dtype if dtype is None else dtype
    shape = data.shape[: data.ndim - dtype.ndim]
    options.setdefault("chunks", shape)
    dataset = group.create_dataset(
        name, shape, dtype, compression=FILTER, compression_opts=setting, **options
    )
    dataset[...] = data
    return dataset


def round_trip(path, data, setting=LOSSLESS, **options):
    """The values and stored chunks after reopening, since HDF5's cache would give back the originals."""
    with h5py.File(path, "w") as file:
        create(file, "data", data, setting, **options)
    with h5py.File(path) as file:
        return file["data"][...], stored_chunks(file["data"])


def stored_chunks(dataset):
    """The bytes of each chunk. An optional filter that fails is skipped, so this checks that none was."""
    offsets = sorted(dataset.id.get_chunk_info(i).chunk_offset for i in range(dataset.id.get_num_chunks()))
    chunks = [dataset.id.read_direct_chunk(offset) for offset in offsets]
    assert chunks
    assert [mask for mask, _ in chunks] == [0] * len(chunks)
    return [stored for _, stored in chunks]


def cd_values(dataset):
    return dataset.id.get_create_plist().get_filter_by_id(FILTER)[1]


def parse_cd_values(values):
    """The status, mode and bound that libh5warp gives."""
    mode, bound = ctypes.c_int(-1), ctypes.c_double(-1)
    status = ctypes.CDLL(str(LIBRARY)).h5warp_parse_cd_values(
        ctypes.c_size_t(len(values)),
        (ctypes.c_uint * len(values))(*values),
        ctypes.byref(mode),
        ctypes.byref(bound),
    )
    return status, mode.value, bound.value


def words(bound):
    """The low and high word of a double."""
    return struct.unpack("<II", struct.pack("<d", bound))


def assert_same(result, data):
    """Equal bit for bit, but for the padding of records and long doubles."""
    assert result.shape == data.shape
    if data.dtype.names:
        for name in data.dtype.names:
            assert_same(result[name], data[name])
    elif data.dtype.char in "gO":
        assert all(np.array_equal(a, b) for a, b in zip(result.flat, data.flat, strict=True))
    else:
        assert result.astype(data.dtype).tobytes() == data.tobytes()


def assert_kept(result, data, setting):
    """The promise of `setting` holds: a bound for floating-point data, and every bit for the rest."""
    if setting[0] == 0 or data.dtype.char not in "efdFD":
        assert_same(result, data)
        return
    bound = float(Fraction(setting[1], 10 ** setting[2]))
    for part in (np.real, np.imag):
        original = part(data).astype("g")
        allowed = bound * (np.abs(original) if setting[0] == 2 else 1)
        assert np.all(np.abs(part(result).astype("g") - original) <= allowed)


def write_every_type(group, setting):
    """One dataset of each type, with edge chunks, and no filter if `setting` is None."""
    options = {} if setting is None else {"compression": FILTER, "compression_opts": setting}
    for name, dtype in TYPES.items():
        dataset = group.create_dataset(name, (40, 50), dtype, chunks=(32, 40), **options)
        dataset[...] = sample(dtype, (40, 50))


def shape_of_rank(rank):
    """A few thousand elements at any rank."""
    long_axes = {1: (3000,), 2: (50, 60), 3: (9, 17, 20), 4: (3, 5, 11, 18)}.get(rank, (2, 3, 5, 7, 11))
    return tuple(np.random.default_rng(rank).permutation(long_axes + (1,) * (rank - len(long_axes))))


def digests(file):
    """A checksum of the stored chunks of every dataset in a file."""
    found = {}

    def visit(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = zlib.crc32(b"".join(stored_chunks(item)))

    file.visititems(visit)
    return found

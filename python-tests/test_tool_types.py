"""repack keeps every nesting of types, and refuses what its HDF5 cannot interpret.

h5py converts only some nestings, so values here are laid out by hand, as a C program would.
"""

import ctypes
import itertools
import struct

import h5py
import numpy as np
import pytest
from conftest import run_command
from h5py import h5a, h5d, h5p, h5s, h5t
from tool_support import TOOL, field, refused, repack, row, tool, write

HDF5 = ctypes.CDLL(h5py.h5.__file__)
DEFAULT = ctypes.c_int64(0)
COUNT = 5
TARGETS = [b"/first", b"/second"]
needs_1_12 = pytest.mark.skipif(h5py.version.hdf5_version_tuple < (1, 12), reason="h5py's HDF5 is too old")


def hid(item):
    return ctypes.c_int64(item.id)


def called(name, *arguments):
    """The result of an HDF5 call that gives an identifier."""
    function = getattr(HDF5, name)
    function.restype = ctypes.c_int64
    return h5py.h5i.wrap_identifier(function(*arguments))


def tool_hdf5():
    return tuple(map(int, row(tool("doctor").stdout, "HDF5")[0].split(".")))


class Values:
    """Makes and reads values of a nesting such as "array record string", each from a number."""

    def __init__(self, file):
        self.file, self.kept = file.id, []
        self.targets = [file[name].id for name in TARGETS]

    def type(self, nesting):
        kind, inner = nesting[0], nesting[1:] and self.type(nesting[1:])
        if kind == "record":
            record = h5t.create(h5t.COMPOUND, 4 + inner.get_size())
            record.insert(b"n", 0, h5t.NATIVE_INT32)
            record.insert(b"inner", 4, inner)
            return record
        if kind in ("array", "sequence"):
            return h5t.array_create(inner, (2,)) if kind == "array" else h5t.vlen_create(inner)
        if kind == "standard":
            return called("H5Tcopy", ctypes.c_int64.in_dll(HDF5, "H5T_STD_REF_g"))
        text = h5t.C_S1.copy()
        text.set_size(h5t.VARIABLE)
        return {"number": h5t.NATIVE_INT32, "string": text, "object": h5t.STD_REF_OBJ}[kind].copy()

    def pointer(self, data):
        self.kept.append(ctypes.create_string_buffer(data))
        return struct.pack("P", ctypes.addressof(self.kept[-1]))

    def make(self, nesting, n):
        kind, inner = nesting[0], nesting[1:]
        if kind in ("number", "record"):
            return struct.pack("i", n) + (self.make(inner, n + 1) if inner else b"")
        if kind in ("array", "sequence"):
            length = 2 if kind == "array" else 1 + n % 3
            items = b"".join(self.make(inner, 3 * n + i) for i in range(length))
            return items if kind == "array" else struct.pack("N", length) + self.pointer(items)
        if kind == "string":
            return self.pointer(b"text %d" % n)
        reference = ctypes.create_string_buffer(8 if kind == "object" else 64)
        if kind == "object":
            HDF5.H5Rcreate(reference, hid(self.file), TARGETS[n % 2], 0, ctypes.c_int64(-1))
        else:
            HDF5.H5Rcreate_object(hid(self.file), TARGETS[n % 2], DEFAULT, reference)
            self.kept.append(reference)
        return reference.raw

    def show(self, nesting, data):
        kind, inner = nesting[0], nesting[1:]
        if kind in ("number", "record"):
            return data[:4], inner and self.show(inner, data[4:])
        if kind == "string":
            return ctypes.c_char_p(*struct.unpack_from("P", data)).value
        if kind == "object":
            return self.targets.index(called("H5Rdereference2", hid(self.file), DEFAULT, 0, data))
        if kind == "standard":
            return self.targets.index(called("H5Ropen_object", data, DEFAULT, DEFAULT))
        size, length = self.type(inner).get_size(), 2
        if kind == "sequence":
            length, address = struct.unpack_from("NP", data)
            data = ctypes.string_at(address, length * size)
        return [self.show(inner, data[i * size :]) for i in range(length)]


def write_nestings(path, nestings):
    """Each nesting as a chunked dataset of a committed type, a contiguous one, and an attribute."""
    with h5py.File(path, "w") as file:
        file["padding"] = field()  # so that the targets move
        for name in TARGETS:
            file.create_group(name)
        values, space = Values(file), h5s.create_simple((COUNT,))
        chunked = h5p.create(h5p.DATASET_CREATE)
        chunked.set_chunk((2,))
        for nesting in nestings:
            group, kind, committed = file.create_group(" ".join(nesting)).id, *map(values.type, [nesting] * 2)
            committed.commit(group, b"type")
            data = b"".join(values.make(nesting, n) for n in range(COUNT))
            for dataset in (
                h5d.create(group, b"chunked", committed, space, dcpl=chunked),
                h5d.create(group, b"plain", kind, space),
            ):
                assert HDF5.H5Dwrite(hid(dataset), hid(kind), *[DEFAULT] * 3, data) >= 0
            attribute = h5a.create(group, b"attribute", kind, space)
            assert HDF5.H5Awrite(hid(attribute), hid(kind), data) >= 0
        for kept in values.kept:
            if len(kept) == 64 and nestings[0][-1] == "standard" and HDF5.H5Rget_type(kept) == 2:
                HDF5.H5Rdestroy(kept)
    return path


def assert_holds(path, nestings):
    with h5py.File(path, locking=False) as file:
        values = Values(file)
        for nesting in nestings:
            group, kind = file[" ".join(nesting)], values.type(nesting)
            size = kind.get_size()
            expected = [values.show(nesting, values.make(nesting, n)) for n in range(COUNT)]
            for name in "chunked", "plain", "attribute":
                data = ctypes.create_string_buffer(COUNT * size)
                if name == "attribute":
                    item = group.attrs.get_id(name)
                    assert HDF5.H5Aread(hid(item), hid(kind), data) >= 0
                else:
                    item = group[name].id
                    assert HDF5.H5Dread(hid(item), hid(kind), *[DEFAULT] * 3, data) >= 0
                found = [values.show(nesting, data.raw[n * size :]) for n in range(COUNT)]
                assert found == expected, (nesting, name)


def nestings_of(leaf, depths):
    containers = "array", "record", "sequence"
    return [(*outer, leaf) for depth in depths for outer in itertools.product(containers, repeat=depth)]


@needs_1_12  # or h5py's own HDF5 would damage the input
@pytest.mark.parametrize("leaf", ["number", "string", "object"])
def test_every_nesting_is_kept(tmp_path, leaf):
    nestings = nestings_of(leaf, range(5))
    source = write_nestings(tmp_path / "in.h5", nestings)
    target = repack(source)
    assert_holds(target, nestings)
    tool("verify", source, target)


@needs_1_12
@pytest.mark.parametrize("nesting", nestings_of("standard", range(3)), ids=" ".join)
def test_the_references_of_hdf5_1_12_are_kept_or_called_too_new(tmp_path, nesting):
    source = write_nestings(tmp_path / "in.h5", [nesting])
    if tool_hdf5() < (1, 12):
        assert "too new" in refused(source)
        assert "too new" in tool("verify", source, status=1).stderr
    else:
        target = repack(source, HDF5_USE_FILE_LOCKING="FALSE")
        source.unlink()
        assert_holds(target, [nesting])


def with_fill(path, nesting, make):
    with h5py.File(path, "w") as file:
        for name in TARGETS:
            file.create_group(name)
        values, creation = Values(file), h5p.create(h5p.DATASET_CREATE)
        kind = values.type(nesting)
        assert HDF5.H5Pset_fill_value(hid(creation), hid(kind), make(values)) >= 0
        h5d.create(file.id, b"filled", kind, h5s.create_simple((COUNT,)), dcpl=creation)
    return path


def fill_of(path, nesting):
    with h5py.File(path) as file:
        values, creation = Values(file), file["filled"].id.get_create_plist()
        kind = values.type(nesting)
        data = ctypes.create_string_buffer(kind.get_size())
        assert HDF5.H5Pget_fill_value(hid(creation), hid(kind), data) >= 0
        return data.raw if nesting[-1] == "object" else values.show(nesting, data.raw)


@needs_1_12
@pytest.mark.parametrize("nesting", nestings_of("string", range(3)), ids=" ".join)
def test_a_nested_fill_value_is_kept(tmp_path, nesting):
    source = with_fill(tmp_path / "in.h5", nesting, lambda values: values.make(nesting, 7))
    assert fill_of(repack(source), nesting) == fill_of(source, nesting)


def test_a_fill_value_may_hold_only_a_null_reference(tmp_path):
    nesting, null = ("record", "object"), struct.pack("=iQ", 7, 0)
    assert fill_of(repack(with_fill(tmp_path / "null.h5", nesting, lambda _: null)), nesting) == null
    source = with_fill(tmp_path / "in.h5", nesting, lambda values: values.make(nesting, 7))
    assert "fill value is a reference" in refused(source)


@needs_1_12
@pytest.mark.parametrize("place", ["dataset", "attribute", "type", "filtered"])
def test_the_latest_format_converts_or_is_called_too_new(tmp_path, place):
    flags = np.arange(4000) % 3 == 0
    with h5py.File(tmp_path / "in.h5", "w", libver="latest") as file:
        if place == "filtered":
            file.create_dataset("item", data=field(), compression="gzip")
        else:
            (file.attrs if place == "attribute" else file)["item"] = flags.dtype if place == "type" else flags
    source = tmp_path / "in.h5"
    result = run_command(TOOL, "repack", source, tmp_path / "out.h5", check=False)
    if result.returncode == 0:
        tool("verify", source, tmp_path / "out.h5")
    else:
        assert tool_hdf5()[:2] < h5py.version.hdf5_version_tuple[:2]
        assert "too new" in result.stderr
        assert "later HDF5" in result.stderr


@needs_1_12
def test_a_reference_into_another_file_is_refused(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as other, h5py.File(tmp_path / "in.h5", "w") as file:
        for name in TARGETS:
            other.create_group(name)
        values = Values(other)
        kind = values.type(["standard"])
        dataset = h5d.create(file.id, b"far", kind, h5s.create_simple((1,)))
        assert HDF5.H5Dwrite(hid(dataset), hid(kind), *[DEFAULT] * 3, values.make(["standard"], 0)) >= 0
        HDF5.H5Rdestroy(values.kept[0])
    assert ("too new" if tool_hdf5() < (1, 12) else "another file") in refused(tmp_path / "in.h5")


def test_a_chunk_of_strings_that_is_cut_anew(tmp_path):
    words = np.array([f"word {n}" for n in range(6000)], object).reshape(60, 100)
    source = write(tmp_path / "in.h5", {"t": words}, dtype=h5py.string_dtype(), chunks=(60, 7), compression=1)
    with h5py.File(repack(source, "--chunks", "9x100")) as file:
        assert file["t"].asstr()[:].tolist() == words.tolist()

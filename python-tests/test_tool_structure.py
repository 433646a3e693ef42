"""repack keeps everything about a file but how its values are stored."""

import ctypes
import re

import h5py
import numpy as np
import pytest
from conftest import need_program, run_command
from tool_support import FILTER_ID, field, filter_ids, info, read, refused, repack, row, tool, write


def first_name(file, reference):
    """HDF5's own name for the target depends on the order in which links are stored."""
    return file.visit(lambda name: name if file[name] == file[reference] else None) or "/"


def plain(file, value):
    """A value in a form that compares across files."""
    if isinstance(value, h5py.RegionReference):
        return (first_name(file, value), file[value][value].tolist()) if value else None
    if isinstance(value, h5py.Reference):
        return first_name(file, value) if value else None
    if isinstance(value, np.ndarray | np.void) and value.dtype.hasobject:
        return [plain(file, item) for item in (value if value.dtype.names and not value.ndim else value.flat)]
    if isinstance(value, np.void) and value.dtype.names:
        return [plain(file, item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return (value.dtype, value.shape, value.tobytes())
    return value


def describe(item, seen):
    """All that h5py shows of an object and those below it, in the order in which it shows them."""
    if item in seen:
        return ("link to", seen[item])
    seen[item] = item.name
    attributes = [
        (name, item.attrs.get_id(name).dtype, plain(item.file, item.attrs[name])) for name in item.attrs
    ]
    if isinstance(item, h5py.Datatype):
        return (attributes, item.dtype)
    if isinstance(item, h5py.Dataset):
        shapes = (item.shape, item.maxshape, item.dtype, item.id.get_type().committed())
        return (attributes, shapes, plain(item.file, item[()]))
    links = {name: item.get(name, getlink=True) for name in item}
    members = [
        (name, describe(item[name], seen) if isinstance(link, h5py.HardLink) else repr(link))
        for name, link in links.items()
    ]
    return (attributes, members)


def contents(path):
    with h5py.File(path) as file:
        return describe(file["/"], {})


def add_types(file):
    padded = np.dtype({"names": ["n", "x"], "formats": ["u1", ">f8"], "offsets": [0, 8], "itemsize": 24})
    kinds = ["i1", ">u2", "i8", "f2", ">f4", "f8", "c8", "c16", "?", "S7", h5py.enum_dtype({"a": 0, "b": 1})]
    for n, dtype in enumerate(kinds):
        file[f"types/{n}"] = (np.arange(3000) % 2).astype(dtype)
    file["types/opaque"] = np.arange(900, dtype="i8").view("V8")
    file.create_dataset("types/array", (300,), dtype=("f4", (2, 3)))[:] = field((300, 2, 3))
    file["types/packed"] = np.array([(n % 99, n / 3) for n in range(500)], [("n", "u1"), ("x", "f8")])
    file.create_dataset("types/padded", (1,), padded)
    file["types/scalar"] = 2.5
    file["types/null"] = h5py.Empty("f4")
    file["types/empty"] = np.zeros((0, 5))
    file["types/text"] = "naïve"
    file.create_dataset("types/texts", data=[f"line {n}" for n in range(40000)], compression="gzip")
    ragged = file.create_dataset("types/ragged", (3,), h5py.vlen_dtype("i4"), maxshape=(None,))
    ragged[0], ragged[2] = [1, 2, 3], [4]


def add_references(file):
    target, group = file["z/data"], file["z"]
    region = target.regionref[1:3, 2, ::7]
    file.attrs["object"] = target.ref
    file.attrs["region"] = region
    file.create_dataset("a/objects", data=[group.ref, file.ref, h5py.Reference()], dtype=h5py.ref_dtype)
    file.create_dataset("a/regions", (2,), h5py.regionref_dtype)[1] = region
    record = np.dtype([("n", "i1"), ("to", h5py.ref_dtype), ("text", h5py.string_dtype())])
    file["a/records"] = np.array([(1, target.ref, "one"), (2, file["types"].ref, "two")], record)


def add_links(file):
    file["a/again"] = file["z/data"]
    file["z/loop"] = file["/"]
    file["soft"] = h5py.SoftLink("/z/data")
    file["dangling"] = h5py.SoftLink("nowhere")
    file["outside"] = h5py.ExternalLink("other file.h5", "/some/where")


def add_attributes(item):
    for n in (5, 31, 2, 17, 11, 3, 29, 7, 23, 13, 19):
        item.attrs[f"n{n}"] = n
    item.attrs["größe"] = "groß"
    item.attrs["fixed"] = np.bytes_("abc")
    item.attrs["null"] = h5py.Empty("i2")
    item.attrs["none"] = np.zeros(0)
    item.attrs["big-endian"] = np.arange(6, dtype=">f4").reshape(2, 3)


@pytest.fixture(
    params=[{}, {"track_order": True}, {"libver": ("v110", "v110")}], ids=["old", "ordered", "new"]
)
def everything(request, tmp_path):
    ordered = request.param.get("track_order")
    with h5py.File(tmp_path / "in.h5", "w", **request.param) as file:
        group = file.create_group("z", track_order=ordered)
        data = group.create_dataset("data", data=field(), maxshape=(None, 40, 50), track_order=ordered)
        for n in range(30, 0, -1):
            group.create_group(f"member {n}")
        file["z/type"] = np.dtype([("a", "i4"), ("b", "f8")])
        file["z/type"].attrs["meaning"] = "a pair"
        file.create_dataset("a/typed", data=np.ones(400, file["z/type"].dtype), dtype=file["z/type"])
        data.attrs.create("typed", np.ones(2, file["z/type"].dtype), dtype=file["z/type"])
        file["time"] = np.arange(12.0)
        file["time"].make_scale("time")
        data.dims[0].attach_scale(file["time"])
        data.dims[1].label = "y"
        for item in (file, group, data):
            add_attributes(item)
        add_types(file)
        add_references(file)
        add_links(file)
    return tmp_path / "in.h5"


def test_everything_survives_there_and_back(everything):
    there = repack(everything)
    back = repack(there, "--gzip", name="back.h5")
    assert contents(there) == contents(everything)
    assert contents(back) == contents(everything)
    tool("verify", everything, there)
    with h5py.File(there) as file:
        assert filter_ids(file["z/data"]) == [FILTER_ID]
        assert file["z/data"].dims[0][0] == file["time"]
        assert h5py.h5ds.is_attached(file["z/data"].id, file["time"].id, 0)


def test_h5dump_shows_the_same_header(everything):
    def header(path):
        text = run_command(need_program("h5dump"), "-H", "-q", "creation_order", path, check=False).stdout
        return text.split("\n", 1)[1]

    assert 'DATATYPE  "/z/type"' in header(everything)
    assert header(repack(everything)) == header(everything)


def test_the_same_input_gives_the_same_file(everything):
    assert repack(everything).read_bytes() == repack(everything, name="again.h5").read_bytes()


def test_the_user_block_is_kept(tmp_path):
    source, block = tmp_path / "in.mat", b"MATLAB 7.3 MAT-file" + bytes(range(256)) * 7
    with h5py.File(source, "w", userblock_size=2048) as file:
        file.create_dataset("t", data=field((40, 100, 100)), chunks=(8, 50, 50))
    with open(source, "r+b") as file:
        file.write(block)
    target = repack(source)
    assert target.read_bytes()[:2048] == source.read_bytes()[:2048]
    assert contents(target) == contents(source)
    tool("verify", target)


def test_virtual_datasets_stay_virtual_and_their_sources_untouched(tmp_path):
    part = write(tmp_path / "part.h5", {"t": field((40, 50))})
    before = part.read_bytes()
    layout = h5py.VirtualLayout((4, 40, 50), "f4")
    for n, name in enumerate(["part.h5", ".", "gone.h5"]):
        layout[n] = h5py.VirtualSource(name, "t", (40, 50))
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["t"] = field((40, 50), seed=1)
        file.create_virtual_dataset("all", layout, fillvalue=-5).attrs["units"] = "K"
    target = repack(tmp_path / "in.h5")
    assert contents(target) == contents(tmp_path / "in.h5")
    with h5py.File(target) as file:
        assert [source.file_name for source in file["all"].virtual_sources()] == ["part.h5", ".", "gone.h5"]
    tool("verify", tmp_path / "in.h5", repack(tmp_path / "in.h5", "--abs", "0.1", name="lossy.h5"))
    assert part.read_bytes() == before


def test_files_that_the_copy_would_not_find_are_named(tmp_path):
    layout = h5py.VirtualLayout((9,), "f4")
    layout[:] = h5py.VirtualSource("part.h5", "t", (9,))
    write(tmp_path / "part.h5", {"t": field((9,))})
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_virtual_dataset("all", layout)
        file["link"] = h5py.ExternalLink("part.h5", "t")
        file["self"] = h5py.ExternalLink("in.h5", "all")
    (tmp_path / "far").mkdir()
    near, far = (tool("repack", "in.h5", name, cwd=tmp_path).stderr for name in ("out.h5", "far/out.h5"))
    assert re.findall(r"(\S+) needs part.h5", far) == ["/all", "/link"]
    assert "part.h5" not in near
    assert "/self refers to its own file" in near


def test_external_data_moves_into_the_file(tmp_path):
    raw = tmp_path / "values.raw"
    raw.write_bytes(field().tobytes())
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("t", field().shape, "f4", external=[(str(raw), 0, field().nbytes)])
    target = repack(tmp_path / "in.h5")
    assert raw.read_bytes() == field().tobytes()
    raw.unlink()
    np.testing.assert_array_equal(read(target, "t"), field())


def test_fill_values_comments_and_a_type_with_no_name(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["type"] = np.dtype("f4")
        file["type"].attrs["note"] = 7
        for name in "ab":
            file.create_dataset(name, data=field(), dtype=file["type"], fillvalue=-9.5)
        del file["type"]
        file.create_dataset("texts", (4,), h5py.string_dtype(), fillvalue="none")[1] = "one"
        file.id.set_comment(b"a", b"as measured")
    with h5py.File(repack(tmp_path / "in.h5")) as file:
        assert list(file) == ["a", "b", "texts"]
        assert file["a"].fillvalue == -9.5
        assert file["texts"][:].tolist() == [b"none", b"one", b"none", b"none"]
        assert file.id.get_comment(b"a") == b"as measured"
        types = [h5py.Datatype(file[name].id.get_type()) for name in "ab"]
        assert types[0].attrs["note"] == 7
        assert h5py.h5o.get_info(types[0].id).addr == h5py.h5o.get_info(types[1].id).addr


def test_a_large_attribute_added_to_a_file_of_the_oldest_format(tmp_path):
    source = write(tmp_path / "in.h5", {"t": field()})
    with h5py.File(source, "a", libver=("v108", "v110")) as file:
        file.create_group("later").attrs["table"] = np.arange(20000.0)
    assert contents(repack(source)) == contents(source)


def test_a_reference_to_a_deleted_object_becomes_null(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.attrs["gone"] = file.create_group("gone").ref
        del file["gone"]
    assert "no longer exist" in tool("repack", tmp_path / "in.h5", tmp_path / "out.h5").stderr
    with h5py.File(tmp_path / "out.h5") as file:
        assert not file.attrs["gone"]


def test_groups_nested_deeply(tmp_path):
    name = "/g" * 1500 + "/t"
    source = write(tmp_path / "in.h5", {name: field()})
    np.testing.assert_array_equal(read(repack(source), name), field())


@pytest.fixture
def hdf5():
    """The HDF5 that h5py uses, for calls that h5py lacks."""
    return ctypes.CDLL(h5py.h5.__file__)


def hid(item):
    return ctypes.c_int64(item.id)


def test_the_references_of_hdf5_1_12(tmp_path, hdf5):
    if h5py.version.hdf5_version_tuple < (1, 12):
        pytest.skip("h5py's HDF5 is older than 1.12")
    default, references = ctypes.c_int64(0), (ctypes.c_uint64 * 8 * 4)()
    standard = ctypes.c_int64.in_dll(hdf5, "H5T_STD_REF_g")
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("t", data=field()).attrs["units"] = "K"
        region, space = file["t"].id.get_space(), h5py.h5s.create_simple((4,))
        region.select_hyperslab((1, 2, 3), (2, 2, 2))
        hdf5.H5Rcreate_object(hid(file.id), b"t", default, references[0])
        hdf5.H5Rcreate_region(hid(file.id), b"t", hid(region), default, references[1])
        hdf5.H5Rcreate_attr(hid(file.id), b"t", b"units", default, references[2])
        hdf5.H5Dcreate2.restype = ctypes.c_int64
        dataset = ctypes.c_int64(hdf5.H5Dcreate2(hid(file.id), b"to", standard, hid(space), *[default] * 3))
        assert hdf5.H5Dwrite(dataset, standard, *[default] * 3, references) >= 0
        hdf5.H5Dclose(dataset)
        for reference in references[:3]:
            hdf5.H5Rdestroy(reference)
    if row(tool("doctor").stdout, "HDF5")[0].startswith("1.10."):
        assert "/to in " in refused(tmp_path / "in.h5")
        return
    target = repack(tmp_path / "in.h5")
    tool("verify", tmp_path / "in.h5", target)
    (tmp_path / "in.h5").unlink()
    with h5py.File(target) as file:
        dataset = file["to"]
        assert hdf5.H5Dread(hid(dataset.id), standard, *[default] * 3, references) >= 0
        hdf5.H5Ropen_object.restype = ctypes.c_int64
        assert [hdf5.H5Rget_type(reference) for reference in references[:3]] == [2, 3, 4]
        for reference in references[:3]:
            assert h5py.h5i.wrap_identifier(hdf5.H5Ropen_object(reference, default, default)) == file["t"].id
            hdf5.H5Rdestroy(reference)


def test_a_link_of_a_programs_own_class(tmp_path, hdf5):
    follow = ctypes.CFUNCTYPE(ctypes.c_int64)(lambda: -1)
    link_class = (ctypes.c_int * 2)(1, 200), (ctypes.c_void_p * 7)()
    link_class[1][4] = ctypes.cast(follow, ctypes.c_void_p)
    assert hdf5.H5Lregister(b"".join(map(bytes, link_class))) >= 0
    value, default = b"the link's own bytes", ctypes.c_int64(0)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        place, size = hid(file.id), ctypes.c_size_t(len(value))
        assert hdf5.H5Lcreate_ud(place, b"own", 200, value, size, default, default) >= 0
    target = repack(tmp_path / "in.h5")
    assert value in target.read_bytes()
    with h5py.File(target) as file:
        assert file.id.links.get_info(b"own").type == 200


def test_a_paged_file_stays_paged(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w", fs_strategy="page", fs_persist=True, fs_page_size=8192) as file:
        file["t"] = field()
    with h5py.File(repack(tmp_path / "in.h5")) as file:
        assert file.id.get_create_plist().get_file_space_page_size() == 8192
        np.testing.assert_array_equal(file["t"], field())


def test_a_virtual_dataset_that_grows_with_its_source(tmp_path):
    write(tmp_path / "part.h5", {"t": field((30, 4))}, maxshape=(None, 4))
    layout = h5py.VirtualLayout((1, 4), "f4", maxshape=(None, 4))
    part = h5py.VirtualSource("part.h5", "t", (1, 4), maxshape=(None, 4))
    layout[: h5py.h5s.UNLIMITED] = part[: h5py.h5s.UNLIMITED]
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_virtual_dataset("all", layout)
    target = repack(tmp_path / "in.h5")
    write(tmp_path / "part.h5", {"t": field((45, 4))}, maxshape=(None, 4))
    np.testing.assert_array_equal(read(target, "all"), field((45, 4)))


def test_an_empty_file(tmp_path):
    assert info(repack(write(tmp_path / "in.h5", {}))) == {}

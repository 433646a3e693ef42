"""verify, with two files and with one."""

import struct

import h5py
import numpy as np
import pytest
from conftest import need_program, run_command
from tool_support import (
    FILTER_ID,
    damage_chunk,
    field,
    largest_error,
    read,
    refused,
    repack,
    row,
    tool,
    write,
)


def pair(folder, original, changed, setting=(0,)):
    """Two files. The second declares a setting, but holds exactly `changed`, in a chunk stored raw."""
    original, changed = np.asarray(original), np.asarray(changed)
    with h5py.File(folder / "copy.h5", "w") as file:
        options = {"chunks": changed.shape, "compression": FILTER_ID, "compression_opts": setting}
        dataset = file.create_dataset("t", changed.shape, changed.dtype, **options)
        dataset.id.write_direct_chunk((0,) * changed.ndim, changed.tobytes(), filter_mask=1)
    return write(folder / "in.h5", {"t": original}), folder / "copy.h5"


def test_the_errors_and_the_psnr(tmp_path, backend):
    values = field((30, 100, 110))
    values[0, 0, :2] = np.nan, -999
    source = write(tmp_path / "in.h5", {"t": values, "exact": values}, fillvalue=-999)
    target = repack(source, "--abs", "t=0.5")
    data, returned = values.ravel()[2:].astype("f8"), read(target, "t").ravel()[2:]
    assert largest_error(data, returned) > 0
    psnr = 20 * np.log10(np.ptp(data) / np.sqrt(np.mean((data - returned) ** 2)))
    table = tool("verify", source, target, H5WARP_BACKEND=backend).stdout
    assert row(table, "/t") == [
        "abs",
        "0.5",
        f"{largest_error(data, returned):.6g}",
        f"{np.mean(np.abs(data - returned)):.6g}",
        f"{psnr:.2f}",
        "dB",
        "ok",
    ]
    assert row(table, "/exact") == ["lossless", "0", "0", "inf", "dB", "ok"]


ABS_HALF, REL_QUARTER = (1, 5, 1), (2, 25, 2)
OTHER_NAN = np.array(0x7FF8000000000001).view("f8")


@pytest.mark.parametrize(
    ("original", "changed", "setting", "status"),
    [
        (1.0, 1.5, ABS_HALF, 0),
        (1.0, np.nextafter(1.5, 2), ABS_HALF, 1),
        (1e-30, 0.5, ABS_HALF, 0),
        (-1e-30, 0.5, ABS_HALF, 1),  # the difference rounds to the bound
        (0.5, -1e-30, ABS_HALF, 1),
        (-8.0, -10.0, REL_QUARTER, 0),
        (-8.0, -10.001, REL_QUARTER, 1),
        (0.0, 1e-300, REL_QUARTER, 1),
        (1.0, np.nan, ABS_HALF, 1),
        (np.nan, 1.0, ABS_HALF, 1),
        (np.nan, OTHER_NAN, ABS_HALF, 1),
        (np.inf, np.inf, ABS_HALF, 0),
        (np.inf, -np.inf, ABS_HALF, 1),
        (0.0, -0.0, (0,), 1),
        (1 + 1j, 1.5 + 0.5j, ABS_HALF, 0),
        (1 + 1j, 1 + 1.6j, ABS_HALF, 1),
        (np.float16(2e-7), np.float16(3e-7), REL_QUARTER, 1),
        (2**62, 2**62 + 1, ABS_HALF, 1),
        (b"abc", b"abd", (0,), 1),
    ],
)
def test_the_bound_is_tested_exactly(tmp_path, original, changed, setting, status):
    tool("verify", *pair(tmp_path, [original], [changed], setting), status=status)


def test_mismatches_are_counted_and_placed(tmp_path):
    changed = field((30, 100, 110))
    changed[27, 3, 9] += 1
    changed[29, 0, 0] += 2
    result = tool("verify", *pair(tmp_path, field((30, 100, 110)), changed, ABS_HALF), status=1)
    assert "2 values outside the bound, first at (27, 3, 9)" in result.stdout


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"u": field()}, "missing"),
        ({"t": field()[1:]}, "shapes differ"),
        ({"t": field(dtype="f8")}, "types differ"),
    ],
)
def test_datasets_that_do_not_correspond(tmp_path, other, cause):
    files = write(tmp_path / "a.h5", {"t": field()}), write(tmp_path / "b.h5", other)
    assert cause in tool("verify", *files, status=1).stdout


def test_strings_sequences_and_references_are_compared(tmp_path):
    for n in (0, 1):
        with h5py.File(tmp_path / f"{n}.h5", "w") as file:
            file["text"] = ["same", f"not {n}"]
            file.create_dataset("ragged", (1,), h5py.vlen_dtype("i4"))[0] = [1, n]
            file["object"] = [file[("text", "ragged")[n]].ref]
            file.create_dataset("region", (1,), h5py.regionref_dtype)[0] = file["text"].regionref[n : n + 1]
    assert "4 of 4 datasets" in tool("verify", tmp_path / "0.h5", tmp_path / "1.h5", status=1).stdout


@pytest.mark.parametrize(("fill", "extra"), [(1, False), (0, True)])
def test_unwritten_space_is_compared(tmp_path, fill, extra):
    with h5py.File(tmp_path / "a.h5", "w") as a, h5py.File(tmp_path / "b.h5", "w") as b:
        a.create_dataset("t", (100,), "f4", chunks=(10,))[:10] = 5
        b.create_dataset("t", (100,), "f4", chunks=(10,), fillvalue=fill)[:10] = 5
        if extra:
            b["t"][77] = 5
    tool("verify", tmp_path / "a.h5", tmp_path / "b.h5", status=1)


def test_unwritten_strings_with_a_fill_value_are_compared(tmp_path):
    """netCDF gives every string variable a fill value."""
    for fill in "ab":
        with h5py.File(tmp_path / f"{fill}.h5", "w") as file:
            file.create_dataset("t", (30,), h5py.string_dtype(), chunks=(10,), fillvalue=fill)[:10] = "text"
    tool("verify", tmp_path / "a.h5", repack(tmp_path / "a.h5"))
    assert "first at (10)" in tool("verify", tmp_path / "a.h5", tmp_path / "b.h5", status=1).stdout


@pytest.mark.parametrize(
    "options",
    [
        {"compression": FILTER_ID},
        {"compression": FILTER_ID, "shuffle": True, "fletcher32": True},
        {"compression": "gzip"},
        {"fletcher32": True},
    ],
)
def test_damaged_chunks_are_named(tmp_path, options):
    path = write(tmp_path / "in.h5", {"t": field(), "u": field()}, chunks=(4, 20, 50), **options)
    assert row(tool("verify", path).stdout, "/t") == ["6", "ok"]
    damage_chunk(path, "t", (4, 20, 0))
    damage_chunk(path, "t", (8, 0, 0))
    said = tool("verify", path, status=1).stdout
    named = [
        line.split(" is damaged")[0] for line in said.splitlines() if " is damaged" in line and line[0] == "/"
    ]
    assert named == ["/t: chunk at (4, 20, 0)", "/t: chunk at (8, 0, 0)"]
    assert row(said, "/u") == ["6", "ok"]


def test_an_intact_chunk_of_another_dataset_is_damage(tmp_path):
    path = write(tmp_path / "in.h5", {"t": field((50,)), "u": field((60,))}, compression=FILTER_ID)
    with h5py.File(path, "r+") as file:
        file["t"].id.write_direct_chunk((0,), file["u"].id.read_direct_chunk((0,))[1])
    assert "240 bytes where 200 are expected" in tool("verify", path, status=1).stdout


def test_a_bad_setting_is_not_called_damage(tmp_path):
    path = write(tmp_path / "in.h5", {"t": field()}, compression=FILTER_ID, fletcher32=True)
    result = tool("verify", path, status=1, H5WARP_BACKEND="cuda")
    assert "H5WARP_BACKEND" in result.stderr
    assert "damaged" not in result.stdout + result.stderr


@pytest.mark.parametrize(("version", "cause"), [(0, "are damaged"), (3, "too new")])
def test_cd_values_that_cannot_be_read_do_not_pass_for_lossless(tmp_path, version, cause):
    path = write(tmp_path / "in.h5", {"t": field()}, compression=FILTER_ID, compression_opts=(1, 1, 2))
    old, new = (struct.pack("<4I", 1, 1, 2, 0x57525000 + each) for each in (1, version))
    path.write_bytes(path.read_bytes().replace(old, new))
    for said in tool("info", path, status=1).stderr, tool("verify", path, status=1).stderr, refused(path):
        assert "/t" in said
        assert cause in said


def test_damage_fails_one_dataset_of_a_comparison(tmp_path, backend):
    source = write(tmp_path / "in.h5", {"t": field(), "u": field()})
    target = repack(source)
    damage_chunk(target, "t", (0, 0, 0))
    said = tool("verify", source, target, status=1, H5WARP_BACKEND=backend).stdout
    assert "unreadable:" in row(said, "/t")
    assert row(said, "/u")[-1] == "ok"


def test_data_with_no_checksum_is_not_called_sound(tmp_path):
    for path in pair(tmp_path, field(), field()):
        said = tool("verify", path).stdout
        assert row(said, "/t") == ["0", "no", "checksums"]
        assert "nothing was checked" in said


def annotated(path):
    with h5py.File(path, "w") as file:
        file["g/t"] = file["again"] = file.create_dataset("t", data=field((9,)))
        file["u"] = field((9,))
        file["type"] = np.dtype("i4")
        file["soft"], file["dangling"] = h5py.SoftLink("/t"), h5py.SoftLink("/nowhere")
        file["outside"] = h5py.ExternalLink("absent.h5", "/t")
        for name in "/", "g", "t", "type":
            file[name].attrs.update(scale=2.0, units="K", missing=np.nan, about=file["u"].ref)
        file.attrs["part"] = file["u"].regionref[[1, 2, 7]]
        add_virtual(file, "t", np.s_[:4])
    return path


def add_virtual(file, name, part, fill=0):
    layout = h5py.VirtualLayout((4,), "f4")
    layout[:] = h5py.VirtualSource(".", name, (9,))[part]
    file.pop("virtual", None)
    file.create_virtual_dataset("virtual", layout, fillvalue=fill)


def replace(file, name, item):
    del file[name]
    file[name] = item


def annotate(name, **attributes):
    return lambda file: file[name].attrs.update(attributes)


@pytest.mark.parametrize(
    ("change", "place", "verdict"),
    [
        (annotate("t", scale=3.0), "/again, attribute scale", "the values differ"),
        (annotate("g", scale=np.float32(2)), "/g, attribute scale", "the types differ"),
        (annotate("g", units=b"K"), "/g, attribute units", "the types differ"),
        (annotate("/", scale=[2.0]), "/, attribute scale", "the shapes differ"),
        (annotate("type", units="C"), "/type, attribute units", "the values differ"),
        (annotate("u", add_offset=1), "/u, attribute add_offset", "not in the original"),
        (lambda f: f.attrs.pop("units"), "/, attribute units", "missing"),
        (lambda f: f.attrs.update(about=f["t"].ref), "/, attribute about", "the values differ"),
        (
            lambda f: f.attrs.update(part=f["u"].regionref[[1, 6, 7]]),
            "/, attribute part",
            "the values differ",
        ),
        (lambda f: f.id.set_comment(b"g", b"new"), "/g", "the comments differ"),
        (lambda f: f.pop("g"), "/g", "missing"),
        (lambda f: f.id.unlink(b"dangling"), "/dangling", "missing"),
        (lambda f: f.create_group("g/more"), "/g/more", "not in the original"),
        (lambda f: replace(f, "soft", h5py.SoftLink("/u")), "/soft", "the link leads elsewhere"),
        (lambda f: replace(f, "soft", f["t"]), "/soft", "the kinds of link differ"),
        (lambda f: replace(f, "g/t", f["u"]), "/g/t", "the link leads elsewhere"),
        (
            lambda f: replace(f, "outside", h5py.ExternalLink("b", "/t")),
            "/outside",
            "the link leads elsewhere",
        ),
        (lambda f: replace(f, "type", np.dtype("u4")), "/type", "the types differ"),
        (lambda f: replace(f, "type", 1), "/type", "the kinds of object differ"),
        (lambda f: add_virtual(f, "u", np.s_[:4]), "/virtual", "the sources differ"),
        (lambda f: add_virtual(f, "t", np.s_[1:5]), "/virtual", "the sources differ"),
        (lambda f: add_virtual(f, "t", np.s_[:4], fill=1), "/virtual", "the fill values differ"),
    ],
)
def test_attributes_links_and_types_are_compared(tmp_path, change, place, verdict):
    source, target = annotated(tmp_path / "in.h5"), annotated(tmp_path / "out.h5")
    tool("verify", source, target)
    with h5py.File(target, "a") as file:
        change(file)
    lines = [" ".join(line.split()) for line in tool("verify", source, target, status=1).stdout.splitlines()]
    assert f"{place} - - - - FAILED: {verdict}" in lines


def test_an_attribute_of_h5warps_own_is_no_difference(tmp_path):
    source = annotated(tmp_path / "in.h5")
    with h5py.File(repack(source), "a") as file:
        file["t"].attrs["h5warp_bound"] = "abs 0.1"
    assert "FAILED" not in tool("verify", source, tmp_path / "out.h5").stdout


def test_a_copy_by_another_netcdf_library_passes(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "in.nc", "w") as file:
        file.createDimension("x", 9)
        for name in "xt":
            file.createVariable(name, "f4", "x")[:] = field((9,))
    run_command(need_program("nccopy"), tmp_path / "in.nc", tmp_path / "out.nc")
    assert "FAILED" not in tool("verify", tmp_path / "in.nc", tmp_path / "out.nc").stdout


def test_an_attribute_that_cannot_be_read_fails(tmp_path):
    source = annotated(tmp_path / "in.h5")
    target = repack(source)
    target.write_bytes(target.read_bytes().replace(b"GCOL", b"????"))  # the heap that holds the strings
    for files in [source, target], [target]:
        assert "out.h5" in tool("verify", *files, status=1).stderr


def test_files_in_the_wrong_order_are_called_so(tmp_path):
    source = write(tmp_path / "in.h5", {"t": field()})
    result = tool("verify", repack(source, "--abs", "0.1"), source, status=1)
    assert "the original goes first" in result.stdout

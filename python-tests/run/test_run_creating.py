"""Which datasets the launcher compresses, with which bound and chunks, and what its summary says of them."""

import re

import h5py
import numpy as np
import pytest
from run_support import field, filters_of, largest_error, launch_python, line_with, settings_in


def test_numbers_of_every_kind_are_compressed_without_loss(tmp_path):
    kinds = ["u1", "<i2", ">i4", "i8", "f2", ">f4", "f8", "c8", "c16", "?", "longdouble"]
    code = f"""
        with h5py.File("a.h5", "w") as f:
            for kind in {kinds}:
                f.create_dataset(kind, data=(field(300, 300) - 270).astype(kind))
            f["anonymous"] = field(300, 300)
            f.create_dataset("vectors", (20000,), "(3,)f4")[...] = field(20000, 3)
    """
    summary = launch_python(tmp_path, code).stderr
    assert settings_in(tmp_path / "a.h5") == dict.fromkeys([*kinds, "anonymous", "vectors"], 0)
    with h5py.File(tmp_path / "a.h5") as file:
        for kind in kinds:
            assert np.array_equal(file[kind][...], (field(300, 300) - 270).astype(kind))
        assert np.array_equal(file["vectors"][...], field(20000, 3))
    assert "compressed 13 new datasets" in summary


def test_integers_take_a_bound_when_asked_but_flags_do_not(tmp_path):
    code = """
        with h5py.File("a.h5", "w") as f:
            for name, kind in ("counts", "u2"), ("qc_flags", "u2"), ("t", "f4"):
                f.create_dataset(name, data=(9 * field(300, 300)).astype(kind))
    """
    launch_python(tmp_path, code, "--integers", "--abs", "2")
    with h5py.File(tmp_path / "a.h5") as file:
        modes = {name: file[name].id.get_create_plist().get_filter(0)[2][0] for name in file}
        assert modes == {"counts": 35, "qc_flags": 0, "t": 3}
        assert largest_error(tmp_path / "a.h5", "counts", (9 * field(300, 300)).astype("u2")) == 2


def test_the_fast_level_reaches_the_stored_chunks(tmp_path):
    code = """
        with h5py.File("a.h5", "w") as f:
            f.create_dataset("t", data=field(300, 300))
            f.create_dataset("n", data=field(300, 300).astype("i4"))
    """
    launch_python(tmp_path, code, "--level", "fast", "--abs", "0.01")
    assert 0 < largest_error(tmp_path / "a.h5", "t", field(300, 300)) <= 0.01
    with h5py.File(tmp_path / "a.h5") as file:
        assert np.array_equal(file["n"][...], field(300, 300).astype("i4"))
        for dataset in file.values():
            assert dataset.id.read_direct_chunk((0, 0))[1][3:5] == bytes([2, 4])  # the version and the method


def test_the_summary_gives_the_bytes_and_the_files_ratio(tmp_path):
    code = """
        with h5py.File("a.h5", "w") as f:
            f.create_dataset("whole", data=field(8, 256, 256))
            rows = f.create_dataset("rows", (2048, 256), "f4")
            for i, row in enumerate(field(2048, 256)):
                rows[i] = row
    """
    summary = launch_python(tmp_path, code, "--abs", "0.05").stderr
    ratio = float(re.search(r"wrote 4\.0 MiB as .*, ratio ([\d.]+)", summary)[1])
    with h5py.File(tmp_path / "a.h5") as file:
        assert ratio == pytest.approx(2**22 / sum(d.id.get_storage_size() for d in file.values()), abs=0.01)
    assert line_with(summary, "lossy, abs 0.05").endswith(": /whole, /rows")
    assert len(summary.splitlines()) == 2


def test_what_is_unsafe_or_useless_is_left_alone_with_its_reason(tmp_path):
    code = """
        a = field(300, 300)
        def with_properties(f, name, change):
            creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            change(creation)
            f.create_dataset(name, data=a, dcpl=creation)
        with h5py.File("a.h5", "w") as f:
            f.create_dataset("small", data=a[:10])
            f.create_dataset("scalar", data=1.5)
            f.create_dataset("crumbs", data=a, chunks=(1, 10))
            f.create_dataset("series", (0,), "f8", maxshape=(None,), chunks=(200,))
            f.create_dataset("text", data=np.full(20000, b"abcdefgh"))
            f.create_dataset("ragged", (20000,), h5py.vlen_dtype("f4"))
            f.create_dataset("gzip", data=a, compression=4)
            f.create_dataset("checked", data=a, fletcher32=True)
            f.create_dataset("outside", data=a, external=[("raw.bin", 0, a.nbytes)])
            f.create_dataset("private/x", data=a)
            with_properties(f, "early", lambda p: p.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY))
            assert f["early"].id.get_offset() and f["private/x"].id.get_offset()
            layout = h5py.VirtualLayout(a.shape, "f4")
            layout[:] = h5py.VirtualSource(f["gzip"])
            f.create_virtual_dataset("virtual", layout)
        with h5py.File("b.h5", "w", libver="latest") as f:
            f.create_dataset("growing", data=a, maxshape=(None, 300))
            f.create_dataset("fixed", data=a)
            f.swmr_mode = True
    """
    summary = launch_python(tmp_path, code, "--exclude", "private/*", "--abs", "1").stderr
    assert set(settings_in(tmp_path / "a.h5").values()) == {None}
    assert settings_in(tmp_path / "b.h5") == {"growing": None, "fixed": 1}
    for reason, names in {
        "small": "/small, /scalar, /crumbs, /series",
        "not numeric": "/text, /ragged",
        "filters of their own": "/gzip, /checked",
        "special storage": "/outside",
        "excluded": "/private/x",
        "early allocation": "/early",
        "SWMR": "/growing",
    }.items():
        assert f": {names}" in line_with(summary, reason)


def test_a_bound_with_no_name_spares_what_may_be_a_coordinate(tmp_path):
    code = """
        with h5py.File("a.h5", "w") as f:
            for name in "t", "grid/lat2d", "lonCell":
                f.create_dataset(name, data=field(300, 300))
            f.create_dataset("line", data=field(90000))
            f.create_dataset("counts", data=field(300, 300).astype("i4"))
            f["anonymous"] = field(300, 300)
    """
    summary = launch_python(tmp_path, code, "--rel", "1%").stderr
    spared = ["grid/lat2d", "lonCell", "line", "counts", "anonymous"]
    assert settings_in(tmp_path / "a.h5") == {"t": 0.01, **dict.fromkeys(spared, 0)}
    assert line_with(summary, "lossy, rel 0.01").endswith(": /t")
    assert line_with(summary, "coordinates").endswith(": /grid/lat2d, /lonCell")
    assert line_with(summary, "no name at creation").endswith(": 1")


def test_a_path_beats_a_glob_and_a_later_glob_an_earlier_one(tmp_path):
    code = """
        with h5py.File("a.h5", "w") as f:
            group = f.create_group("g")
            for name in "temp1", "temp2", "./temp3", "other", "a=b c":
                group.create_dataset(name, data=field(300, 300))
            group.create_dataset("/time", data=field(90000))
    """
    rules = ["/g/temp1=0.5", "g/*=0.25", "*/temp*=0,125", "time=2", "g/a=b c=4", "typo*=1"]
    options = [word for rule in rules for word in ("--abs", rule)]
    summary = launch_python(tmp_path, code, *options, "--lossless", "g/temp2").stderr
    expected = {"g/temp1": 0.5, "g/temp2": 0, "g/temp3": 0.125, "g/other": 0.25, "g/a=b c": 4, "time": 2}
    assert settings_in(tmp_path / "a.h5") == expected
    assert 0 < largest_error(tmp_path / "a.h5", "g/temp3", field(300, 300)) <= 0.125
    assert line_with(summary, "matched").endswith("matched 'typo*'")
    assert "lossy, other bounds" in summary


def test_chunks_suit_planes_and_the_programs_own_are_kept(tmp_path):
    code = """
        with h5py.File("a.h5", "w") as f:
            f.create_dataset("planes", (5, 7, 512, 512), "f4")
            f.create_dataset("own", (64, 64, 64), "f4", chunks=(8, 16, 32))
            f.create_dataset("steps", (0, 64, 64), "f4", chunks=(1, 64, 64), maxshape=(None, 64, 64))
    """
    launch_python(tmp_path, code)
    assert settings_in(tmp_path / "a.h5") == {"planes": 0, "own": 0, "steps": 0}
    with h5py.File(tmp_path / "a.h5") as file:
        assert [file[name].chunks for name in ("planes", "own", "steps")] == [
            (1, 1, 512, 512),
            (8, 16, 32),
            (1, 64, 64),
        ]


GZIP_AND_PLAIN = """
    with h5py.File("a.h5", "w") as f:
        filters = dict(compression=6, shuffle=True, fletcher32=True)
        f.create_dataset("gzip", data=field(600, 300), chunks=(100, 300), **filters)
        f.create_dataset("lzf", data=field(600, 300), compression="lzf")
        f.create_dataset("plain", data=field(600, 300))
    with h5py.File("a.h5") as f:
        d = f["gzip"]
        assert (d.compression, d.compression_opts, d.shuffle, d.fletcher32) == ("gzip", 6, True, True)
        assert (f["plain"].compression, f["plain"].shuffle) == (None, False)
        assert all((d[...] == field(600, 300)).all() for d in f.values())
"""


@pytest.mark.parametrize(
    ("options", "of_gzip", "of_plain"),
    [
        ([], [2, 1, 3], [41700]),
        (["--replace"], [41700], [41700]),
        (["--gzip"], [2, 1, 3], [2, 1]),
        (["--keep"], [2, 1, 3], []),
    ],
)
def test_what_becomes_of_gzip_and_of_the_rest(tmp_path, options, of_gzip, of_plain):
    summary = launch_python(tmp_path, GZIP_AND_PLAIN, *options).stderr
    with h5py.File(tmp_path / "a.h5") as file:
        assert [filters_of(file[name]) for name in ("gzip", "lzf", "plain")] == [of_gzip, [32000], of_plain]
        assert all(np.array_equal(dataset[...], field(600, 300)) for dataset in file.values())
    assert "in batches" in summary


def test_a_name_cannot_steer_the_terminal(tmp_path):
    code = r"""
        with h5py.File("a.h5", "w") as f:
            f.create_dataset("température\x1b[2J\n\u202e\x9b%s%n", data=field(300, 300))
            f.create_dataset("x" * 5000, data=field(300, 300))
    """
    line = line_with(launch_python(tmp_path, code, "--abs", "1").stderr, "lossy")
    assert line.endswith(r": /température\x1b[2J\x0a\xe2\x80\xae\xc2\x9b%s%n, ..." + "x" * 60)

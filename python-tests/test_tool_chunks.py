"""The chunks that repack picks, the ways in which it reads and writes them, and its report."""

import math
import os
import pty
import subprocess

import h5py
import numpy as np
import pytest
from conftest import need_program, run_command
from tool_support import (
    MIB,
    TOOL,
    field,
    filter_ids,
    info,
    read,
    refused,
    repack,
    row,
    stored_chunks,
    tool,
    write,
)


def picked(folder, shape, *words, **options):
    """The chunks picked for a float32 dataset, which need not be written for that."""
    with h5py.File(folder / "in.h5", "w") as file:
        file.create_dataset("t", shape, "f4", **options)
    return tuple(info(repack(folder / "in.h5", *words))["/t"]["chunks"])


@pytest.mark.parametrize(
    "shape",
    [
        (512, 512, 512),
        (1000, 721, 1440),
        (10**8,),
        (9000, 7001),
        (10**7, 3),
        (50, 37, 181, 360),
        (2, 5000, 5000),
    ],
)
def test_new_chunks_are_up_to_4_mib_and_near_cubic(tmp_path, shape):
    chunk = picked(tmp_path, shape)
    assert 2 * MIB <= 4 * math.prod(chunk) <= 4 * MIB
    assert chunk[-1] >= min(45, shape[-1])
    cut = [extent for extent, whole in zip(chunk[:-1], shape, strict=False) if extent < whole]
    assert not cut or max(chunk[:-1]) <= 2 * min(cut)
    padded = math.prod(-(-whole // extent) * extent for extent, whole in zip(chunk, shape, strict=True))
    assert padded <= 1.1 * math.prod(shape)


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        ((91, 91, 91), {}, (91, 91, 91)),
        ((100, 721, 1440), {"chunks": (1, 721, 1440), "maxshape": (None, 721, 1440)}, (1, 721, 1440)),
        ((256, 4096, 4096), {"chunks": (1, 4096, 4096), "compression": "gzip"}, (1, 4096, 4096)),
        ((9000, 64, 64), {"chunks": (1, 64, 64)}, (1, 64, 64)),
        ((9000, 90, 90), {"chunks": (9000, 1, 1)}, (9000, 1, 1)),
        # Tiny chunks are merged: within a frame if that is enough, and never past the present extent.
        ((9000, 512, 512), {"chunks": (1, 16, 16)}, (1, 128, 128)),
        ((9000, 64, 64), {"chunks": (1, 1, 64)}, (1, 64, 64)),
        ((4096, 32, 32), {"chunks": (1, 32, 32)}, (16, 32, 32)),
        ((3, 32, 32), {"chunks": (1, 32, 32), "maxshape": (None, 32, 32)}, (3, 32, 32)),
        ((0, 4), {"chunks": (1, 4), "maxshape": (None, 4)}, (1, 4)),
        ((2**20,), {"chunks": (1024,)}, (16384,)),
        # Huge ones are cut.
        ((9, 8192, 8192), {"chunks": (1, 8192, 8192)}, (1, 1024, 1024)),
    ],
)
def test_the_chunks_of_the_input_stay_unless_tiny_or_huge(tmp_path, shape, options, expected):
    assert picked(tmp_path, shape, **options) == expected


@pytest.mark.parametrize(
    ("words", "expected"),
    [(["keep"], (1, 4)), (["t=KEEP", "9x4"], (1, 4)), (["keep", "9x4"], (9, 4)), (["keep", "*=9x2"], (9, 2))],
)
def test_chunks_keep(tmp_path, words, expected):
    assert picked(tmp_path, (9000, 4), *(f"--chunks={each}" for each in words), chunks=(1, 4)) == expected


def test_chunks_keep_still_compresses_a_dataset_that_has_none(tmp_path):
    assert picked(tmp_path, (9000, 4), "--chunks", "keep") == (9000, 4)


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.h5", {"t": field(), "u": field(), "line": field((900,)), "tiny": field((9,))})


@pytest.mark.parametrize("text", ["4x10x25", "4,10,25", "(4, 10, 25)", "[4,10,25]", "4 X 10 X 25"])
def test_spellings_of_chunks(source, text):
    chunks = {name: entry["chunks"] for name, entry in info(repack(source, "--chunks", text)).items()}
    assert chunks == {"/t": [4, 10, 25], "/u": [4, 10, 25], "/line": [900], "/tiny": None}


def test_chunks_by_name_and_by_rank_are_cut_to_the_dataset(source):
    found = info(repack(source, "--chunks", "u=1x99x99", "--chunks", "2x2x50", "--chunks", "100"))
    assert [found[name]["chunks"] for name in ("/t", "/u", "/line")] == [[2, 2, 50], [1, 40, 50], [100]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4x0x4", "not a shape"),
        ("4x-1x4", "not a shape"),
        ("4MiB", "not a shape"),
        ("", "not a shape"),
        ("4x4", "that many axes"),
        ("t=4x4", "has 3 axes"),
    ],
)
def test_bad_chunks_are_bad_usage(source, text, cause):
    assert cause in refused(source, "--chunks", text, status=2)


def test_chunks_leave_partly_written_strings_as_they_are(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("t", (30,), h5py.string_dtype(), chunks=(4,), fillvalue="-")[0] = "text"
    target = repack(tmp_path / "in.h5", "--chunks", "10")
    assert info(target)["/t"]["chunks"] == [4]
    tool("verify", tmp_path / "in.h5", target)


def test_a_chunk_over_the_limit_is_refused(tmp_path):
    source = write(tmp_path / "in.h5", {"t": field((9,))}, maxshape=(None,))
    assert "2 GiB" in refused(source, "--chunks", "9" * 30, status=2)


def test_unwritten_chunks_stay_unwritten_however_many(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        sparse = file.create_dataset("sparse", (10**8, 10**8), "f4", chunks=(40, 50), fillvalue=-1)
        sparse[80:120, 10**7 : 10**7 + 50] = sparse[-40:, -50:] = field((40, 50))
        file.create_dataset("untouched", (10**5, 10**5), "f4")
    target = repack(tmp_path / "in.h5", "--range", "1e-3")
    assert set(stored_chunks(target, "sparse")) == set(stored_chunks(tmp_path / "in.h5", "sparse"))
    assert info(target)["/untouched"]["stored_bytes"] == 0
    with h5py.File(target) as file:
        assert file["sparse"][0, 0] == -1
    tool("verify", tmp_path / "in.h5", target)


@pytest.mark.parametrize("seed", range(12))
def test_random_patterns_of_written_chunks(tmp_path, seed):
    random = np.random.default_rng(seed)
    shape = tuple(int(extent) for extent in random.integers(4, 14, random.integers(1, 5)))
    old, new = (tuple(int(extent) for extent in random.integers(1, 5, len(shape))) for _ in "ab")
    # HDF5 lists wrong positions for the chunks of a new file whose unlimited axis is the last.
    options = {"chunks": old, "maxshape": (*shape[:-1], None), "fillvalue": 7}
    with h5py.File(tmp_path / "in.h5", "w", libver=("v110", "v110") if seed % 2 else None) as file:
        dataset = file.create_dataset("t", shape, "i4", **options)
        for place in dataset.iter_chunks():
            if random.random() < (0.1, 0.5, 0.95)[seed % 3]:
                dataset[place] = random.integers(100, 200, dataset[place].shape)
        values = dataset[()]
    for words in ([], ["--chunks", "x".join(map(str, new))], ["--gzip", "--chunks", "x".join(map(str, new))]):
        target = repack(tmp_path / "in.h5", "--force", *words)
        with h5py.File(target) as file:
            dataset = file["t"]
            np.testing.assert_array_equal(dataset[()], values)
            in_use = sum((values[place] != 7).any() for place in dataset.iter_chunks())
            assert dataset.id.get_num_chunks() == in_use
        tool("verify", tmp_path / "in.h5", target)


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"chunks": (7, 33, 61)},
        {"chunks": (70, 9, 9), "compression": "gzip", "shuffle": True, "fletcher32": True},
    ],
    ids=["contiguous", "chunked", "gzip"],
)
def test_input_that_the_readers_share(tmp_path, options, threads):
    values = np.arange(70 * 110 * 130, dtype=">u4").reshape(70, 110, 130)
    source = write(tmp_path / "in.h5", {"a": values, "b": values[::-1]}, **options)
    target = repack(source, H5WARP_THREADS=threads)
    np.testing.assert_array_equal(read(target, "a"), values)
    np.testing.assert_array_equal(read(target, "b"), values[::-1])


def test_a_dataset_of_several_slabs(tmp_path, backend):
    rows = np.arange(290, dtype="f4")
    with h5py.File(tmp_path / "in.h5", "w") as file:
        dataset = file.create_dataset("t", (len(rows), 500, 500), "f4", chunks=(1, 500, 500), compression=1)
        for n in rows:
            dataset[int(n)] = np.full((500, 500), n)
    target = repack(tmp_path / "in.h5", "--range", "1e-4", H5WARP_BACKEND=backend)
    assert info(target)["/t"]["bound"] == 1e-4 * 289
    with h5py.File(target) as file:
        np.testing.assert_allclose(file["t"][:, 499, 499], rows, rtol=0, atol=0.0289)
    tool("verify", tmp_path / "in.h5", target, H5WARP_BACKEND=backend)


def test_gzip_needs_no_plugin(source, backend):
    lossy = repack(source, "--abs", "0.1", "--chunks", "5x16x32", name="lossy.h5")
    target = repack(lossy, "--gzip", H5WARP_BACKEND=backend)
    with h5py.File(target) as file:
        assert filter_ids(file["t"]) == [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
    assert read(target, "t").tobytes() == read(lossy, "t").tobytes()
    run_command(need_program("h5dump"), target, HDF5_PLUGIN_PATH=None)


def test_the_table_gives_size_ratio_and_bound(source):
    result = tool("repack", "--abs", "t=0.25", source, source.with_name("out.h5"))
    with h5py.File(source.with_name("out.h5")) as file:
        stored = file["t"].id.get_storage_size()
    words = row(result.stdout, "/t")
    assert words[:2] + words[4:] == ["93.8", "KiB", f"{96000 / stored:.2f}", "12x40x50", "abs", "0.25"]
    assert row(result.stdout, "/u")[-1] == "lossless"
    assert result.stderr == ""


def test_progress_shows_on_a_terminal(source):
    ours, theirs = pty.openpty()
    subprocess.run(
        [TOOL, "repack", source, source.with_name("out.h5")], stderr=theirs, check=True, timeout=60
    )
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "repacking [" in shown
    assert "%" in shown
    assert shown.endswith(" \r")

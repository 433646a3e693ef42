"""Reads and writes under the launcher: which path they take, and that the program sees no difference."""

import re

import h5py
import numpy as np
import pytest
from conftest import run_command
from run_support import field, largest_error, launch, launch_python, line_with, python_command, settings_in


def chunks_coded(log, direction):
    return sum(map(int, re.findall(rf"{direction} (\d+) chunks", log)))


@pytest.mark.parametrize("index", ["i", "..., i"], ids=["planes", "across"])
def test_small_calls_code_each_chunk_once(tmp_path, index):
    code = f"""
        a = field(16, 768, 256)
        count = a.shape[0 if "{index}" == "i" else -1]
        with h5py.File("a.h5", "w") as f:
            d = f.create_dataset("d", a.shape, "f4", chunks=(16, 128, 128))
            for i in range(count):
                d[{index}] = a[{index}]
        with h5py.File("a.h5") as f:
            d = f["d"]
            assert all((d[{index}] == a[{index}]).all() for i in range(count))
    """
    log = launch_python(tmp_path, code, H5WARP_LOG=1).stderr
    assert chunks_coded(log, "encoded") == chunks_coded(log, "decoded") == 12


def test_caches_stay_within_one_limit_and_are_given_back(tmp_path):
    code = """
        def caches(f, first):
            shapes = dict(shape=(64, 1024, 512), chunks=(64, 128, 128))
            opened = [f.create_dataset(str(first + i), dtype="f4", **shapes) for i in range(20)]
            sizes = [d.id.get_access_plist().get_chunk_cache()[1] >> 20 for d in opened]
            return [size for size in sizes if size > 8]
        with h5py.File("a.h5", "w") as f:
            assert caches(f, 0) == caches(f, 20) == [128] * 3
    """
    launch_python(tmp_path, code)


def test_a_program_that_has_chunks_coded_again_and_again_is_told(tmp_path):
    code = """
        with h5py.File("a.h5", "w") as f:
            f.create_dataset("d", (256, 1024), "i4")
            for i in range(80):
                f["d"][i] = i
    """
    summary = launch_python(tmp_path, code).stderr
    assert "keep datasets open" in summary
    assert "ratio" not in summary


def test_replaced_chunks_do_not_make_a_file_seem_to_grow(tmp_path):
    code = """
        with h5py.File("a.h5", "w") as f:
            f.create_dataset("d", (256, 1024), "f4")
            for i in range(0, 256, 64):
                f["d"][i : i + 64] = np.random.default_rng(i).random((64, 1024))
                f.flush()
    """
    assert "ratio 0." not in launch_python(tmp_path, code).stderr


def test_a_forked_worker_inherits_no_chunks_of_a_closed_dataset(tmp_path):
    code = """
        import multiprocessing

        def close_another_file():
            h5py.File("other.h5", "w").close()

        values = field(60, 4096)
        with h5py.File("a.h5", "w") as f:
            f.create_dataset("d", values.shape, "f4")
            for i in range(3):
                f["d"][i] = values[i]
            with multiprocessing.get_context("fork").Pool(1) as pool:
                f["d"][3:] = values[3:]
                f.flush()
                pool.apply(close_another_file)
    """
    launch_python(tmp_path, code)
    assert largest_error(tmp_path / "a.h5", "d", field(60, 4096)) == 0


def test_random_calls_match_a_model(tmp_path, backend):
    code = """
        rng = np.random.default_rng(5)
        model = np.zeros((40, 200, 300), "f4")
        f = h5py.File("a.h5", "w")
        f.create_dataset("d", model.shape, "f4", chunks=(4, 64, 128))
        handles = [f["d"], f["d"]]
        for step in range(60):
            ends = [np.sort(rng.integers(0, n + 1, 2)) if rng.random() < 0.6 else (0, n) for n in model.shape]
            box = tuple(slice(a, b, 1 + (rng.random() < 0.1)) for a, b in ends)
            d = handles[rng.integers(2)]
            if rng.random() < 0.5:
                model[box] = rng.integers(0, 99, model[box].shape)
                d[box] = model[box].astype(rng.choice(["f4", ">f4", "f8"]))
            else:
                assert (d[box] == model[box]).all()
        np.save("model.npy", model)
    """
    launch_python(tmp_path, code, H5WARP_BACKEND=backend)
    assert largest_error(tmp_path / "a.h5", "d", np.load(tmp_path / "model.npy")) == 0


def test_hdf5_has_the_data_when_a_call_returns(tmp_path):
    code = """
        f = h5py.File("a.h5", "w")
        f.create_dataset("d", data=field(8, 256, 256))
        f.flush()
        os.kill(os.getpid(), 9)
    """
    assert launch_python(tmp_path, code, check=False).returncode == -9
    assert largest_error(tmp_path / "a.h5", "d", field(8, 256, 256)) == 0


def test_appending_needs_no_plugin_path_under_run_and_only_that_without(tmp_path):
    create = """
        with h5py.File("a.h5", "w") as f:
            f.create_dataset("d", data=field(1, 64, 64), chunks=(1, 64, 64), maxshape=(None, 64, 64))
    """
    launch_python(
        tmp_path,
        create,
        "--abs",
        "0.1",
    )
    append = """
        with h5py.File("a.h5", "a") as f:
            d = f["d"]
            d.resize(len(d) + 1, 0)
            d[-1] = field(64, 64)
    """
    launch_python(tmp_path, append, "--keep")
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["d"].id.read_direct_chunk((1, 0, 0)) == file["d"].id.read_direct_chunk((0, 0, 0))
    run_command(*python_command(append), cwd=tmp_path)
    assert largest_error(tmp_path / "a.h5", "d", field(64, 64)) <= 0.1


DIRECT_CALLS = """
    import hashlib, zlib
    def show(*things):
        print(*(hashlib.md5(t).hexdigest() if isinstance(t, bytes) else t for t in things))
    def look(d):
        creation = d.id.get_create_plist()
        show([creation.get_filter(i) for i in range(creation.get_nfilters())], d.id.get_num_chunks())
        for i in range(d.id.get_num_chunks()):
            info = d.id.get_chunk_info(i)
            mask, stored = d.id.read_direct_chunk(info.chunk_offset)
            assert len(stored) == info.size == d.id.get_chunk_info_by_coord(info.chunk_offset).size
            show(info.chunk_offset, info.filter_mask, mask)
            show(zlib.decompress(stored) if d.compression else stored)
        if hasattr(d.id, "chunk_iter"):
            d.id.chunk_iter(lambda info: show(info.size - len(d.id.read_direct_chunk(info.chunk_offset)[1])))
        show(d[...].tobytes())
    block = field(100, 200)
    with h5py.File("a.h5", sys.argv[1], libver=sys.argv[2]) as f:
        if not len(f):
            d = f.create_dataset("plain", (350, 200), "f4", chunks=block.shape)
            d[100:150] = 1
            d.id.write_direct_chunk((0, 0), block.tobytes())
            d.id.write_direct_chunk((300, 0), (-block).tobytes())
            d = f.create_dataset("gzip", (200, 200), "f4", chunks=block.shape, compression=4)
            d[100:] = 2 * block
            d.id.write_direct_chunk((0, 0), zlib.compress(block.tobytes(), 4))
            d = f.create_dataset("single", block.shape, "f4", chunks=block.shape)
            d.id.write_direct_chunk((0, 0), block.tobytes())
            show(d[...].tobytes())
            f.create_dataset_like("like", f["plain"])[:100] = block
        for d in f.values():
            look(d)
        try:
            f["plain"].id.read_direct_chunk((200, 0))
        except Exception as error:
            show(type(error))
"""


@pytest.mark.parametrize(
    ("options", "libver"), [(["--replace"], "earliest"), ([], "latest"), (["--gzip"], "earliest")]
)
def test_filters_and_direct_chunk_calls_look_as_they_do_alone(tmp_path, options, libver):
    (tmp_path / "alone").mkdir()
    for mode in "w", "r":
        command = *python_command(DIRECT_CALLS), mode, libver
        alone = run_command(*command, cwd=tmp_path / "alone")
        assert launch(tmp_path, options, *command).stdout == alone.stdout
    assert (tmp_path / "a.h5").stat().st_size < 0.8 * (tmp_path / "alone" / "a.h5").stat().st_size
    assert largest_error(tmp_path / "a.h5", "single", field(100, 200)) == 0


def test_a_direct_chunk_of_another_length_comes_back_as_it_was_written(tmp_path):
    code = """
        with h5py.File("a.h5", "w") as f:
            d = f.create_dataset("d", (400, 200), "f4", chunks=(100, 200))
            d.id.write_direct_chunk((0, 0), b"own format")
        with h5py.File("a.h5") as f:
            assert f["d"].id.read_direct_chunk((0, 0)) == (0, b"own format")
    """
    launch_python(tmp_path, code)
    assert settings_in(tmp_path / "a.h5") == {"d": 0}


def test_asking_for_an_offset_gets_a_warning(tmp_path):
    code = 'assert h5py.File("a.h5", "w").create_dataset("d", data=field(300, 300)).id.get_offset() is None'
    assert line_with(launch_python(tmp_path, code).stderr, "--exclude").endswith(": /d")


def test_errors_are_hdf5s_own(tmp_path):
    code = """
        def attempt(action):
            try:
                action()
            except Exception as error:
                print(type(error), error)
        with h5py.File("a.h5", "w") as f:
            d = f.create_dataset("d", data=field(600, 600), chunks=(100, 600))
            attempt(lambda: f.create_dataset("d", (600, 600), "f4"))
            attempt(lambda: d.id.write(h5py.h5s.create_simple((5,)), h5py.h5s.ALL, field(5)))
            attempt(lambda: d.id.read(h5py.h5s.ALL, h5py.h5s.ALL, np.empty((600, 600), "S4")))
            growing = h5py.h5s.create_simple((300, 300), (400, 300))
            attempt(lambda: h5py.h5d.create(f.id, b"e", d.id.get_type(), growing))
            attempt(lambda: f["missing"])
        with h5py.File("a.h5") as f:
            attempt(lambda: f["d"].__setitem__(..., field(600, 600)))
    """
    alone = run_command(*python_command(code), cwd=tmp_path)
    launched = launch_python(tmp_path, code, "-q")
    assert len(alone.stdout.splitlines()) == 6
    assert (launched.stdout, launched.stderr) == (alone.stdout, alone.stderr)


def test_a_full_disk_fails_the_write_that_meets_it(tmp_path):
    code = """
        import resource
        d = h5py.File("a.h5", "w").create_dataset("d", (8, 512, 512), "f4")
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, -1))
        try:
            d[...] = np.random.default_rng(0).random(d.shape, "f4")
        except OSError as error:
            print(error.errno)
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    """
    assert launch_python(tmp_path, code).stdout == "27\n"

"""Whatever goes wrong, repack leaves no OUT, an untouched IN, and the cause."""

import contextlib
import os
import resource
import signal
import subprocess
import zlib

import h5py
import numpy as np
import pytest
from conftest import run_command, why_no_gpu
from tool_support import (
    TOOL,
    damage_chunk,
    field,
    read,
    refused,
    repack,
    snapshot,
    stopped_on_creating,
    tool,
    write,
)


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.h5", {"t": field()})


def test_out_is_replaced_only_with_force(source):
    target = source.with_name("out.h5")
    target.write_text("precious")
    assert "--force" in tool("repack", source, target, status=1).stderr
    tool("repack", "--force", "--abs", "absent=1", source, target, status=2)
    assert target.read_text() == "precious"
    tool("repack", source, target, "--force")
    np.testing.assert_array_equal(read(target, "t"), field())
    assert set(snapshot(source.parent)) == {"in.h5", "out.h5"}


@pytest.mark.parametrize("name", ["in.h5", "./in.h5", "soft.h5", "hard.h5"])
def test_out_is_never_in(source, name):
    source.with_name("soft.h5").symlink_to(source)
    source.with_name("hard.h5").hardlink_to(source)
    before = snapshot(source.parent)
    result = tool("repack", "--force", "--abs", "1", "in.h5", name, cwd=source.parent, status=2)
    assert "same file" in result.stderr
    assert snapshot(source.parent) == before


def test_an_out_that_cannot_be_a_file(source, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "folder" in tool("repack", "-f", source, tmp_path, status=1).stderr
    assert "not a regular file" in tool("repack", "-f", source, tmp_path / "pipe", status=1).stderr
    assert "No such file" in tool("repack", source, tmp_path / "absent" / "out.h5", status=1).stderr
    assert "not the name of a file" in tool("repack", source, f"{tmp_path}/absent/", status=2).stderr


def test_odd_file_names_and_a_link_as_out(source, tmp_path):
    name = "-résumé 100%s\n" + "x" * 230
    tool("repack", "--", "in.h5", name, cwd=tmp_path)
    (tmp_path / "link").symlink_to(name)
    before = (tmp_path / name).read_bytes()
    tool("repack", "--force", "--gzip", source, tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / name).read_bytes() != before


def test_a_private_input_gives_a_private_output(source):
    source.chmod(0o400)
    assert repack(source).stat().st_mode & 0o777 == 0o400


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda _: b"t,x\n1,2\n", "not an HDF5 file"),
        (lambda _: b"", "not an HDF5 file"),
        (lambda data: data[:9000], "truncated"),
    ],
)
def test_input_that_is_not_whole_hdf5(source, spoil, cause):
    source.write_bytes(spoil(source.read_bytes()))
    assert cause in refused(source)


def test_input_that_is_absent_or_being_written(source):
    assert "No such file" in refused(source.with_name("absent.h5"))
    with h5py.File(source, "a", locking=True):
        assert "open for writing" in refused(source, HDF5_USE_FILE_LOCKING="TRUE")


def test_a_missing_filter_is_named(source):
    with h5py.File(source, "a") as file:
        options = {"compression": 60001, "allow_unknown_filter": True}
        file.create_dataset("zeros", (9,), "u1", chunks=(9,), **options).id.write_direct_chunk((0,), b"?")
    message = refused(source)
    assert "/zeros" in message
    assert "filter 60001" in message
    assert "HDF5_PLUGIN_PATH" in message
    assert "filter 60001" in tool("verify", source, status=1).stderr


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "fletcher32": True}, {"scaleoffset": 0}])
def test_lzf_needs_no_plugin(tmp_path, options):
    smooth, noise = np.arange(400_000) // 3, np.random.default_rng(0).integers(0, 2**62, 200_000)
    source = write(tmp_path / "in.h5", {"smooth": smooth, "noise": noise}, compression="lzf", **options)
    with h5py.File(source, "a") as file:
        file.create_dataset("words", data=["same"] * 900, compression="lzf")
    target = repack(source)
    np.testing.assert_array_equal(read(target, "smooth"), smooth)
    np.testing.assert_array_equal(read(target, "noise"), noise)
    assert read(target, "words").tolist() == [b"same"] * 900
    tool("verify", source, target)


@pytest.mark.parametrize("length", [100, 400_000], ids=["read by the tool", "read by its readers"])
def test_an_lzf_chunk_that_does_not_decode(tmp_path, length):
    values = np.random.default_rng(0).integers(0, 2**30, length)
    source = write(tmp_path / "in.h5", {"t": values}, chunks=(length // 4,), compression="lzf")
    with h5py.File(source, "a") as file:
        file["t"].id.write_direct_chunk((length // 2,), b"\xff" * 50)
    assert "cannot read /t in " in refused(source, H5WARP_THREADS=2)
    assert f"chunk at ({length // 2}) is damaged" in tool("verify", source, status=1).stdout


def test_an_output_that_is_larger_gets_a_warning(tmp_path):
    noise = write(tmp_path / "noise.h5", {"t": np.random.default_rng(0).integers(0, 256, 300_000, "u1")})
    assert "larger than" in tool("repack", noise, tmp_path / "larger.h5").stderr
    smooth = write(tmp_path / "smooth.h5", {"t": field()})
    assert tool("repack", smooth, tmp_path / "smaller.h5").stderr == ""


def test_other_filters_are_read_through_their_plugins(tmp_path):
    hdf5plugin = pytest.importorskip("hdf5plugin")
    values = field((40, 100, 100))
    source = write(tmp_path / "in.h5", {"t": values}, **hdf5plugin.Zstd())
    np.testing.assert_array_equal(read(repack(source, HDF5_PLUGIN_PATH=hdf5plugin.PLUGIN_PATH), "t"), values)


@pytest.mark.parametrize("words", [["--gzip"], [], ["--abs", "0.01"]], ids=["gzip", "lossless", "lossy"])
def test_damaged_input_is_not_passed_on(tmp_path, words):
    original = write(tmp_path / "in.h5", {"t": field((40, 100, 100))})
    source = repack(original, "--chunks", "10x100x100", *words)
    damage_chunk(source, "t", (20, 0, 0))
    assert "/t in " in refused(source)


@pytest.mark.parametrize("words", [[], ["--gzip"]])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_disk_that_fills(source, words, share):
    limit = int(share * repack(source, *words).stat().st_size)
    before = snapshot(source.parent)
    result = subprocess.run(
        [TOOL, "repack", *words, source, source.with_name("full.h5")],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        env={**os.environ, "H5WARP_BACKEND": "cpu"},
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert result.returncode == 1
    assert "full.h5" in result.stderr
    assert result.stderr.endswith("File too large\n")
    assert snapshot(source.parent) == before


@pytest.mark.parametrize("mebibytes", [300, 560, 700, 1100])
def test_any_ample_limit_on_the_address_space_will_do(tmp_path, mebibytes):
    source = write(tmp_path / "in.h5", {"t": field((60, 200, 200))})
    script = f'ulimit -v {mebibytes << 10} && exec "$@"'
    words = TOOL, "repack", source, tmp_path / "out.h5"
    run_command("sh", "-c", script, "sh", *words, H5WARP_THREADS=64, H5WARP_BACKEND="cpu")
    np.testing.assert_array_equal(read(tmp_path / "out.h5", "t"), read(source, "t"))


@contextlib.contextmanager
def running(folder):
    """A repack that is under way, with 4 MiB to inflate for each chunk. Its hidden file exists."""
    chunks, zeros = 4000, zlib.compress(bytes(1 << 22))
    with h5py.File(folder / "in.h5", "w") as file:
        dataset = file.create_dataset("t", (chunks, 1024, 1024), "f4", chunks=(1, 1024, 1024), compression=1)
        for n in range(chunks):
            dataset.id.write_direct_chunk((n, 0, 0), zeros)
    command = [TOOL, "repack", folder / "in.h5", folder / "out.h5"]
    # The log's first line comes when the first dataset is created.
    environment = {**os.environ, "H5WARP_LOG": "1", "H5WARP_THREADS": "2"}
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=environment, start_new_session=True
    ) as process:
        try:
            assert process.stderr.readline()
            assert len(os.listdir(folder)) == 2
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_leaves_nothing_behind(tmp_path, send, number):
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("the tests were started with this signal ignored")
    with running(tmp_path) as process:
        send(process.pid, number)
        assert "interrupted" in process.communicate(timeout=60)[1]
        assert process.returncode == -number
    assert os.listdir(tmp_path) == ["in.h5"]


def test_sigkill_leaves_no_output_and_the_next_run_tidies_up(tmp_path):
    with running(tmp_path) as process:
        process.kill()
        process.communicate(timeout=60)
    assert not (tmp_path / "out.h5").exists()
    source = write(tmp_path / "in.h5", {"t": field()})
    repack(source)
    assert sorted(os.listdir(tmp_path)) == ["in.h5", "out.h5"]


def test_a_signal_as_the_hidden_file_is_created_leaves_nothing_behind(source):
    with stopped_on_creating(source.parent, "repack", source, source.with_name("out.h5")) as process:
        process.terminate()
        process.send_signal(signal.SIGCONT)
        assert "interrupted" in process.communicate(timeout=60)[1]
    assert os.listdir(source.parent) == ["in.h5"]


def test_a_file_that_appears_meanwhile_is_not_replaced(source):
    target = source.with_name("out.h5")
    with stopped_on_creating(source.parent, "repack", source, target) as process:
        with target.open("x") as rival:
            rival.write("precious")
        process.send_signal(signal.SIGCONT)
        assert "already exists" in process.communicate(timeout=60)[1]
    assert target.read_text() == "precious"
    assert sorted(os.listdir(source.parent)) == ["in.h5", "out.h5"]


def test_a_forced_gpu_that_is_absent_is_an_error(source):
    hidden = {} if why_no_gpu() else {"CUDA_VISIBLE_DEVICES": ""}
    assert "no GPU is usable" in refused(source, H5WARP_BACKEND="gpu", **hidden)

"""Whatever goes wrong, repack leaves no OUT, an untouched IN, and the cause."""

import os
import resource
import signal
import subprocess
import zlib

import h5py
import numpy as np
import pytest
from conftest import why_no_gpu
from tool_support import TOOL, damage_chunk, field, read, refused, repack, snapshot, tool, write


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
    assert repack(source).stat().st_mode & 0o777 == 0o600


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
        file.create_dataset("zeros", data=np.zeros(9000), compression="lzf")
    message = refused(source)
    assert "/zeros" in message
    assert "32000 (lzf)" in message
    assert "HDF5_PLUGIN_PATH" in message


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


@pytest.fixture
def running(tmp_path):
    """A repack that is under way, with gigabytes still to inflate."""
    zeros = zlib.compress(bytes(1 << 22))
    with h5py.File(tmp_path / "in.h5", "w") as file:
        dataset = file.create_dataset("t", (4000, 1024, 1024), "f4", chunks=(1, 1024, 1024), compression=1)
        for n in range(len(dataset)):
            dataset.id.write_direct_chunk((n, 0, 0), zeros)
    before = snapshot(tmp_path)
    command = [TOOL, "repack", tmp_path / "in.h5", tmp_path / "out.h5"]
    # The log's first line comes when the first dataset is created.
    environment = {**os.environ, "H5WARP_LOG": "1", "H5WARP_THREADS": "2"}
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=environment, start_new_session=True
    ) as process:
        assert process.stderr.readline()
        assert len(snapshot(tmp_path)) == 2
        yield process
        process.kill()
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_kill_leaves_nothing_behind(running, send, number):
    send(running.pid, number)
    said = running.communicate(timeout=60)[1]
    assert running.returncode == -number
    assert ("interrupted" in said) == (number != signal.SIGKILL)


def test_a_forced_gpu_that_is_absent_is_an_error(source):
    hidden = {} if why_no_gpu() else {"CUDA_VISIBLE_DEVICES": ""}
    assert "no GPU is usable" in refused(source, H5WARP_BACKEND="gpu", **hidden)

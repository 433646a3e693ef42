"""repack and verify on folders: the mirror, bad files, resuming, and the safety of the input."""

import json
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from tool_support import TOOL, bounds, damage_chunk, field, read, row, stopped_on_creating, tool, write

FILES = ["a.h5", "deep/er/b.nc", "deep/no suffix", "-odd\n\x1b[2J\udcff.h5"]


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "archive"
    (folder / "deep/er").mkdir(parents=True)
    for seed, name in enumerate(FILES):
        write(folder / name, {"salt" if seed == 1 else "temp": field(seed=seed)})
    (folder / "README.txt").write_text("notes")
    return folder


@pytest.fixture
def small(tmp_path):
    return tmp_path / "small"


def stamps(folder):
    """What tells each file from one that has replaced it, by name."""
    found = {str(path.relative_to(folder)): path.lstat() for path in folder.rglob("*") if not path.is_dir()}
    return {name: (status.st_ino, status.st_mtime_ns) for name, status in found.items()}


def redone(archive, small, *words, **options):
    before = stamps(small)
    tool("repack", *words, archive, small, **options)
    return {name for name, stamp in stamps(small).items() if stamp != before.get(name)}


def test_the_tree_is_mirrored_and_other_files_are_listed(archive, small):
    (archive / "latest.h5").symlink_to("a.h5")
    (archive / "loop").symlink_to(".")
    (archive / "nowhere").symlink_to("missing")
    os.mkfifo(archive / "pipe")
    (archive / "deep").chmod(0o700)
    before = stamps(archive)
    result = tool("repack", "--abs", "temp=0.01", "--abs", "wind=1", archive, small)
    assert set(stamps(small)) == {*FILES, "latest.h5"}
    assert stamps(archive) == before
    assert (small / "deep").stat().st_mode & 0o777 == 0o700
    assert all(
        row(result.stdout, name)[3] == "skipped:" for name in ("README.txt", "loop", "nowhere", "pipe")
    )
    assert "5 converted, 0 up to date, 4 skipped, 0 failed" in result.stdout
    assert "\x1b" not in result.stdout
    assert result.stderr.splitlines() == [f"h5warp: warning: --abs: no dataset in {archive} matches 'wind'"]
    with h5py.File(small / "a.h5") as file:
        assert file["temp"].attrs["h5warp_loss"] == b"abs 0.01"
    assert "ok: 5 files" in tool("verify", archive, small).stdout
    assert "ok: 5 files" in tool("verify", small).stdout


def test_the_bytes_do_not_depend_on_the_threads(archive, small):
    for threads in 1, 5:
        tool("repack", "--range", "1e-3", archive, small / str(threads), H5WARP_THREADS=threads)
    assert all((small / "1" / name).read_bytes() == (small / "5" / name).read_bytes() for name in FILES)


def test_bad_files_do_not_stop_the_rest(archive, small):
    (archive / "cut.h5").write_bytes((archive / "a.h5").read_bytes()[:5000])
    (archive / "empty.nc").touch()
    damage_chunk(write(archive / "damaged.h5", {"t": field()}, compression="gzip"), "t", (0, 0, 0))
    result = tool("repack", archive, small, status=1)
    assert set(stamps(small)) == set(FILES)
    assert all(row(result.stdout, name)[3] == "FAILED:" for name in ("cut.h5", "empty.nc", "damaged.h5"))
    assert "FAILED: 3 of 7 files" in tool("verify", archive, small, status=1).stdout


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
def test_an_unreadable_folder_is_a_failure(archive, small):
    (archive / "deep/er").chmod(0)
    result = tool("repack", archive, small, status=1)
    (archive / "deep/er").chmod(0o700)
    assert "Permission denied" in " ".join(row(result.stdout, "deep/er"))
    assert set(stamps(small)) == set(FILES) - {"deep/er/b.nc"}


def test_only_what_is_missing_or_out_of_date_is_done_again(archive, small):
    assert redone(archive, small, "--abs", "0.01") == set(FILES)
    assert redone(archive, small, "--abs", "1e-2") == set()
    (small / FILES[1]).unlink()
    os.truncate(small / FILES[2], 3000)
    status = (archive / "a.h5").stat()
    with h5py.File(archive / "a.h5", "a") as file:
        file["temp"][5, 5, 5] = 0
    os.utime(archive / "a.h5", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert redone(archive, small, "--abs", "0.01") == set(FILES[:3])
    assert redone(archive, small, "--abs", "0.01", "--abs", "salt=0.5") == {FILES[1]}
    assert bounds(small / FILES[1]) == {"/salt": ("abs", 0.5)}
    assert redone(archive, small, "--gzip") == set(FILES)
    assert redone(archive, small, "--gzip", "--force") == set(FILES)


def test_an_output_of_another_input_is_out_of_date(archive, small, tmp_path):
    (tmp_path / "other").mkdir()
    write(tmp_path / "other/a.h5", {"temp": field(seed=9)})
    tool("repack", archive, small)
    assert redone(tmp_path / "other", small) == {"a.h5"}


def test_files_that_repack_did_not_make_are_not_replaced(archive, small, tmp_path):
    tool("repack", "--abs", "1", archive, small)
    tool("repack", small, tmp_path / "third")
    before = stamps(archive), stamps(small)
    assert "--force" in tool("repack", small, archive, status=1).stderr
    assert "swapped" in tool("repack", tmp_path / "third", small, status=1).stderr
    assert (stamps(archive), stamps(small)) == before


@pytest.mark.parametrize("output", ["archive", "archive/new/small", "link/small", "new/..", "link/..", "."])
def test_folders_that_overlap_are_refused(archive, tmp_path, output):
    (tmp_path / "link").symlink_to("archive/deep")
    before = sorted(archive.rglob("*"))
    assert "inside" in tool("repack", "-f", "archive", output, cwd=tmp_path, status=2).stderr
    assert sorted(archive.rglob("*")) == before


def test_links_between_the_folders_never_let_the_input_change(archive, small):
    small.mkdir()
    (small / "deep").symlink_to(archive / "deep")
    (small / "a.h5").symlink_to(archive / FILES[3])
    before = stamps(archive)
    tool("repack", "--force", archive, small, status=1)
    assert stamps(archive) == before
    (archive / "back.h5").symlink_to(small / FILES[3])
    assert "back.h5 is a link" in tool("repack", "--force", archive, small, status=2).stderr


def stopped_in_second_file(archive, small):
    """The job, stopped as its one worker begins the output 0/0.h5."""
    (archive / "0").mkdir()
    (small / "0").mkdir(parents=True)
    write(archive / "0/0.h5", {"t": field()})
    return stopped_on_creating(small / "0", "repack", archive, small, H5WARP_THREADS="1")


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_a_crash_fails_only_its_file(archive, small, number):
    with stopped_in_second_file(archive, small) as job:
        worker = int(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text())
        os.kill(worker, number)
        os.killpg(job.pid, signal.SIGCONT)
        assert "crashed" in row(job.communicate(timeout=60)[0], "0/0.h5")
        assert job.returncode == 1
    assert set(stamps(small)) == set(FILES)


def test_a_killed_job_resumes(archive, small):
    with stopped_in_second_file(archive, small) as job:
        os.killpg(job.pid, signal.SIGKILL)
        job.communicate(timeout=60)
    assert redone(archive, small) == {"0/0.h5", *FILES[:3]}
    assert set(stamps(small)) == {"0/0.h5", *FILES}


def test_a_small_file_with_a_huge_chunk_gets_its_own_turn(archive, small):
    values = np.zeros((5, 1024, 1024), "f4")
    write(archive / "zeros.h5", {"t": values}, chunks=values.shape, compression="gzip")
    tool("repack", "--gzip", archive, small)
    assert np.array_equal(read(small / "zeros.h5", "t"), values)
    tool("verify", archive, small)


def test_links_to_files_that_are_converted_too_raise_no_warning(archive, small):
    with h5py.File(archive / "a.h5", "a") as file:
        file["salt"] = h5py.ExternalLink("deep/er/b.nc", "salt")
    assert tool("repack", archive, small, H5WARP_THREADS=1).stderr == ""


def test_a_terminal_gets_a_progress_bar(archive, small):
    ours, theirs = pty.openpty()
    subprocess.run([TOOL, "repack", archive, small], stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    assert b"repacking [" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_verify_reports_missing_wrong_and_extra_copies(archive, small):
    tool("repack", "--gzip", "--abs", "0.01", archive, small)
    (small / FILES[1]).rename(small / "extra.nc")
    shutil.copy(small / "a.h5", small / FILES[2])
    report = json.loads(tool("verify", "--json", archive, small, status=1).stdout)
    files = {file["name"]: file for file in report["files"]}
    assert [name for name, file in files.items() if not file["ok"]] == FILES[1:3]
    assert "missing" in files[FILES[1]]["result"]
    assert {entry["name"] for entry in report["skipped"]} == {"extra.nc", "README.txt"}
    errors = np.abs(read(small / "a.h5", "temp").astype("f8") - read(archive / "a.h5", "temp"))
    (temp,) = files["a.h5"]["datasets"]
    assert (temp["largest_error"], temp["mean_error"]) == pytest.approx((errors.max(), errors.mean()))
    for table in tool("verify", archive, small, status=1), tool("verify", archive / "a.h5", small / "a.h5"):
        assert f"{errors.max():.6g}  {errors.mean():.6g}" in " ".join(table.stdout.split()).replace(" ", "  ")


def test_verify_gives_damage_as_json(archive, small):
    tool("repack", archive, small)
    damage_chunk(small / "a.h5", "temp", (0, 0, 0))
    report = json.loads(tool("verify", "--json", small / "a.h5", status=1).stdout)
    assert [chunk["start"] for chunk in report["datasets"][0]["damaged"]] == [[0, 0, 0]]


@pytest.mark.parametrize("option", ["--level fast", "--integers", "--chunks 4x20x25"])
def test_each_option_of_a_rules_file_makes_outputs_out_of_date(archive, small, tmp_path, option):
    tool("repack", "--abs", "1", archive, small)
    (tmp_path / "rules.txt").write_text(f"--abs 1\n{option}\n")
    assert redone(archive, small, "--rules", tmp_path / "rules.txt") == set(FILES)
    assert redone(archive, small, "--abs", "1", *option.split()) == set()

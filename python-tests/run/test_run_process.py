"""The launched program's status, signals, streams and children, and the launcher's options."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from conftest import BUILD, need_program, run_command
from run_support import TOOL, launch, launch_python, line_with, python_command, settings_in

WRITE = 'h5py.File(sys.argv[1], "w").create_dataset("d", data=field(512, 512))'


def test_arguments_streams_and_status_pass_through(tmp_path):
    script = 'cat; printf "%s|" "$@"; echo oops >&2; exit 7'
    command = [TOOL, "run", "-q", "sh", "-c", script, "sh", "--abs", "-q", "two words", "", "$HOME"]
    done = subprocess.run(command, input="in|", capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (7, "in|--abs|-q|two words||$HOME|", "oops\n")


def test_the_program_is_the_process_that_was_started_and_gets_its_signals():
    code = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
    with subprocess.Popen([TOOL, "run", sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        assert int(process.stdout.readline()) == process.pid
        process.terminate()
    assert process.returncode == -signal.SIGTERM


def test_ignored_and_blocked_signals_stay_as_they_were():
    script = 'trap "" HUP; "$@" grep -E "^Sig(Blk|Ign)" /proc/self/status'
    alone = run_command("sh", "-c", script, "sh").stdout
    assert run_command("sh", "-c", script, "sh", TOOL, "run", "-q", "--").stdout == alone


def test_a_closed_stderr_does_not_change_the_status():
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run([TOOL, "run", "true"], stderr=writing, check=False).returncode == 0
    os.close(writing)


def test_all_descendants_are_served_under_one_summary(tmp_path):
    code = f"""
        import multiprocessing, subprocess
        child = subprocess.run([*{python_command(WRITE)}, "child.h5"], capture_output=True, check=True)
        assert child.stderr == b""
        sys.argv = ["", "forked.h5"]
        worker = multiprocessing.get_context("fork").Process(target=lambda: {WRITE}.file.close())
        worker.start()
        worker.join()
    """
    summary = launch(tmp_path, [], "sh", "-c", '"$@"; true', "sh", *python_command(code)).stderr
    assert settings_in(tmp_path / "child.h5") == settings_in(tmp_path / "forked.h5") == {"d": 0}
    assert summary.startswith("h5warp run: wrote 2.0 MiB as")
    assert len(summary.splitlines()) == 1


def test_the_summary_never_lands_in_a_file_of_the_programs(tmp_path):
    code = 'h5py.File("a.h5", "w"); os.dup2(os.open("log", os.O_CREAT | os.O_WRONLY), 2)'
    assert "wrote 0 B" in launch_python(tmp_path, code).stderr
    assert (tmp_path / "log").read_text() == ""


@pytest.mark.parametrize(
    "command", [["true"], ["cat", "/dev/null"], ["sh", "-c", "true; exit"]], ids=lambda c: c[0]
)
def test_a_program_without_hdf5_calls_is_told_the_cure(tmp_path, command):
    assert "h5cc -shlib" in line_with(launch(tmp_path, [], *command).stderr, "no HDF5 call was seen")


def test_a_wholly_static_program_is_told_too(tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 3; }")
    run_command(need_program("cc"), "-static", "main.c", cwd=tmp_path)
    done = launch(tmp_path, [], "./a.out", check=False)
    assert done.returncode == 3
    assert "h5cc -shlib" in done.stderr


def test_the_tool_sees_files_as_they_are_under_run(tmp_path):
    script = '"$@" a.h5 && "$0" info a.h5'
    assert (
        "0.25" in launch(tmp_path, ["--abs", "0.25"], "sh", "-c", script, TOOL, *python_command(WRITE)).stdout
    )


def test_a_preload_of_the_users_stays_and_a_path_may_have_blanks(tmp_path):
    home = tmp_path / "my tools"
    for folder in "bin", "plugins", "lib/h5warp":
        shutil.copytree(BUILD / folder, home / folder)
    code = WRITE + '; print(os.environ["LD_PRELOAD"])'
    done = run_command(
        home / "bin" / "h5warp", "run", *python_command(code), "a.h5", cwd=tmp_path, LD_PRELOAD="libm.so.6"
    )
    assert done.stdout.startswith("libm.so.6:")
    assert settings_in(tmp_path / "a.h5") == {"d": 0}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--keep", "--abs", "1"], "--keep changes no dataset"),
        (["--keep", "--replace"], "--keep changes no dataset"),
        (["--keep", "--gzip"], "--keep changes no dataset"),
        (["--gzip", "--replace"], "cannot go with"),
        (["--gzip", "--rel", "1%"], "gzip is lossless"),
        (["--range", "1e-3"], "not known when it is created"),
        (["--abs", "0"], "positive"),
        (["--abs", "t=much"], "not a number"),
        (["--abs", "1", "--rel", "1%"], "contradicts"),
        (["--abs", "t=1", "--exclude", "/t"], "contradicts"),
        (["--exclude", " "], "name is missing"),
        (["--chunks", "4x4"], "no option"),
    ],
)
def test_senseless_options_are_refused_before_the_program_starts(tmp_path, options, cause):
    done = launch(tmp_path, options, "touch", "started", check=False)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "started").exists()


def test_a_bad_variable_and_a_missing_program_are_named(tmp_path):
    assert "H5WARP_THREADS" in launch(tmp_path, [], "true", check=False, H5WARP_THREADS="many").stderr
    assert launch(tmp_path, [], check=False).returncode == 2
    assert launch(tmp_path, [], "./nothing", check=False).returncode == 127
    assert launch(tmp_path, [], "/dev/null", check=False).returncode == 126

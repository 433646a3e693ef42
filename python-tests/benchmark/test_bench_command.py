"""Runs the benchmark as users do, on little data. Nothing here asserts a speed."""

import ctypes
import json
import re
import sys

import h5py
import numpy as np
import pytest
from conftest import ROOT, need_program, run_command

for module in "hdf5plugin", "matplotlib", "scipy":
    pytest.importorskip(module)


def bench(folder, *arguments, **options):
    scratch = folder / "scratch"
    scratch.mkdir()
    small = "--size", 64, "--repeats", 1, "--scratch", scratch, "--out", folder
    result = run_command(sys.executable, "-m", "bench", *small, *arguments, cwd=ROOT, timeout=300, **options)
    assert not list(scratch.iterdir())
    return result


def results(folder):
    return json.loads((folder / "results.json").read_text())


def rows_of(folder, suite):
    tables = (t for t in results(folder)["tables"] if t["suite"] == suite and t["title"] != "In short")
    return [row for table in tables for row in table["rows"]]


def assert_all_measured(folder, suites):
    for suite in suites:
        assert rows_of(folder, suite), suite
    figures = [
        row for table in results(folder)["tables"] if table["title"] == "In short" for row in table["rows"]
    ]
    assert [row for row in figures if None in row.values()] == []


def test_speed_suites_give_tables_and_plots(tmp_path):
    suites = "filter", "chunks", "frames", "one-core", "all-cores", "auto", "transfers", "from-host"
    suites += ("small-writes", "fast-chunks", "levels-one-core")
    output = bench(tmp_path, *suites).stdout
    assert_all_measured(tmp_path, suites)
    ratios = {row["contender"]: row["ratio"] for row in rows_of(tmp_path, "filter")}
    assert len(ratios) == 10
    assert ratios["no filter"] == 1 < ratios["shuffle + gzip 4"] < ratios["ZFP"] < ratios["SZ3"]
    assert "| SZ3 | 1 MiB |" in output
    assert "| SZ3 | 1 MiB |" in (tmp_path / "results.md").read_text()
    for name in "field.png", "frames.png", "one-core.png":
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")


def test_a_fresh_process_races_the_peers(tmp_path):
    bench(tmp_path, "fresh", "--arrays", 2, "--skip", "ZFP|SZ3|LZ4$|gzip")
    rows = {row["contender"]: row for row in rows_of(tmp_path, "fresh") if "ratio" in row}
    assert len(rows) == 7
    assert rows["h5warp lossy, filter"]["data"] == "2 MiB"
    assert rows["no filter, contiguous"]["ratio"] < 1 < rows["h5warp lossless, filter"]["ratio"]
    assert rows["h5warp lossy, write and read"]["ratio"] > rows["SPERR swapped"]["ratio"] > 5
    assert all(row["write cores"] > 0 for row in rows.values())


def test_run_suites_compress_an_unchanged_program(tmp_path):
    bench(tmp_path, "run", "gzip-run", "--arrays", 2, "--size", 96, H5WARP_BACKEND="cpu")
    arrays, planes, gzip = (
        {row["contender"]: row["ratio"] for row in rows_of(tmp_path, suite) if "ratio" in row}
        for suite in ("run-arrays", "run-planes", "gzip-run")
    )
    assert arrays["alone"] < 1 < arrays["run, lossless"] < 3 < arrays["run, lossy"]
    assert planes["run, lossy"] > 3
    assert gzip["run"] == pytest.approx(gzip["alone"], rel=0.1)
    assert [row["call"] for row in rows_of(tmp_path, "run-small")] == ["write", "read"]


def test_gzip_suites_compare_with_zlib(tmp_path):
    bench(tmp_path, "gzip-calls", "gzip-ratio")
    assert_all_measured(tmp_path, ("gzip-calls", "gzip-ratio"))
    mean, median, least = rows_of(tmp_path, "gzip-ratio")[-3:]
    assert (mean["array"], median["array"]) == ("geometric mean of 5", "median of 5")
    assert 0.8 < least["cpu ÷ zlib"] <= median["cpu ÷ zlib"]


def test_scale_and_size_groups(tmp_path):
    bench(tmp_path, "scale", "size")
    size = "ratio", "small-chunks", "text", "relative", "slices", "tight", "masks"
    assert_all_measured(tmp_path, ("growth", "memory", "endurance", "repack-growth", *size))


def test_survey(tmp_path):
    bench(tmp_path, "survey")
    rows = rows_of(tmp_path, "survey")
    assert len(rows) >= 5
    assert all(0.85 < row["estimate ÷ size"] < 1.15 for row in rows)


def test_repack(tmp_path):
    need_program("h5repack")
    bench(tmp_path, "repack")
    rows = rows_of(tmp_path, "repack")
    assert [row["command"] for row in rows] == ["h5warp repack", "h5repack"] * 2
    assert all(row["ratio"] > 1 for row in rows)


@pytest.mark.gpu
def test_gpu_suites(tmp_path):
    pytest.importorskip("cupy")
    try:
        ctypes.CDLL("libnvcomp.so.5")
    except OSError:
        pytest.skip("nvCOMP 5 is not installed")
    bench(tmp_path, "kernels", "masked-kernels", "gzip-kernels", "levels-gpu", "from-gpu")
    assert_all_measured(tmp_path, ("kernels", "masked-kernels", "gzip-kernels", "levels-gpu", "from-gpu"))


@pytest.mark.gpu
def test_tune_ends_with_advice(tmp_path):
    pytest.importorskip("cupy")
    assert "H5WARP_TUNING" in bench(tmp_path, "tune").stdout
    assert all(row["gain"] > 0 for row in rows_of(tmp_path, "tune"))


@pytest.mark.parametrize("path", ["bench/tune.py", "docs/settings.md"])
def test_every_parameter_is_tuned_and_documented(path):
    names = re.findall(r'{"(\w+)", offsetof', (ROOT / "gpu/runtime/tuning.c").read_text())
    assert names
    assert [name for name in names if name not in (ROOT / path).read_text()] == []


def test_gpu_suites_say_why_they_are_skipped(tmp_path):
    output = bench(tmp_path, "kernels", "from-gpu", "tune", H5WARP_BACKEND="cpu").stdout
    assert output.count("Skipped: it needs a GPU") == 3


def test_a_file_of_awkward_datasets(tmp_path):
    random, path = np.random.default_rng(1), tmp_path / "in.h5"
    wave = np.sin(np.arange(17 * 33 * 35) / 50).reshape(17, 33, 35)
    odd_name = "a|b\x1b[31m$^$"
    with h5py.File(path, "w") as file:
        file.create_dataset(odd_name, data=wave.astype(">f8"), chunks=(5, 11, 13), compression="gzip")
        file["group/sea"] = np.where(wave > 0.8, -999.9, wave).astype("f4")
        file["group/sea"].attrs["_FillValue"] = [-999.9]
        file["counts"] = random.poisson(3, (3, 41, 43)).astype("u2")
        file["records"] = np.zeros(500, np.dtype("i2,f8", align=True))
        file["scalar"], file["names"] = 1.0, ["variable"] * 1000
    suites = "filter", "frames", "transfers", "from-host", "growth", "ratio", "relative", "slices", "masks"
    output = bench(tmp_path, *suites, "--file", path, "--skip", "SPERR|SZ3").stdout
    for suite in suites:
        assert rows_of(tmp_path, suite), suite
    assert "\x1b" not in output
    assert "a\\|b" in output
    lossless, lossy = (
        t["rows"]
        for t in results(tmp_path)["tables"]
        if t["title"].endswith(("lossless", "1e-2 of the range"))
    )
    assert [row["array"] for row in lossless[:-3]] == [odd_name, "counts", "group/sea", "records"]
    plain, masked, mean, _median, _least = lossy
    assert masked["array"] == "group/sea"
    assert mean["h5warp ÷ best"] == pytest.approx(plain["h5warp ÷ best"])


def test_a_suite_that_fails_does_not_stop_the_next(tmp_path):
    broken = tmp_path / "bin" / "h5repack"
    broken.parent.mkdir()
    broken.write_text("#!/bin/sh\nexit 3\n")
    broken.chmod(0o755)
    assert bench(tmp_path, "repack", "text", check=False, PATH=broken.parent).returncode == 1
    assert results(tmp_path)["failures"] == ["repack: h5repack ended with status 3"]
    assert len(rows_of(tmp_path, "text")) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data.h5"], "a file goes after --file"),
        (["--file", "missing.h5"], "missing.h5"),
        (["--file", __file__], "test_bench_command.py"),
        (["--dataset", "x"], "needs --file"),
        (["--size", 1], "--size must be"),
        (["--skip", "("], "--skip"),
    ],
)
def test_bad_usage_names_the_cause(tmp_path, arguments, message):
    result = bench(tmp_path, *arguments, check=False)
    assert result.returncode == 2
    assert message in result.stderr.splitlines()[-1]


def test_a_missing_build_names_the_cure(tmp_path):
    result = bench(tmp_path, "text", check=False, H5WARP_BUILD=tmp_path)
    assert result.returncode == 1
    assert "set H5WARP_BUILD" in result.stderr

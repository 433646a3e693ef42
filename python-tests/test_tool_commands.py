"""info, doctor, args, and what all commands share."""

import json
import re
import shlex
import subprocess

import h5py
import numpy as np
import pytest
from conftest import BUILD, ROOT, need_program, run_command
from tool_support import FILTER_ID, TOOL, bounds, field, info, repack, row, tool, write

COMMANDS = ["survey", "repack", "verify", "info", "doctor", "plugin-path", "args"]


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.h5", {"t": field()})


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(command):
    text = tool(command, "--help").stdout
    assert f"h5warp {command}" in text.split("Example")[1]
    assert tool("help", command).stdout == text
    assert command in tool("--help").stdout


@pytest.mark.parametrize("page", ["docs/tool.md", "tools/h5warp.1"])
def test_the_manuals_cover_every_option(page):
    text = (ROOT / page).read_text().replace("\\-", "-")
    options = {option for command in COMMANDS for option in re.findall(r"--\w+", tool(command, "-h").stdout)}
    assert "--range" in options
    assert {option for option in options if option not in text} == set()


def test_the_version():
    assert re.fullmatch(r"h5warp \d+\.\d+\.\d+\n", tool("--version").stdout)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Usage"),
        (["compress"], "not a command"),
        (["repack", "in.h5"], "IN and OUT"),
        (["repack", "--abs"], "--abs needs a value"),
        (["repack", "--fast", "a", "b"], "no option --fast"),
        (["repack", "-x", "a", "b"], "no option -x"),
        (["repack", "--force=yes", "a", "b"], "no option --force=yes"),
        (["verify", "a", "b", "c"], "given 3"),
        (["info", "--abs", "1", "a"], "no option --abs"),
        (["args", "--range", "1e-3"], "depends on the data"),
        (["args", "--abs", "t=1"], "no dataset's name"),
    ],
)
def test_bad_usage(words, cause):
    result = tool(*words, status=2)
    assert cause in result.stderr
    assert result.stdout == ""


def test_output_that_cannot_be_written_is_a_failure(source):
    with open("/dev/full", "w") as full:
        assert subprocess.run([TOOL, "info", source], stdout=full, timeout=60, check=False).returncode == 1


def test_info(source):
    target = repack(source, "--rel", "1%", "--chunks", "6x40x50")
    with h5py.File(target, "a") as file:
        stored = file["t"].id.get_storage_size()
        file.create_dataset("count", data=np.arange(900), compression=FILTER_ID, compression_opts=(1, 1, 0))
        file.create_dataset("other", data=np.zeros(900), compression="lzf")
        file["scalar"] = "text"
    found = info(target)
    assert found["/t"] == {
        "name": "/t",
        "type": "float32",
        "shape": [12, 40, 50],
        "layout": "chunked",
        "chunks": [6, 40, 50],
        "chunks_written": 2,
        "filters": [{"id": FILTER_ID, "name": "h5warp"}],
        "mode": "rel",
        "bound": 0.01,
        "raw_bytes": 96000,
        "stored_bytes": stored,
        "ratio": 96000 / stored,
    }
    assert [found[name]["mode"] for name in ("/count", "/other", "/scalar")] == ["lossless", None, None]
    table = tool("info", target).stdout
    assert row(table, "/t")[:6] == ["float32", "12x40x50", "6x40x50", "h5warp", "rel", "0.01"]
    assert row(table, "/t")[-1] == f"{96000 / stored:.2f}"
    assert row(table, "/other")[3] == "lzf"


def test_names_stay_text(tmp_path):
    names = ['say "hi" \\ %s%n', "\x1b[2J\x07\r\n", "\x9b31m", "\u202eeman", "温度"]
    source = write(tmp_path / "in.h5", dict.fromkeys([*names, b"caf\xe9"], field()))
    target = repack(source, "--abs", "1")
    text = tool("info", "--json", target).stdout
    assert {entry["name"][1:] for entry in json.loads(text)["datasets"]} == {*names, "caf\\xe9"}
    results = [
        tool("info", target),
        tool("verify", target),
        tool("verify", source, target),
        tool("repack", source, tmp_path / "\x1b[1m.h5"),
    ]
    for result in results:
        assert all(
            name in result.stdout for name in ("温度", "\\x1b[2J\\x07\\x0d\\x0a", "caf\\xe9", names[0])
        )
    refusal = tool("repack", "--abs", "2", target, tmp_path / "no.h5", status=1).stderr
    for said in [text, refusal, *(result.stdout for result in results)]:
        assert said.replace("\n", "").isprintable()


def spelled(client, *words):
    (line,) = (line for line in tool("args", *words).stdout.splitlines() if line.startswith(client + " "))
    return line[len(client) :].strip()


def test_args():
    assert spelled("h5repack", "--abs", "1e-3") == "-f UD=41700,0,3,1,1,3"
    assert spelled("C", "--abs", "1e-3") == "h5warp_set_absolute(dcpl, 0.001);"
    assert spelled("C", "--rel", "2.5%") == "h5warp_set_relative(dcpl, 0.025);"
    assert spelled("C") == "h5warp_set_lossless(dcpl);"


@pytest.mark.parametrize("client", ["h5py", "h5repack", "nccopy"])
@pytest.mark.parametrize(
    "setting", [None, ("abs", 0.005), ("abs", 250.0), ("abs", 1e-25), ("abs", 3e9), ("rel", 1 / 3)], ids=str
)
def test_what_args_prints_works_in_the_client(tmp_path, source, client, setting):
    text = spelled(client, *([f"--{setting[0]}", repr(setting[1])] if setting else []))
    target = tmp_path / "out.h5"
    if client == "h5py":
        write(target, {"t": field()}, **eval(f"dict({text})"))
    else:
        run_command(need_program(client), *shlex.split(text.replace("VARIABLE", "t")), source, target)
    assert info(target)["/t"]["mode"] is not None
    assert bounds(target) == ({"/t": setting} if setting else {})


def test_doctor_on_a_healthy_machine(backend):
    said = tool("doctor", HDF5_PLUGIN_PATH=BUILD / "plugins", H5WARP_BACKEND=backend).stdout
    assert row(said, "plugin") == ["HDF5", "finds", "it"]
    assert row(said, "back end")[0] == backend
    assert re.fullmatch(r"\d+\.\d+\.\d+", row(said, "HDF5")[0])
    assert row(said, "driver")
    assert row(said, "GPU")
    assert len(re.findall(r"round trip .*: ok, ratio", said)) == 2


def test_doctor_gives_the_plugin_path_to_set():
    path = tool("plugin-path").stdout.strip()
    assert path.split(":")[0] == str(BUILD / "plugins")
    assert f"export HDF5_PLUGIN_PATH='{path}'" in tool("doctor").stdout


def test_doctor_finds_what_is_wrong_with_the_plugin_path(tmp_path):
    (plugin,) = (BUILD / "plugins").iterdir()
    (tmp_path / "libgone.so").symlink_to("nothing")
    for path, cure in [
        (plugin, "takes the folder"),
        (f"{tmp_path}/absent:{plugin.parent}", "absent out of HDF5_PLUGIN_PATH"),
        (tmp_path, "remove the broken link"),
        (ROOT / "docs", f"export HDF5_PLUGIN_PATH='{plugin.parent}:{ROOT / 'docs'}'"),
    ]:
        assert cure in tool("doctor", HDF5_PLUGIN_PATH=path, status=1).stdout
    said = tool("doctor", HDF5_PLUGIN_PATH=plugin.parent, HDF5_PLUGIN_PRELOAD="::", status=1).stdout
    assert "unset HDF5_PLUGIN_PRELOAD" in said


def test_doctor_finds_bad_settings():
    assert "H5WARP_THREADS" in tool("doctor", H5WARP_THREADS="many", status=1).stdout
    said = tool("doctor", H5WARP_BACKEND="gpu", CUDA_VISIBLE_DEVICES="", status=1).stdout
    assert "unset it to use the CPU" in said


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "--abs", "1", "--lossless", "--", "true"], "--lossless needs a value before --"),
        (["run", "--exclude", "--keep", "true"], "--exclude needs a value before --keep"),
        (["survey", "--html", "--json", "in.h5"], "--html needs a value before --json"),
        (["repack", "-abs", "1", "in.h5", "out.h5"], "write --abs, with two hyphens"),
        (["repack", "in.h5", "out.h5", "\u2014gzip"], "write --gzip, with two hyphens"),
        (["run", "\u2013rel", "0.1", "true"], "write --rel, with two hyphens"),
    ],
)
def test_slips_in_options_are_named(words, message):
    assert message in tool(*words, status=2).stderr

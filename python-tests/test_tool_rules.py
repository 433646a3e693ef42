"""Rules files, as people save and type them, and the record of a loss in attributes and history."""

import sys

import h5py
import numpy as np
import pytest
from conftest import need_program, run_command
from tool_support import bounds, field, refused, repack, tool, write

NAMES = ["temp", "sea level", "run#2", "u'", "température", "tracers/a"]
RULES = """\
# bounds for the model
--abs 0.5
--abs temp=0.01  # kelvin
--rel 'tracers/*=1%'

--abs sea level=0.25
--abs run#2=0.125
--lossless u'
--abs température=2
"""
EXPECTED = {
    "/temp": ("abs", 0.01),
    "/tracers/a": ("rel", 0.01),
    "/sea level": ("abs", 0.25),
    "/run#2": ("abs", 0.125),
    "/température": ("abs", 2),
}


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.h5", dict.fromkeys(NAMES, field((2, 40, 50))))


def rules_file(source, text):
    path = source.with_name("rules.txt")
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    "saved",
    [
        RULES.replace("\n", "\r\n").encode("utf-8-sig"),
        RULES.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + RULES).encode("utf-16-be"),
        RULES.replace("\n", "\r").rstrip(),
        RULES.replace("--", "").replace("'tracers/*=1%'", "tracers/*=1%").replace("=", " = "),
        RULES.replace("--abs ", "\t--ABS="),
        RULES.replace("sea level=0.25", '"sea level"=0,25').replace("u'", "'u'\\'''"),
        RULES.replace("'tracers/*=1%'", "\u201ctracers/*=1%\u201d").replace("--abs ", "\u2013abs\u00a0"),
        RULES.encode() + "# 0.01 °C\n".encode("cp1252"),
    ],
    ids=range(9),
)
def test_a_file_gives_the_same_bytes_however_it_is_saved(source, saved):
    clean = repack(source, "--rules", rules_file(source, RULES))
    assert bounds(clean) == EXPECTED
    other = repack(source, "--rules", rules_file(source, saved), name="other.h5")
    assert other.read_bytes() == clean.read_bytes()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--abs temp=much", "not a number"),
        ("--abz 1", "no option --abz"),
        ("--keep", "no option --keep"),
        ("--abs", "needs a value"),
        ("--gzip yes", "takes no value"),
        ("--lossless a --lossless b", "one option to a line"),
        ("--abs 'temp=1", "not closed"),
        ("--abs 2", "contradicts"),
        ("--abs température=1", "not UTF-8"),
    ],
)
def test_a_bad_line_is_named_by_its_number(source, line, cause):
    rules = rules_file(source, f"# first\r\n--abs 1\r\n\r\n{line}\r\n".encode("cp1252"))
    message = refused(source, "--rules", rules, status=2)
    assert "rules.txt, line 4: " in message
    assert cause in message


def test_what_is_no_rules_file_is_refused(source):
    assert "No such file" in refused(source, "--rules", source.with_name("missing"), status=2)
    assert "not plain text" in refused(source, "--rules", source, status=2)
    circle = rules_file(source, f"--rules {source.with_name('rules.txt')}")
    assert "circle" in refused(source, "--rules", circle, status=2)


def test_an_empty_file_gets_a_warning(source):
    rules = rules_file(source, "")
    assert "no option" in tool("repack", "--rules", rules, source, source.with_name("out.h5")).stderr


def test_a_name_that_matches_nothing_is_only_a_warning(source):
    rules = rules_file(source, "--abs salt=1\n--chunks 4x4\n--gzip\n")
    warnings = tool("repack", "--rules", rules, source, source.with_name("out.h5")).stderr
    assert "matches 'salt'" in warnings
    assert "--chunks 4x4" in warnings
    assert "matches 'tmp'" in refused(source, "--rules", rules, "--abs", "tmp=1", status=2)


def test_run_takes_a_rules_file(source):
    rules = rules_file(source, "--abs temp=0.01\r\n--abs salt=1\r\n".encode("utf-16"))
    program = (
        "import h5py, numpy; h5py.File('run.h5', 'w').create_dataset('temp', data=numpy.ones((200, 200)))"
    )
    result = tool("run", "--rules", rules, "--", sys.executable, "-c", program, cwd=source.parent)
    assert bounds(source.with_name("run.h5")) == {"/temp": ("abs", 0.01)}
    assert "'salt'" in result.stderr


def test_the_record_is_the_same_for_the_same_request(source):
    plain = repack(source, "--abs", "temp=0.01", name="plain.h5")
    recorded = repack(source, "--record", "--abs", "temp=1e-2")
    with h5py.File(plain) as file:
        assert not file.attrs
        assert not file["temp"].attrs
    with h5py.File(recorded) as file:
        assert file.attrs["history"].startswith(b"h5warp repack --abs temp=0.01 # from ")
        assert dict(file["temp"].attrs) == {"h5warp_loss": b"abs 0.01"}
        assert not file["u'"].attrs
    moved = source.rename(source.with_name("moved.h5"))
    again = repack(moved, "--rules", rules_file(moved, "abs temp=0,01\nabs salt=1"), name="again.h5")
    assert again.read_bytes() == recorded.read_bytes()


@pytest.mark.parametrize(
    "history",
    [
        "made\nby hand",
        np.bytes_(b"made\0\0"),
        "",
        ["one", "two"],
        np.bytes_(b"x" * 65400),
        h5py.Empty("S1"),
        7,
    ],
    ids=range(7),
)
def test_any_history_is_kept_and_verified(source, history):
    with h5py.File(source, "a") as file:
        file.attrs["history"] = history
    copy = repack(repack(source, "--record", "--abs", "temp=0.01"), "--record", name="twice.h5")
    tool("verify", source, copy)
    with h5py.File(copy, "a") as file:
        assert str(dict(file.attrs)).count("h5warp repack") == (1 if isinstance(history, int) else 2)
        file.attrs["history"] = "rewritten"
    assert "attribute history" in tool("verify", source, copy, status=1).stdout


def test_ncdump_shows_the_record_with_no_plugin(tmp_path):
    netcdf4 = pytest.importorskip("netCDF4")
    with netcdf4.Dataset(tmp_path / "in.nc", "w") as file:
        file.setncatts({"history": "made", "title": "last"})
        file.createDimension("n", 24000)
        file.createVariable("t", "f4", "n")[:] = field().ravel()
    copy = repack(tmp_path / "in.nc", "--record", "--rel", "1%", name="out.nc")
    header = run_command(need_program("ncdump"), "-h", copy, HDF5_PLUGIN_PATH=None).stdout
    assert 't:h5warp_loss = "rel 0.01"' in header
    assert header.index(':history = "made\\nh5warp repack --rel 0.01 #') < header.index(":title")

"""One plugin under each release of HDF5: its tools, C programs, and several copies in one process."""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from client_support import LINK_LIBRARY, RELEASES, compile_statically, setting_of, values_of
from conftest import BUILD, ROOT, need_program, run_command, run_python
from filter_support import (
    ABSOLUTE,
    FLOATS,
    INTEGERS,
    SETTINGS,
    TYPES,
    assert_kept,
    cd_values,
    create,
    round_trip,
    sample,
    stored_chunks,
    write_every_type,
)

LIFECYCLE = Path(__file__).parent / "programs" / "lifecycle.c"


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def lifecycle(release, tmp_path_factory):
    return release.compile(LIFECYCLE, tmp_path_factory.mktemp("c") / "lifecycle", *LINK_LIBRARY)


@pytest.fixture(scope="module")
def static_lifecycle(tmp_path_factory):
    return compile_statically(LIFECYCLE, tmp_path_factory.mktemp("static") / "lifecycle")


def user_filter(setting):
    return ",".join(map(str, ["UD=41700", 0, len(setting), *setting]))


def assert_lifecycle_wrote(path):
    assert setting_of(path, "data") == (1, 0.01)
    assert np.abs(values_of(path, "data") - np.sin(np.arange(100_000) * 0.001)).max() < 0.010001


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_h5repack_stores_the_same_chunks_as_h5py_for_every_type(tmp_path, release, setting):
    for name, applied in [("plain.h5", None), ("h5py.h5", setting)]:
        with h5py.File(tmp_path / name, "w") as file:
            write_every_type(file, applied)
            del file["reordered"]  # h5repack sorts a record's members
    repack = release.program("h5repack")
    run_command(repack, "-f", user_filter(setting), "plain.h5", "repacked.h5", cwd=tmp_path)
    with h5py.File(tmp_path / "repacked.h5") as repacked, h5py.File(tmp_path / "h5py.h5") as expected:
        assert len(repacked) == len(TYPES) - 1
        assert [cd_values(d) for d in repacked.values()] == [cd_values(d) for d in expected.values()]
        # The bytes of the other types depend on the release of libzstd that each process has loaded.
        for name in FLOATS + INTEGERS:
            assert stored_chunks(repacked[name]) == stored_chunks(expected[name])
    run_command(release.program("h5diff"), "h5py.h5", "repacked.h5", cwd=tmp_path)


def test_h5repack_takes_variable_length_data(tmp_path, release):
    words = [f"word {i}".encode() for i in range(500)]
    records = np.array(list(enumerate(words)), [("n", "f4"), ("word", h5py.string_dtype())])
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("words", data=records["word"], chunks=(200,))
        file.create_dataset("records", data=records, chunks=(200,))
    run_command(release.program("h5repack"), "-f", "UD=41700,1,3,1,5,2", "in.h5", "out.h5", cwd=tmp_path)
    assert setting_of(tmp_path / "out.h5", "words") == setting_of(tmp_path / "out.h5", "records") == (0, 0)
    assert list(values_of(tmp_path / "out.h5", "words")) == words
    run_command(release.program("h5diff"), "in.h5", "out.h5", cwd=tmp_path)


def test_h5repack_changes_the_chunks_and_keeps_the_bound(tmp_path, release):
    data = sample("f4", (60, 70))
    round_trip(tmp_path / "in.h5", data, ABSOLUTE, shuffle=True)
    run_command(release.program("h5repack"), "-l", "CHUNK=25x32", "in.h5", "out.h5", cwd=tmp_path)
    assert setting_of(tmp_path / "out.h5", "data") == (1, 0.05)
    with h5py.File(tmp_path / "out.h5") as file:
        assert len(stored_chunks(file["data"])) == 9
        assert_kept(file["data"][...], data, ABSOLUTE)


def test_h5repack_shows_why_a_setting_was_refused(tmp_path, release):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["data"] = sample("f4", (60, 70))
    command = [release.program("h5repack"), "-f", "UD=41700,0,3,1,0,3", "in.h5", "out.h5"]
    assert "the bound is zero" in run_command(*command, cwd=tmp_path, check=False).stderr


def test_h5dump_names_the_filter_and_prints_values(tmp_path, release):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        create(file, "data", np.arange(1000, 1006))
    output = run_command(release.program("h5dump"), "-p", tmp_path / "t.h5").stdout
    assert "COMMENT h5warp" in output
    assert "1000, 1001, 1002, 1003, 1004, 1005" in output


def test_the_c_example_needs_no_library_of_ours(tmp_path, release):
    program = release.compile(ROOT / "examples" / "compress.c", tmp_path / "compress", "-O2")
    output = run_command(program, tmp_path / "t.h5").stdout
    ratio, error = map(float, re.fullmatch(r"ratio (.*), largest error (.*)\n", output).groups())
    assert ratio > 10
    assert 0 < error <= 0.01


@pytest.mark.parametrize(("compiler", "language"), [("cc", "c99"), ("c++", "c++11")])
def test_the_headers_compile_cleanly(tmp_path, release, compiler, language):
    source = tmp_path / f"headers.{'c' if compiler == 'cc' else 'cpp'}"
    includes = "".join(f"#include <{header.name}>\n" for header in (ROOT / "include").glob("*.h"))
    source.write_text(includes + "int main(void) { return h5warp_register() < 0; }\n")
    options = [f"-std={language}", "-Wall", "-Wextra", "-pedantic", "-Werror", *LINK_LIBRARY]
    run_command(release.compile(source, tmp_path / "headers", *options, compiler=compiler))


@pytest.mark.parametrize("case", ["leave_open", "restart"])
def test_chunks_are_stored_as_hdf5_shuts_down(tmp_path, lifecycle, backend, case):
    child = run_command(lifecycle, case, tmp_path / "t.h5", H5WARP_BACKEND=backend)
    assert "cannot" not in child.stderr
    assert_lifecycle_wrote(tmp_path / "t.h5")


def test_a_registered_filter_needs_no_plugin(tmp_path, lifecycle):
    run_command(lifecycle, "registered", tmp_path / "t.h5", HDF5_PLUGIN_PATH=tmp_path)
    assert_lifecycle_wrote(tmp_path / "t.h5")


def test_a_missing_plugin_is_an_error_and_not_an_uncompressed_file(tmp_path, lifecycle):
    child = run_command(lifecycle, "leave_open", tmp_path / "t.h5", check=False, HDF5_PLUGIN_PATH=tmp_path)
    assert child.returncode == 1


def test_a_refusal_is_on_the_error_stack_and_on_stderr(tmp_path, lifecycle):
    child = run_command(lifecycle, "zero_bound", tmp_path / "t.h5", check=False)
    assert child.returncode == 1
    assert child.stderr.startswith("h5warp: cannot create the dataset: the bound is zero")
    assert re.search(r"#\d+: filter\.c .* the bound is zero", child.stderr)


def test_the_filter_serves_a_groups_links(tmp_path, lifecycle):
    child = run_command(lifecycle, "group_links", tmp_path / "t.h5", H5WARP_LOG=1)
    assert "encoded" in child.stderr
    with h5py.File(tmp_path / "t.h5") as file:
        assert set(file["group"]) == {f"link{i}" for i in range(100)}


def test_static_hdf5_writes_after_one_call(tmp_path, static_lifecycle):
    run_command(static_lifecycle, "registered", tmp_path / "t.h5", HDF5_PLUGIN_PATH=tmp_path)
    assert_lifecycle_wrote(tmp_path / "t.h5")


def test_static_hdf5_reads_with_the_plugin_alone(tmp_path, static_lifecycle):
    round_trip(tmp_path / "t.h5", np.arange(100_000, dtype="f4"))
    assert run_command(static_lifecycle, "read_sum", tmp_path / "t.h5").stdout == "4999950000\n"


def test_static_hdf5_is_told_how_to_create(tmp_path, static_lifecycle):
    child = run_command(static_lifecycle, "leave_open", tmp_path / "t.h5", check=False)
    assert child.returncode == 1
    assert "call h5warp_register()" in child.stderr


SEVERAL_COPIES = """
    import ctypes, json, sys
    programs = [ctypes.CDLL(path) for path in json.loads(sys.argv[1])]
    import h5py
    for turn in range(2):
        for index, program in enumerate(programs):
            words = [b"lifecycle", b"restart", f"{index}.h5".encode()]
            assert program.main(3, (ctypes.c_char_p * 3)(*words)) == 0
            with h5py.File(f"{index}.h5") as file, h5py.File("h5py.h5", "w") as copy:
                copy.create_dataset("data", data=file["data"][...], compression=41700)
"""


def test_copies_of_hdf5_share_the_plugin_in_one_process(tmp_path):
    options = ["-shared", "-fPIC", *LINK_LIBRARY]
    # The newest loads first, since the copies share whichever OpenSSL that one brings.
    programs = [str(r.compile(LIFECYCLE, tmp_path / f"{r.name}.so", *options)) for r in reversed(RELEASES)]
    if not Path(h5py.__file__).parent.with_name("h5py.libs").exists():
        pytest.skip("this h5py has no HDF5 of its own")
    run_python(SEVERAL_COPIES, json.dumps(programs), cwd=tmp_path)
    for index in range(len(programs)):
        assert_lifecycle_wrote(tmp_path / f"{index}.h5")


def test_the_plugin_is_alone_and_needs_neither_hdf5_nor_cuda():
    (plugin,) = (BUILD / "plugins").iterdir()
    assert re.fullmatch(r"lib.*\.so", plugin.name)
    for binary in (plugin, BUILD / "lib" / "libh5warp.so"):
        dynamic = run_command(need_program("readelf"), "-d", binary, LC_ALL="C").stdout
        assert "NODELETE" in dynamic
        assert not re.search(r"NEEDED.*(hdf5|cuda|h5warp)", dynamic)


def test_only_public_names_are_exported():
    listing = run_command(need_program("nm"), "-DP", "--defined-only", BUILD / "lib" / "libh5warp.so").stdout
    names = {line.split()[0] for line in listing.splitlines()}
    assert {name for name in names if not name.startswith("h5warp_")} == {
        "H5PLget_plugin_type",
        "H5PLget_plugin_info",
    }

"""Programs that were compiled against a release's headers run on the current library."""

import ctypes
import hashlib
import re
from pathlib import Path

import pytest
from client_support import LINK_LIBRARY, RELEASES, compile_statically, run_threads
from conftest import LIBRARY, ROOT, run_command

RELEASED = ROOT / "tests" / "released"
PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(params=sorted(RELEASED.glob("*/h5warp.h")), ids=lambda header: header.parent.name)
def headers(request):
    return request.param.parent


def assert_runs(program):
    child = run_command(program, program.with_suffix(".h5"), HDF5_PLUGIN_PATH=None)
    assert (child.stdout, child.stderr) == ("ok\n", "")


def test_the_headers_are_as_released():
    recorded = dict(line.split()[::-1] for line in (RELEASED / "SHA256").read_text().splitlines())
    headers = {str(path.relative_to(RELEASED)): path.read_bytes() for path in RELEASED.glob("*/*.h")}
    assert recorded == {name: hashlib.sha256(text).hexdigest() for name, text in headers.items()}


def test_every_released_function_is_exported(headers):
    text = "".join(path.read_text() for path in headers.glob("*.h"))
    names = re.findall(r"^H5WARP_API [^(]*\b(h5warp_\w+)\(", text, re.MULTILINE)
    library = ctypes.CDLL(str(LIBRARY))
    assert len(names) >= 18
    assert [name for name in names if not hasattr(library, name)] == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_with_a_shared_hdf5(tmp_path, headers, release):
    assert_runs(
        release.compile(PROGRAMS / "released_api.c", tmp_path / "api", *LINK_LIBRARY, headers=headers)
    )


def test_with_a_static_hdf5(tmp_path, headers):
    """The library then has only the functions of HDF5 that the release listed."""
    assert_runs(compile_statically(PROGRAMS / "released_api.c", tmp_path / "api", headers=headers))


def test_threads_with_a_static_hdf5(tmp_path, headers):
    program = compile_statically(PROGRAMS / "shared_chunk.c", tmp_path / "threads", headers=headers)
    assert run_threads(program) == "0 lost\n"

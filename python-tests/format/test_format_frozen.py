"""Files that a release wrote must open in every later one. If a test here fails, mend the code."""

import hashlib
import sys
from pathlib import Path

import pytest
from conftest import BUILD, run_command, run_python
from format_support import FROZEN, frozen_datasets, frozen_digests, read_directly, wrongly_read

HERE = Path(__file__).parent


def test_the_files_are_as_they_were_frozen():
    found = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in FROZEN.glob("*.h5")}
    assert found
    assert found == {name: digest for name, digest in frozen_digests().items() if "/" not in name}


def test_the_plugin_reads_them(backend):
    code = "from format_support import *; print(wrongly_read(read_through_hdf5))"
    assert run_python(code, cwd=HERE, H5WARP_BACKEND=backend).stdout.strip() == "[]"


def test_the_reference_decoder_reads_them():
    pytest.importorskip("zstandard")
    from reference import decode_chunk

    assert wrongly_read(lambda dataset: read_directly(dataset, decode_chunk)) == []


def test_they_use_every_part_of_the_format():
    pytest.importorskip("zstandard")
    from format_features import EVERY_FEATURE, features_of

    assert EVERY_FEATURE.difference(*(features_of(dataset) for _, _, dataset in frozen_datasets())) == set()


def test_the_check_of_other_decoders_tells_right_from_wrong():
    """scripts/arm runs this check with the same program built for Arm."""
    pytest.importorskip("zstandard")
    program = BUILD / "tests" / "decode_stream"
    if not program.exists():
        pytest.skip("the build has no C tests")
    check = (sys.executable, HERE / "check_decoder.py")
    assert "Every frozen dataset" in run_command(*check, program).stdout
    spoilt = run_command(*check, "sh", "-c", r'"$0" | tr "\1" "\2"', program, check=False)
    assert spoilt.returncode == 1
    assert "Decoded wrongly" in spoilt.stderr

"""The product against the reference decoder, and so against the specification."""

import ctypes
import random
from collections import Counter

import h5py
import numpy as np
import pytest
from conftest import BUILD, LIBRARY, run_command
from filter_support import SETTINGS, write_every_type
from format_support import read_directly, read_through_hdf5

pytest.importorskip("zstandard")
import reference
from reference.frame import Method, crc32c, read_frame

library = ctypes.CDLL(str(LIBRARY))


def dump_samples(folder, which, level):
    """The paths of the streams of tests/samples.c."""
    program = BUILD / "tests" / "dump_samples"
    if not program.exists():
        pytest.skip("the build has no C tests")
    run_command(program, cwd=folder, timeout=600, H5WARP_TEST_SAMPLES=which, H5WARP_TEST_LEVEL=level)
    paths = sorted(folder.glob("*.stream"))
    assert paths
    return paths


@pytest.fixture(scope="module", params=["default", "fast"])
def level(request):
    return request.param


@pytest.fixture(scope="module")
def small_samples(tmp_path_factory, level):
    return dump_samples(tmp_path_factory.mktemp("samples"), "small", level)


def wrongly_decoded(paths):
    return [p.stem for p in paths if reference.decode(p.read_bytes()) != p.with_suffix(".raw").read_bytes()]


def test_every_small_sample(small_samples):
    assert wrongly_decoded(small_samples) == []


def test_every_large_sample(tmp_path, level):
    assert wrongly_decoded(dump_samples(tmp_path, "large", level)) == []


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_every_type_of_dataset(tmp_path, setting, level):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        write_every_type(file, setting if level == "default" else (16 + (setting or (0,))[0], *setting[1:]))
    with h5py.File(tmp_path / "t.h5") as file:
        for name, dataset in file.items():
            assert read_directly(dataset, reference.decode_chunk) == read_through_hdf5(dataset), name


def test_the_checksum_is_crc32c():
    assert crc32c(b"123456789") == 0xE3069283


def product_verdict(stream, raw_size):
    raw = ctypes.create_string_buffer(raw_size)
    status = library.h5warp_decode(stream, ctypes.c_size_t(len(stream)), raw, ctypes.c_size_t(raw_size))
    return {0: raw.raw, 4: "damaged", 5: "too new", 6: "damaged"}[status]


def reference_verdict(stream, raw_size):
    try:
        return reference.decode(stream, raw_size)
    except reference.DamagedError:
        return "damaged"
    except reference.TooNewError:
        return "too new"


def altered(stream, chance):
    """With a few bits flipped, most often in the headers, and a checksum that matches."""
    content = bytearray(stream[:-4])
    for _ in range(chance.choice([1, 1, 2, 3])):
        reach = min(chance.choice([24, 48, 48, 200, len(content)]), len(content))
        content[chance.randrange(reach)] ^= 1 << chance.randrange(8)
    return bytes(content) + crc32c(content).to_bytes(4, "little")


def test_both_refuse_the_same_altered_streams_and_agree_on_the_rest(small_samples):
    chance, outcomes = random.Random(1), Counter()
    for path in small_samples:
        stream, raw = path.read_bytes(), path.with_suffix(".raw").read_bytes()
        method, layout, _ = read_frame(stream)
        if method == Method.SPLIT or np.prod(layout.shape) > 10_000:  # zstd's checks are its own
            continue
        for _ in range(8):
            other = altered(stream, chance)
            verdict = reference_verdict(other, len(raw))
            same = product_verdict(other, len(raw)) == verdict
            assert same, f"sample {path.stem}, altered to {other.hex()}"
            outcomes[verdict if isinstance(verdict, str) else "same" if verdict == raw else "changed"] += 1
    assert min(outcomes["damaged"], outcomes["changed"]) > 100
    assert min(outcomes["too new"], outcomes["same"]) > 0

"""Damaged and foreign chunks, read through HDF5."""

import h5py
import numpy as np
import pytest
from conftest import run_python
from filter_support import ABSOLUTE, round_trip, sample

READ_EACH_CHUNK = """
    import sys, h5py
    for row in range(0, 80, 20):
        try:
            h5py.File(sys.argv[1])["data"][row]
            print("read")
        except OSError:
            print("refused")
"""


def replace_chunk(path, offset, stored):
    with h5py.File(path, "r+") as file:
        file["data"].id.write_direct_chunk(offset, stored)


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_damaged_chunk_is_refused_and_the_others_still_read(tmp_path, backend, shuffle):
    path = tmp_path / "t.h5"
    expected, chunks = round_trip(path, sample("f4", (80, 50)), ABSOLUTE, chunks=(20, 50), shuffle=shuffle)
    flipped = bytearray(chunks[1])
    flipped[len(flipped) // 2] ^= 4
    replace_chunk(path, (20, 0), bytes(flipped))
    replace_chunk(path, (40, 0), chunks[2][:-1])

    child = run_python(READ_EACH_CHUNK, path, H5WARP_BACKEND=backend)
    assert child.stdout.split() == ["read", "refused", "refused", "read"]
    assert child.stderr.count("h5warp: cannot read a chunk: the chunk is damaged") == 2
    with h5py.File(path) as file:
        assert np.array_equal(file["data"][:20], expected[:20])
        assert np.array_equal(file["data"][60:], expected[60:])


def test_every_truncation_and_flipped_bit_is_refused(tmp_path):
    path = tmp_path / "t.h5"
    _, (stored,) = round_trip(path, sample("i2", (24,)))
    number, size = int.from_bytes(stored, "little"), len(stored)
    cases = [stored[:length] for length in range(1, size)]
    cases += [(number ^ 1 << bit).to_bytes(size, "little") for bit in range(8 * size)]
    with h5py.File(path, "r+") as file:
        for case in cases:
            file["data"].id.write_direct_chunk((0,), case)
            with pytest.raises(OSError, match=r"damaged|filter returned failure"):
                file["data"][...]


@pytest.mark.parametrize("count", [999, 1001])
def test_an_intact_chunk_of_another_size_is_refused(tmp_path, capfd, count):
    """HDF5 1.x would read past the end of a short result."""
    _, (foreign,) = round_trip(tmp_path / "other.h5", sample("f4", (count,)))
    round_trip(tmp_path / "t.h5", sample("f4", (1000,)))
    replace_chunk(tmp_path / "t.h5", (0,), foreign)
    with h5py.File(tmp_path / "t.h5") as file, pytest.raises(OSError):
        file["data"][...]
    assert str(4 * count) in capfd.readouterr().err


READ_UNDER_A_CAP = """
    import resource, sys, h5py
    dataset = h5py.File(sys.argv[1])["data"]
    dataset[1000:]
    in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (32 << 20),) * 2)
    try:
        dataset[:1000]
    except OSError:
        print("refused")
"""


def test_a_header_that_claims_too_much_is_refused_before_allocating(tmp_path):
    _, (large,) = round_trip(tmp_path / "large.h5", np.zeros(2**24, "f8"))
    round_trip(tmp_path / "t.h5", sample("f8", (2000,)), chunks=(1000,))
    replace_chunk(tmp_path / "t.h5", (0,), large)
    child = run_python(READ_UNDER_A_CAP, tmp_path / "t.h5", H5WARP_BACKEND="cpu", timeout=30)
    assert child.stdout == "refused\n"
    assert str(2**27) in child.stderr
    assert "memory" not in child.stderr

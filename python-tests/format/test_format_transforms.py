"""Transformed chunks, whole and damaged, read alike in the product and in the reference decoder."""

import random

import h5warp
import kinds
import pytest
from format_support import FROZEN  # noqa: F401 (puts the reference decoder on the path)
from test_format_refusals import COUNT, assert_both_decoders_agree, bits, frame, number, pack

pytest.importorskip("zstandard")
import reference
from reference.frame import Method, crc32c, read_frame
from reference.transforms import Transform


@pytest.mark.parametrize("kind", kinds.KINDS)
def test_the_reference_decoder_reads_each_kind(kind):
    array = kinds.make(kind)
    assert reference.decode(bytes(h5warp.encode(array))) == array.tobytes()


@pytest.mark.parametrize("kind", ["time stamps", "calibrated", "leads", "falling rows", "labels"])
def test_damage_to_a_transform_has_one_outcome(kind):
    array = kinds.make(kind)
    stored, rng = bytes(h5warp.encode(array)), random.Random(0)
    method, _, body = read_frame(stored)
    assert method == Method.TRANSFORMED
    assert body[0] < Transform.DEFLATE
    start = len(stored) - 4 - len(body)
    for at in [*range(start, start + 6), *rng.sample(range(start + 6, start + 40), 6)]:
        damaged = bytearray(stored[:-4])
        damaged[at] ^= 1 << rng.randrange(3)
        damaged += crc32c(damaged).to_bytes(4, "little")
        try:
            expected = reference.decode(bytes(damaged))
        except reference.DamagedError:
            with pytest.raises(Exception, match="damaged"):
                h5warp.decode(bytes(damaged))
        else:
            assert h5warp.decode(bytes(damaged)).tobytes() == expected


def runs(distance=3, literals=2, run=5, last=0, spare=b"", size=COUNT):
    text = number(distance, 2) + number(literals, 1) + bits(0xA5, 8) * literals
    if literals < size:
        text += number(run, 7) + number(1, 1) + bits(7, 8) + number(last, 7)
    body = bytes([Transform.RUNS]) + pack(text) + spare
    return frame(body, Method.TRANSFORMED, shape=(1, 1, 1, size), start=b"\x895W\2")


RUN_CHECKS = {
    "distance": (lambda n: runs(distance=n), COUNT, COUNT + 1),
    "literals": (lambda n: runs(literals=n), COUNT, COUNT + 1),
    "run": (lambda n: runs(last=n), COUNT - 8, COUNT - 7, COUNT - 9),
    "end": (lambda spare: runs(distance=0, spare=spare), b"", b"\0"),
    "size": (lambda n: runs(size=n), 2**24, 2**24 + 1),
}


@pytest.mark.parametrize("name", RUN_CHECKS)
def test_both_decoders_draw_the_line_of_runs_in_the_same_place(name):
    assert_both_decoders_agree(*RUN_CHECKS[name])


@pytest.mark.parametrize("distance", range(12))
def test_runs_that_reach_before_the_start_have_one_outcome(distance):
    assert_both_decoders_agree(runs, distance)

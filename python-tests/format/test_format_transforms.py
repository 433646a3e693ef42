"""Transformed chunks, whole and damaged, read alike in the product and in the reference decoder."""

import random

import h5warp
import kinds
import pytest
from format_support import FROZEN  # noqa: F401 (puts the reference decoder on the path)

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

"""Each "must" of docs/format-fast.md, at its edge, and the versions that the fast level writes."""

import struct

import h5py
import h5warp
import numpy as np
import pytest
from filter_support import cd_values, field, stored_chunks
from test_format_refusals import COUNT, F32, F64, U8, U32, assert_both_decoders_agree, directory, frame

from reference.frame import Method

LIMIT = 2**31 - 8
SPANS = COUNT // 64


def chunk(*tiles, mode=0, bound=1.0, fields=(F32,), version=2):
    options = {"method": Method.FAST, "fields": fields, "start": b"\x895W" + bytes([version])}
    padding = bytes((len(frame(b"", **options)) + 2) % 4)
    opening = struct.pack("<H", mode) + padding + (struct.pack("<d", bound) if mode else b"")
    return frame(opening + directory(tiles), **options)


def tile(step=0, flags=16, number=0, keys=(0,), rest=b"", code="i"):
    """By default it is exact and flat."""
    content = struct.pack(f"<BBH{len(keys)}{code}", step, flags, number, *keys) + rest
    return content + bytes(-len(content) % 4)


def lossy(low=0, high=0, step=5, origin=(), positions=(), mode=1, **options):
    entries = b"".join(struct.pack("<HI", position, 7) for position in positions)
    own = tile(step, 16, len(positions), (0, low, high, 1, 2, *origin), entries)
    return chunk(own, mode=2 if origin else mode, **options)


def one_wide_group(width, key="i", field=U32):
    """The first group has that width, and the others none."""
    planes = bytes(width >> bit & 1 for bit in range(7))
    rest = bytes([7 << 5]) + bytes(SPANS - 1) + planes + b"\x55" * width
    return chunk(tile(flags=1, rest=rest, code=key), fields=(field,))


# A function of one value that makes a chunk, a value that passes, and those that fail.
CHECKS = {
    "version": (lambda v: chunk(tile(), version=v), 2, 1),
    "mode": (lambda v: chunk(tile(), mode=v), 2, 3, 256),
    "bound": (lambda v: chunk(tile(), mode=1, bound=v), 5e-324, 0.0, -1.0, float("inf"), float("nan")),
    "type under a bound": (lambda v: chunk(tile(), mode=1, fields=(v,)), F32, U32),
    "fields under a bound": (lambda v: chunk(tile(), tile(), mode=v, fields=(F32, F32)), 0, 1),
    "columns": (lambda v: chunk(*[tile()] * v, fields=((1, 1, v),)), 1024, 1025),
    "step": (lambda v: lossy(step=v), 1, 2, 6),
    "step without a bound": (lambda v: lossy(mode=v), 1, 0),
    "predictor": (lambda v: chunk(tile(flags=16 + v)), 11, 12),
    "flags": (lambda v: chunk(tile(flags=16 + v)), 0, 32, 64, 128),
    "zeros": (lambda v: chunk(tile(number=v), fields=(U8,)), 7, 8),
    "low": (lambda v: lossy(low=v), -LIMIT, -LIMIT - 1, 1),
    "high": (lambda v: lossy(high=v), LIMIT, LIMIT + 1, -1),
    "high of 8 bytes": (
        lambda v: chunk(tile(5, keys=(v, 0, v, 1, 2), code="q"), mode=1, fields=(F64,)),
        2**59,
        2**59 + 1,
    ),
    "origin": (lambda v: lossy(origin=(v,)), LIMIT, LIMIT + 1, -1),
    "list's length": (lambda v: lossy(positions=range(v)), COUNT // 16, COUNT // 16 + 1),
    "listed positions": (lambda v: lossy(positions=(5, v)), COUNT - 1, COUNT, 5, 4),
    "width": (one_wide_group, 32, 33),
    "width of 8 bytes": (lambda v: one_wide_group(v, "q", F64), 64, 65),
    "tile's end": (lambda v: chunk(tile(flags=0, rest=bytes(SPANS + v))), 0, 4, -4),
    "tile's size": (lambda v: chunk(tile() + bytes(v), tile(), fields=(U8, U8)), 0, 2),
}


@pytest.mark.parametrize("name", CHECKS)
def test_both_decoders_draw_the_line_in_the_same_place(name):
    assert_both_decoders_agree(*CHECKS[name])


@pytest.mark.parametrize(("level", "versions"), [("default", [1, 1, 1]), ("fast", [2, 1, 1])])
def test_only_what_is_new_has_version_2(tmp_path, level, versions):
    noise = np.random.default_rng(0).integers(0, 2**32, (40, 50), "u4").view("f4")
    data = np.stack([field((40, 50)).astype("f4"), np.ones((40, 50), "f4"), noise])
    with h5py.File(tmp_path / "t.h5", "w") as file:
        dataset = file.create_dataset("x", data=data, chunks=(1, 40, 50), **h5warp.Filter(level=level))
        assert [stored[3] for stored in stored_chunks(dataset)] == versions
        assert cd_values(dataset)[3] % 256 == versions[0]

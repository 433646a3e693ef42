"""Each "must" of the stored format, at its edge: a chunk that just passes, and its twin that just fails.

The chunks are built field by field, so that the twin has no other fault for a later check to catch.
"""

import struct
import sys

import h5warp
import pytest
from conftest import ROOT

zstandard = pytest.importorskip("zstandard")
sys.path.insert(0, str(ROOT))
import reference  # noqa: E402
from reference.frame import Method, crc32c  # noqa: E402
from reference.maps import MapKind  # noqa: E402
from reference.plane import Predictor  # noqa: E402

COUNT = 512
TEXT, U8, U32, F32, F64 = (0, 1, 1), (1, 1, 1), (1, 4, 1), (3, 4, 1), (3, 8, 1)
FLOOR = 2**16

# ---- Bit strings, as text in the order of reading ----


def bits(value, n):
    return "".join(str(value >> i & 1) for i in range(n))


def number(value, k=0):
    n = (value + 2**k).bit_length() - 1
    return "0" * (n - k) + "1" + bits(value + 2**k, n)


def zigzag(value):
    return 2 * value if value >= 0 else -2 * value - 1


def signed(value, k=0):
    return number(zigzag(value), k)


def sized(value, n=None):
    n = value.bit_length() if n is None else n
    return bits(n, 7) + bits(value, n)


def extent(value):
    return number(value.bit_length() - 1) + bits(value, value.bit_length() - 1)


def pack(text):
    return int(text[::-1], 2).to_bytes(-(-len(text) // 8), "little")


def even(data):
    return data + bytes(len(data) % 2)


# ---- Streams. The defaults are valid, and decode to zeros ----


def frame(body, method=Method.CODED, fields=(U8,), shape=(1, 1, 1, COUNT), start=b"\x895W\1"):
    header = "".join(map(extent, shape)) + number(len(fields) - 1)
    for kind, width, count in fields:
        header += bits(kind, 3) + bits(width.bit_length() - 1, 2) + "0" + extent(count)
    content = even(start + bytes([method]) + pack(header)) + body
    return content + struct.pack("<I", crc32c(content))


def directory(pieces, shift=0):
    ends = [sum(map(len, pieces[:i])) + shift for i in range(1, len(pieces))]
    return struct.pack(f"<{len(ends)}I", *ends) + b"".join(pieces)


def differences(order=0):
    return bits(Predictor.DIFFERENCES, 3) + number(0) * 3 + number(order) + sized(0)


def plane(predictor=None, tables="0" * 5, records=(), rest=b""):
    header = pack((predictor or differences()) + tables)
    packed = [pack(record) for record in records]
    return even(header + bytes(map(len, packed)) + b"".join(packed)) + rest


def linear(weight=0):
    return plane(bits(Predictor.LINEAR, 3), records=[signed(weight, 12) * 16])


def interpolated(levels="", records=()):
    """With a precision of 3."""
    return plane(bits(Predictor.INTERPOLATION, 3) + "00" + bits(3, 4) + levels, records=records)


def table(first=0, sqrt_count=1, changes=()):
    """With no changes, its one token has the whole frequency and leaves a state as it is."""
    text, change = number(first) + number(len(changes), 3) + number(sqrt_count - 1, 4), sqrt_count // 2
    for d in changes:
        text += signed(d, (change // 2).bit_length())
        change = (change + 2 * abs(d)) // 3
    return text


def coded(count=2, offset=0, length=0, named=1, last_table=None, state=FLOOR, words=b""):
    tables = [table()] * count
    tables[-1] = last_table or table()
    section = signed(1 - named) + signed(0) * 31
    header = bits(count, 5) + number(offset) + number(length, 4)
    return plane(None, header, [section, *tables], struct.pack("<32I", *[FLOOR] * 31, state) + words)


def unit(kind=MapKind.ORDERED, own=None, least=0, span=0, symbols="01", positions=(), parts=None, width=1):
    """`own` is the map's own fields; `span` may be a bit string."""
    parts = parts or [plane()]
    header = bits(kind, 4) + (number(0) if own is None else own)
    header += "" if kind == MapKind.RANKS else sized(zigzag(least))
    header += (span if isinstance(span, str) else sized(span)) + symbols + number(len(positions), 1)
    header += "".join(number(len(part) // 2, 10) for part in parts)
    entries = b"".join(position.to_bytes(3, "little") + bytes(width) for position in positions)
    return even(pack(header)) + even(entries) + b"".join(parts)


def of_unit(field=U8, shape=(1, 1, 1, COUNT), **options):
    return frame(unit(width=field[1], **options), fields=[field], shape=shape)


def of_plane(main, **options):
    return of_unit(parts=[main], **options)


def with_palette(size=0, hidden=0, symbols=None):
    text = "11" + number(size, 1) + number(hidden) + bits(0, 8) * size
    return of_unit(symbols=text, parts=[plane(), symbols or plane()])


def with_bitmap(bitmap_bit=1, tiles=1, part=bytes(2)):
    text = "0" + number(bitmap_bit) + "000" + number(0, 1) + number(0)
    return of_unit(shape=(1, 1, 1, 64 * tiles), symbols=text, parts=[plane(), part])


def scaled(decimals=0, exponent=0, step=0, field=F32):
    return of_unit(field, kind=MapKind.SCALED, own=number(decimals, 1) + signed(exponent) + number(step))


def absolute(bound=1.0, planes=1, **options):
    own = bits(int.from_bytes(struct.pack("<d", bound), "little"), 64) + "0"
    return of_unit(F64, kind=MapKind.ABSOLUTE, own=own, parts=[plane()] * planes, **options)


def binned(size=1, relative=0, field=U8, version=2):
    own = bits(relative, 1) + sized(size) + bits(7, 8 * field[1]) + bits(9, 8 * field[1])
    return frame(unit(MapKind.BINNED, own), fields=[field], start=b"\x895W" + bytes([version]))


def fixed(run=COUNT * 8 // 16, stated=None, **options):
    """Its one run of tails has `run` pairs of bytes. A value that is under 1 takes 8 bits."""
    tails = struct.pack("<H", run if stated is None else stated) + bytes(2 * run)
    own = number(23) + bits(126, 11)
    return of_unit(F32, kind=MapKind.FIXED, own=own, parts=[plane(), tails], **options)


def ranks(span, count):
    return of_unit(kind=MapKind.RANKS, own="", span=span, parts=[plane()] * 2, shape=(1, 1, 1, count))


CONSTANT_UNIT = even(pack(bits(MapKind.CONSTANT, 4) + bits(0, 8)))


def of_columns(count, shift=0):
    return frame(directory([CONSTANT_UNIT] * count, shift), fields=[(1, 1, count)])


def constant(size=1, **options):
    return frame(bytes(size), Method.CONSTANT, **options)


def split(inner=None, opaque=COUNT, fields=(U8, TEXT), more=0, end=None):
    inner = constant() if inner is None else inner
    body = struct.pack("<I", len(inner) + more) + inner + zstandard.compress(bytes(opaque))[:end]
    return frame(body, Method.SPLIT, fields)


# The chunk for a value, a value that passes, and then values that must be refused.
CHECKS = {
    "magic number": (lambda v: constant(start=v + b"\1"), b"\x895W", b"\x895X"),
    "version": (lambda v: constant(start=b"\x895W" + bytes([v])), 1, 0),
    "method": (lambda v: frame(bytes(COUNT), v), Method.STORED, max(Method) + 1),
    "field count": (lambda v: constant(v, fields=[U8] * v), 20, 21),
    "kind": (lambda v: constant(2, fields=[(v, 2, 1)]), 4, 5, 0),
    "width of a float": (lambda v: constant(v, fields=[(3, v, 1)]), 2, 1),
    "width of a bfloat16": (lambda v: constant(v, fields=[(4, v, 1)]), 2, 4),
    "raw size": (lambda v: constant(shape=(1, 1, v, 2**16)), 1, 2**15 + 1),
    "chunk's size": (lambda v: of_plane(plane(rest=bytes(v))), 688 - len(of_unit()), 690 - len(of_unit())),
    "stored body": (lambda v: frame(bytes(v), Method.STORED), COUNT, COUNT - 1, COUNT + 1),
    "constant body": (constant, 1, 0, 2),
    "zstd alone": (lambda v: split(b"", v), 2 * COUNT, 2 * COUNT - 1, 2 * COUNT + 1),
    "zstd beside an inner chunk": (lambda v: split(opaque=v), COUNT, COUNT - 1, COUNT + 1),
    "zstd's end": (lambda v: split(end=v), None, -1),
    "inner chunk's end": (lambda v: split(more=v), 0, 1000),
    "inner chunk's fields": (lambda v: split(fields=[v, TEXT]), U8, TEXT),
    "inner chunk's version": (lambda v: split(constant(start=b"\x895W" + bytes([v]))), 1, 2),
    "inner chunk's method": (split, constant(), split(b"", fields=[U8])),
    "inner chunk's size": (lambda v: split(constant(shape=(1, 1, 1, v))), COUNT, COUNT - 1),
    "columns": (of_columns, 1024, 1025),
    "directory": (lambda v: of_columns(2, v), 0, -2, -1, 2, 4),
    "map": (lambda v: frame(pack(bits(v, 16))), MapKind.CONSTANT, max(MapKind) + 1),
    "map for floats": (lambda v: scaled(field=v), F32, U32),
    "map for integers": (lambda v: binned(field=v), U32, F32),
    "version of the binned map": (lambda v: binned(version=v), 2, 1),
    "reach of the bins": (binned, 2**61, 2**61 + 1),
    "bits of relative bins": (lambda v: binned(v, relative=1), 56, 57),
    "end of a raw unit": (lambda v: frame(bytes(2 + v)), COUNT, COUNT - 2, COUNT + 2),
    "end of a constant unit": (lambda v: frame(CONSTANT_UNIT + bytes(v)), 0, 2),
    "end of the parts": (lambda v: frame((unit() + bytes(2))[: len(unit()) + v]), 0, -2, 2),
    "zeros of an integer": (lambda v: of_unit(own=number(v)), 7, 8, 2**31),
    "zeros of a float": (lambda v: of_unit(F32, own=number(v) + number(0)), 23, 24),
    "signs": (lambda v: of_unit(F32, own=number(0) + number(v)), 2, 3),
    "decimals": (lambda v: scaled(decimals=v), 18, 19),
    "greatest exponent": (lambda v: scaled(exponent=v), 900, 901),
    "least exponent": (lambda v: scaled(exponent=v), -900, -901),
    "step": (lambda v: scaled(step=v), 6, 7),
    "least bound": (absolute, 5e-324, 0.0, -1.0),
    "greatest bound": (absolute, sys.float_info.max, float("inf"), float("nan")),
    "bits of a sized number": (lambda v: of_unit(span=sized(0, v)), 64, 65),
    "palette's size": (with_palette, 9, 10),
    "bitmap's bit": (with_bitmap, 2, 3),
    "end of a bitmap's tile": (lambda v: with_bitmap(tiles=2, part=struct.pack("<I", v) + bytes(4)), 2, 4),
    "hidden count": (lambda v: with_palette(2, v), 2, 3),
    "width of the keys": (lambda v: of_unit(U32, span=v), 2**32 - 1, 2**32),
    "least fixed index": (lambda v: fixed(0, least=v), -(2**24), -(2**24) - 1),
    "greatest fixed index": (lambda v: fixed(span=v), 2**24 - 1, 2**24),
    "dictionary against the count": (lambda v: ranks(v, COUNT), COUNT - 1, COUNT),
    "dictionary's size": (lambda v: ranks(v, 70_000), 65535, 65536),
    "least lattice index": (lambda v: absolute(least=v), -(2**61), -(2**61) - 1),
    "greatest lattice index": (lambda v: absolute(least=v), 2**61 - 1, 2**61),
    "lattice's span": (lambda v: absolute(span=v, planes=2), 2**62 - 1, 2**62),
    "run of tails": (fixed, COUNT // 2, COUNT // 2 - 1, COUNT // 2 + 1),
    "end of the tails": (lambda v: fixed(v, COUNT // 2), COUNT // 2, COUNT // 2 - 1),
    "listed positions": (lambda v: of_unit(positions=[5, v]), COUNT - 1, COUNT, 5, 4),
    "predictor": (lambda v: of_plane(plane(bits(v, 3) + differences()[3:])), 0, max(Predictor) + 1),
    "predictor of the symbols": (
        lambda v: with_palette(symbols=v),
        plane(),
        linear(),
        interpolated(records=[signed(0) * 2]),
    ),
    "predictor of one value": (lambda v: of_plane(linear(), shape=(1, 1, 1, v)), 2, 1),
    "order": (lambda v: of_plane(plane(differences(v))), 2, 3),
    "linear weight": (lambda v: of_plane(linear(v)), 2**17, 2**17 + 1),
    "band's weight": (lambda v: of_plane(interpolated(records=[signed(v) * 2])), 256, 257),
    "halved axes": (
        lambda v: of_plane(interpolated(bits(v, 4)), shape=(1, 2, 2, 2)),
        0b1110,
        0b1111,
        0b0000,
    ),
    "four halved axes": (lambda v: of_plane(interpolated(bits(v, 4)), shape=(2, 2, 2, 2)), 0b0111, 0b1111),
    "table count": (lambda v: of_plane(coded(count=v)), 24, 25, 1),
    "token offset": (lambda v: of_plane(coded(offset=v)), 127, 128),
    "stream length": (lambda v: of_plane(coded(length=v)), 8192, 8193),
    "context's table": (lambda v: of_plane(coded(count=3, named=v)), 2, 3, 0),
    "first token": (lambda v: of_plane(coded(3, last_table=table(first=v))), 127, 128),
    "last token": (lambda v: of_plane(coded(3, last_table=table(v, changes=[0]))), 126, 127),
    "first sqrt_count": (lambda v: of_plane(coded(3, last_table=table(sqrt_count=v))), 127, 128),
    "greatest sqrt_count": (lambda v: of_plane(coded(3, last_table=table(changes=[v]))), 126, 127),
    "least sqrt_count": (lambda v: of_plane(coded(3, last_table=table(changes=[v]))), -1, -2),
    "record's end": (lambda v: of_plane(coded(3, last_table=table(changes=[0] * 9)[:v])), None, 8),
    "first state": (lambda v: of_plane(coded(**v)), {}, {"state": 1, "words": bytes(2)}),
    "last state": (lambda v: of_plane(coded(state=v)), FLOOR, FLOOR + 1),
    "words left over": (lambda v: of_plane(coded(words=bytes(v))), 0, 2),
    "words run out": (lambda v: of_plane(coded(last_table=v)), table(), table(changes=[0])),
}


def assert_both_decoders_agree(chunk_for, passing, *failing):
    stored = chunk_for(passing)
    assert h5warp.decode(stored).tobytes() == reference.decode(stored)
    for stored in map(chunk_for, failing):
        with pytest.raises(reference.DamagedError):
            reference.decode(stored)
        with pytest.raises(h5warp.DamagedError):
            h5warp.decode(stored)


@pytest.mark.parametrize("name", CHECKS)
def test_both_decoders_draw_the_line_in_the_same_place(name):
    assert_both_decoders_agree(*CHECKS[name])

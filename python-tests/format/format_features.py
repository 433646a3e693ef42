"""Names the parts of the format that a dataset uses, by watching the reference decoder read it."""

import math
from contextlib import ExitStack
from unittest import mock

import h5py
from format_support import FILTER, pipeline_of, read_directly

import reference
from reference import bitmap, fast, frame, lattices, plane, unit
from reference.fields import MANTISSAS, Kind
from reference.frame import Method
from reference.maps import MapKind
from reference.plane import Predictor
from reference.transforms import Transform


def type_name(kind, width):
    return f"{Kind(kind).name}{8 * width}"


def of_frame(result, _stored):
    method, layout, body = result
    yield f"method {method.name}"
    if method == Method.SPLIT:
        yield "an inner chunk" if any(body[:4]) else "no inner chunk"
    if method == Method.TRANSFORMED:
        yield f"transform {Transform(body[0]).name}"
    if method == Method.CODED:
        yield {
            "a record": len(layout.fields) > 1,
            "a complex": [(f.kind, f.count) for f in layout.fields] == [(Kind.FLOAT, 2)],
            "several boxes": math.prod(layout.shape) > 2**21,
            "a rotation": max(layout.shape) >= 8 > layout.shape[3],
        }
        yield f"rank {sum(extent > 1 for extent in layout.shape)}"


def of_unit(_words, piece, type_, _shape):
    kind = MapKind(piece[0] & 15).name
    yield f"map {kind}"
    yield f"map {kind} of {type_name(type_.kind, type_.width)}"
    yield {f"big-endian {type_.bits}": type_.big_endian}


def of_map(_words, m, _keys, symbols, _dictionary):
    meanings, kind = unit.meanings_of(m, symbols), m.kind.name
    yield {
        f"{kind} with zeros": m.zeros > 0,
        f"{kind} with a low plane": m.low_bits > 0,
        f"{kind} with hidden values": m.hidden_count > 0,
        f"{kind} with a visible palette": len(m.palette) > m.hidden_count,
        f"{kind} with patches": meanings.max() > len(m.palette),
        f"{kind} with signs {m.signs}": m.type.mantissa > 0,
        f"{kind} in steps of {m.step}": True,
        f"bitmap {m.bitmap_bit} {'with' if m.signs == 2 else 'without'} signs": m.bitmap_bit,
        f"{kind} with a bitmap": m.bitmap_bit,
        "a bitmap beside a symbol plane": m.bitmap_bit and m.symbol_plane,
        "a transposed bitmap": m.transposed,
        "a decimal scale": m.decimals > 0,
        "a binary scale": m.kind == MapKind.SCALED and m.exponent != 0,
    }


def of_bitmap(_bits, _part, shape, _transposed, scale):
    slices, rows = shape[0] * shape[1], 128 << scale
    yield f"tiles of scale {scale}"
    yield {"tiles along every axis": slices > rows // 16 and shape[2] > 16 and shape[3] > 64}
    yield {"tall tiles": slices == 1 and shape[2] > rows}


def of_plane(result, _reader, shape):
    yield f"predictor {result.predictor.name}"
    yield from (f"order {n} on axis {axis}" for axis, n in enumerate(result.orders) if shape[axis] > 2)
    for band in result.bands:
        yield f"a {'fitted' if band.count >= 256 else 'default'} band of kind {len(band.odd)}"
        yield {f"{len(band.roles) - 1} sideways roles": len(band.odd) == 1 and band.count >= 256}
    yield {
        "a center": result.center != 0,
        "segments of differences": any(n and e > 4096 for n, e in zip(result.orders, shape, strict=False)),
        "linear segments": result.predictor == Predictor.LINEAR and math.prod(shape) > 4096,
        f"{'inexact' if result.inexact else 'exact'} interpolation": result.bands,
        "flips_signs": result.flips_signs,
        "no tables": not result.model,
    }


def of_stream(residuals, _stream, model, first, count):
    yield {
        "several streams": first > 0,
        "several sections": len(model.sections) > 2,
        "several supergroups": count > 32768,
        "a flagged group": any(not residuals[i : i + 256].any() for i in range(0, count, 256)),
        "high raw bits": residuals.max() >= 1 << 19,
        "a token offset": model.token_offset > 0,
    }
    a, b, c = model.sections[-1].lags
    yield (
        "lags along a line"
        if (a, b, c) == (32, 48, 64)
        else "lags across rows"
        if b - a <= 2
        else "lags across sheets"
    )


def of_tile(tile, _reader, column, mode, _count):
    kind = LOSSY[mode - 1] if tile.step else "EXACT"
    yield f"fast {kind} of {type_name(column.kind, column.width)}"
    yield f"fast predictor {tile.predictor} of {fast.key_bits(column)} bits"
    yield {
        f"fast {kind} in steps of {tile.step}": tile.step,
        f"fast {kind} with two holes": tile.holes[0] != tile.holes[1],
        f"fast {kind} with a list": len(tile.listed) > 1,
        f"fast zeros of {'floats' if column.mantissa else 'integers'}": tile.zeros,
        f"fast big-endian {column.bits}": column.big_endian,
        "a flat tile": tile.flat,
        "an exact tile under a bound": mode and not tile.step,
    }


def of_boxes(boxes, _shape, columns):
    yield {f"fast boxes along axis {axis}": any(box[axis].start for box in boxes) for axis in range(4)}
    yield {"fast columns of two widths": len(set(map(fast.key_bits, columns))) > 1}


def of_pipeline(dataset):
    numbers, settings = zip(*pipeline_of(dataset), strict=True)
    own = numbers.index(FILTER)
    values = settings[own]
    yield {
        "Fletcher32 behind": h5py.h5z.FILTER_FLETCHER32 in numbers[own:],
        "bare cd_values": len(values) < 4,
    }
    yield {"an edge chunk": any(e % side for e, side in zip(dataset.shape, dataset.chunks, strict=True))}
    if len(values) == 20:
        source, shuffled = values[4] >> 8 & 3, values[9] > 1
        yield f"input {source}"
        yield {
            f"mode {values[0]}": not values[0] % 16 or values[4] >> 10 & 1,
            f"shuffle in mode {values[0]}": shuffled,
            f"Fletcher32 {'before' if values[4] >> 12 else 'after'} a shuffle": shuffled and source == 1,
            "a fill value": values[4] >> 11 & 1,
            "a long field": source < 2 and values[10] % 65536 < 64,
        }


# A describer takes the function's result and arguments, and yields names, or {name: whether it holds}.
WATCHED = [
    (frame, "read_frame", of_frame),
    (frame, "decode_unit", of_unit),
    (unit, "words_of", of_map),
    (unit, "apply_list", lambda _, _part, listed, *_rest: [{"listed values": listed > 1}]),
    (unit, "add_tails", lambda _, _part, _m, words, _symbols: [{"runs of tails": len(words) > 2048}]),
    (unit, "main_limits", lambda limits, _m: [{"a main plane of depth 32": limits[0] < 0}]),
    (unit, "decode_bitmap", of_bitmap),
    (bitmap, "decode_tile", lambda _, _piece, depth, *_rest: [{"a tile of three slices": depth >= 3}]),
    (fast, "read_tile", of_tile),
    (fast, "boxes_of", of_boxes),
    (plane, "read_plane", of_plane),
    (plane, "decode_stream", of_stream),
    (lattices, "_absolute_bins", lambda _, f, *_rest: [f"absolute bins of {type_name(f.kind, f.width)}"]),
    (lattices, "_relative_bins", lambda _, binade, *_rest: [f"relative bins in {binade}"]),
    (lattices, "_relative_points", lambda _, binade, *_rest: [f"relative points in {binade}"]),
]


def features_of(dataset):
    found = set()

    def note(items):
        for item in items:
            found.update([item] if isinstance(item, str) else filter(item.get, item))

    def watching(function, describe):
        def watched(*arguments):
            result = function(*arguments)
            note(describe(result, *arguments))
            return result

        return watched

    with ExitStack() as stack:
        for module, name, describe in WATCHED:
            stack.enter_context(mock.patch.object(module, name, watching(getattr(module, name), describe)))
        read_directly(dataset, reference.decode_chunk)
    note(of_pipeline(dataset))
    return found


FLOATS = [type_name(*type_) for type_, mantissa in MANTISSAS.items() if mantissa]
NUMBERS = [type_name(*type_) for type_ in MANTISSAS if type_[0] != Kind.OPAQUE]
LOSSY = ["ABSOLUTE", "RELATIVE"]

# fmt: off
EVERY_FEATURE = {
    *(f"mode {mode}" for mode in range(5)),
    *(f"shuffle in mode {mode}" for mode in range(3)),
    *(f"input {source}" for source in range(3)),
    "bare cd_values", "a fill value", "a long field", "an edge chunk",
    "Fletcher32 behind", "Fletcher32 before a shuffle", "Fletcher32 after a shuffle",

    *(f"method {method.name}" for method in Method),
    *(f"rank {rank}" for rank in (1, 2, 3, 4)),
    *(f"big-endian {bits}" for bits in (16, 32, 64)),
    "an inner chunk", "no inner chunk", "a record", "a complex", "several boxes", "a rotation",

    *(f"map {kind.name}" for kind in MapKind),
    *(f"map {kind} of {name}" for kind in ("ORDERED", "RANKS") for name in NUMBERS),
    *(f"map BINNED of {name}" for name in NUMBERS if name not in FLOATS),
    *(f"BINNED with {what}" for what in ("hidden values", "a visible palette", "a low plane", "a bitmap")),
    "mode 33", "mode 36",
    *(f"transform {transform.name}" for transform in Transform),
    *(f"map {kind} of {name}" for kind in ("FIXED", "SCALED", *LOSSY) for name in FLOATS),
    *(f"{kind} with hidden values" for kind in ("ORDERED", "FIXED", "SCALED", "RANKS", *LOSSY)),
    *(f"{kind} with {what}" for kind in ("SCALED", *LOSSY) for what in ("patches", "a visible palette")),
    *(f"{kind} with a low plane" for kind in ("ORDERED", "SCALED", *LOSSY)),
    *(f"{kind} with signs {signs}" for kind in ("ORDERED", "RELATIVE") for signs in range(3)),
    *(f"{kind} in steps of {step}" for kind in LOSSY for step in (1, 5)),
    "ORDERED with zeros", "FIXED with zeros", "a decimal scale", "a binary scale",
    "listed values", "runs of tails", "a main plane of depth 32",

    *(f"{kind} with a bitmap" for kind in ("ORDERED", "FIXED", "SCALED", "RANKS", *LOSSY)),
    *(f"tiles of scale {scale}" for scale in range(4)),
    "bitmap 1 without signs", "bitmap 1 with signs", "bitmap 2 with signs", "a transposed bitmap",
    "a bitmap beside a symbol plane", "a tile of three slices", "tiles along every axis", "tall tiles",

    *(f"absolute bins of {name}" for name in FLOATS),
    *(f"relative bins in {2**mantissa}" for mantissa in (7, 10, 23, 52)),
    *(f"relative points in {2**mantissa}" for mantissa in (23, 52)),

    *(f"predictor {predictor.name}" for predictor in Predictor),
    *(f"order {order} on axis {axis}" for order in range(3) for axis in range(4)),
    *(f"a {weights} band of kind {kind}" for weights in ("fitted", "default") for kind in (1, 2, 3)),
    *(f"{count} sideways roles" for count in range(3)),
    "a center", "segments of differences", "linear segments",
    "flips_signs", "exact interpolation", "inexact interpolation",

    *(f"lags {where}" for where in ("along a line", "across rows", "across sheets")),
    "no tables", "a token offset", "high raw bits", "a flagged group",
    "several streams", "several sections", "several supergroups",

    *(f"mode {16 + mode}" for mode in range(5)),
    *(f"fast EXACT of {name}" for name in NUMBERS),
    *(f"fast {kind} of {name}" for kind in LOSSY for name in FLOATS),
    *(f"fast {kind} in steps of {step}" for kind in LOSSY for step in (1, 5)),
    *(f"fast {kind} with {what}" for kind in LOSSY for what in ("two holes", "a list")),
    *(f"fast predictor {predictor} of {bits} bits" for predictor in range(12) for bits in (32, 64)),
    *(f"fast big-endian {bits}" for bits in (16, 32, 64)),
    *(f"fast boxes along axis {axis}" for axis in range(4)),
    "fast zeros of floats", "fast zeros of integers", "fast columns of two widths", "a flat tile",
    "an exact tile under a bound",
}
# fmt: on

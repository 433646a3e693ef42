"""A stored plane (docs/format-planes.md, "Layout")."""

import math
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from .entropy import GROUP, Model, decode_stream, read_section, read_table
from .interpolation import Band, band_start, interpolate, read_bands
from .predictors import Floats, read_weights, undo_differences, undo_linear
from .reading import Integers, Reader, Shape, Words, divide_up, must, round_up, unzigzag


class Predictor(IntEnum):
    DIFFERENCES = 0
    LINEAR = 1
    INTERPOLATION = 2


@dataclass
class Plane:
    shape: Shape
    predictor: Predictor
    orders: list[int] = field(default_factory=list)
    center: int = 0
    linear_weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    inexact: bool = False
    flips_signs: bool = False
    precision: int = 0
    bands: list[Band] = field(default_factory=list)
    stream_length: int = 0
    model: Model | None = None


def section_places(plane: Plane) -> list[tuple[int, Shape]]:
    """Each section's start and shape."""
    bands = plane.bands
    if not bands:
        return [(0, plane.shape)]
    k = min(next(number for number, band in enumerate(bands) if band.count < 2048), 15)
    own = [(round_up(band_start(bands, n), GROUP), bands[n].shape) for n in reversed(range(k))]
    return [(0, bands[k].shape), *own]


def read_records(reader: Reader, plane: Plane, table_count: int, token_offset: int) -> None:
    fitted = [number for number, band in enumerate(plane.bands[:21]) if band.count >= 256]
    weight_records = 1 if plane.predictor == Predictor.LINEAR else 1 + max(fitted, default=-1)
    places = section_places(plane) if table_count else []
    sizes = reader.take(weight_records + len(places) + table_count)
    records = [Reader(reader.take(size)) for size in sizes]
    reader.pad(2)

    if plane.predictor == Predictor.LINEAR:
        plane.linear_weights = read_weights(records[0], 16, 12, 12)
    for number in fitted:
        band = plane.bands[number]
        band.weights = read_weights(
            records[number], len(band.weights), max(plane.precision - 3, 0), plane.precision
        )
    if table_count:
        sections = [
            read_section(record, start, shape, table_count)
            for record, (start, shape) in zip(records[weight_records:], places, strict=False)
        ]
        tables = np.stack([read_table(record) for record in records[-table_count:]])
        plane.model = Model(tables, sections, token_offset)


def read_plane(reader: Reader, shape: Shape) -> Plane:
    """Reads all that comes before the streams."""
    predictor = reader.bits(3)
    must(predictor <= max(Predictor), "the predictor is unknown")
    plane = Plane(shape, Predictor(predictor))
    if predictor == Predictor.DIFFERENCES:
        plane.orders = [reader.number(0, 2) for _ in range(4)]
        plane.center = unzigzag(reader.sized() % 2**32)
    if predictor == Predictor.INTERPOLATION:
        plane.inexact = bool(reader.bits(1))
        plane.flips_signs = bool(reader.bits(1))
        plane.precision = reader.bits(4)
        plane.bands = read_bands(reader, shape)
    table_count, token_offset = reader.bits(5), 0
    must(table_count != 1 and table_count <= 24, "the number of tables is invalid")
    if table_count:
        token_offset = reader.number(0, 127)
        plane.stream_length = 8192 + 256 * reader.number(4, 8192)
    reader.pad(1)
    read_records(reader, plane, table_count, token_offset)
    return plane


def read_residuals(reader: Reader, plane: Plane) -> Integers:
    count, length = math.prod(plane.shape), plane.stream_length
    if not plane.model:
        return np.zeros(count, np.int64)
    streams = zip(reader.directory(divide_up(count, length)), range(0, count, length), strict=True)
    return np.concatenate(
        [decode_stream(stream, plane.model, first, min(length, count - first)) for stream, first in streams]
    )


def decode_plane(data: bytes, shape: Shape, depth: int, limits: tuple[int, int] | None = None) -> Words:
    """The values in C order. Only a main plane has `limits`, its floor and ceiling."""
    reader = Reader(data)
    plane = read_plane(reader, shape)
    r = unzigzag(read_residuals(reader, plane))
    if plane.predictor == Predictor.DIFFERENCES:
        values = undo_differences(r.reshape(shape) + plane.center, plane.orders)
    else:
        must(limits is not None and len(r) > 1, "only differences can predict this plane")
        assert limits
        if plane.predictor == Predictor.LINEAR:
            values = undo_linear(r, plane.linear_weights)
        else:
            values = interpolate(r, shape, plane.bands, plane.inexact, plane.flips_signs, *limits)
    return np.array(values.ravel() % 2**depth, np.uint64)

"""repack warns of a bound that ruins the data, and of a stray that sets the range, and of nothing else."""

import h5py
import numpy as np
import pytest
from tool_support import field, tool, write

SHAPE = (10, 32, 64)


def warnings(tmp_path, values, *words, **attributes):
    source = write(tmp_path / "in.h5", {"g/v": np.asarray(values, "f4"), "plain": field()})
    with h5py.File(source, "r+") as file:
        file["g/v"].attrs.update(attributes)
    lines = tool("repack", "-f", *words, source, tmp_path / "out.h5").stderr.splitlines()
    assert all(line.startswith("h5warp: warning: /g/v: ") for line in lines)
    return "\n".join(lines)


def rain(shape, scale, wet=0.3):
    random = np.random.default_rng(1)
    return random.gamma(shape, scale, SHAPE) * (random.random(SHAPE) < wet)


def with_values(values, *strays):
    values = values.copy()
    values.flat[100 : 100 + len(strays)] = strays
    return values


@pytest.mark.parametrize("more", [(), ("--gzip",)])
@pytest.mark.parametrize(
    "values",
    [
        rain(0.5, 1e-4),
        rain(0.5, 1e-4, wet=0.005),
        with_values(rain(0.5, 1e-4, wet=1), 0.5, 20),
        np.random.default_rng(2).normal(0, 0.01, SHAPE),
        np.random.default_rng(3).normal(35, 0.005, SHAPE),
    ],
    ids=["rain", "rare rain", "two storms", "noise", "far from zero"],
)
def test_a_bound_of_the_size_of_the_data(tmp_path, values, more):
    assert "the bound 0.01 is of the size of the data" in warnings(tmp_path, values, "--abs", "0.01", *more)


@pytest.mark.parametrize("values, bound", [(field(), "10%"), (rain(1, 1), "0.9")])
def test_a_relative_bound_of_the_size_of_the_data(tmp_path, values, bound):
    assert "of the size of the data" in warnings(tmp_path, values, "--rel", f"g/v={bound}")


@pytest.mark.parametrize(
    "values, named",
    [
        (with_values(field(), 9999), "9999"),
        (with_values(field(), 1234.5), "1234.5"),
        (with_values(field(), *[0] * 500), "0"),
        (with_values(field(), 9999, -999, 1e20), "1e+20"),
        (with_values(50 * (field() - 250), *[-9999] * 9), "-9999"),
    ],
)
def test_a_stray_sets_the_range(tmp_path, values, named):
    assert f"the stray value {named} sets the range" in warnings(tmp_path, values, "--range", "1e-5")


def test_a_stray_that_is_declared_or_does_no_harm(tmp_path):
    values = with_values(field(), 9999)
    assert not warnings(tmp_path, values, "--range", "1e-3", missing_value=9999)
    assert not warnings(tmp_path, values, "--range", "1e-3", valid_max=400)
    assert not warnings(tmp_path, values, "--abs", "0.01")


@pytest.mark.parametrize("words", [("--range", "1e-2"), ("--range", "1e-4"), ("--abs", "0.01")])
@pytest.mark.parametrize(
    "values",
    [
        rain(0.1, 5),
        rain(0.7, 3),
        np.random.default_rng(4).lognormal(0, 1, SHAPE),
        np.exp(-sum((axis - axis.mean()) ** 2 for axis in np.indices(SHAPE)) / 30),
        rain(1, 1) > 0,
        np.zeros(SHAPE),
        np.full(SHAPE, 280),
    ],
    ids=["showers", "rain", "lognormal", "pulse", "mask", "zeros", "constant"],
)
def test_ordinary_fields_get_no_warning(tmp_path, values, words):
    assert not warnings(tmp_path, values, *words)

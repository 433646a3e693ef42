"""A bound must not shift a chunk's mean, nor let padding hide its extremes."""

import h5warp
import numpy as np
import pytest


def smooth_noise(shape, width, seed=0):
    """Unit variance, with features about `width` cells across."""
    noise = np.random.default_rng(seed).standard_normal(shape)
    frequencies = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij", sparse=True)
    damping = np.exp(-2 * (np.pi * width) ** 2 * sum(f**2 for f in frequencies))
    field = np.fft.ifftn(np.fft.fftn(noise) * damping).real
    return field / field.std()


def showers(shape):
    return np.maximum(smooth_noise(shape, 3) - 0.4, 0) ** 2


def trace(shape):
    """What a model leaves in cells that are really dry."""
    return 1e-9 * np.exp(smooth_noise(shape, 1, seed=1))


FIELDS = {
    "skewed": lambda shape: np.exp(2 * smooth_noise(shape, 4)),
    "sparse": showers,
    "nearly dry": lambda shape: showers(shape) + trace(shape),
    "nearly dry, negated": lambda shape: -showers(shape) - trace(shape),
    "floored": lambda shape: 271.35 + showers(shape),
    "plateau": lambda shape: showers(shape) - showers(shape)[::-1] + trace(shape),
    "masked": lambda shape: np.where(smooth_noise(shape, 9, 2) > 0, np.nan, showers(shape) + trace(shape)),
    "smooth": lambda shape: smooth_noise(shape, 40),
}


@pytest.mark.parametrize("shape", [(64, 96), (24, 60, 80)], ids=["small", "large"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", FIELDS)
def test_the_mean_error_is_no_worse_than_plain_rounding(name, dtype, shape):
    field = FIELDS[name](shape).astype(dtype)
    exact = field.astype("f8")
    for fraction in 3e-2, 1e-2, 1e-3, 1e-4:
        bound = fraction * (np.nanmax(exact) - np.nanmin(exact))
        back = h5warp.decode(h5warp.encode(field, abs=bound)).astype("f8")
        rounded = np.rint(exact / (2 * bound)) * 2 * bound
        assert abs(np.nanmean(back - exact)) <= abs(np.nanmean(rounded - exact)) + 0.02 * bound
        assert np.nanmax(abs(back - exact)) <= bound
        for extreme in np.nanmin(exact), np.nanmax(exact):
            assert (back[exact == extreme] == extreme).all()


@pytest.mark.parametrize("padding", [9.969209968386869e36, -1e30])
def test_far_off_padding_does_not_hide_the_extremes(padding):
    field = smooth_noise((80, 80), 4).astype("f4")
    back = h5warp.decode(h5warp.encode(np.pad(field, (0, 16), constant_values=padding), abs=0.013))[:80, :80]
    assert (back.flat[field.argmin()], back.flat[field.argmax()]) == (field.min(), field.max())

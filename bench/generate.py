"""Generates seeded stand-ins for real data. The values do not depend on the number of threads.

The numbers in each function only give the data a likeness; to change one changes every published figure.
"""

import argparse
import inspect
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import fft, ndimage

from .arrays import Array, Shape, Values, blockwise, in_threads, share

FRAME_EDGE = 1024
MASKED_SHARE = 0.3


def _from_spectrum(edge: int, plane: Callable[[int, Values], Values]) -> Values:
    """A periodic cube of unit variance. `plane` gives a plane of its spectrum from the index and |k|."""
    k = np.abs(fft.fftfreq(edge, 1 / edge)).astype(np.float32)
    in_plane = np.add.outer(k**2, k[: edge // 2 + 1] ** 2)
    spectrum = np.empty((edge, *in_plane.shape), np.complex64)
    in_threads(lambda z: np.copyto(spectrum[z], plane(z, np.sqrt(in_plane + k[z] ** 2))), range(edge))
    spectrum = fft.ifftn(spectrum, axes=(0, 1), overwrite_x=True, workers=-1)
    cube: Values = fft.irfft(spectrum, edge, overwrite_x=True, workers=-1)
    deviation = cube[::4, ::4].std(dtype=np.float64)
    blockwise(lambda block: np.divide(block, np.float32(deviation), out=block), cube)
    return cube


def turbulence(edge: int, cutoff: float = 0.18, seed: int = 1) -> Values:
    """Gaussian noise with Kolmogorov's k^(-5/3) energy spectrum, damped from `cutoff` cycles a cell."""

    def plane(z: int, k: Values) -> Values:
        noise = np.random.default_rng([seed, z]).standard_normal((*k.shape, 2), np.float32)
        # These modes are their own mirror images, so the real transform drops half their power.
        noise[:, 0] *= 2**0.5
        amplitude = np.exp(-11 / 12 * np.log(4 + k * k) - np.square(k / (cutoff * edge)))
        return np.asarray(noise.view(np.complex64)[..., 0] * amplitude)

    return _from_spectrum(edge, plane)


def wavefield(edge: int) -> Values:
    """Spherical wave fronts from four point sources."""
    pulses = np.random.default_rng(4).uniform((0, 0, 0, 0.1, 0.3), (1, 1, 1, 0.4, 1), (4, 5))
    signed = fft.fftfreq(edge, 1 / edge)

    def plane(index: int, k: Values) -> Values:
        total = np.zeros(k.shape, np.complex128)
        for z, y, x, radius, strength in pulses:
            turns = signed[index] * z + np.add.outer(signed * y, np.arange(k.shape[1]) * x)
            total += strength * np.exp(-2j * np.pi * turns) * np.cos(2 * np.pi * radius * k)
        return np.asarray(total * k * k * np.exp(-np.square(k / (0.09 * edge))))

    return _from_spectrum(edge, plane)


def state_vector(qubits: int) -> Values:
    """Three Trotter steps of a random Ising model in a transverse field."""
    random = np.random.default_rng(5)
    spins = 1.0 - 2 * (np.arange(1 << qubits)[:, None] >> np.arange(qubits) & 1)
    couplings = np.triu(random.random((qubits, qubits)) < 4 / qubits, 1) / 2
    energy = (spins @ couplings * spins).sum(1) + spins @ random.uniform(-0.25, 0.25, qubits)
    state = np.full((2,) * qubits, 2 ** (-qubits / 2), np.complex128)
    for phase, angle in random.uniform(0.2, 0.7, (3, 2)):
        state *= np.exp(1j * phase * energy).reshape(state.shape)
        for axis in range(qubits):
            state = np.cos(angle) * state - 1j * np.sin(angle) * np.flip(state, axis)
    return state.reshape(-1)


def field(folder: Path, edge: int) -> Array:
    return share(folder, "Generated field", turbulence(edge))


def frames(folder: Path, count: int) -> Array:
    """A corner of a photon-counting detector: Poisson counts, -1 between modules, -2 for bad pixels."""
    y, x = np.ogrid[:FRAME_EDGE, :FRAME_EDGE]
    mean = 0.15 + 5.5 / (1 + (np.hypot(y - 1260, x - 1230) / 520) ** 2.9)
    gaps = (y % 212 >= 195) | (x % 494 >= 487)
    bad = np.random.default_rng(0).random(mean.shape) < 1e-4
    stack = np.empty((count, *mean.shape), np.int32)

    def expose(index: int) -> None:
        stack[index] = np.where(gaps, -1, np.where(bad, -2, np.random.default_rng([6, index]).poisson(mean)))

    in_threads(expose, range(count))
    return share(folder, "Generated frames", stack, (1, *mean.shape))


def smooth_fields(folder: Path, edge: int) -> list[Array]:
    fields = {
        "density": np.exp(1.5 * turbulence(edge, 0.12, seed=3)),
        "mixing layer": np.tanh(4 * turbulence(edge, 0.06, seed=2)),
        "state vector": state_vector(3 * (edge.bit_length() - 2)),
        "turbulence": turbulence(edge),
        "wavefield": wavefield(edge),
    }
    return [share(folder, f"generated {name}", values) for name, values in fields.items()]


def texts(folder: Path, lines: int) -> list[Array]:
    random = np.random.default_rng(7)
    states = random.choice(["converged", "refining the mesh", "wrote a checkpoint", "step rejected"], lines)
    log = [
        f"step {step} t={step * 0.0125:.4f} residual={residual:.3e} {state}"
        for step, (residual, state) in enumerate(zip(random.lognormal(-12, 2, lines), states, strict=True))
    ]
    samples = {
        "log lines": np.array(log, "S64"),
        "source code": np.frombuffer(inspect.getsource(argparse).encode(), "S1"),
        "machine code": np.fromfile(inspect.getfile(np.random.mtrand), "V16", lines * 4),
    }
    return [share(folder, name, values) for name, values in samples.items()]


def with_mask(folder: Path, array: Array) -> Array:
    """A copy in which patches are NaN."""
    values = np.where(patches(array.shape, MASKED_SHARE), np.nan, array.values()).astype(array.dtype)
    return share(folder, f"{array.name}, masked", values, array.chunks, array.fill)


def patches(shape: Shape, fraction: float) -> Values:
    """A mask over `fraction` of an array, in smooth blobs that change from slice to slice."""
    noise = np.random.default_rng(8).standard_normal(shape, np.float32)
    height = fft.ifftn(ndimage.fourier_gaussian(fft.fftn(noise), [max(shape) / 16] * len(shape))).real
    return np.asarray(height <= np.quantile(height, fraction))

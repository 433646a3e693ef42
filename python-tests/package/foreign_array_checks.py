"""Checks one array library on one device: foreign_array_checks.py LIBRARY cpu|cuda FILE.

It is a program of its own, because the libraries each bring CUDA libraries and memory pools.
"""

import contextlib
import sys

import h5py
import h5warp
import numpy as np
import pytest
from numpy import s_
from package_support import largest_error, stored_chunks, wave

SHAPE, CHUNKS = (40, 70, 90), (16, 32, 64)


class CuPy:
    def __init__(self, _device):
        import cupy

        self.cupy = cupy
        self.put, self.get = cupy.asarray, cupy.asnumpy
        self.spin = cupy.RawKernel(
            'extern "C" __global__ void spin()'
            "{ long long end = clock64() + 300000000; while (clock64() < end); }",
            "spin",
        )

    def put_on_last_gpu(self, array):
        with self.cupy.cuda.Device(self.cupy.cuda.runtime.getDeviceCount() - 1):
            return self.put(array)

    @contextlib.contextmanager
    def behind_slow_work(self, array):
        with self.cupy.cuda.Stream(non_blocking=True):
            self.spin((1,), (1,), ())
            array += 1
            yield array


class Torch:
    def __init__(self, device):
        import torch

        self.torch, self.device = torch, device

    def put(self, array):
        return self.torch.tensor(array, device=self.device)

    def put_on_last_gpu(self, array):
        return self.torch.tensor(array, device=f"cuda:{self.torch.cuda.device_count() - 1}")

    def get(self, array):
        return array.cpu().numpy()

    def to_bfloat16(self, array):
        return array.bfloat16()

    @contextlib.contextmanager
    def behind_slow_work(self, array):
        with self.torch.cuda.stream(self.torch.cuda.Stream()):
            self.torch.cuda._sleep(300_000_000)
            yield array.add_(1)


class Jax:
    def __init__(self, device):
        import jax

        self.jax, self.device = jax, jax.devices(device)[0]
        self.get = np.asarray

    def put(self, array):
        return self.jax.device_put(array.copy(), self.device)

    def put_on_last_gpu(self, array):
        return self.jax.device_put(array.copy(), self.jax.devices("cuda")[-1])

    def to_bfloat16(self, array):
        return array.astype("bfloat16")

    @contextlib.contextmanager
    def behind_slow_work(self, array):
        busy = self.jax.lax.fori_loop(0, 3000, lambda _, values: self.jax.numpy.sin(values), array)
        yield array + (abs(busy) < 2)


def create(file, dtype="f4", **bound):
    return file.create_dataset(
        None, SHAPE, dtype, chunks=CHUNKS, fillvalue=np.array(1, dtype), **h5warp.Filter(**bound)
    )


def check_types_and_selections(file, library):
    for dtype in "f4", "f2", "i4", "u1", "c8", "?":
        for selection in s_[...], s_[3:35, 10:, 7], s_[::2]:
            ours, theirs = create(file, dtype, abs=0.01), create(file, dtype, abs=0.01)
            theirs[selection] = values = np.ascontiguousarray(np.abs(wave(SHAPE)).astype(dtype)[selection])
            h5warp.write(ours, library.put(values), selection)
            assert stored_chunks(ours) == stored_chunks(theirs), (dtype, selection)
            out = library.put(np.zeros(SHAPE, dtype))
            assert h5warp.read(ours, out) is out
            np.testing.assert_array_equal(library.get(out), theirs[...])


def check_other_datasets(file, library):
    data = wave(SHAPE)
    for dataset in create(file, ">f4"), create(file, "f8"), file.create_dataset(None, SHAPE, "f4"):
        h5warp.write(dataset, library.put(data), memory_limit=200_000)
        assert largest_error(dataset, data) == 0
        assert largest_error(library.get(h5warp.read(dataset, library.put(0 * data))), data) == 0


def check_range(library):
    data = wave(SHAPE)
    data[0, 0, :3] = np.nan, -999, 9.969209968386869e36
    expected = h5warp.Filter(range=1e-3, of=data, fill=-999)
    assert 0.1 < expected.bound < 0.2
    assert h5warp.Filter(range=1e-3, of=library.put(data), fill=-999) == expected


def check_bfloat16(file, library):
    data, dataset = wave(SHAPE, "i1").astype("f4"), create(file)
    h5warp.write(dataset, library.to_bfloat16(library.put(data)))
    assert largest_error(dataset, data) == 0


def check_views(file, library, on_gpu):
    padded, dataset = wave(tuple(n + 2 for n in SHAPE)), create(file)
    inside = s_[1:-1, 1:-1, 1:-1]
    h5warp.write(dataset, library.put(padded)[inside])
    assert largest_error(dataset, padded[inside]) == 0
    out, expected = library.put(0 * padded), 0 * padded
    expected[inside] = padded[inside]
    h5warp.read(dataset, out[inside])
    assert largest_error(library.get(out), expected) == 0

    transposed = library.put(wave((70, 40, 90))).swapaxes(0, 1)
    with pytest.raises(ValueError, match="contiguous") if on_gpu else contextlib.nullcontext():
        h5warp.write(dataset, transposed)
        assert largest_error(dataset, library.get(transposed)) == 0


def check_stream_order(file, library, is_mutable):
    data, dataset = wave(SHAPE), create(file)
    for _ in range(2):  # the first time, compiling and allocating may wait for the GPU anyway
        with library.behind_slow_work(library.put(data)) as array:
            h5warp.write(dataset, array)
        assert largest_error(dataset, data + 1) == 0
        if is_mutable:
            with library.behind_slow_work(array):
                h5warp.read(dataset, array)
                assert largest_error(library.get(array), data + 1) == 0


def check_lazy_signs(file, library):
    """PyTorch notes a conjugate without computing it, and the imaginary part of that has the negative bit."""
    data = wave((*SHAPE[:2], 2 * SHAPE[2])).view("c8")
    for view in lambda a: a.conj(), lambda a: a.conj().imag:
        tensor, out, expected = view(library.put(data)), view(library.put(0 * data)), view(data)
        assert tensor.is_conj() or tensor.is_neg()
        dataset = create(file, expected.dtype)
        h5warp.write(dataset, tensor)
        assert (dataset[...] == expected).all()
        assert h5warp.read(dataset, out) is out
        assert (out == tensor).all()
        assert h5warp.Filter(range=0.5, of=tensor) == h5warp.Filter(range=0.5, of=expected)


def check_last_gpu(file, library):
    """The array is not on the current GPU, if the machine has several."""
    data, dataset = wave(SHAPE), create(file)
    h5warp.write(dataset, library.put_on_last_gpu(data))
    assert largest_error(library.get(h5warp.read(dataset, library.put_on_last_gpu(0 * data))), data) == 0


def main(name, device, path):
    library = {"cupy": CuPy, "torch": Torch, "jax": Jax}[name](device)
    with h5py.File(path, "w", rdcc_nbytes=0) as file:
        check_types_and_selections(file, library)
        check_other_datasets(file, library)
        check_range(library)
        if name != "cupy":
            check_bfloat16(file, library)
        if name != "jax":
            check_views(file, library, device == "cuda")
        if name == "torch":
            dataset = create(file)
            h5warp.write(dataset, library.put(wave(SHAPE)).requires_grad_())
            assert largest_error(dataset, wave(SHAPE)) == 0
            check_lazy_signs(file, library)
        if device == "cuda":
            check_last_gpu(file, library)
            check_stream_order(file, library, name != "jax")


if __name__ == "__main__":
    main(*sys.argv[1:])

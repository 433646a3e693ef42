"""Arrays of other libraries, through DLPack."""

import contextlib
import importlib.util
import sys
import types
from pathlib import Path

import h5py
import h5warp
import numpy as np
import pytest
from conftest import run_command
from package_support import largest_error, wave


@pytest.mark.parametrize(
    ("library", "device"),
    [
        *(pytest.param(library, "cuda", marks=pytest.mark.gpu) for library in ("cupy", "torch", "jax")),
        ("torch", "cpu"),
        ("jax", "cpu"),
    ],
)
def test_an_array_library(tmp_path, library, device):
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    checks = Path(__file__).with_name("foreign_array_checks.py")
    run_command(
        sys.executable,
        checks,
        library,
        device,
        tmp_path / "a.h5",
        timeout=300,
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
    )


class Exporter:
    """Offers a NumPy array through DLPack alone, as if it were on some device."""

    def __init__(self, array, device_type=1):
        self.array, self.device_type, self.streams = array, device_type, []
        self.shape, self.dtype = array.shape, array.dtype

    def __dlpack_device__(self):
        return self.device_type, 0

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return self.array.__dlpack__()


@pytest.fixture
def dataset(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        yield f.create_dataset("a", (20, 30), "f4", chunks=(8, 8), **h5warp.Filter())


def test_an_exported_view_is_followed_and_released(dataset):
    source, out = wave((22, 33))[1:-1, 3:], np.zeros((20, 30), "f4")
    references = sys.getrefcount(source), sys.getrefcount(out)
    h5warp.write(dataset, Exporter(source))
    h5warp.read(dataset, Exporter(out))
    assert largest_error(out, source) == 0
    assert references == (sys.getrefcount(source), sys.getrefcount(out))


def test_memory_that_no_usable_gpu_holds_is_never_touched(dataset):
    on_cuda = Exporter(wave((20, 30)), device_type=2)
    with pytest.raises(h5warp.Error, match="not on a GPU"):
        h5warp.write(dataset, on_cuda)
    assert on_cuda.streams == [1]
    with pytest.raises(ValueError, match="not a CUDA GPU"):
        h5warp.read(dataset, Exporter(wave((20, 30)), device_type=10))
    assert dataset.id.get_storage_size() == 0


class LazyTensor(Exporter):
    """As PyTorch does, it exports memory that lacks its negative bit, and refuses with its conjugate bit."""

    def __init__(self, array, negative=False, conjugate=False):
        super().__init__(array)
        self.is_neg, self.is_conj = lambda: negative, lambda: conjugate

    def __dlpack__(self, stream=None):
        if self.is_conj():
            raise BufferError("the conjugate bit is set")
        return super().__dlpack__(stream)

    def resolve_neg(self):
        return LazyTensor(-self.array, False, self.is_conj()) if self.is_neg() else self

    def resolve_conj(self):
        return LazyTensor(self.array.conj(), self.is_neg(), False) if self.is_conj() else self

    def contiguous(self):
        return self

    def copy_(self, other):
        self.array[...] = (
            LazyTensor(other.array, self.is_neg(), self.is_conj()).resolve_neg().resolve_conj().array
        )
        return self


@pytest.mark.parametrize("bits", [(True, False), (False, True), (True, True)])
def test_lazy_signs_are_resolved(dataset, bits):
    memory = wave((20, 60)).view("c8")
    dataset = dataset.file.create_dataset("c", memory.shape, memory.dtype, **h5warp.Filter())
    h5warp.write(dataset, LazyTensor(memory, *bits))
    assert (dataset[...] == LazyTensor(memory, *bits).resolve_neg().resolve_conj().array).all()
    out = LazyTensor(np.zeros_like(memory), *bits)
    assert h5warp.read(dataset, out) is out
    assert (out.array == memory).all()


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_an_array_is_exported_with_its_own_gpu_current(dataset, monkeypatch, library):
    current, seen = [0], []

    @contextlib.contextmanager
    def use(device):
        current.append(getattr(device, "id", device))
        yield
        current.pop()

    class OnSecondGpu(Exporter):
        device = types.SimpleNamespace(id=1)

        def __dlpack__(self, stream=None):
            seen.append(current[-1])
            return super().__dlpack__(stream)

    cuda = types.SimpleNamespace(device=use, Device=use)
    monkeypatch.setitem(
        sys.modules, library, types.SimpleNamespace(Tensor=OnSecondGpu, ndarray=OnSecondGpu, cuda=cuda)
    )
    with pytest.raises(h5warp.Error, match="not on a GPU"):  # the stand-in's memory is the host's
        h5warp.write(dataset, OnSecondGpu(wave((20, 30)), device_type=2))
    assert (seen, current) == ([1], [0])

"""Finds the memory of another library's array through the DLPack protocol."""

import contextlib
import ctypes
import dataclasses
import math
import sys
from typing import Any

LEGACY_STREAM = 1
"""CUDA's default stream, by the number that both DLPack and CUDA give it."""

# DLPack's numbers for devices and for types.
_HOST_DEVICES = (1, 3)  # pageable and pinned
_CUDA_DEVICES = (2, 13)  # device and managed
_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclasses.dataclass(frozen=True)
class Memory:
    """An array's place and form. It stays valid for as long as `owner` lives."""

    owner: object
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    element_size: int
    dtype: Any  # what numpy.dtype takes, or "bfloat16"
    on_gpu: bool


def is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] not in _HOST_DEVICES


def has_lazy_sign(array: Any) -> bool:
    """Whether PyTorch has noted a negation or a conjugate that the tensor's memory does not hold yet."""
    return hasattr(array, "is_neg") and bool(array.is_neg() or array.is_conj())


def resolved(array: Any) -> Any:
    """The array in a form whose memory holds its values, and that its library will export."""
    if getattr(array, "requires_grad", False):
        array = array.detach()
    return array.resolve_conj().resolve_neg().contiguous() if has_lazy_sign(array) else array


def device_guard(array: Any) -> contextlib.AbstractContextManager[object]:
    """Makes a GPU array's device the current one.

    On another device, PyTorch refuses to export the array, and CuPy would wait for that device's stream.
    JAX has no current device.
    """
    guard: contextlib.AbstractContextManager[object] = contextlib.nullcontext()
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(array, torch.Tensor) and is_on_gpu(array):
        guard = torch.cuda.device(array.device)
    elif cupy and isinstance(array, cupy.ndarray):
        guard = cupy.cuda.Device(array.device.id)
    return guard


def borrow(array: Any) -> Memory:
    """For a GPU array, its library makes LEGACY_STREAM wait for the work that it has queued."""
    on_gpu = is_on_gpu(array)
    if on_gpu and array.__dlpack_device__()[0] not in _CUDA_DEVICES:
        raise ValueError("the array is on a device that is not a CUDA GPU; copy it to the host")
    # The capsule is never marked as consumed, so it releases the tensor when it is dropped.
    with device_guard(array):
        capsule = array.__dlpack__(stream=LEGACY_STREAM) if on_gpu else array.__dlpack__()
    tensor = _open_capsule(capsule, b"dltensor").contents
    if tensor.lanes != 1 or tensor.bits % 8 or tensor.code not in (*_TYPE_NAMES, _BOOL):
        raise ValueError(f"HDF5 has no type for an array of {array.dtype}")
    shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
    steps = [
        tensor.strides[axis] if tensor.strides else math.prod(shape[axis + 1 :])
        for axis in range(tensor.ndim)
    ]
    size = tensor.bits // 8
    dtype = "bool" if tensor.code == _BOOL else f"{_TYPE_NAMES[tensor.code]}{tensor.bits}"
    address = (tensor.data or 0) + tensor.byte_offset
    return Memory(capsule, address, shape, tuple(step * size for step in steps), size, dtype, on_gpu)

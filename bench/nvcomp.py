"""nvCOMP 5's coders, through their batched C interface (nvcomp/ans.h, deflate.h and lz4.h)."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_size_t, c_void_p
from typing import Any

import numpy as np

from .arrays import Array, Values, verify
from .trials import KERNEL_CALLS, Timing, aligned, device_blank, from_device, timed, to_device


class Options(ctypes.Structure):
    """Both option structs have 64 bytes and go by value. The first word picks deflate's algorithm."""

    _fields_ = (("words", ctypes.c_int * 16),)


def of_array(array: Array, piece: int, coder: str = "ANS") -> Timing:
    return round_trip(coder, array.values(), piece)


def round_trip(coder: str, values: Values, piece: int, algorithm: int = 0) -> Timing:
    """Codes the values' bytes, already on the GPU, as one batch of `piece` bytes each."""
    import cupy

    library = ctypes.CDLL("libnvcomp.so.5")

    def convert(value: Any) -> Any:
        if isinstance(value, cupy.ndarray):
            return c_void_p(value.data.ptr)
        return c_size_t(value) if isinstance(value, int) else value

    def bind(name: str, *arguments: Any) -> Callable[[], None]:
        function, converted = getattr(library, f"nvcompBatched{coder}{name}"), list(map(convert, arguments))

        def call() -> None:
            if status := function(*converted):
                raise RuntimeError(f"nvcompBatched{coder}{name} returned {status}")
            cupy.cuda.runtime.deviceSynchronize()

        return call

    encoding, decoding, stream = Options((algorithm,)), Options(), None
    starts = np.arange(0, values.nbytes, piece, dtype=np.uint64)
    count = len(starts)
    slot, encode_temp, decode_temp = c_size_t(), c_size_t(), c_size_t()
    bind("CompressGetMaxOutputChunkSize", piece, encoding, byref(slot))()
    bind("CompressGetTempSizeAsync", count, piece, encoding, byref(encode_temp), values.nbytes)()
    bind("DecompressGetTempSizeAsync", count, piece, decoding, byref(decode_temp), values.nbytes)()
    stride = aligned(slot.value)

    source, result, stored = to_device(values), device_blank(values), cupy.empty(count * stride, np.uint8)
    temp = cupy.empty(max(encode_temp.value, decode_temp.value, 1), np.uint8)
    sources, results = (to_device(starts + np.uint64(buffer.data.ptr)) for buffer in (source, result))
    slots = to_device(np.arange(count, dtype=np.uint64) * np.uint64(stride) + np.uint64(stored.data.ptr))
    sizes = to_device(np.minimum(np.uint64(values.nbytes) - starts, np.uint64(piece)))
    stored_sizes, result_sizes = cupy.empty(count, np.uint64), cupy.empty(count, np.uint64)
    statuses = cupy.empty(count, np.int32)

    encode = sources, sizes, piece, count, temp, encode_temp, slots, stored_sizes
    decode = slots, stored_sizes, sizes, result_sizes, count, temp, decode_temp, results
    write = timed(bind("CompressAsync", *encode, encoding, statuses, stream), calls=KERNEL_CALLS)
    read = timed(bind("DecompressAsync", *decode, decoding, statuses, stream), calls=KERNEL_CALLS)
    verify(values, from_device(result))
    return Timing.of(values.nbytes, int(stored_sizes.get().sum()), write, read)

"""The suite that times the deflate kernels on their own, beside nvCOMP's. Both work in GPU memory."""

import ctypes
import zlib
from ctypes import POINTER, c_char_p, c_size_t, c_uint32
from functools import partial

import numpy as np

from . import nvcomp
from .arrays import KIB, MIB, Array, Values, WrongValues, in_threads
from .library import BUILD
from .session import Contender, Session
from .trials import KERNEL_CALLS, Timing, aligned, timed, to_device

OURS = "h5warp"
ON_DEVICE = 1  # H5WARP_DEVICE
NVCOMP_PIECE = 64 * KIB  # the largest that its manual advises
NVCOMP_ALGORITHMS = {0: "Huffman codes only", 1: "its default", 2: "like zlib 1", 4: "like zlib 6"}


def _chunks(array: Array) -> Values:
    """The array's bytes, as (chunk, element, byte). What does not fill a chunk is left out."""
    flat, size = array.values().reshape(-1).view(np.uint8), array.dtype.itemsize
    elements = min(flat.size, MIB) // size
    return flat[: flat.size - flat.size % (elements * size)].reshape(-1, elements, size)


def _shuffled(chunks: Values) -> Values:
    return np.ascontiguousarray(chunks.transpose(0, 2, 1))


def _with_h5warp(array: Array) -> Timing:
    """The time includes the shuffle and the Adler-32. zlib checks every stream."""
    import cupy
    from h5warp._library import Batch, Chunk

    kernels = ctypes.CDLL(str(BUILD / "lib" / "libdeflate_kernels.so"))
    kernels.deflate_bound.restype = kernels.deflate_scratch_size.restype = c_size_t
    kernels.deflate_batch.restype = c_char_p
    kernels.deflate_batch.argtypes = c_uint32, c_uint32, POINTER(Batch)

    chunks = _chunks(array)
    count, plan = len(chunks), (chunks[0].nbytes, array.dtype.itemsize)
    raw = to_device(np.pad(chunks.reshape(count, -1), ((0, 0), (0, aligned(plan[0]) - plan[0]))))
    stored = cupy.empty((count, aligned(kernels.deflate_bound(*plan))), np.uint8)
    scratch = cupy.empty(kernels.deflate_scratch_size(*plan, c_size_t(count)), np.uint8)
    listed = (Chunk * count)(*(Chunk(raw[i].data.ptr, stored[i].data.ptr) for i in range(count)))
    batch = Batch(listed, count, ON_DEVICE, ON_DEVICE, None, scratch.data.ptr, scratch.nbytes)

    def encode() -> None:
        if failure := kernels.deflate_batch(*plan, batch):
            raise RuntimeError(failure.decode())

    write = timed(encode, calls=KERNEL_CALLS)
    streams, expected = stored.get(), _shuffled(chunks)

    def inflates(i: int) -> bool:
        return bool(zlib.decompress(streams[i, : listed[i].stored_size]) == expected[i].tobytes())

    if not all(in_threads(inflates, range(count))):
        raise WrongValues("a stream inflates to other bytes")
    return Timing(chunks.nbytes, sum(chunk.stored_size for chunk in listed), write.wall, read=0)


def _with_nvcomp(array: Array, algorithm: int) -> Timing:
    """It is given bytes that are shuffled already, and its pieces get no checksum and are not joined."""
    return nvcomp.round_trip("Deflate", _shuffled(_chunks(array)).reshape(-1), NVCOMP_PIECE, algorithm)


def gzip_kernels(session: Session) -> None:
    """The deflate kernels alone, on data that stays on the GPU, against nvCOMP's deflate"""
    session.need_gpu()
    call = session.child("gpu").call
    for array in (session.field,) if session.file else (session.field, session.frames):
        peers = [
            Contender(f"nvCOMP {number}, {words}", partial(call, _with_nvcomp, array, number), peer=True)
            for number, words in NVCOMP_ALGORITHMS.items()
        ]
        race = session.run(array.name, [Contender(OURS, partial(call, _with_h5warp, array)), *peers])
        rows = [
            {
                "contender": name,
                "ratio": first.raw / first.stored,
                "write GB/s": race.speed(name, "write"),
                f"{OURS}'s speed ÷ this": race.over(OURS, [name], "write"),
            }
            for name, (first, *_) in race.timings.items()
        ]
        session.report.table(f"{array.name}, shuffled, deflate kernels alone", rows)

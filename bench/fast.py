"""The fast level against the quickest peers, and both levels against all peers."""

from dataclasses import replace
from functools import partial

from . import filters, nvcomp, trials
from .arrays import KIB, MIB, size_text
from .filters import BITSHUFFLE, NONE, SHUFFLE_GZIP, SHUFFLE_ZSTD, Filter, h5warp
from .session import SLOW_PEER_BYTES, Contender, Session

PART_BYTES = 32 * MIB  # larger than the caches, and under a second for the slowest contender


def both_levels(bound: float) -> list[Filter]:
    return [h5warp(each, fast=fast) for fast in (True, False) for each in (bound, 0)]


def fast_chunks(session: Session) -> None:
    """The fast level through h5py on one core, against Blosc-LZ4, bitshuffle-LZ4 and no filter"""
    peers = [filters.blosc(1), replace(filters.blosc(1, bits=True), name="Blosc-LZ4, bits"), BITSHUFFLE]
    lossy, lossless = h5warp(session.bound, fast=True), h5warp(fast=True)
    for array, ours in (session.field, [lossy, lossless]), (session.frames, [lossless]):
        for nbytes in 16 * KIB, 128 * KIB, 4 * MIB:
            part = array.chunked(nbytes).first(session.scaled(PART_BYTES))
            contenders = [session.through_h5py(part, method, "cpu", one_core=True) for method in ours + peers]
            race = session.race(f"{part.name}, {size_text(part.chunk_bytes)} chunks, one core", contenders)
            for method in ours:
                race.compare(method.name, *(peer.name for peer in peers))

    field = replace(session.field, chunks=trials.h5py_chunks(session.field))
    contenders = [session.through_h5py(field, method, "auto") for method in (NONE, lossy)]
    race = session.race(f"{field.name}, h5py's own chunks of {size_text(field.chunk_bytes)}", contenders)
    race.compare(lossy.name, NONE.name)


def levels_on_one_core(session: Session) -> None:
    """Ratio against speed through h5py on one core, for both levels and every peer"""
    part, bound = session.field.first(session.scaled(SLOW_PEER_BYTES)), session.bound
    methods = [NONE, *both_levels(bound), filters.blosc(1), BITSHUFFLE, SHUFFLE_GZIP, SHUFFLE_ZSTD]
    methods += [filters.zfp(bound), filters.sz3(bound), filters.sperr(bound, swap=True)]
    contenders = [session.through_h5py(part, method, "cpu", one_core=True) for method in methods]
    session.race(f"{part.name}, {size_text(part.chunk_bytes)} chunks, one core", contenders, plot="one-core")


def levels_on_gpu(session: Session) -> None:
    """Ratio against speed on data that stays on the GPU, for both levels and nvCOMP's coders"""
    session.need_gpu()
    call, field = session.child("gpu").call, session.field
    ours = [
        Contender(method.name, partial(call, trials.through_codec, field, bound, True, False, fast))
        for fast in (True, False)
        for bound in (session.bound, 0)
        for method in [h5warp(bound, fast=fast)]
    ]
    coders = [("ANS", 4 * MIB), *((coder, 64 * KIB) for coder in ("ANS", "LZ4", "Deflate"))]
    peers = [
        Contender(
            f"nvCOMP {coder} {size_text(piece)}", partial(call, nvcomp.of_array, field, piece, coder), True
        )
        for coder, piece in coders
    ]
    race = session.race(f"{field.name}, kernels alone", ours + peers, plot="gpu")
    race.compare(ours[0].name, *(peer.name for peer in peers if "ANS" in peer.name))

"""The suites that measure speed in a process that has CUDA running already."""

from dataclasses import replace
from functools import partial

from . import filters, generate, nvcomp, trials
from .arrays import KIB, MIB, Array, size_text
from .filters import BITSHUFFLE, CONTIGUOUS, NONE, SHUFFLE_GZIP, h5warp
from .report import Row
from .session import DIRECTIONS, PEER_BYTES, SLOW_PEER_BYTES, Contender, Session

LOSSY, LOSSLESS = h5warp(1).name, h5warp().name
# Where a step is slow, it takes a part of the field that is still long enough for a steady time.
PART_BYTES, PART_CHUNKS = 64 * MIB, 256


def _label(array: Array, where: str) -> str:
    return f"{array.name}, {size_text(array.chunk_bytes)} chunks, {where}"


def filter_suite(session: Session) -> None:
    """The field through h5py, lossy and lossless, against every peer"""
    field, bound = session.field, session.bound
    methods = [NONE, h5warp(bound), h5warp(), SHUFFLE_GZIP, BITSHUFFLE, filters.blosc(1), filters.blosc(16)]
    methods += [filters.zfp(bound), filters.sz3(bound), filters.sperr(bound, swap=True)]
    contenders = [session.through_h5py(field, method) for method in methods]
    race = session.race(_label(field, session.backend), contenders, plot="field")
    race.compare(LOSSY, NONE.name)
    race.compare(LOSSY, "SZ3")
    race.compare(LOSSLESS, NONE.name)


def _against_no_filter(session: Session, array: Array, backend: str) -> None:
    contenders = [session.through_h5py(array, method, backend) for method in (NONE, h5warp(session.bound))]
    session.race(_label(array, backend), contenders).compare(LOSSY, NONE.name)


def chunks(session: Session) -> None:
    """The field through h5py in chunks of 1 MiB and 16 MiB"""
    for nbytes in MIB, 16 * MIB:
        _against_no_filter(session, session.field.chunked(nbytes), session.backend)


def frames(session: Session) -> None:
    """Detector frames through h5py, lossless"""
    stack = session.frames.first(session.scaled(PEER_BYTES))
    methods = (
        NONE,
        h5warp(),
        BITSHUFFLE,
        filters.blosc(1, bits=True),
        filters.blosc(16, bits=True),
        SHUFFLE_GZIP,
    )
    contenders = [session.through_h5py(stack, method) for method in methods]
    race = session.race(_label(stack, session.backend), contenders, plot="frames")
    race.compare(LOSSLESS, BITSHUFFLE.name)


def one_core(session: Session) -> None:
    """The field through h5py on one CPU core"""
    part = session.field.first(session.scaled(SLOW_PEER_BYTES))
    methods = h5warp(session.bound), filters.sz3(session.bound), h5warp(), SHUFFLE_GZIP
    contenders = [session.through_h5py(part, method, "cpu", one_core=True) for method in methods]
    race = session.race(_label(part, "one core"), contenders)
    race.compare(LOSSY, "SZ3")
    race.compare(LOSSLESS, SHUFFLE_GZIP.name)


def small_writes(session: Session) -> None:
    """The field through h5py on one CPU core, lossy, in chunks of 4, 16 and 128 KiB"""
    for nbytes in 4 * KIB, 16 * KIB, 128 * KIB:
        part = session.field.chunked(nbytes).first(session.scaled(SLOW_PEER_BYTES))
        methods = h5warp(session.bound), SHUFFLE_GZIP
        contenders = [session.through_h5py(part, method, "cpu", one_core=True) for method in methods]
        session.race(_label(part, "one core"), contenders).compare(LOSSY, SHUFFLE_GZIP.name)


def all_cores(session: Session) -> None:
    """The field through h5py on every CPU core"""
    _against_no_filter(session, session.field, "cpu")


def auto(session: Session) -> None:
    """The automatic back end in h5py's own chunks, and at sizes from 4 KiB to 64 MiB"""
    field = session.field
    _against_no_filter(session, replace(field, chunks=trials.h5py_chunks(field)), "auto")
    rows: list[Row] = []
    for nbytes in (4 * KIB << 2 * step for step in range(8)):
        if nbytes > field.nbytes:
            break
        part = field.chunked(nbytes).first(min(PART_CHUNKS * nbytes, session.scaled(PART_BYTES)))
        names = ["auto", *session.backends]
        contenders = [replace(session.through_h5py(part, h5warp(session.bound), n), name=n) for n in names]
        race = session.run(f"{size_text(part.chunk_bytes)} chunks", contenders)
        race.compare(*names)
        speeds = {f"{name} {way}": race.speed(name, way) for way in DIRECTIONS for name in names}
        rows.append({"chunk": size_text(part.chunk_bytes), "data": size_text(part.nbytes), **speeds})
    session.report.table(f"{field.name}, lossy, through h5py: GB/s on each back end", rows)


def _codec(session: Session, backend: str, device: bool) -> list[Contender]:
    run = partial(session.child(backend).call, trials.through_codec)
    field, bound = session.field, session.bound
    return [
        Contender(LOSSY, partial(run, field, bound, device)),
        Contender(LOSSLESS, partial(run, field, 0, device)),
        Contender(f"{LOSSY}, one chunk a call", partial(run, field.first(PART_BYTES), bound, device, True)),
    ]


def kernels(session: Session) -> None:
    """The codec alone, on data that stays on the GPU, against nvCOMP's ANS"""
    session.need_gpu()
    run = partial(session.child("gpu").call, nvcomp.of_array, session.field)
    peers = [Contender(f"nvCOMP ANS {size_text(n)}", partial(run, n), peer=True) for n in (4 * MIB, 64 * KIB)]
    race = session.race(_label(session.field, "kernels alone"), _codec(session, "gpu", True) + peers)
    race.compare(LOSSY, *(peer.name for peer in peers))


def masked_kernels(session: Session) -> None:
    """The codec alone on the GPU, one chunk a call, with 30% of the field masked and without"""
    session.need_gpu()
    part = session.field.first(session.scaled(PART_BYTES))
    masked = session.make(generate.with_mask, part)
    run = partial(session.child("gpu").call, trials.through_codec)
    for shape in part.chunks, (*[1] * (len(part.shape) - 2), *part.shape[-2:]):
        plain, holed = (replace(array, chunks=shape) for array in (part, masked))
        contenders = [
            Contender(name, partial(run, array, session.bound, True, True))
            for name, array in (("no mask", plain), ("a mask", holed))
        ]
        session.race(_label(plain, "kernels alone"), contenders).compare("no mask", "a mask")


def transfers(session: Session) -> None:
    """The codec on host buffers, with its transfers but without HDF5"""
    contenders = _codec(session, session.backend, False)
    session.race(_label(session.field, f"host buffers, {session.backend}"), contenders)


def _routes(session: Session, backend: str, device: bool) -> list[Contender]:
    run = partial(session.child(backend).call, trials.through_hdf5, session.field, h5warp(session.bound))
    return [Contender(f"h5warp from {route}", partial(run, route, device)) for route in ("C", "Python")]


def from_host(session: Session) -> None:
    """Whole-dataset calls on host memory, from C and Python, against the filter"""
    in_c, in_python = _routes(session, session.backend, False)
    pipeline = replace(session.through_h5py(session.field, h5warp(session.bound)), name="h5warp filter")
    race = session.race(_label(session.field, f"host memory, {session.backend}"), [pipeline, in_c, in_python])
    race.compare(in_c.name, pipeline.name)
    race.compare(in_python.name, in_c.name)


def from_gpu(session: Session) -> None:
    """Whole-dataset calls on GPU memory, against a copy to the host and no filter"""
    session.need_gpu()
    in_c, in_python = _routes(session, "gpu", True)
    run = partial(session.child("gpu").call, trials.through_hdf5, session.field)
    copies = [Contender(f"copy + {m.name}", partial(run, m, "h5py", True)) for m in (NONE, CONTIGUOUS)]
    label = _label(session.field, "GPU memory")
    race = session.race(label, [*copies, in_c, in_python])
    for copy in copies:
        race.compare(in_c.name, copy.name)
    race.compare(in_python.name, in_c.name)


def growth(session: Session) -> None:
    """Time per byte when the dataset grows tenfold"""
    part = session.field.first(session.scaled(PART_BYTES))
    # No chunk may lie in two copies, or it would be coded twice.
    part = replace(part, shape=(part.shape[0] - part.shape[0] % part.chunks[0], *part.shape[1:]))
    run = partial(session.child().call, trials.stacked, part, h5warp(session.bound))
    small, large = Contender("once", partial(run, 1)), Contender("tenfold", partial(run, 10))
    session.race(_label(part, session.backend), [small, large]).compare(large.name, small.name)

"""The suite that finds the launch and transfer parameters for this GPU."""

import statistics
from typing import NamedTuple

from . import trials
from .arrays import MIB, Array
from .child import Child
from .report import Row
from .session import Session

DEFAULTS = ""
LEAST_GAIN = 1.03  # less is within the noise between two processes

BATCH_BYTES, SINGLY_BYTES = 256 * MIB, 32 * MIB  # a batch that fills the GPU, and a few chunks from the host

# A parameter's values, and whether it acts on a batch on the device or on a chunk from the host.
PARAMETERS = {
    "blocks_per_sm": ((8, 32, 64), True),
    "coarse_points": ((512, 8192), True),
    "early_launch": ((0,), True),
    "stream_warps": ((4, 8), True),
    "slice_kib": ((512, 2048, 4096), False),
    "staging_threads": ((1, 1024), False),
}


class Result(NamedTuple):
    write: float  # GB/s
    read: float
    checksum: int

    def gain(self, other: "Result") -> float:
        return statistics.geometric_mean((self.write / other.write, self.read / other.read))


def _measure(array: Array, bound: float, device: bool) -> Result:
    timing, checksum = trials.code_chunks(array, bound, device, singly=not device)
    return Result(timing.raw / timing.write / 1e9, timing.raw / timing.read / 1e9, checksum())


def _try(session: Session, setting: str, device: bool) -> Result:
    array = session.field.first(session.scaled(BATCH_BYTES if device else SINGLY_BYTES))
    child = Child("gpu", trials.start, tuning=setting)
    try:
        return child.call(_measure, array, session.bound, device)
    finally:
        child.close()


def _best_settings(session: Session, device: bool) -> list[str]:
    results = {DEFAULTS: _try(session, DEFAULTS, device)}
    usual, chosen = results[DEFAULTS], []
    for name, (values, on_device) in PARAMETERS.items():
        if on_device != device:
            continue
        tried = {f"{name}={value}": _try(session, f"{name}={value}", device) for value in values}
        gain, best = max((result.gain(usual), setting) for setting, result in tried.items())
        chosen += [best] if gain >= LEAST_GAIN else []
        results |= tried
    rows: list[Row] = [
        {"setting": setting or "defaults", "write GB/s": r.write, "read GB/s": r.read, "gain": r.gain(usual)}
        for setting, r in results.items()
    ]
    work = "a batch on the device" if device else "one chunk a call from the host"
    session.report.table(f"{session.field.name}, lossy, {work}", rows)
    for setting, result in results.items():
        if result.checksum != usual.checksum:
            session.report.fail(f"{setting} changed the bytes")
    return chosen


def tune(session: Session) -> None:
    """A few values of each launch and transfer parameter, for the H5WARP_TUNING that suits this GPU"""
    session.need_gpu()
    chosen = _best_settings(session, device=True) + _best_settings(session, device=False)
    session.report.note(
        f"export H5WARP_TUNING={','.join(chosen)}"
        if chosen
        else "The defaults suit this GPU: leave H5WARP_TUNING unset."
    )

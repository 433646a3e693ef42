"""What the suites share: the data, the child processes, and races between contenders."""

import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from . import generate, trials
from .arrays import CHUNK_BYTES, MIB, Array, save, share_dataset, size_text
from .child import Child, Failure, silence
from .filters import Filter
from .report import Report, Row
from .trials import Timing

FULL_SIZE = 512  # the field's edge
FIELD_BYTES = 512 * MIB  # at full size; also the most that is read of a user's dataset
FRAMES = 32
RANGE_FRACTION = 1e-3  # the bound that "lossy" stands for
# The part of an array that a peer takes, so that it needs about a second at most.
PEER_BYTES, SLOW_PEER_BYTES = 128 * MIB, 16 * MIB
DIRECTIONS = "write", "read"


class Skipped(Exception):
    """The machine or the file lacks what a suite needs."""


@dataclass(frozen=True)
class Contender:
    name: str
    trial: Callable[[], Timing]
    peer: bool = False
    once: bool = False  # too slow to take part in every round


class Race:
    """The timings of each contender that finished, round by round."""

    def __init__(self, report: Report, label: str, timings: dict[str, list[Timing]]):
        self._report, self._label, self.timings = report, label, timings

    def speeds(self, name: str, direction: str) -> list[float]:
        """GB/s of raw data."""
        return [timing.raw / getattr(timing, direction) / 1e9 for timing in self.timings[name]]

    def speed(self, name: str, direction: str) -> float | None:
        return statistics.median(self.speeds(name, direction)) if name in self.timings else None

    def over(self, ours: str, rivals: Sequence[str], direction: str) -> float | None:
        """The median over the rounds of our speed divided by that of the fastest rival."""
        if not {ours, *rivals} <= self.timings.keys():
            return None
        best = max((self.speeds(rival, direction) for rival in rivals), key=statistics.median)
        return statistics.median(a / b for a, b in zip(self.speeds(ours, direction), best, strict=True))

    def compare(self, ours: str, *rivals: str) -> None:
        against = " or ".join(rivals) + (", the faster" if len(rivals) > 1 else "")
        gains = {direction: self.over(ours, rivals, direction) for direction in DIRECTIONS}
        self._report.figure(f"{self._label}: {ours} ÷ {against}", **gains)

    def cores(self, name: str, direction: str) -> float:
        """CPU time over wall time: how many cores were kept busy."""
        busy = (getattr(t, f"{direction}_cpu") / getattr(t, direction) for t in self.timings[name])
        return float(statistics.median(busy))


@dataclass
class Session:
    report: Report
    scratch: Path
    file: Path | None
    datasets: list[tuple[str, str]]  # of the file, as arrays.dataset_names gives them
    size: int
    repeats: int
    skip: re.Pattern[str] | None
    arrays: int | None = None  # that a fresh process moves, if not the suite's own number
    backend: str = "cpu"
    has_gpu: bool = False
    _children: dict[tuple[str, bool], Child] = field(default_factory=dict)

    def close(self, keep: str = "") -> None:
        """Ends the children, but for those of one back end. A child starts again when it is next called."""
        for (backend, _), child in self._children.items():
            if backend != keep:
                child.close()

    def child(self, backend: str = "", one_core: bool = False) -> Child:
        """A process with h5warp running. The one for "peers" does not load it."""
        key = backend or self.backend, one_core
        if key not in self._children:
            start = silence if backend == "peers" else trials.start
            self._children[key] = Child(key[0], start, one_core)
        return self._children[key]

    @property
    def backends(self) -> list[str]:
        return ["cpu", "gpu"] if self.has_gpu else ["cpu"]

    def need_gpu(self) -> None:
        if not self.has_gpu:
            raise Skipped("it needs a GPU")

    def skips(self, name: str) -> bool:
        return bool(self.skip and self.skip.search(name))

    def scaled(self, amount: int) -> int:
        """An amount that is meant for the full size, in proportion to --size."""
        return max(1, amount * self.size**3 // FULL_SIZE**3)

    def make(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Makes shared arrays in a child. This process stays small, for the commands that it measures."""
        return self.child("cpu").call(function, self.scratch, *arguments)

    def dataset(self, name: str) -> Array:
        array: Array = self.make(share_dataset, self.file, name, self.scaled(FIELD_BYTES))
        return array

    def _largest(self, codes: str, kind: str) -> Array:
        for name, code in self.datasets:
            if code in codes:
                return self.dataset(name)
        raise Skipped(f"the file has no dataset of {kind}")

    @cached_property
    def field(self) -> Array:
        array = self._largest("efd", "floats") if self.file else self.make(generate.field, self.size)
        if not array.span:
            raise Skipped(f"{array.name} has no range to take a bound from")
        return array.chunked(CHUNK_BYTES)

    @property
    def bound(self) -> float:
        return RANGE_FRACTION * self.field.span

    @cached_property
    def frames(self) -> Array:
        return (
            self._largest("bBhHiIlLqQ", "integers")
            if self.file
            else self.make(generate.frames, self.scaled(FRAMES))
        )

    @cached_property
    def corpus(self) -> list[Array]:
        if self.file:
            return [self.dataset(name) for name, _ in sorted(self.datasets)]
        return list(self.make(generate.smooth_fields, max(16, self.size // 4)))

    def part_for(self, peer: Filter, array: Array) -> Array:
        return array.first(self.scaled(SLOW_PEER_BYTES if peer.slow else PEER_BYTES))

    def source_file(self, array: Array) -> Path:
        """A file that holds the array's values and no others."""
        if array.shape == array.whole:
            return array.path.resolve()
        path = array.path.with_suffix("." + "x".join(map(str, array.shape)))
        if not path.exists():
            self.child("peers").call(save, array, path)
        return path.resolve()

    def through_h5py(
        self, array: Array, method: Filter, backend: str = "", one_core: bool = False
    ) -> Contender:
        """Peers get a process of their own."""
        if method.peer:
            backend, array = "peers", self.part_for(method, array)
        call = self.child(backend, one_core).call
        return Contender(method.name, partial(call, trials.through_hdf5, array, method), method.peer)

    def run(self, label: str, contenders: Sequence[Contender]) -> Race:
        """Takes the contenders in turn, forwards and then backwards, so that a drift favours none."""
        timings: dict[str, list[Timing]] = {c.name: [] for c in contenders if not self.skips(c.name)}
        for number in range(self.repeats):
            for contender in contenders[:: -1 if number % 2 else 1]:
                if contender.name not in timings or (contender.once and number):
                    continue
                try:
                    timings[contender.name].append(contender.trial())
                except Failure as failure:
                    del timings[contender.name]
                    tell = self.report.note if contender.peer else self.report.fail
                    tell(f"{contender.name} gave no result on {label}: {failure}")
        return Race(self.report, label, timings)

    def race(self, label: str, contenders: Sequence[Contender], plot: str = "") -> Race:
        """Runs the contenders and shows their table."""
        race = self.run(label, contenders)
        rows: list[Row] = [
            {
                "contender": name,
                "data": size_text(first.raw),
                "ratio": first.raw / first.stored,
                **{f"{direction} GB/s": race.speed(name, direction) for direction in DIRECTIONS},
                **{f"{direction} cores": race.cores(name, direction) for direction in DIRECTIONS},
            }
            for name, (first, *_) in race.timings.items()
        ]
        rounds = {name: [timing._asdict() for timing in timings] for name, timings in race.timings.items()}
        self.report.table(label, rows, plot=plot, rounds=rounds)
        return race

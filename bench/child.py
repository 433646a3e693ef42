"""Child processes. h5warp reads its settings once a process, and some peers crash or hang."""

import contextlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar, cast

from .arrays import WrongValues

T = TypeVar("T")
TIMEOUT_SECONDS = 600  # far beyond any trial, so that only a hang meets it
EXIT_SECONDS = 2  # enough for an idle process to end CUDA


class Failure(Exception):
    """A call in a child raised an exception, crashed or ran out of time."""


def _serve(pipe: Connection, variables: dict[str, str], one_core: bool, start: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(variables)
    if one_core:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        os.environ["H5WARP_THREADS"] = "1"
    started = False
    while request := pipe.recv():
        function, arguments = request
        try:
            if not started:
                start()
                started = True
            pipe.send((function(*arguments), None))
        except WrongValues as error:
            pipe.send((None, f"wrong values: {error}"))
        except Exception as error:
            pipe.send((None, f"{type(error).__name__}: {error}"))


def silence() -> None:
    """A `start` for peers, which print at length when they refuse an array."""
    with open(os.devnull, "wb") as sink:
        for stream in sys.stdout, sys.stderr:
            os.dup2(sink.fileno(), stream.fileno())


class Child:
    """Runs calls one at a time. It starts on the first, and again after a failure, by calling `start`."""

    def __init__(
        self, backend: str, start: Callable[[], object], one_core: bool = False, tuning: str | None = None
    ):
        variables = {"H5WARP_BACKEND": backend} | ({} if tuning is None else {"H5WARP_TUNING": tuning})
        self._settings = variables, one_core, start
        self._process: BaseProcess | None = None

    def call(self, function: Callable[..., T], *arguments: Any, timeout: float = TIMEOUT_SECONDS) -> T:
        if self._process is None:
            self._pipe, far_end = multiprocessing.Pipe()
            spawn = multiprocessing.get_context("spawn")
            self._process = spawn.Process(target=_serve, args=(far_end, *self._settings))
            self._process.start()
            far_end.close()
        try:
            self._pipe.send((function, arguments))
            if not self._pipe.poll(timeout):
                self.close()
                raise Failure(f"no answer in {timeout:g} s")
            result, error = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise Failure(f"the process ended with status {self.close()}") from None
        if error:
            # A failed filter or CUDA call can leave a state that would fail the next contender too.
            self.close()
            raise Failure(error)
        return cast(T, result)

    def close(self) -> int | None:
        """Lets an idle process exit by itself, so that H5WARP_LOG can report. Returns its status."""
        process, self._process = self._process, None
        if process is None:
            return None
        with contextlib.suppress(ConnectionError):
            self._pipe.send(None)
        process.join(EXIT_SECONDS)
        process.kill()
        process.join()
        self._pipe.close()
        return process.exitcode

"""The parts on which the benchmark's figures rest."""

import contextlib
import dataclasses
import os
import signal
import sys
import time

import h5py
import numpy as np
import pytest
from conftest import ROOT

pytest.importorskip("scipy")
sys.path.insert(0, str(ROOT))

from bench import arrays, generate, program, sizes
from bench.child import Child, Failure, silence
from bench.report import Report
from bench.session import Contender, Session
from bench.trials import Timing


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8"])
@pytest.mark.parametrize(
    ("written", "read", "bound", "relative", "right"),
    [
        (1, 1.5, 0.5, False, True),
        (1, 1.501, 0.5, False, False),
        (1, np.nan, 0.5, False, False),
        (np.nan, np.nan, 0.5, False, True),
        (np.nan, 0, 0.5, False, False),
        (np.inf, np.inf, 0.5, True, True),
        (np.inf, 9, 0.5, True, False),
        (-8, -7, 0.125, True, True),
        (-4, -3, 0.125, True, False),
        (0.0, -0.0, 0, False, False),
    ],
)
def test_verify_looks_at_the_last_value_too(dtype, written, read, bound, relative, right):
    x, y = np.ones(300_000, dtype), np.ones(300_000, dtype)
    x[-1], y[-1] = written, read
    with contextlib.nullcontext() if right else pytest.raises(arrays.WrongValues):
        arrays.verify(x, y, bound, relative)


def test_a_read_that_does_nothing_cannot_pass():
    values = np.arange(10, dtype="f4")
    arrays.blank(values.dtype, values.shape)[...] = values
    with pytest.raises(arrays.WrongValues):
        arrays.verify(values, arrays.blank(values.dtype, values.shape), bound=1)


def test_chunks_and_slices_of_the_full_field():
    cube = (512, 512, 512)
    chunks = arrays.chunk_shape(cube, 4, 4 * arrays.MIB)
    assert chunks == (64, 128, 128)
    assert arrays.corner(cube, chunks, 4, 16 * arrays.MIB) == (64, 128, 512)
    assert arrays.corner(cube, chunks, 4, 0) == chunks
    assert arrays.corner(cube, chunks, 4, 512 * arrays.MIB) == cube


def test_the_range_leaves_out_nan_and_fill(tmp_path):
    array = arrays.share(tmp_path, "x", np.array([2, np.nan, -999, 5], "f4"), fill=-999.0)
    assert (array.span, array.masked) == (3, True)


def test_turbulence_has_kolmogorovs_spectrum():
    cube = generate.turbulence(64, cutoff=100)
    k = np.fft.fftfreq(64, 1 / 64)
    shells = np.rint(np.sqrt(np.add.outer(np.add.outer(k**2, k**2), k**2))).astype(int)
    energy = np.bincount(shells.ravel(), np.abs(np.fft.fftn(cube)).ravel() ** 2)
    slope = np.polyfit(np.log(np.arange(12, 31)), np.log(energy[12:31]), 1)[0]
    assert slope == pytest.approx(-5 / 3, abs=0.1)


@pytest.mark.parametrize(("bound", "bits"), [(1e-2, 6), (1e-3, 9)])
def test_the_rounding_peer_keeps_no_spare_bit(bound, bits):
    rounded = sizes.round_mantissas(np.linspace(1, 2, 10_000, dtype="f4"), bound)
    assert np.array_equal(np.unique(rounded), 1 + np.arange(2**bits + 1) / 2**bits)


def test_a_child_outlives_errors_crashes_and_hangs():
    with contextlib.closing(Child("cpu", silence, one_core=True)) as child:
        with pytest.raises(Failure, match="ValueError"):
            child.call(int, "x")
        with pytest.raises(Failure, match="status -9"):
            child.call(signal.raise_signal, signal.SIGKILL)
        with pytest.raises(Failure, match="no answer"):
            child.call(time.sleep, 60, timeout=0.1)
        assert len(child.call(os.sched_getaffinity, 0)) == 1


def test_a_race_alternates_and_takes_the_median_of_ratios(tmp_path):
    order = []

    def contender(name, seconds, raw=100, peer=False):
        def trial():
            order.append(name)
            if not seconds:
                raise Failure("gone")
            return Timing(raw, 1, seconds.pop(0), 1)

        return Contender(name, trial, peer)

    report = Report(tmp_path)
    session = Session(report, tmp_path, None, [], size=64, repeats=3, skip=None)
    ours, theirs = contender("a", [1, 2, 4]), contender("b", [4, 1, 6], raw=50)
    race = session.race("x", [ours, theirs, contender("c", [], peer=True), contender("d", [])])
    assert "".join(order) == "abcdbaab"
    assert report.failures == [": d gave no result on x: gone"]
    race.compare("a", "b")
    race.compare("a", "c")
    report.end()
    gains = [row[direction] for row in report.tables[-1]["rows"] for direction in ("write", "read")]
    assert gains == pytest.approx([3, 2, None, None])


def test_a_fresh_process_checks_every_array(tmp_path):
    values = np.arange(8 * 40 * 40, dtype="f4").reshape(8, 40, 40)
    values.tofile(tmp_path / "source")
    job = program.Job(
        "write", tmp_path / "a.h5", tmp_path / "source", "f4", values.shape, 3, "planes", {}, None, 0.5
    )
    assert len(program.move_arrays(job)["ends"]) == 3
    reading = dataclasses.replace(job, action="read")
    for name, place in ("field0", (0, 0, 0)), ("field2", (7, 39, 39)):
        program.move_arrays(job)
        program.move_arrays(reading)
        with h5py.File(job.path, "r+") as file:
            file[name][place] += 1
        with pytest.raises(arrays.WrongValues):
            program.move_arrays(reading)

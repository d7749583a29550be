# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.clock import Anchor, Chunk, Timestamp
from rfosr_gr.core.errors import InputError
from rfosr_gr.stages.slicer import Slicer

START = Timestamp(1_800_000_000, 0.25)


class RunFinder:
    """Gives each run as one burst, which shows just where the slicer broke the stream."""

    def __init__(self, sample_rate):
        if sample_rate < 1000:
            raise InputError("too slow")
        self.sample_rate, self.run = sample_rate, []

    def push(self, samples):
        self.run += samples.tolist()
        return Bursts.from_rows([], self.sample_rate)

    def flush(self):
        rows, self.run = [self.run] if self.run else [], []
        return Bursts.from_rows(rows, self.sample_rate, start_offset=[0] * len(rows))


def slice_with(*anchors, rate=1000.0, size=100):
    """A chunk for each anchor. Returns the slicer, each run's (t, offset, length), and the runs."""
    slicer = Slicer(RunFinder, rate)
    batches = [b for anchor in anchors for b in slicer.push(Chunk(np.ones(size, "c8"), anchor))]
    batches += slicer.flush()
    assert [b["pdu_num"][0] for b in batches] == list(range(len(batches)))
    runs = [(round(b["t"][0], 9), b["start_offset"][0], b.lengths[0]) for b in batches]
    return slicer, runs, batches


@pytest.mark.parametrize("error", [0, 0.0004, -0.0004])
def test_a_tag_that_agrees_with_the_count_is_no_gap(error):
    anchors = Anchor(START, 1000, 1e9), Anchor(START.plus(0.1 + error), 1000, 1e9)
    slicer, runs, batches = slice_with(*anchors)
    assert (runs, slicer.gaps, batches[0].epoch) == ([(0, 0, 200)], 0, START)


@pytest.mark.parametrize("after", [Anchor(START.plus(0.35)), Anchor(lost_samples=250)])
def test_an_overflow_ends_the_run_and_moves_the_clock(after):
    slicer, runs, _ = slice_with(Anchor(START), after, None)
    assert runs == [(0, 0, 100), (0.35, 100, 200)]
    assert (slicer.gaps, slicer.now) == (1, pytest.approx(0.55))


def test_one_lost_sample_shows_at_a_high_rate_and_a_present_day_time():
    slicer, runs, _ = slice_with(Anchor(START), Anchor(START.plus(101 / 50e6)), rate=50e6)
    assert (runs[1], slicer.gaps) == ((2.02e-6, 100, 100), 1)


def test_the_first_time_may_come_late_and_after_a_loss():
    _, runs, batches = slice_with(None, Anchor(START, lost_samples=400))
    assert runs == [(0, 0, 100), (0.5, 100, 100)]
    assert batches[1].epoch.plus(0.5) == START


def test_time_counts_from_the_first_sample_whatever_was_lost_before_it():
    slicer, runs, _ = slice_with(Anchor(START, 2000, lost_samples=900))
    assert (runs, slicer.gaps, slicer.sample_rate) == ([(0, 0, 100)], 0, 2000)


@pytest.mark.parametrize("before", [START.plus(500), Timestamp(3, 0.5)], ids=["back", "to Unix"])
def test_setting_the_device_clock_moves_only_the_epoch(before):
    _, runs, batches = slice_with(Anchor(before), Anchor(START))
    assert runs == [(0, 0, 100), (0.1, 100, 100)]
    assert batches[0].epoch == before
    assert batches[1].epoch.plus(0.1).since(START) == pytest.approx(0, abs=1e-12)


def test_a_retune_skips_the_samples_that_may_predate_it():
    slicer, runs, _ = slice_with(Anchor(frequency=1e9), Anchor(frequency=2e9))
    assert runs == [(0, 0, 100), (0.11, 110, 90)]
    assert (slicer.frequency, slicer.now) == (2e9, pytest.approx(0.2))


def test_a_capture_at_a_new_frequency_skips_nothing():
    _, runs, _ = slice_with(Anchor(frequency=1e9), Anchor(frequency=2e9, is_settled=True))
    assert runs == [(0, 0, 100), (0.1, 100, 100)]


def test_settling_outlasts_small_chunks_and_an_overflow():
    anchors = Anchor(frequency=1e9), Anchor(frequency=2e9), Anchor(lost_samples=1), None, None
    _, runs, _ = slice_with(*anchors, size=4)
    assert runs == [(0, 0, 4), (0.015, 14, 6)]


def test_a_new_rate_gets_a_new_finder_and_keeps_the_time():
    slicer, runs, batches = slice_with(None, Anchor(sample_rate=4000), Anchor(lost_samples=100))
    assert runs == [(0, 0, 100), (0.1, 100, 100), (0.15, 200, 100)]
    assert [bursts.sample_rate for bursts in batches] == [1000, 4000, 4000]
    assert slicer.gaps == 2


def test_a_refused_rate_loses_no_burst():
    slicer = Slicer(RunFinder, 1000)
    slicer.push(Chunk(np.ones(100, "c8")))
    with pytest.raises(InputError, match="too slow"):
        slicer.push(Chunk(np.ones(100, "c8"), Anchor(sample_rate=10)))
    assert slicer.flush()[0].lengths.tolist() == [100]

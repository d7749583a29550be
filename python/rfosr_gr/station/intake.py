# SPDX-License-Identifier: GPL-3.0-or-later
"""The slicer and the bounded queue behind it: a file waits, a radio sheds whole bursts."""

import threading
from collections import Counter, deque
from typing import NamedTuple

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.clock import Chunk, Timestamp
from rfosr_gr.core.keys import Event
from rfosr_gr.stages.slicer import Slicer

_BATCH_BURSTS = 256  # enough to spread the later stages' cost per call
_WAITING_SAMPLES = 1 << 20
_SHEDDING_SAMPLES = 1 << 22  # 4 s of a busy sky at 8 MS/s
_MAX_EVENTS = 1000


class Delivery(NamedTuple):
    """All that has happened since the last delivery."""

    bursts: Bursts
    events: list[Event]
    counts: Counter[str]  # of samples, gaps, lost_samples and dropped
    now: float
    epoch: Timestamp | None
    queued: int
    is_last: bool


class Intake:
    """One thread pushes samples, and another takes the bursts in batches of a useful size."""

    def __init__(self, slicer: Slicer, sheds: bool) -> None:
        self.slicer = slicer
        self._sheds = sheds
        self._changed = threading.Condition()
        self._batches: deque[Bursts] = deque()
        self._events: deque[Event] = deque(maxlen=_MAX_EVENTS)
        self._counts: Counter[str] = Counter()
        self._queued = self._queued_samples = 0
        self._now = 0.0
        self._is_finished = False

    def push(self, chunk: Chunk) -> None:
        slicer = self.slicer
        gap_start, gaps = slicer.now, slicer.gaps
        batches = slicer.push(chunk)
        with self._changed:
            self._counts["samples"] += len(chunk.samples)
            if slicer.gaps > gaps:
                lost = round((slicer.now - gap_start) * slicer.sample_rate) - len(chunk.samples)
                self._counts.update(gaps=1, lost_samples=lost)
                seconds = lost / slicer.sample_rate
                self._events.append({"event": "gap", "t": gap_start, "seconds": seconds})
            self._add(batches)
            while self._sheds and self._queued_samples > _SHEDDING_SAMPLES:
                self._counts["dropped"] += len(self._pop())
            if not self._sheds:
                self._changed.wait_for(lambda: not self._is_full())

    def finish(self) -> None:
        """Called by the pushing thread after its last chunk."""
        batches = self.slicer.flush()
        with self._changed:
            self._is_finished = True
            self._add(batches)

    def take(self, patience: float, with_samples: bool = True) -> Delivery:
        """Wait for a full batch, but no longer than `patience` seconds. It may be empty."""
        with self._changed:
            self._changed.wait_for(self._has_batch, patience)
            batches: list[Bursts] = []
            left = self._queued - _BATCH_BURSTS
            while self._batches and self._queued > left:
                if batches and not _can_join(batches[0], self._batches[0]):
                    break
                batches.append(self._pop())
            now = float(self._batches[0]["t"][0]) if self._batches else self._now
            events = []
            while self._events and self._events[0]["t"] <= now:
                events.append(self._events.popleft())
            counts, self._counts = self._counts, Counter()
            queued, is_last = self._queued, self._is_finished and not self._batches
            self._changed.notify()
        rate = self.slicer.sample_rate
        bursts = Bursts.join(batches, with_samples) if batches else Bursts.from_rows([], rate)
        return Delivery(bursts, events, counts, now, self.slicer.epoch, queued, is_last)

    def _has_batch(self) -> bool:
        return self._queued >= _BATCH_BURSTS or self._is_full() or self._is_finished

    def _is_full(self) -> bool:
        return self._queued_samples > _WAITING_SAMPLES

    def _add(self, batches: list[Bursts]) -> None:
        self._batches += batches
        self._queued += sum(map(len, batches))
        self._queued_samples += sum(len(bursts.samples) for bursts in batches)
        self._now = self.slicer.now
        if self._has_batch():
            self._changed.notify()

    def _pop(self) -> Bursts:
        bursts = self._batches.popleft()
        self._queued -= len(bursts)
        self._queued_samples -= len(bursts.samples)
        return bursts


def _can_join(first: Bursts, second: Bursts) -> bool:
    return (first.sample_rate, first.epoch) == (second.sample_rate, second.epoch)

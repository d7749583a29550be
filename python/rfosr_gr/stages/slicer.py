# SPDX-License-Identifier: GPL-3.0-or-later
"""Samples in, bursts out, on a clock that survives overflows and retunes."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.clock import Anchor, Chunk, Timestamp

_RETUNE_SETTLING_S = 0.01  # a retune's tag can land on samples from before it


class Finder(Protocol):
    """Finds one kind of burst in an unbroken run of samples, however the run is chunked.

    Batches have `start_offset`, counted from the run's first sample. They may have `t`, in seconds
    from that sample, where the burst proper begins later than its padding.
    """

    def push(self, samples: np.ndarray) -> Bursts: ...

    def flush(self) -> Bursts:
        """Give what remains of this run. The next sample pushed starts a new one."""


class Slicer:
    """Runs a finder over a stream, and gives each burst its time and number."""

    def __init__(self, make_finder: Callable[[float], Finder], sample_rate: float) -> None:
        self._make_finder = make_finder
        self._finder = make_finder(sample_rate)
        self.sample_rate = sample_rate
        self.frequency: float | None = None
        self.epoch: Timestamp | None = None
        self.samples_seen = 0
        self.bursts_found = 0
        self.gaps = 0
        self._run_start_t = 0.0
        self._run_start_offset = 0

    @property
    def now(self) -> float:
        """Seconds from the first sample to the next one due."""
        return self._run_start_t + (self.samples_seen - self._run_start_offset) / self.sample_rate

    def push(self, chunk: Chunk) -> list[Bursts]:
        """The batches, none of them empty, that this chunk completes."""
        batches = self._anchor(chunk.anchor) if chunk.anchor else []
        settling = min(max(self._run_start_offset - self.samples_seen, 0), len(chunk.samples))
        self.samples_seen += len(chunk.samples)
        return batches + self._stamp(self._finder.push(chunk.samples[settling:]))

    def flush(self) -> list[Bursts]:
        """End the run, so that no burst spans this point."""
        batches = self._stamp(self._finder.flush())
        self._run_start_t, self._run_start_offset = self.now, self.samples_seen
        return batches

    def _anchor(self, anchor: Anchor) -> list[Bursts]:
        if anchor.time and self.epoch is None:
            self.epoch = anchor.time.plus(-self.now)
        jump = anchor.lost_samples / self.sample_rate
        if anchor.time and self.epoch:
            jump = anchor.time.since(self.epoch) - self.now
        has_jumped = abs(jump) > 0.5 / self.sample_rate or anchor.lost_samples > 0
        rate = anchor.sample_rate or self.sample_rate
        has_retuned = None not in (anchor.frequency, self.frequency) and (
            anchor.frequency != self.frequency
        )
        self.frequency = anchor.frequency or self.frequency
        if not (has_jumped or has_retuned or rate != self.sample_rate):
            return []

        batches = self.flush()
        self.gaps += self.samples_seen > 0
        if jump >= 0:
            self._run_start_t += jump
        elif self.epoch:  # the device's clock was set back; ours never runs backwards
            self.epoch = self.epoch.plus(jump)
        if rate != self.sample_rate:
            self._finder, self.sample_rate = self._make_finder(rate), rate
        if has_retuned:
            settling = round(_RETUNE_SETTLING_S * rate)
            self._run_start_offset += settling
            self._run_start_t += settling / rate
        return batches

    def _stamp(self, bursts: Bursts) -> list[Bursts]:
        if not len(bursts):
            return []
        elapsed = bursts["t"] if "t" in bursts else bursts["start_offset"] / self.sample_rate
        bursts["t"] = self._run_start_t + elapsed
        bursts["start_offset"] = self._run_start_offset + bursts["start_offset"]
        bursts["pdu_num"] = np.arange(self.bursts_found, self.bursts_found + len(bursts))
        bursts.epoch = self.epoch or Timestamp()
        self.bursts_found += len(bursts)
        return [bursts]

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
        self._start_run(self.now, max(self._run_start_offset - self.samples_seen, 0))
        return batches

    def _start_run(self, now: float, settling: int) -> None:
        """The finder's next run begins `settling` samples after the one due at `now`."""
        self._run_start_t = now + settling / self.sample_rate
        self._run_start_offset = self.samples_seen + settling

    def _anchor(self, anchor: Anchor) -> list[Bursts]:
        rate = anchor.sample_rate or self.sample_rate
        # Made first, so that a rate which it refuses changes nothing.
        finder = self._finder if rate == self.sample_rate else self._make_finder(rate)
        elapsed, epoch = self._place(anchor)
        has_retuned = None not in (anchor.frequency, self.frequency) and (
            anchor.frequency != self.frequency
        )
        is_reset = self.epoch is not None and epoch != self.epoch
        batches = []
        if elapsed or is_reset or has_retuned or finder is not self._finder:
            batches = self.flush()
            self.gaps += self.samples_seen > 0
            now, settling = self.now + elapsed, self._run_start_offset - self.samples_seen
            self._finder, self.sample_rate = finder, rate
            if has_retuned and not anchor.is_settled:
                settling = round(_RETUNE_SETTLING_S * rate)
            self._start_run(now, settling)
        self.epoch = epoch
        self.frequency = self.frequency if anchor.frequency is None else anchor.frequency
        return batches

    def _place(self, anchor: Anchor) -> tuple[float, Timestamp | None]:
        """The seconds that passed unrecorded before the anchor's sample, and the epoch from it."""
        lost = anchor.lost_samples / self.sample_rate if self.samples_seen else 0.0
        if anchor.time is None:
            return lost, self.epoch
        if self.epoch and self.samples_seen:
            jump = anchor.time.since(self.epoch) - self.now
            was_set = anchor.time.unix() and not self.epoch.plus(self.now).unix()
            if abs(jump) <= 0.5 / self.sample_rate:
                return lost, self.epoch
            if jump > 0 and not was_set:
                return jump, self.epoch
        # The device's clock is new to us, or was set. Ours neither leaps nor runs backwards.
        return lost, anchor.time.plus(-self.now - lost)

    def _stamp(self, bursts: Bursts) -> list[Bursts]:
        if not len(bursts):
            return []
        elapsed = bursts["t"] if "t" in bursts else bursts["start_offset"] / self.sample_rate
        bursts["t"] = self._run_start_t + elapsed
        bursts["start_offset"] = self._run_start_offset + bursts["start_offset"]
        bursts["pdu_num"] = np.arange(self.bursts_found, self.bursts_found + len(bursts))
        if self.frequency:
            bursts["center_frequency"] = np.full(len(bursts), self.frequency)
        bursts.epoch = self.epoch or Timestamp()
        self.bursts_found += len(bursts)
        return [bursts]

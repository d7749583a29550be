# SPDX-License-Identifier: GPL-3.0-or-later
"""Sample time, and the marks in a stream that re-anchor it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

_EARLIEST_UNIX_TIME = 1_000_000_000  # a smaller time is a device's uptime


class Timestamp(NamedTuple):
    """Seconds and fraction apart: one double resolves only 0.24 µs at present-day Unix times."""

    seconds: int = 0
    fraction: float = 0.0

    def plus(self, elapsed: float) -> Timestamp:
        total = self.fraction + elapsed
        whole = math.floor(total)
        return Timestamp(self.seconds + whole, total - whole)

    def since(self, earlier: Timestamp) -> float:
        return (self.seconds - earlier.seconds) + (self.fraction - earlier.fraction)

    def unix(self) -> float | None:
        """Unix seconds, or None if the clock was never set."""
        return self.seconds + self.fraction if self.seconds >= _EARLIEST_UNIX_TIME else None


class Anchor(NamedTuple):
    """What a source says of one sample: `rx_time`, `rx_rate` and `rx_freq`, or a SigMF capture."""

    time: Timestamp | None = None
    sample_rate: float | None = None
    frequency: float | None = None
    lost_samples: int = 0  # known to be missing just before this sample
    is_settled: bool = False  # no earlier tuning lingers after this sample, as in a SigMF capture


class Chunk(NamedTuple):
    """Consecutive complex64 samples. The anchor, if any, belongs to the first of them.

    The source may reuse `samples` for its next chunk.
    """

    samples: np.ndarray
    anchor: Anchor | None = None

# SPDX-License-Identifier: GPL-3.0-or-later
"""Mode S frames from samples."""

import numpy as np

from rfosr_gr import _kernels
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError

LEAD_S = 1e-6  # a burst's samples begin this long before its preamble


def check_rate(sample_rate: float) -> None:
    if not 2e6 <= sample_rate <= 64e6:
        raise InputError(
            f"Mode S needs a sample rate from 2 to 64 MS/s, not {sample_rate / 1e6:g} MS/s"
        )


class ModeSFinder:
    """Finds, demodulates and checks frames. `t` is the leading edge of the preamble."""

    def __init__(self, sample_rate: float) -> None:
        check_rate(sample_rate)
        self._sample_rate = float(sample_rate)
        self._kernel = _kernels.ModeSFinder(sample_rate)
        self._nothing = Bursts.from_rows([], sample_rate)

    def push(self, samples: np.ndarray) -> Bursts:
        found = self._kernel.push(samples)
        return self._batch(found) if found else self._nothing

    def flush(self) -> Bursts:
        return self._batch(self._kernel.flush())

    def _batch(self, found: tuple) -> Bursts:
        samples, bounds, columns, frames, identities = found
        bursts = Bursts(samples, bounds, self._sample_rate, columns)
        bursts["frame"], bursts["identity"] = frames, identities
        return bursts

# SPDX-License-Identifier: GPL-3.0-or-later
"""Mode S frames from samples."""

from typing import Any

import numpy as np

from rfosr_gr import _kernels
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError

LEAD_S = 1e-6  # a burst's samples begin this long before its preamble

# The chip's matched filter passes 2 MHz of noise; SNR is stated in 2.4 MHz at every rate.
_SNR_BANDWIDTH_DB = 10 * np.log10(2.4 / 2.0)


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

    def _batch(self, found: dict[str, Any]) -> Bursts:
        bursts = Bursts(found.pop("samples"), found.pop("bounds"), self._sample_rate)
        # The kernel puts sample n between n and n + 1; it was taken at time n.
        bursts["t"] = np.maximum(found.pop("start") - 0.5, 0) / self._sample_rate
        power, noise = found.pop("amplitude") ** 2, found.pop("noise") ** 2 + 1e-30
        signal = np.maximum(power - noise / 2, noise)  # noise lifts a mean magnitude
        bursts["pwr_db"] = 10 * np.log10(signal)
        bursts["snr_db"] = 10 * np.log10(signal / noise) - _SNR_BANDWIDTH_DB
        for name, values in found.items():
            bursts[name] = values
        return bursts

# SPDX-License-Identifier: GPL-3.0-or-later
"""Finders for bursts of any kind: by their energy, or by a known preamble.

Lengths are given in seconds. Their defaults are counts of samples, since the faster a signal is
sampled, the shorter its bursts tend to be.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfosr_gr import _kernels
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError

MAX_BURST_SAMPLES = 1 << 24
MIN_TEMPLATE_SAMPLES, MAX_TEMPLATE_SAMPLES = 8, 1 << 14

_LEAST_SEGMENT = 32  # noise matches a shorter segment too often
_SEGMENT_CYCLES = 0.4  # this much carrier offset across a segment costs it 2.4 dB
_NOISE_MATCH_RATE = 1e-10  # a sample


class _KernelFinder:
    def __init__(self, sample_rate: float) -> None:
        if not 0 < sample_rate < math.inf:
            raise InputError(f"the sample rate must be above zero, not {sample_rate}")
        self.sample_rate = sample_rate
        self._kernel: Any = None

    def push(self, samples: np.ndarray) -> Bursts:
        return self._bursts(*self._kernel.push(samples))

    def flush(self) -> Bursts:
        return self._bursts(*self._kernel.flush())

    def _bursts(self, samples: np.ndarray, found: np.ndarray) -> Bursts:
        bounds = np.zeros(len(found) + 1, np.int64)
        bursts = Bursts(samples, bounds, self.sample_rate)
        if not len(found):
            return bursts
        np.cumsum(found["end"] - found["start"], out=bounds[1:])
        power = found["power"].astype(float)
        bursts["start_offset"] = found["start"]
        bursts["t"] = found["onset"] / self.sample_rate
        bursts["pwr_db"] = 10 * np.log10(power)
        ratio = power / np.maximum(found["noise"], 1e-10 * power)
        bursts["snr_db"] = 10 * np.log10(np.maximum(ratio - 1, 1e-3))
        bursts["cut_short"] = found["cut_short"]
        return bursts

    def _samples(self, name: str, seconds: float | None, default: int, least: int = 0) -> int:
        count = default if seconds is None else seconds * self.sample_rate
        if not least - 0.5 < count <= MAX_BURST_SAMPLES:
            raise InputError(
                f"{name} is {seconds} s, or {count:,.0f} samples; it must come to between"
                f" {least} and {MAX_BURST_SAMPLES:,}"
            )
        return round(count)


class EnergyFinder(_KernelFinder):
    """Finds whatever rises above the noise floor, which it follows.

    A pulse begins `threshold_db` above the floor and ends `hysteresis_db` below that. Pulses at
    most `max_gap` apart are one burst, which is dropped if they last less than `min_duration`
    together, and is cut short at `max_duration`.
    """

    def __init__(
        self,
        sample_rate: float,
        threshold_db: float = 7.0,
        hysteresis_db: float = 3.0,
        max_gap: float | None = None,
        min_duration: float | None = None,
        max_duration: float | None = None,
        pad_before: float | None = None,
        pad_after: float | None = None,
    ) -> None:
        super().__init__(sample_rate)
        if not 0 <= hysteresis_db < threshold_db <= 100:
            raise InputError(
                f"threshold_db ({threshold_db:g}) must be above hysteresis_db ({hysteresis_db:g}),"
                " and both between 0 and 100"
            )
        shortest = self._samples("min_duration", min_duration, 64)
        longest = self._samples("max_duration", max_duration, 1 << 19, least=max(shortest, 16))
        self._kernel = _kernels.EnergyFinder(
            on=10 ** (threshold_db / 10),
            off=10 ** ((threshold_db - hysteresis_db) / 10),
            max_gap=self._samples("max_gap", max_gap, 2500),
            min_length=shortest,
            max_length=longest,
            pad_before=self._samples("pad_before", pad_before, 64),
            pad_after=self._samples("pad_after", pad_after, 64),
        )


class PreambleFinder(_KernelFinder):
    """Finds bursts that begin with `template`, a complex waveform at the same sample rate.

    `threshold` is the share of the received power, from 0 to 1, that the template must explain.
    `max_offset` is the carrier offset to allow for, in Hz; by default, 1.6 cycles over the
    template. A burst lasts `duration`, or as long as the template, and no other begins within it.
    """

    def __init__(
        self,
        sample_rate: float,
        template: ArrayLike,
        threshold: float | None = None,
        max_offset: float | None = None,
        duration: float | None = None,
        pad_before: float | None = None,
    ) -> None:
        super().__init__(sample_rate)
        preamble = _checked_template(template)
        size = len(preamble)
        segment = self._segment(size, max_offset)
        if threshold is None:  # noise matches a short template by chance
            threshold = max(0.6, 1 - _NOISE_MATCH_RATE ** (1 / (size - 1)))
        if not 0 < threshold < 1:
            raise InputError(f"the threshold must lie between 0 and 1, not {threshold:g}")
        self._kernel = _kernels.PreambleFinder(
            preamble,
            segment=segment,
            threshold=threshold,
            length=self._samples("duration", duration, size, least=1),
            pad_before=self._samples("pad_before", pad_before, 0),
        )

    def _segment(self, size: int, max_offset: float | None) -> int:
        """How many samples are correlated at one phase."""
        if max_offset is None:
            return max(math.ceil(size / 4), _LEAST_SEGMENT)
        reach = _SEGMENT_CYCLES * self.sample_rate
        if not 0 <= max_offset <= reach / MIN_TEMPLATE_SAMPLES:
            limit = reach / MIN_TEMPLATE_SAMPLES
            raise InputError(f"max_offset must be from 0 to {limit:g} Hz, not {max_offset:g}")
        return math.ceil(size / max(math.ceil(size * max_offset / reach), 1))


def _checked_template(template: ArrayLike) -> np.ndarray:
    try:
        samples = np.asarray(template, np.complex128)
    except (TypeError, ValueError) as error:
        raise InputError(f"the template must be an array of complex samples: {error}") from error
    if samples.ndim != 1 or not MIN_TEMPLATE_SAMPLES <= samples.size <= MAX_TEMPLATE_SAMPLES:
        raise InputError(
            f"the template must be one row of {MIN_TEMPLATE_SAMPLES} to {MAX_TEMPLATE_SAMPLES:,}"
            f" samples, and its shape is {samples.shape}"
        )
    if not 0 < (peak := np.abs(samples).max()) < math.inf:
        raise InputError("the template is all zeros, or has samples that are not finite")
    return (samples / peak).astype(np.complex64)

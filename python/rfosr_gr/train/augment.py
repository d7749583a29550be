# SPDX-License-Identifier: GPL-3.0-or-later
"""Changes to bursts that must not change who is thought to have sent them."""

import numpy as np

from rfosr_gr.core.bursts import Bursts

_SEGMENTS = 4
_ECHOES = 3
_ECHO_DELAY_S = 100e-9  # mean; indoors
_FILTER_REACH = 8  # samples on each side of a fractional delay
_DRIFT = 2.5e-5  # of the sample rate: 500 Hz at 20 MS/s, or 0.2 ppm at 2.4 GHz


def random_slices(bursts: Bursts, length: int, random: np.random.Generator) -> Bursts:
    starts = random.integers(np.maximum(bursts.lengths - length, 0) + 1)
    rows = [bursts.row(index)[start : start + length] for index, start in enumerate(starts)]
    return with_rows(bursts, rows)


def rotated_and_permuted(bursts: Bursts, random: np.random.Generator) -> Bursts:
    """Wang et al.'s augmentation: a turn of the phase, then segments in random order."""
    turns = np.exp(2j * np.pi * random.random(len(bursts))).astype(np.complex64)
    cuts = np.sort(random.random((len(bursts), _SEGMENTS - 1)), axis=1) * bursts.lengths[:, None]
    edges = np.column_stack([bursts.bounds[:-1], bursts.bounds[:-1, None] + cuts.astype(int)])
    sizes = np.diff(edges, append=bursts.bounds[1:, None])
    order = random.random(edges.shape).argsort(axis=1)
    starts, sizes = (np.take_along_axis(part, order, axis=1).ravel() for part in (edges, sizes))
    source = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(len(bursts.samples))
    samples = bursts.samples[source] * np.repeat(turns, bursts.lengths)
    return Bursts(samples, bursts.bounds, bursts.sample_rate, dict(bursts.columns))


def heard_elsewhere(
    bursts: Bursts, echo: float, noise: np.ndarray, random: np.random.Generator
) -> Bursts:
    """Each burst through further multipath, with a little oscillator drift and more noise.

    `echo` is an amplitude beside the direct path's, and `noise` a power beside each burst's.
    """
    mean_delay = max(_ECHO_DELAY_S * bursts.sample_rate, 1)
    lags = np.arange(-_FILTER_REACH, _FILTER_REACH + 3 * mean_delay + 1)
    rows = []
    for index in range(len(bursts)):
        row = bursts.row(index)
        delays = np.append(0, random.exponential(mean_delay, _ECHOES).clip(max=3 * mean_delay))
        gains = np.append(1, echo / np.sqrt(_ECHOES) * _complex_normal(random, _ECHOES))
        offsets = lags - delays[:, None] - random.uniform(-0.5, 0.5)
        taps = gains @ (np.sinc(offsets) * np.exp(-((2 * offsets / _FILTER_REACH) ** 2)))
        row = np.convolve(row, taps)[_FILTER_REACH : _FILTER_REACH + len(row)]
        row *= np.exp(2j * np.pi * random.normal(0, _DRIFT) * np.arange(len(row)))
        power = noise[index] * np.mean(abs(row) ** 2)
        rows.append(row + np.sqrt(power) * _complex_normal(random, len(row)))
    return with_rows(bursts, rows)


def _complex_normal(random: np.random.Generator, count: int) -> np.ndarray:
    return random.normal(0, 0.5**0.5, 2 * count).view(complex)


def with_rows(bursts: Bursts, rows: list[np.ndarray]) -> Bursts:
    return Bursts.from_rows(rows, bursts.sample_rate, **bursts.columns)

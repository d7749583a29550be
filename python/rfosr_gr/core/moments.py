# SPDX-License-Identifier: GPL-3.0-or-later
"""What can be measured of a transmitter without knowing its waveform or its data.

Rows have unit power over their first `count` samples and are zero after them.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from rfosr_gr.core.preamble import derotate

LINE_ORDERS = (1, 2, 4)
"""Powers that turn a carrier, BPSK and QPSK or QAM into a spectral line."""

_SEGMENT = 32  # samples in a piece of the averaged spectrum
_REPEAT = 12  # samples; about the shortest cyclic prefix
_ENVELOPE_QUANTILES = (0.1, 0.5, 0.9, 0.99)
_FREQUENCY_QUANTILES = (0.15, 0.85)  # the two tones of FSK, whatever the share of each
_SWITCH_ON_EDGES = np.array([0, 4, 8, 16, 32, 64])


def payload_moments(rows: np.ndarray, count: np.ndarray, order: int, lag: int) -> np.ndarray:
    """The carrier is taken from the line of this `order`, and from a repeat after `lag` samples."""
    inside = np.arange(rows.shape[1]) < count[:, None]
    power = abs(rows) ** 2
    ripple = (power - 1) * inside
    # Weighting by the ripple cancels the data's own mean, which would hide leakage and imbalance.
    lines = [strongest_line(rows**exponent, count) for exponent in LINE_ORDERS]
    lines += [strongest_line(rows * ripple, count), strongest_line(rows**2 * ripple, count)]
    clock, clock_strength = strongest_line(ripple, count)
    carrier = lines[LINE_ORDERS.index(order)][0] / order

    still = derotate(rows, carrier)
    first, second, fourth, leakage, image = (
        moment.sum(axis=1) / count
        for moment in (still, still**2, still**4, still * ripple, still**2 * ripple)
    )
    # The carrier's phase is unknown, but cancels in these.
    phased = [
        image * _unit(leakage.conj() ** 2),
        second * _unit(first.conj() ** 2),
        image * _unit(image * fourth.conj()),
        second * _unit(second * fourth.conj()),
        first * _unit(first**3 * fourth.conj()),
        (still**4 * ripple).sum(axis=1) / count * _unit(fourth.conj()),  # AM/PM
    ]
    steps = rows[:, 1:] * rows[:, :-1].conj()
    step = steps.sum(axis=1) / count
    return np.column_stack(
        [
            *(value for line in lines for value in line),
            abs(clock),
            clock_strength,
            *(abs(moment) for moment in (first, second, fourth, leakage, image)),
            *(part for moment in phased for part in (moment.real, moment.imag)),
            *(np.log((power**exponent).sum(axis=1) / count + 1e-9) for exponent in (0.5, 2, 3)),
            _quantiles(np.sqrt(power), inside, _ENVELOPE_QUANTILES),
            (ripple * np.arange(rows.shape[1])).sum(axis=1) / count**2,  # droop
            np.angle(step),
            abs(step),
            np.angle((steps * ripple[:, 1:]).sum(axis=1) / count * _unit(step.conj()) + 1),
            _turn_over(rows, lag),
            _quantiles(np.angle(steps), abs(steps) > 0.5, _FREQUENCY_QUANTILES),
        ]
    )


def switch_on(rows: np.ndarray) -> np.ndarray:
    """The envelope and the frequency over a burst's first samples."""
    head = np.pad(rows, ((0, 0), (0, _SWITCH_ON_EDGES[-1])))[:, : _SWITCH_ON_EDGES[-1] + 1]
    envelope = np.add.reduceat(abs(head[:, :-1]), _SWITCH_ON_EDGES[:-1], axis=1)
    steps = np.add.reduceat(head[:, 1:] * head[:, :-1].conj(), _SWITCH_ON_EDGES[:-1], axis=1)
    return np.hstack([envelope / np.diff(_SWITCH_ON_EDGES), np.angle(steps[:, 2:])])


def band_shares(rows: np.ndarray) -> np.ndarray:
    """Each sixteenth of the band's share of the power. Noise adds to these in proportion."""
    rows = np.pad(rows, ((0, 0), (0, max(_SEGMENT - rows.shape[1], 0))))
    pieces = np.lib.stride_tricks.sliding_window_view(rows, _SEGMENT, axis=1)[:, :: _SEGMENT // 4]
    power = (abs(fft.fft(pieces * np.hanning(_SEGMENT).astype(np.float32))) ** 2).sum(axis=1)
    bands = power.reshape(len(rows), -1, 2).sum(axis=2)
    return bands / (bands.sum(axis=1, keepdims=True) + 1e-12)


def noise_share(bands: np.ndarray) -> np.ndarray:
    """Of the power, if the two quietest of these `band_shares` hold nothing but noise."""
    return np.sort(bands, axis=1)[:, :2].mean(axis=1) * bands.shape[1]


def strongest_line(rows: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frequency, in radians a sample, and the amplitude of each row's highest spectral peak."""
    size = fft.next_fast_len(3 * rows.shape[1])
    spectra = abs(fft.fft(rows, size))
    peak = spectra.argmax(axis=1)
    below, top, above = np.take_along_axis(spectra, (peak[:, None] + [-1, 0, 1]) % size, 1).T
    between = 0.5 * (above - below) / (2 * top - above - below + 1e-12)
    return 2 * np.pi * (fft.fftfreq(size)[peak] + between / size), top / count


def _turn_over(rows: np.ndarray, lag: int) -> np.ndarray:
    """The turn of phase between the stretches that repeat after `lag` samples."""
    turns = uniform_filter1d(rows[:, lag:] * rows[:, :-lag].conj(), _REPEAT, axis=1)
    power = uniform_filter1d(abs(rows[:, lag:]) ** 2 + abs(rows[:, :-lag]) ** 2, _REPEAT, axis=1)
    return np.angle((turns * (2 * abs(turns) / (power + 1e-3)) ** 16).sum(axis=1))


def _quantiles(values: np.ndarray, chosen: np.ndarray, quantiles: tuple[float, ...]) -> np.ndarray:
    ordered = np.sort(np.where(chosen, values, np.inf), axis=1)
    index = (chosen.sum(axis=1, keepdims=True) * np.array(quantiles)).astype(int)
    return np.nan_to_num(np.take_along_axis(ordered, index, axis=1), posinf=0)


def _unit(values: np.ndarray) -> np.ndarray:
    return np.exp(1j * np.angle(values))

# SPDX-License-Identifier: GPL-3.0-or-later
"""The preamble of IEEE 802.11 OFDM, and the finder that is set up for it."""

import numpy as np

from rfosr_gr.core.errors import InputError
from rfosr_gr.core.finders import PreambleFinder

# The training fields, by subcarrier from the lowest.
_SHORT = "+-+--+0--++++"  # every fourth, from -24
_LONG = "++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++"  # from -26
_SPACING_HZ = 312.5e3
_FIELD_S = 8e-6
_MAX_OFFSET_HZ = 240e3  # 20 ppm at each end, at 6 GHz


def wifi_preamble(sample_rate: float) -> np.ndarray:
    """The short and long training fields of 802.11a/g/n/ac at 20 MHz: 16 µs of unit power."""
    time = np.arange(round(2 * _FIELD_S * sample_rate)) / sample_rate

    def field(signs: str, step: int, since_symbol: np.ndarray) -> np.ndarray:
        values = np.array(["-0+".index(sign) - 1 for sign in signs])
        frequencies = (np.arange(len(signs)) - len(signs) // 2) * step * _SPACING_HZ
        tones = np.exp(2j * np.pi * np.outer(since_symbol, frequencies))
        return tones @ values / np.linalg.norm(values)

    short = field(_SHORT, 4, time) * np.exp(0.25j * np.pi)
    long = field(_LONG, 1, time - 1.2 * _FIELD_S)  # after a guard of 1.6 µs
    return np.where(time < _FIELD_S - 0.25 / sample_rate, short, long).astype(np.complex64)


def wifi_finder(
    sample_rate: float,
    threshold: float = 0.3,
    max_offset: float = _MAX_OFFSET_HZ,
    duration: float | None = None,
    pad_before: float | None = None,
) -> PreambleFinder:
    """Finds 802.11 OFDM preambles. The threshold is low because echoes take much of the power."""
    if not 20e6 <= sample_rate <= 200e6:
        raise InputError(f"802.11 needs 20 to 200 MS/s, and the rate is {sample_rate / 1e6:g} MS/s")
    template = wifi_preamble(sample_rate)
    return PreambleFinder(sample_rate, template, threshold, max_offset, duration, pad_before)

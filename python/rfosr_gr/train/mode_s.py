# SPDX-License-Identifier: GPL-3.0-or-later
"""Mode S bursts as data sets have them: cut near the preamble, and perhaps with no valid parity."""

import numpy as np

from rfosr_gr.core.bursts import Bursts

_CHIP_S = 0.5e-6
_PULSES, _GAPS = (0, 2, 7, 9), (4, 5, 11, 12, 13, 14)  # chips of the preamble
_PREAMBLE_CHIPS, _LATEST_START_CHIPS = 16, 6
_SHORT_BITS, _LONG_BITS = 56, 112


def is_mode_s(bursts: Bursts) -> bool:
    """Do most bursts open with the four pulses of the preamble?"""
    if not 1 <= bursts.sample_rate * _CHIP_S <= 32:
        return False
    if "frame" in bursts and {8 * len(frame) for frame in bursts["frame"]} <= {56, 112}:
        return True
    pulses, gaps, _ = _preambles(bursts)
    return bool((pulses.min(axis=2) > 1.5 * gaps.max(axis=2)).any(axis=1).mean() > 0.5)


def bit_cells(bursts: Bursts) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each burst, its bits and the sample at which each of them starts."""
    per_chip = bursts.sample_rate * _CHIP_S
    pulses, gaps, starts = _preambles(bursts)
    bits, places = [], []
    for index, start in enumerate(starts[(pulses.mean(axis=2) - gaps.mean(axis=2)).argmax(axis=1)]):
        chips = np.rint(start + (_PREAMBLE_CHIPS + np.arange(2 * _LONG_BITS + 1)) * per_chip)
        sums = np.append(0, abs(bursts.row(index)).cumsum())
        first, second = np.diff(sums[chips.astype(int).clip(max=len(sums) - 1)]).reshape(-1, 2).T
        halves = (first + second).reshape(2, -1).mean(axis=1)
        count = _LONG_BITS if halves[1] > 0.7 * halves[0] else _SHORT_BITS
        bits.append((first > second)[:count])
        places.append(chips[::2].astype(int)[:count])
    return bits, places


def respelt(
    row: np.ndarray, places: np.ndarray, bits: np.ndarray, wanted: np.ndarray, carrier: float
) -> np.ndarray:
    """The same transmitter sending other bits. Each is the nearest of its own that has the same
    neighbours, turned by the `carrier` offset in radians a sample."""
    own, other = (np.convolve(values, [1, 4, 2], "same") for values in (bits, wanted))
    apart = abs(np.subtract.outer(np.arange(len(bits)), np.arange(len(bits))))
    sources = places[((own ^ other[:, None]) * _LONG_BITS + apart).argmin(axis=1)]
    targets = np.arange(places[0], min(2 * places[-1] - places[-2], len(row)))
    shifts = (places - sources)[np.searchsorted(places, targets, "right") - 1]
    changed = row.copy()
    changed[targets] = row.take(targets - shifts, mode="clip") * np.exp(1j * carrier * shifts)
    return changed


def _preambles(bursts: Bursts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The envelope at the pulses and at the gaps, for each of some starts; and those starts."""
    per_chip = bursts.sample_rate * _CHIP_S
    starts = np.arange(-0.5 * per_chip, _LATEST_START_CHIPS * per_chip, 0.5)
    envelope = abs(bursts.padded(int((_PREAMBLE_CHIPS + _LATEST_START_CHIPS + 1) * per_chip)))
    within = np.linspace(0, per_chip, round(per_chip), endpoint=False)
    chips = starts[:, None, None] + per_chip * np.arange(_PREAMBLE_CHIPS)[:, None] + within
    levels = envelope[:, np.rint(chips).astype(int).clip(0)].mean(axis=3)
    return levels[..., _PULSES], levels[..., _GAPS], starts

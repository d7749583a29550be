# SPDX-License-Identifier: GPL-3.0-or-later
"""The features of the two papers. Both carry the burst's bits, so a network can read an address."""

import numpy as np
from scipy import fft

from rfosr_gr.core.bursts import Bursts

_LIU_SIDE = 32
_TWO_MEANS_STEPS = 8


def liu_features(bursts: Bursts) -> np.ndarray:
    """Liu et al.'s 3 × 32 × 32 tensor of the first 1,024 samples: the pseudo-noise, then the
    magnitude and the phase of the spectrum's difference from an ideal two-level signal's."""
    rows = _unit_power(bursts.padded(_LIU_SIDE**2))
    envelope = abs(rows)
    mean, deviation = envelope.mean(axis=1, keepdims=True), envelope.std(axis=1, keepdims=True)
    envelope[abs(envelope - mean) > 3 * deviation] = 0
    ideal = _two_levels(envelope)
    difference = fft.fftshift(fft.fft(rows - ideal), axes=1)
    planes = np.stack([ideal - envelope, abs(difference) / _LIU_SIDE, np.angle(difference)], axis=1)
    column_major = planes.reshape(-1, 3, _LIU_SIDE, _LIU_SIDE).swapaxes(2, 3)
    return np.ascontiguousarray(column_major, np.float32)


def iq_features(bursts: Bursts, length: int, slices: int = 1) -> np.ndarray:
    """I and Q of evenly spaced slices of each burst, as bursts × slices × 2 × `length`."""
    rows = np.zeros((len(bursts), slices, length), np.complex64)
    places = np.linspace(0, 1, slices) if slices > 1 else np.array([0.5])
    starts = np.outer(np.maximum(bursts.lengths - length, 0), places).astype(int)
    for (index, place), start in np.ndenumerate(starts):
        piece = bursts.row(index)[start : start + length]
        rows[index, place, : len(piece)] = piece
    rows = _unit_power(rows)
    return np.stack([rows.real, rows.imag], axis=2)


def _two_levels(envelope: np.ndarray) -> np.ndarray:
    threshold = envelope.mean(axis=1, keepdims=True)
    for _ in range(_TWO_MEANS_STEPS):
        is_high = envelope > threshold
        low, high = (
            (envelope * side).sum(axis=1, keepdims=True)
            / np.maximum(side.sum(axis=1, keepdims=True, dtype=np.float32), 1)
            for side in (~is_high, is_high)
        )
        threshold = (low + high) / 2
    return np.where(is_high, high, low)


def _unit_power(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.mean(abs(rows) ** 2, axis=-1, keepdims=True) + np.float32(1e-30))

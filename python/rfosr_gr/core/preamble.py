# SPDX-License-Identifier: GPL-3.0-or-later
"""How a transmitter distorts a known preamble, measured apart from the channel.

The model of a burst is `carrier × channel * (preamble + Σ amount × distortion)`. A channel is
linear and steady, so it can only mix delayed copies of the preamble. The amounts are fitted to what
no such mixture explains, and so do not depend on the channel, the level or the timing.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import legendre
from scipy import fft

_RIDGE = 1e-3  # keeps finite the amount of a distortion that the channel could mimic
_LEAST_SINGULAR_VALUE = 2e-2  # relative; below it a filter acts only where there is no signal
_NEAR_SHIFTS = np.arange(-3, 4)
_FAR_SHIFTS = 6


class Fit(NamedTuple):
    start: np.ndarray
    carrier: np.ndarray  # radians a sample, from the preamble's own
    aligned: np.ndarray  # without the carrier offset, and without the channel's reach at each end
    taps: np.ndarray  # of the channel
    residual: np.ndarray  # what the channel leaves unexplained
    energy: np.ndarray  # of what it explains


def locate(rows: np.ndarray, preamble: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the preamble starts in each row, and its carrier offset to within a quarter cycle."""
    size = fft.next_fast_len(max(rows.shape[1] + len(preamble) // 2, 2 * len(preamble)))
    spectra = fft.fft(rows, size)
    matched = fft.fft(preamble.astype(np.complex64), size).conj()
    # An offset of many cycles shows as a shift of the power spectrum; few cycles are all tried.
    overlap = fft.irfft(fft.rfft(abs(spectra) ** 2) * fft.rfft(abs(matched) ** 2).conj(), size)
    far = np.argpartition(-overlap, _FAR_SHIFTS, axis=1)[:, :_FAR_SHIFTS]
    shifts = np.hstack([np.tile(_NEAR_SHIFTS % size, (len(rows), 1)), far])

    each = np.arange(len(rows))
    shifted = sliding_window_view(np.hstack([spectra, spectra]), size, axis=1)
    strength = abs(fft.ifft(shifted[each[:, None], shifts] * matched, overwrite_x=True))
    best, lag = np.divmod(strength.reshape(len(rows), -1).argmax(axis=1), size)
    start = np.where(lag > size - len(preamble) // 2, lag - size, lag)
    return start, 2 * np.pi * fft.fftfreq(size)[shifts[each, best]]


def cut(rows: np.ndarray, start: np.ndarray, length: int) -> np.ndarray:
    """`length` samples of each row from its own `start`, with zeros beyond its ends."""
    index = start[:, None] + np.arange(length)
    inside = (index >= 0) & (index < rows.shape[1])
    return np.take_along_axis(rows, index * inside, axis=1) * inside


def derotate(rows: np.ndarray, carrier: np.ndarray) -> np.ndarray:
    phase = carrier.astype(np.float32)[:, None] * np.arange(rows.shape[1], dtype=np.float32)
    return rows * (np.cos(phase) - 1j * np.sin(phase))


def distortions_of(preamble: np.ndarray, baseband: float) -> np.ndarray:
    """What each flaw of a transmitter adds, to first order. The preamble's own carrier lies
    `baseband` radians a sample from zero."""
    index, time = np.arange(len(preamble)), np.linspace(-1, 1, len(preamble))
    envelope, phase = abs(preamble), np.unwrap(np.angle(preamble))
    oscillator = np.exp(1j * baseband * index)
    image = preamble.conj() * oscillator**2
    shapes = np.array(
        [
            preamble * time,  # droop
            image,  # IQ imbalance
            oscillator,  # leakage
            preamble * envelope**2,  # compression
            preamble * envelope**4,
            preamble * np.gradient(envelope**2),  # the amplifier's memory
            np.gradient(image),  # skew between I and Q
            np.gradient(preamble) * time,  # symbol clock
            np.exp(1j * phase) * abs(np.gradient(envelope)),  # pulse width
            preamble * (phase - legendre.legval(time, legendre.legfit(time, phase, 1))),  # FM index
            *(preamble * legendre.legvander(time, 4).T[2:]),  # settling of gain and phase
            preamble * np.exp(-12 * (time + 1)),
        ]
    )
    return shapes / (np.sqrt(np.mean(abs(shapes) ** 2, axis=1, keepdims=True)) + 1e-12)


class PreambleModel:
    """`reach` is how many samples the channel may spread to either side."""

    def __init__(self, preamble: np.ndarray, reach: int, baseband: float = 0.0) -> None:
        self.preamble, self.reach = preamble, reach
        delayed = self._delayed(preamble)
        basis, values, mixing = np.linalg.svd(delayed, full_matrices=False)
        kept = values > _LEAST_SINGULAR_VALUE * values[0]
        self._basis = basis[:, kept].astype(np.complex64)
        self._to_taps = (mixing[kept].conj() / values[kept, None]).astype(np.complex64)
        self._ramp = self._beyond_channel(1j * np.arange(len(preamble)) * preamble)
        distortions = np.array(
            [self._beyond_channel(shape) for shape in distortions_of(preamble, baseband)]
        )
        # Each is made orthogonal to those before it, so that their errors are independent.
        direct = distortions[:, reach].astype(complex)
        gram = direct @ direct.conj().T / direct.shape[1] + _RIDGE * np.eye(len(direct))
        unmixing = np.linalg.inv(np.linalg.cholesky(gram)).astype(np.complex64)
        self._distortions = np.tensordot(unmixing, distortions, 1)

    def _delayed(self, waveform: np.ndarray) -> np.ndarray:
        return sliding_window_view(waveform, 2 * self.reach + 1)[:, ::-1]

    def _beyond_channel(self, waveform: np.ndarray) -> np.ndarray:
        """For each tap, the part of the delayed waveform that no channel could produce."""
        delayed = self._delayed(waveform).astype(np.complex64)
        return (delayed - self._basis @ (self._basis.conj().T @ delayed)).T

    def fit(self, rows: np.ndarray) -> Fit:
        """Find the preamble in each row, and fit its carrier offset and its channel."""
        start, carrier = locate(rows, self.preamble)
        rows = cut(rows, start + self.reach, len(self.preamble) - 2 * self.reach)
        for _ in range(3):  # Gauss-Newton steps
            taps, residual, energy = self._fit_channel(derotate(rows, carrier))
            slope = taps @ self._ramp
            carrier = carrier + _inner(slope, residual) / (_inner(slope, slope) + energy)
        rows = derotate(rows, carrier)
        return Fit(start, carrier, rows, *self._fit_channel(rows))

    def distortions(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """The complex amount of each, and the power that nothing explains beside the signal's."""
        residual, energy = fit.residual, fit.energy
        heard = (fit.taps @ self._distortions).transpose(1, 0, 2)
        adjoint = heard.conj()
        gram = adjoint @ heard.transpose(0, 2, 1)
        gram += _RIDGE * energy[:, None, None] * np.eye(gram.shape[1], dtype=np.float32)
        amounts = np.linalg.solve(gram, adjoint @ residual[..., None])[..., 0]
        noise = residual - (amounts[:, None] @ heard)[:, 0]
        return amounts, _inner(noise, noise) / energy

    def _fit_channel(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weights = rows @ self._basis.conj()
        energy = _inner(weights, weights) + np.float32(1e-12)
        return weights @ self._to_taps, rows - weights @ self._basis.T, energy


def _inner(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.conj() * second).real.sum(axis=1)

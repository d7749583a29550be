# SPDX-License-Identifier: GPL-3.0-or-later
"""What lies between a transmitter and the samples: antennas, echoes, motion and the receiver."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rfosr_gr.sim.transponders import SHAPE_FREQUENCIES, log_uniform

SNR_BANDWIDTH_HZ = 2.4e6
_MAX_DOPPLER_HZ = 950  # 260 m/s at 1090 MHz

# Ranges of delay in seconds, and of relative amplitude.
_ECHOES = (
    ((5e-9, 80e-9), (0.02, 0.3)),  # the airframe or the feeder
    ((10e-9, 300e-9), (0.02, 0.35)),  # the ground
    ((0.1e-6, 0.7e-6), (0.05, 0.3)),  # buildings
    ((0.3e-6, 2.5e-6), (0.01, 0.15)),  # far clutter
)


class Links:
    """The radio paths from each transmitter's two antennas, as functions of time.

    `clutter` scales the echoes from around the receiver: near 0 on a clear mast, 1.5 in a town.
    """

    def __init__(
        self, rng: Generator, count: int, is_moving: np.ndarray | bool = True, clutter: float = 1.0
    ) -> None:
        pair, motion = (count, 2), np.where(np.broadcast_to(is_moving, count), 1, 0.02)
        self.has_two_antennas = (rng.random(count) < 0.7) & is_moving
        delays = np.stack([log_uniform(rng, *span, pair) for span, _ in _ECHOES], -1)
        delays[:, 1, 1:] = delays[:, 0, 1:]  # both antennas see the same ground and clutter
        strengths = np.stack([log_uniform(rng, *span, pair) for _, span in _ECHOES], -1)
        self._strengths = strengths * [1, 1, clutter, clutter]
        self._echoes = np.exp(-2j * np.pi * delays[..., None] * SHAPE_FREQUENCIES).astype("c8")
        self._phases = rng.uniform(0, 2 * np.pi, delays.shape)
        self._beats_hz = log_uniform(rng, 0.002, 3, delays.shape) * motion[:, None, None]
        self._doppler_hz = rng.uniform(0.3, 1, count) * _MAX_DOPPLER_HZ * motion
        self._passing_s = rng.uniform(-300, 900, count)
        self._fading_hz = log_uniform(rng, 0.005, 0.3, pair) * motion[:, None]
        self._antenna_db = rng.normal(0, 2, pair)

    def responses(self, senders: np.ndarray, antennas: np.ndarray, t: np.ndarray) -> np.ndarray:
        """Frequency responses, of unit gain at the centre: fading is in `fading_db`."""
        path = senders, antennas
        turns = self._phases[path] + 2 * np.pi * self._beats_hz[path] * t[:, None]
        gains = (self._strengths[path] * np.exp(1j * turns)).astype("c8")
        responses = 1 + (gains[:, None] @ self._echoes[path])[:, 0]
        responses *= 1 / np.abs(1 + gains[:, :2].sum(axis=1, keepdims=True))
        return responses

    def doppler_hz(self, senders: np.ndarray, t: np.ndarray) -> np.ndarray:
        return self._doppler_hz[senders] * np.tanh((self._passing_s[senders] - t) / 100)

    def fading_db(self, senders: np.ndarray, antennas: np.ndarray, t: np.ndarray) -> np.ndarray:
        path = senders, antennas
        turns = 2 * np.pi * self._fading_hz[path] * t + self._phases[path][:, 1]
        return self._antenna_db[path] + 3 * np.sin(turns)


@dataclass
class Receiver:
    """A receiver's filter, oscillator and converter. The defaults are a good 12-bit radio."""

    sample_rate: float
    bandwidth: float = 0.85  # as a share of the sample rate; above 1 it aliases
    filter_order: int = 8
    delay_ripple_s: float = 0.0  # extra group delay at the edge of the band
    carrier_error_hz: float = 0.0
    drift_hz: float = 300.0  # as it warms, over some ten minutes
    iq_imbalance: complex = 0.003
    dc_offset: complex = 0.0  # relative to full scale
    noise_dbfs: float = -42.0  # in 2.4 MHz
    bits: int = 12

    @classmethod
    def draw(cls, rng: Generator, sample_rate: float) -> "Receiver":
        """Any receiver that someone might own."""
        is_filtered = rng.random() < 0.75
        bandwidth = rng.uniform(0.7, 1.0) if is_filtered else rng.uniform(1.0, 4.0)
        if sample_rate > 12e6:  # fast converters often sit behind a narrower filter
            bandwidth = min(bandwidth, rng.uniform(6e6, 25e6) / sample_rate)
        bits = int(rng.choice([8, 12]))
        return cls(
            sample_rate,
            bandwidth,
            filter_order=int(rng.choice([2, 4, 8, 16])),
            delay_ripple_s=rng.uniform(0, 0.6) / (bandwidth * sample_rate) * (rng.random() < 0.5),
            carrier_error_hz=rng.normal(0, 25e3),
            drift_hz=rng.normal(0, 1500),
            iq_imbalance=complex(*rng.normal(0, 0.012, 2)),
            noise_dbfs=rng.uniform(-38, -30) if bits == 8 else rng.uniform(-50, -33),
            bits=bits,
        )

    @property
    def noise_amplitude(self) -> float:
        return 10 ** (self.noise_dbfs / 20)

    def response(self, frequencies: np.ndarray) -> np.ndarray:
        edge_hz = self.bandwidth * self.sample_rate / 2
        relative = frequencies / edge_hz
        dispersion = np.exp(
            -2j * np.pi * self.delay_ripple_s * edge_hz * np.tanh(relative) ** 3 / 3
        )
        return dispersion / np.sqrt(1 + relative ** (2 * self.filter_order))

    def offset_hz(self, t: np.ndarray) -> np.ndarray:
        return self.drift_hz * -np.expm1(-t / 600)

    def noise(self, rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
        parts = rng.standard_normal((*shape, 2), np.float32)
        parts *= self.noise_amplitude * np.sqrt(self.sample_rate / SNR_BANDWIDTH_HZ / 2)
        return parts.view(np.complex64)[..., 0]

    def digitise(self, signal: np.ndarray) -> np.ndarray:
        """Apply the mixer's and the converter's faults, in place."""
        signal += np.complex64(self.iq_imbalance) * signal.conj() + np.complex64(self.dc_offset)
        parts, steps = signal.view(np.float32), 2 ** (self.bits - 1)
        parts *= steps
        np.clip(np.rint(parts, out=parts), -steps, steps - 1, out=parts)
        parts /= steps
        return signal

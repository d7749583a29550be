# SPDX-License-Identifier: GPL-3.0-or-later
"""Frames in, waveforms out: transmitters, their links and a receiver's filter together."""

from collections.abc import Sequence

import numpy as np
import scipy.fft
from numpy.random import Generator

from rfosr_gr import _kernels
from rfosr_gr.sim import transponders
from rfosr_gr.sim.channel import Links, Receiver
from rfosr_gr.sim.transponders import SHAPE_LEAD_S, SHAPE_RATE, SHAPE_TIMES_S, Transmitters

_CHIP_S, _LONG_FRAME_S = 0.5e-6, 120e-6
_PREAMBLE_CHIPS = (0, 2, 7, 9)
_NONE, _SINGLE, _DOUBLE = -1, 0, 1

Pulses = tuple[np.ndarray, np.ndarray]
"""Start times in seconds and kinds, a row for each burst."""


def mode_s_pulses(frames: Sequence[bytes]) -> Pulses:
    padded = np.frombuffer(b"".join(frame.ljust(14, b"\0") for frame in frames), np.uint8)
    bits = np.unpackbits(padded).reshape(-1, 112).astype(np.int64)
    merges = (bits[:, :-1] == 0) & (bits[:, 1:] == 1)
    kinds = np.full(bits.shape, _SINGLE)
    kinds[:, :-1][merges], kinds[:, 1:][merges] = _DOUBLE, _NONE
    kinds[[len(frame) == 7 for frame in frames], 56:] = _NONE
    chips = 17 + 2 * np.arange(112) - bits
    preamble = np.tile(_PREAMBLE_CHIPS, (len(frames), 1))
    return np.hstack([preamble, chips]) * _CHIP_S, np.hstack([0 * preamble + _SINGLE, kinds])


def mode_ac_pulses(rng: Generator, count: int) -> Pulses:
    """Two framing pulses 20.3 µs apart, and a random code between them."""
    is_sent = rng.random((count, 15)) < 0.5
    is_sent[:, [0, 14]], is_sent[:, 7] = True, False
    return np.tile(np.arange(15) * 1.45e-6, (count, 1)), np.where(is_sent, _SINGLE, _NONE)


class Air:
    """Renders bursts as one receiver hears them, before its noise and its converter."""

    def __init__(self, transmitters: Transmitters, links: Links, receiver: Receiver) -> None:
        self.links, self.receiver = links, receiver
        self._transmitters = transmitters.copy()
        self._transmitters.carrier_hz += receiver.carrier_error_hz
        response = receiver.response(transponders.SHAPE_FREQUENCIES)
        self._spectra = (transponders.pulse_spectra(self._transmitters) * response).astype("c8")

    def render(
        self,
        rng: Generator,
        senders: np.ndarray,
        antennas: np.ndarray,
        t: np.ndarray,
        snr_db: np.ndarray,
        pulses: Pulses,
        leads_s: np.ndarray,
        length: int,
        shift_hz: np.ndarray | float = 0.0,
    ) -> np.ndarray:
        """Rows of `length` samples, in which each burst starts after its lead."""
        sender = self._transmitters[senders]
        shift_hz = (
            shift_hz
            + sender.carrier_scatter_hz * rng.standard_normal(len(t))
            - sender.warm_up_hz * np.expm1(-t / sender.warm_up_s)
            + self.links.doppler_hz(senders, t)
            + self.receiver.offset_hz(t)
        )
        spectra = self._spectra[senders] * self.links.responses(senders, antennas, t)[:, None]
        shapes = scipy.fft.ifft(spectra, overwrite_x=True)
        shapes *= _phasors(2 * np.pi * np.outer(shift_hz, SHAPE_TIMES_S))[:, None]

        times, kinds = pulses
        each = sender[:, None]
        times = times * (1 + each.clock_error)
        jitter = rng.standard_normal((4, *times.shape), np.float32)
        rest, heat = _history(times, kinds, sender)
        phase = (
            2 * np.pi * ((each.carrier_hz + shift_hz[:, None]) * times + rng.random((len(t), 1)))
            + each.bow_rad * (2 * times / _LONG_FRAME_S - 1) ** 2
            + each.settling_rad * np.exp(-times / each.settling_s)
            + each.phase_jitter_rad * jitter[0]
            + each.phase_walk_rad * np.cumsum(jitter[1] * np.roll(kinds + 1, 1, axis=1), axis=1)
            + each.phase_per_rest_rad * rest
            + each.phase_per_heat_rad * heat
        )
        droop = (
            each.droop * np.expm1(-times / each.droop_s) / np.expm1(-_LONG_FRAME_S / each.droop_s)
        )
        level = 1 - droop + each.level_jitter * jitter[2] + each.level_per_rest * rest
        level *= self.receiver.noise_amplitude * 10 ** (snr_db[:, None] / 20)
        starts = times + each.timing_jitter_s * jitter[3] + leads_s[:, None] - SHAPE_LEAD_S
        rate = self.receiver.sample_rate
        return _kernels.pulse_trains(
            shapes, SHAPE_RATE / rate, kinds, starts * rate, level * _phasors(phase), length
        )


def _history(times: np.ndarray, kinds: np.ndarray, sender: Transmitters) -> tuple[np.ndarray, ...]:
    """The amplifier's rest before each pulse (0 to 1), and the heat that earlier ones left."""
    ends = np.where(kinds == _NONE, -1.0, times + (kinds + 1) * _CHIP_S)
    last_end = np.roll(np.maximum.accumulate(ends, axis=1), 1, axis=1)
    last_end[:, 0] = -1.0
    rest = np.clip((times - last_end) / _CHIP_S - 1, 0, 1)
    excess = np.where(kinds == _NONE, 0, kinds - sender.cooling[:, None] * rest).T
    heat, memory = np.zeros(excess.shape), sender.heat_memory
    for pulse in range(1, len(heat)):
        heat[pulse] = memory * heat[pulse - 1] + excess[pulse - 1]
    return rest, heat.T


def _phasors(phase: np.ndarray) -> np.ndarray:
    """exp(1j * phase) in single precision, which NumPy vectorises only for sin and cos."""
    phase = phase.astype(np.float32)
    return np.stack([np.cos(phase), np.sin(phase)], axis=-1).view(np.complex64)[..., 0]

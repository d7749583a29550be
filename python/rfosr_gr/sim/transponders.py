# SPDX-License-Identifier: GPL-3.0-or-later
"""Mode S transmitters as sets of hardware imperfections, and the pulses that they make.

The ranges cover the tolerances of ICAO Annex 10 (carrier ±1 MHz, width ±50 ns, rise 50 to 100 ns,
decay 50 to 200 ns, 2 dB between pulses) and reach somewhat beyond them.
"""

from typing import TypeAlias

import numpy as np
from numpy.random import Generator

LOCKED, CHIRPING, FREE_RUNNING, SDR = "locked", "chirping", "free_running", "sdr"
_SHARES = {LOCKED: 0.35, CHIRPING: 0.45, FREE_RUNNING: 0.2}

SHAPE_RATE = 64e6
SHAPE_POINTS = 384
SHAPE_LEAD_S = 1.5e-6  # from the start of a tabulated shape to the pulse's nominal leading edge
SHAPE_TIMES_S = np.arange(SHAPE_POINTS) / SHAPE_RATE - SHAPE_LEAD_S
SHAPE_FREQUENCIES = np.fft.fftfreq(SHAPE_POINTS, 1 / SHAPE_RATE)

Transmitters: TypeAlias = np.recarray
"""One record a transmitter, with the fields that `draw` gives it."""


def log_uniform(rng: Generator, low: float, high: float, size: int | tuple[int, ...]) -> np.ndarray:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def draw(rng: Generator, count: int, kind: str | None = None) -> Transmitters:
    """Transmitters of one kind, or of the mix of transponders that is on the air."""
    kinds = (
        np.full(count, kind) if kind else rng.choice(list(_SHARES), count, p=[*_SHARES.values()])
    )

    def by_kind(*values: np.ndarray | float) -> np.ndarray:
        return np.select([kinds == name for name in (LOCKED, CHIRPING, FREE_RUNNING, SDR)], values)

    def uniform(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, count)

    def normal(deviation: float) -> np.ndarray:
        return rng.normal(0, deviation, count)

    def spread(low: float, high: float) -> np.ndarray:
        return log_uniform(rng, low, high, count)

    def sometimes(share: float) -> np.ndarray:
        return rng.random(count) < share

    analogue = by_kind(1, 1, 1, 0.1)  # an SDR's linear amplifier shows little of these
    pulling = by_kind(0.15, 1, 1, 0.02)  # how far the keyed amplifier disturbs the oscillator
    crystal_hz = np.where(sometimes(0.3), normal(12e3), normal(55e3))
    crystal_hz += sometimes(0.15) * uniform(-600e3, 600e3)
    sdr_edge_s = spread(40e-9, 250e-9)
    fields = {
        "carrier_hz": by_kind(crystal_hz, crystal_hz, uniform(-1e6, 1e6), normal(12e3)),
        "carrier_scatter_hz": spread(200, 1500) * by_kind(1, 1 + 3 * sometimes(0.3), 8, 0.2),
        "warm_up_hz": normal(2500) * by_kind(1, 1, 10, 0.3),
        "warm_up_s": spread(200, 2000),
        "clock_error": normal(40e-6) * analogue,
        # One pulse.
        "extra_width_s": np.clip(normal(28e-9), -70e-9, 70e-9) * analogue,
        "double_extra_width_s": normal(10e-9) * analogue,
        "rise_s": np.where(kinds == SDR, sdr_edge_s, uniform(40e-9, 110e-9)),
        "decay_s": np.where(kinds == SDR, sdr_edge_s, uniform(50e-9, 210e-9)),
        "overshoot": spread(0.01, 0.25) * sometimes(0.7) * analogue,
        "ringing_hz": uniform(1e6, 7e6),
        "tilt_per_s": (normal(0.07e6) - 0.03e6) * analogue,
        "chirp_hz": rng.choice([-1, 1], count) * uniform(40e3, 420e3) * by_kind(0.08, 1, 0.3, 0),
        "turn_on_rad": normal(0.5) * pulling,
        "turn_on_s": spread(60e-9, 600e-9),
        "turn_off_rad": normal(0.6) * by_kind(0.5, 1, 1, 0.02),
        "am_to_pm_rad": normal(0.3) * analogue,
        "bandwidth_hz": np.where(kinds == SDR, spread(1.2e6, 10e6), 25e6),  # each side
        # From pulse to pulse.
        "phase_jitter_rad": by_kind(
            spread(0.005, 0.08), spread(0.04, 0.9), 10, spread(0.003, 0.03)
        ),
        "phase_walk_rad": np.where(
            (kinds == CHIRPING) & sometimes(0.25), uniform(0.2, 1.5), spread(0.003, 0.2) * pulling
        ),
        "phase_per_rest_rad": normal(1) * spread(0.05, 1.2) * pulling,
        "phase_per_heat_rad": normal(1) * spread(0.03, 1.2) * pulling,
        "heat_memory": np.minimum(uniform(0, 1.25), 1),
        "cooling": np.where(sometimes(0.5), 1, uniform(0, 2)),  # by a rest, beside a chip's heat
        "level_jitter": spread(0.003, 0.04) * analogue,
        "level_per_rest": normal(0.02) * analogue,
        "timing_jitter_s": spread(1e-9, 15e-9) * analogue,
        # Over the frame.
        "bow_rad": normal(1.5) * by_kind(sometimes(0.6), 1.5, 1, 0.01),
        "settling_rad": normal(1.5) * sometimes(0.5) * by_kind(0.7, 1.5, 1, 0.01),
        "settling_s": spread(8e-6, 100e-6),
        "droop": spread(0.01, 0.2) * np.where(sometimes(0.25), -0.6, 1) * analogue,
        "droop_s": spread(15e-6, 500e-6),
    }
    return np.rec.fromarrays(list(fields.values()), names=list(fields))


def replayed(rng: Generator, victim: Transmitters) -> Transmitters:
    """A recording of the victim sent by the radio that made it, whose carrier error cancels."""
    copy = victim.copy()
    copy.bandwidth_hz = log_uniform(rng, 1.2e6, 10e6, len(copy))
    copy.carrier_hz += rng.normal(0, 500, len(copy))
    recorded_noise = log_uniform(rng, 0.01, 0.06, len(copy))
    copy.level_jitter = np.hypot(copy.level_jitter, recorded_noise)
    copy.phase_jitter_rad = np.hypot(copy.phase_jitter_rad, recorded_noise)
    return copy


def pulse_spectra(transmitters: Transmitters) -> np.ndarray:
    """The spectra of each transmitter's single and double pulse: transmitters × 2 × points."""
    each, t = transmitters[:, None, None], SHAPE_TIMES_S
    widths = (
        np.array([[0.5e-6], [1e-6]]) + each.extra_width_s + [[0], [1]] * each.double_extra_width_s
    )
    # A tanh edge goes from 10 to 90% in 2.2 time constants.
    gate = (
        (1 + np.tanh(2.2 * t / each.rise_s)) * (1 - np.tanh(2.2 * (t - widths) / each.decay_s)) / 4
    )
    on_s = np.maximum(t, 0)
    ringing = each.overshoot * np.exp(-on_s / 0.2e-6) * np.sin(2 * np.pi * each.ringing_hz * on_s)
    envelope = gate * (1 + ringing + each.tilt_per_s * (t - 0.25e-6))
    phase = (
        2 * np.pi * (each.carrier_hz + each.chirp_hz) * t
        + each.turn_on_rad * np.exp(-on_s / each.turn_on_s)
        + each.turn_off_rad * (1 + np.tanh((t - widths) / 0.1e-6)) / 2
        + each.am_to_pm_rad * gate**2
    )
    passed = 1 / np.sqrt(1 + ((SHAPE_FREQUENCIES - each.carrier_hz) / each.bandwidth_hz) ** 8)
    return np.fft.fft(envelope * np.exp(1j * phase)) * passed

# SPDX-License-Identifier: GPL-3.0-or-later
"""Labelled bursts of simulated transponders, as a data set."""

from collections.abc import Sequence

import numpy as np
import scipy.fft
from numpy.random import Generator

from rfosr_gr.adsb.finder import LEAD_S
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.sim import air, transponders
from rfosr_gr.sim.channel import Links, Receiver
from rfosr_gr.sim.flights import IDENTIFICATION, POSITION, STATUS, VELOCITY, Flight

_FLIGHT_S = 600
_SQUITTERS = (POSITION, VELOCITY, POSITION, VELOCITY, IDENTIFICATION, STATUS)


def fleet_bursts(
    transmitters: int,
    flights: int,
    bursts_per_flight: int,
    sample_rate: float = 8e6,
    seed: int = 0,
    snr_db: tuple[float, float] = (15, 30),
) -> Bursts:
    """Each flight has its own route, channel and level, and is one value of `group`."""
    rng = np.random.default_rng(seed)
    hardware = transponders.draw(rng, transmitters)
    addresses = (rng.choice(0xFFFFFE, transmitters, replace=False) + 1).tolist()
    senders = np.repeat(np.arange(transmitters), bursts_per_flight)
    rows: list[np.ndarray] = []
    frames: list[bytes] = []
    for _ in range(flights):
        today = hardware.copy()
        today.carrier_hz += rng.normal(0, 2.6e3, transmitters)
        routes = [Flight.draw(rng, address) for address in addresses]
        t = rng.uniform(0, _FLIGHT_S, len(senders))
        sent = [
            routes[sender].frame(_SQUITTERS[chance % 6], age_s, chance >> 3)
            for sender, age_s, chance in zip(
                senders.tolist(), t.tolist(), rng.integers(2**62, size=len(t)).tolist(), strict=True
            )
        ]
        sky = air.Air(today, Links(rng, transmitters), Receiver(sample_rate))
        levels = rng.uniform(*snr_db, transmitters)[senders] + rng.normal(0, 2, len(t))
        rows.extend(received(rng, sky, senders, t, np.clip(levels, *snr_db), sent))
        frames += sent
    identities = [f"{addresses[sender]:06X}" for sender in senders.tolist()] * flights
    groups = np.repeat(np.arange(flights), len(senders))
    return Bursts.from_rows(rows, sample_rate, identity=identities, frame=frames, group=groups)


def received(
    rng: Generator,
    sky: air.Air,
    senders: np.ndarray,
    t: np.ndarray,
    snr_db: np.ndarray,
    frames: Sequence[bytes],
    overlapped_share: float = 0.0,
    has_filtered_noise: bool = False,
) -> np.ndarray:
    """One row a frame, cut as the slicer cuts a long one."""
    receiver, count = sky.receiver, len(senders)
    length = round((120e-6 + 2 * LEAD_S) * receiver.sample_rate)
    antennas = rng.integers(2, size=count) * sky.links.has_two_antennas[senders]
    leads_s = LEAD_S + rng.uniform(-0.5, 0.5, count) / receiver.sample_rate
    rows = sky.render(rng, senders, antennas, t, snr_db, air.mode_s_pulses(frames), leads_s, length)
    for index in np.flatnonzero(rng.random(count) < overlapped_share):
        other = rng.integers(count)
        gain = 10 ** ((snr_db[index] - snr_db[other] - rng.uniform(6, 25)) / 20)
        begin, end = np.sort(rng.integers(length, size=2))
        rows[index, begin:end] += gain * np.roll(rows[other], end)[begin:end]
    noise = receiver.noise(rng, rows.shape)
    if has_filtered_noise:
        response = receiver.response(np.fft.fftfreq(length, 1 / receiver.sample_rate))
        noise = scipy.fft.ifft(scipy.fft.fft(noise) * response.astype(np.complex64))
    return receiver.digitise(rows + noise)

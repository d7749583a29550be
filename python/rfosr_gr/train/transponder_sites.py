# SPDX-License-Identifier: GPL-3.0-or-later
"""Training data for the ADS-B model: simulated sites, each one receiver and its transmitters.

Transmitters are only ever told apart within a site, so the receiver says nothing of who sent a
burst. Level, channel, antenna and frame contents all change within each transmitter's bursts.
"""

import numpy as np
from numpy.random import Generator

from rfosr_gr.adsb.features import mode_s_features
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.sim import fleet, transponders
from rfosr_gr.sim.air import Air
from rfosr_gr.sim.channel import Links, Receiver

FAMILIES, VISITS, PAIRS = 16, 4, 2
TRANSMITTERS = 4 * FAMILIES
SITE_SHAPE = (VISITS, TRANSMITTERS, PAIRS, 2)
"""The two bursts of a pair differ only in their contents and their noise."""

_RATES_MSPS = (2, 2, 2.048, 2.4, 2.4, 2.4, 3.2, 4, 5, 6, 8, 8, 8, 8, 8, 8, 10, 12, 16, 20, 25, 50)
_VISIT_CARRIER_HZ = 1500
# These change with the antenna's load, the supply and the heat of earlier replies.
_LOAD_DEPENDENT = (
    *("chirp_hz", "turn_on_rad", "turn_off_rad", "bow_rad", "settling_rad", "droop"),
    *("phase_jitter_rad", "phase_walk_rad", "phase_per_rest_rad", "phase_per_heat_rad"),
)


def site_features(rng: Generator) -> np.ndarray:
    """The features of one site's bursts, in `SITE_SHAPE`."""
    receiver = Receiver.draw(rng, 1e6 * rng.choice(_RATES_MSPS))
    hardware = np.tile(_look_alikes(rng), VISITS).view(np.recarray)
    visitors = len(hardware)
    hardware.carrier_hz += rng.normal(0, _VISIT_CARRIER_HZ, visitors)
    hardware.extra_width_s += rng.normal(0, 1.5e-9, visitors)  # with temperature
    unsteadiness = np.tile(transponders.log_uniform(rng, 0.01, 0.3, TRANSMITTERS), VISITS)
    for name in _LOAD_DEPENDENT:
        hardware[name] *= np.exp(rng.normal(0, unsteadiness))
    sky = Air(hardware, Links(rng, visitors, clutter=rng.uniform(0, 1.7)), receiver)

    senders = np.repeat(np.arange(visitors), 2 * PAIRS)
    t = np.repeat(rng.uniform(0, 600, visitors * PAIRS), 2)
    lowest_db = rng.uniform(7, 16)
    snr_db = np.repeat(rng.uniform(lowest_db, lowest_db + 18, visitors * PAIRS), 2)
    frames = _contents(rng, len(senders))
    rows = fleet.received(rng, sky, senders, t, snr_db, frames, 0.04, rng.random() < 0.6)
    bursts = Bursts.from_rows(rows, receiver.sample_rate)
    if rng.random() < 0.7:  # otherwise the bits are demodulated afresh, errors and all
        bursts["frame"] = frames
    return mode_s_features(bursts).reshape(*SITE_SHAPE, -1)


def _look_alikes(rng: Generator) -> np.ndarray:
    """Families that no one measurement separates, least of all the carrier."""
    first, tuned, sibling, same_make = (transponders.draw(rng, FAMILIES) for _ in range(4))
    tuned[::2] = transponders.draw(rng, FAMILIES // 2, transponders.SDR)
    first[::8] = transponders.draw(rng, FAMILIES // 8, transponders.SDR)
    for name in first.dtype.names or ():
        sibling[name] = np.where(rng.random(FAMILIES) < 0.65, first[name], sibling[name])
        same_make[name] = first[name] * rng.uniform(0.9, 1.0, FAMILIES)
    tuned.carrier_hz = sibling.carrier_hz = first.carrier_hz
    sides = rng.choice([-1, 1], FAMILIES)
    apart_hz = transponders.log_uniform(rng, 6e3, 80e3, FAMILIES)
    same_make.carrier_hz = first.carrier_hz + sides * apart_hz
    return np.concatenate([first, tuned, sibling, same_make])


def _contents(rng: Generator, count: int) -> list[bytes]:
    """Long and short frames, from coin tosses to long runs of one bit."""
    ones = np.repeat(rng.choice([0.5, 0.5, 0.5, 0.25, 0.05, 0.8], (count, 14)), 8, axis=1)
    ones[::3, 32:88] = rng.choice([0.02, 0.15], (len(ones[::3]), 1))
    packed = np.packbits(rng.random(ones.shape) < ones, axis=1)
    lengths = rng.choice([7, 14], count, p=[0.4, 0.6])
    return [row[:length].tobytes() for row, length in zip(packed, lengths, strict=True)]

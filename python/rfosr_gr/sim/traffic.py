# SPDX-License-Identifier: GPL-3.0-or-later
"""Who sends which frame, and when."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rfosr_gr.sim import flights
from rfosr_gr.sim.flights import Flight


@dataclass
class Voice:
    """One transmitter speaking for one flight, for a time."""

    flight: Flight
    sender: int
    begin: float
    end: float
    snr_db: float
    replies_per_s: float = 0.0  # answers to radars, on top of the squitters
    is_attacker: bool = False


@dataclass
class Transmissions:
    t: np.ndarray
    voices: np.ndarray
    frames: list[bytes]


def transmissions(
    rng: Generator, voices: list[Voice], duration: float, step: float
) -> Iterator[Transmissions]:
    """The frames of each `step` seconds in turn, in time order."""
    kinds = np.array([*flights.SQUITTER_PERIODS_S, flights.REPLY])
    squitter_periods = list(flights.SQUITTER_PERIODS_S.values())
    periods = np.array([[*squitter_periods, 1 / (voice.replies_per_s + 1e-12)] for voice in voices])
    periods = periods.reshape(-1, len(kinds))
    periods[[voice.flight.header != flights.OWN_HEADER for voice in voices], -2:] = 1e12
    begins, ends = (
        np.array([[getattr(voice, edge)] for voice in voices]) for edge in ("begin", "end")
    )
    due = np.maximum(begins, 0).reshape(-1, 1) + periods * rng.random(periods.shape)

    for until in np.minimum(np.arange(step, duration + step, step), duration):
        times, speakers, sent_kinds = [np.empty(0)], [np.empty(0, int)], [np.empty(0, int)]
        while (is_due := due < np.minimum(until, ends).reshape(-1, 1)).any():
            rows, columns = np.nonzero(is_due)
            times.append(due[is_due])
            speakers.append(rows)
            sent_kinds.append(kinds[columns])
            squitter_gaps = rng.uniform(0.8, 1.2, len(rows))
            reply_gaps = rng.exponential(1, len(rows))
            gaps = np.where(kinds[columns] == flights.REPLY, reply_gaps, squitter_gaps)
            due[is_due] += periods[is_due] * gaps
        t = np.concatenate(times)
        order = np.argsort(t)
        t, speaking = t[order], np.concatenate(speakers)[order]
        details = np.concatenate(sent_kinds)[order], t, rng.integers(2**63, size=len(t))
        frames = [
            voices[voice].flight.frame(kind, now - voices[voice].begin, chance)
            for voice, kind, now, chance in zip(
                speaking.tolist(), *(column.tolist() for column in details), strict=True
            )
        ]
        yield Transmissions(t, speaking, frames)

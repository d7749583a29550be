# SPDX-License-Identifier: GPL-3.0-or-later
"""The shipped model: blindness to the bits (simulated), and equal error rates (real bursts)."""

import os
from pathlib import Path

import numpy as np
from measure import Row, print_rows
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import normalize

import rfosr_gr
from rfosr_gr.sim import fleet, transponders
from rfosr_gr.sim.air import Air
from rfosr_gr.sim.channel import Links, Receiver
from rfosr_gr.train.metrics import Judged

DATA = Path(os.environ.get("RFOSR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
TRANSMITTERS, BURSTS, RATE, SEED = 40, 400, 8e6, 7300


def _embeddings(rng: np.random.Generator, sky: Air, sender: int, frames: np.ndarray) -> np.ndarray:
    """At one moment, on one antenna and at 22 dB, so that only noise and bits differ."""
    same = np.ones(len(frames))
    sent = [frame.tobytes() for frame in frames]
    return rfosr_gr.embed(
        fleet.received(rng, sky, sender * same.astype(int), same, 22 * same, sent), RATE
    )


def blindness() -> list[Row]:
    rng = np.random.default_rng(SEED)
    links = Links(rng, TRANSMITTERS)
    links.has_two_antennas[:] = False
    sky = Air(transponders.draw(rng, TRANSMITTERS), links, Receiver(RATE))
    by_noise, by_bits, right = [], [], []
    for sender in range(TRANSMITTERS):
        frames = rng.integers(256, size=(BURSTS, 14), dtype=np.uint8)
        frames[:, 0] = 0x8D
        first, again = (_embeddings(rng, sky, sender, frames) for _ in range(2))
        by_noise.append(1 - (first * again).sum(axis=1))
        by_bits.append(1 - (first * np.roll(again, 1, axis=0)).sum(axis=1))
        # A probe for each transmitter is the strictest: its hardware hides nothing.
        bits, half = np.unpackbits(frames[:, 1:], axis=1) - 0.5, BURSTS // 2
        probe = RidgeCV(np.logspace(-5, 0, 6)).fit(first[:half], bits[:half])
        right.append(probe.predict(first[half:]) * bits[half:] > 0)
    measures = {
        "mean distance, new noise only": np.mean(by_noise),
        "mean distance, new noise and bits": np.mean(by_bits),
        "% of bits that a linear probe reads": 100 * np.mean(right),
    }
    return [{"measure": name, "data": "simulated", "value": v} for name, v in measures.items()]


def _equal_error_percent(is_same: np.ndarray, similarity: np.ndarray) -> float:
    # A pair of different aircraft stands for an unknown transmitter.
    classes = np.where(is_same, 0, -1)
    return 100 * Judged(-similarity, classes, classes).figures(0)["eer"]


def four_aircraft() -> list[Row]:
    stored = np.load(DATA / "bursts" / "adsb_four_aircraft_50msps.npz")
    rows, labels = rfosr_gr.embed(stored["iq"], float(stored["sample_rate"])), stored["label"]
    is_own = labels[:, None] == np.unique(labels)
    sums = is_own.T @ rows - is_own[..., None] * rows[:, None]  # each burst is left out of its own
    to_centroids = [normalize(centroids) @ row for centroids, row in zip(sums, rows, strict=True)]
    pairs = np.triu_indices(len(rows), 1)
    rates = {
        "a burst against centroids": (is_own.ravel(), np.ravel(to_centroids)),
        "a burst against a burst": ((labels[:, None] == labels)[pairs], (rows @ rows.T)[pairs]),
    }
    return [
        {
            "measure": f"EER %, {name}",
            "data": "real, 4 aircraft",
            "value": _equal_error_percent(*scores),
        }
        for name, scores in rates.items()
    ]


def run() -> list[Row]:
    return blindness() + (four_aircraft() if DATA.is_dir() else [])


if __name__ == "__main__":
    print_rows(run())

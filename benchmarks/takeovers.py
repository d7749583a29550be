# SPDX-License-Identifier: GPL-3.0-or-later
"""How many simulated attacks are caught with default settings, and how soon.

No seed here was used in training or tuning. Every site draws its own receiver.
"""

from collections import defaultdict
from itertools import product

import numpy as np
from measure import Row, print_rows

from rfosr_gr.core.keys import UNRELIABLE, Event
from rfosr_gr.core.sequential import Cusum, bernoulli_evidence
from rfosr_gr.sim.channel import Receiver
from rfosr_gr.sim.scene import Scene
from rfosr_gr.stages.surveillance import Surveillance

SEEDS = range(7100, 7125)
AIRCRAFT, VICTIMS, ONSET_S, WAIT_S = 24, 4, 15.0, 15.0
TAKEOVERS = ("sdr", "tuned_sdr", "transponder", "replay")

Carriers = list[tuple[float, float]]  # a track's times and carrier offsets in kHz


def watch(scene: Scene) -> tuple[list[Event], dict[str, Carriers], float]:
    surveillance, alarms, carriers = Surveillance(), [], defaultdict(list)
    for bursts in scene.bursts():
        alarms += [event for event in surveillance.process(bursts) if event["event"] == "alarm"]
        for index in np.flatnonzero(bursts["verdict"] != UNRELIABLE):
            carriers[bursts["identity"][index]].append(
                (bursts["t"][index], bursts["measurements"][index, 0])
            )
    return alarms, carriers, surveillance.alarms.threshold


def carrier_alarm(track: Carriers, threshold: float) -> float | None:
    """The baseline: a CUSUM on carriers beyond four robust deviations of those before the onset."""
    times, carriers = np.array(track).T
    errors = np.abs((carriers - np.median(carriers[times < ONSET_S]) + 500) % 1000 - 500)
    is_abnormal = errors > 4 * 1.48 * np.median(errors[times < ONSET_S])
    index = Cusum(threshold).first_alarm(
        bernoulli_evidence(is_abnormal[times >= ONSET_S], 0.5, 0.02)
    )
    return times[times >= ONSET_S][index] if index >= 0 else None


def site(seed: int, rate: float, aircraft: int, **attack: object) -> Scene:
    receiver = Receiver.draw(np.random.default_rng(seed), rate)
    receiver.noise_dbfs = min(receiver.noise_dbfs, -34)  # as an operator sets the gain
    return Scene(
        ONSET_S + WAIT_S, aircraft, rate, seed, attack_at=ONSET_S, receiver=receiver, **attack
    )


def takeovers(rate: float, attack: str, alongside: bool) -> Row:
    delays, by_carrier, others = [], 0, 0
    for seed in SEEDS:
        scene = site(seed, rate, AIRCRAFT, attack=attack, alongside=alongside, victims=VICTIMS)
        truth, (alarms, carriers, threshold) = scene.truth(), watch(scene)
        others += len(alarms)
        for victim in truth["attack"]["ids"]:
            spoofed = [
                each["t"] for each in truth["frames"] if each["spoofed"] and each["id"] == victim
            ]
            rang = [each["t"] for each in alarms if each["ids"] == [victim] and each["t"] > ONSET_S]
            delays += np.searchsorted(spoofed, np.add(rang[:1], 1e-6)).tolist()
            by_carrier += carrier_alarm(carriers[victim], threshold) is not None
    trials = len(SEEDS) * VICTIMS
    return {
        "MS/s": rate / 1e6,
        "attacker": attack + (", alongside" if alongside else ""),
        "caught %": 100 * len(delays) / trials,
        "median frames": np.median(delays) if delays else "",
        "carrier alone %": 100 * by_carrier / trials,
        "other alarms": others - len(delays),
    }


def ghosts(rate: float) -> Row:
    waits, others = [], 0
    for seed, aircraft in zip(SEEDS, (5, 10, 30, 60, 150) * 5, strict=True):
        scene = site(seed, rate, aircraft, attack="ghosts")
        names, (alarms, _, _) = sorted(scene.truth()["attack"]["ids"]), watch(scene)
        waits += [each["t"] - ONSET_S for each in alarms if each["ids"] == names]
        others += sum(not set(each["ids"]) <= set(names) for each in alarms)
    return {
        "MS/s": rate / 1e6,
        "attacker": "five ghosts, all named",
        "caught %": 100 * len(waits) / len(SEEDS),
        "other alarms": others,
        "slowest s": max(waits, default=""),
    }


def run() -> list[Row]:
    rows = []
    for rate in (8e6, 2.4e6):
        rows += [takeovers(rate, *case) for case in product(TAKEOVERS, (False, True))]
        rows.append(ghosts(rate))
    return rows


if __name__ == "__main__":
    print_rows(run())

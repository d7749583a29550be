# SPDX-License-Identifier: GPL-3.0-or-later
"""Alarms on 200 aircraft-hours of simulated honest traffic, with default settings."""

from collections import Counter

import numpy as np
from measure import Row, print_rows
from scipy.stats import chi2

from rfosr_gr.sim.channel import Receiver
from rfosr_gr.sim.scene import Scene
from rfosr_gr.stages.surveillance import Surveillance

SEEDS = range(7200, 7208)  # a site each
AIRCRAFT, DURATION_S, VISIT_S, RATE = 25, 3600, 900, 8e6


def run() -> list[Row]:
    events, verdicts, closest = Counter(), Counter(), 0.0
    for seed in SEEDS:
        receiver = Receiver.draw(np.random.default_rng(seed), RATE)
        surveillance = Surveillance()
        scene = Scene(
            DURATION_S, AIRCRAFT, RATE, seed, visit_s=VISIT_S, relayed=4, receiver=receiver
        )
        for bursts in scene.bursts():
            events.update(event["event"] for event in surveillance.process(bursts))
            verdicts.update(bursts["verdict"].tolist())
            closest = max(closest, bursts["statistic"].max() / surveillance.alarms.threshold)
    days = len(SEEDS) * DURATION_S / 86400
    return [
        {
            "aircraft-hours": days * 24 * AIRCRAFT,
            "site-hours": days * 24,
            "bursts": verdicts.total(),
            "abnormal %": 100 * verdicts["abnormal"] / verdicts.total(),
            "alarms": events["alarm"],
            "budget allows": days,
            "95% bound, a day": chi2.ppf(0.95, 2 * events["alarm"] + 2) / 2 / days,
            "receiver changes": events["receiver_change"],
            "highest statistic / threshold": closest,
        }
    ]


if __name__ == "__main__":
    print_rows(run())

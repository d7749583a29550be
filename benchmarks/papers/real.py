# SPDX-License-Identifier: GPL-3.0-or-later
"""The rules on real ADS-B embeddings, and the default on real WiFi at two positions.

The data are read from RFOSR_TEST_DATA, by default ../shared/data.
"""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import Figures, Trials, figures_of, print_table
from wang import METHODS

from rfosr_gr.core.rules import Rule, cosine_distances, margins, squared_distances
from rfosr_gr.train.calibration import Outputs, rule_parts, threshold_for
from rfosr_gr.train.corpus import load_corpus, members_of
from rfosr_gr.train.fit import train_model
from rfosr_gr.train.metrics import Judged

DATA = Path(os.environ.get("RFOSR_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))


def print_rules() -> None:
    sets = np.load(DATA / "bursts" / "adsb_embeddings_ten_aircraft.npz")
    train, test, labels = sets["train"], sets["test"], sets["train_label"]
    centroids = np.array([train[members].mean(axis=0) for members in members_of(labels)])
    classes = np.where(sets["test_label"] < len(centroids), sets["test_label"], -1)
    known = Outputs(train, -cosine_distances(train, centroids), labels)
    scores = -cosine_distances(test, centroids)
    cutoff, cosine = (Rule(name, 1, rule_parts(name, known)) for name in ("cutoff", "cosine"))
    nearest = Judged(cosine.novelty(test, scores), scores.argmax(axis=1), classes)
    on_training = threshold_for(cosine.novelty(train, known.scores), 0.05)
    closeness = -squared_distances(test, centroids)
    margin = Judged(-margins(closeness), closeness.argmax(axis=1), classes)

    def calibrated(seed: int) -> Figures:
        part = np.random.default_rng(seed).permutation(len(test)) % 2 == 0
        threshold = threshold_for(nearest.novelty[part & (classes >= 0)], 0.05)
        figures = nearest.take(~part).figures(threshold)
        return {**figures, "is_near": float(0.03 <= (figures["false_positives"] or 0) <= 0.07)}

    unset = {"false_positives": None, "unknowns_rejected": None}
    print_table(
        "Rule",
        {
            "false positives": "false_positives",
            "unknowns caught": "unknowns_rejected",
            "rejection at 90%": "rejection_at_90",
            "AUROC": "auroc",
            "splits within 3 to 7%": "is_near",
        },
        {
            "Liu's cut-off": [nearest._replace(novelty=cutoff.novelty(test, scores)).figures(1)],
            "Wang's margin": [margin.figures(0) | unset],
            "cosine, 5% set on training bursts": [nearest.figures(on_training)],
            "cosine, 5% set on half the test bursts (100 splits)": [*map(calibrated, range(100))],
        }.items(),
    )


def across_positions(method: str, here: str, there: str, seed: int) -> Figures:
    path = [DATA / "bursts" / "wifi_two_devices_30msps.npz"]
    recipe = replace(METHODS[method], seed=seed, epochs=5)
    model = train_model(load_corpus(path, groups=[here]), recipe)
    figures = figures_of(model, load_corpus(path, groups=[there]))
    return {**figures, "here": model.manifest.calibration["accuracy"]}


def main() -> None:
    trials = Trials(__doc__)
    print_rules()
    cases = {
        f"{method}, {here} → {there}": partial(across_positions, method, here, there)
        for method in ("Zero-bias (Liu)", "Ours")
        for here, there in (("position1", "position2"), ("position2", "position1"))
    }
    columns = {"accuracy here": "here", "accuracy there": "accuracy", "rejected": "false_positives"}
    print_table("WiFi", columns, ((name, trials.run(name, case)) for name, case in cases.items()))


if __name__ == "__main__":
    main()

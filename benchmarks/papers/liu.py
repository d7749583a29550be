# SPDX-License-Identifier: GPL-3.0-or-later
"""Table I, the delays and the incremental learning of Liu et al., on simulated transponders."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from common import Figures, Trials, figures_of, mean_and_deviation, print_table, split
from wang import IPL

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.model import Model
from rfosr_gr.core.rules import rates_from_accuracy
from rfosr_gr.core.sequential import Cusum, Ewma, SequentialTest, SlidingWindow, bernoulli_evidence
from rfosr_gr.sim.fleet import fleet_bursts
from rfosr_gr.train.corpus import only
from rfosr_gr.train.delays import mean_wait
from rfosr_gr.train.enrolment import enrol
from rfosr_gr.train.evaluation import judge
from rfosr_gr.train.fit import train_model
from rfosr_gr.train.leaks import leak_checks
from rfosr_gr.train.recipe import RECIPES, Importance, Strategy

KNOWN, UNKNOWN, ENROLLED = 28, 100, 5
# The first two have no threshold of their own, and are set for the paper's false positives.
METHODS = {
    "One-class SVM": replace(RECIPES["liu-svm"], epochs=8, false_positives=0.2),
    "Regular dense": replace(RECIPES["liu-dense"], epochs=8, false_positives=0.2),
    "Zero-bias (Liu)": replace(RECIPES["liu"], epochs=8),
    "IPL (Wang)": replace(IPL, epochs=30),
    "Ours": RECIPES["default"],
}
FALSE_POSITIVES = 0.4  # of the paper's delay comparison


@cache
def flights(seed: int) -> tuple[Bursts, Bursts, Bursts]:
    """Bursts to train on, to enrol and to test: 60% and 40% of each aircraft's flights."""
    fleet = fleet_bursts(KNOWN + UNKNOWN, 10, 25, seed=seed)
    early, test = split(fleet, KNOWN + ENROLLED, test_share=0.4)
    is_first = np.unique(early["identity"], return_inverse=True)[1] < KNOWN
    return early.take(is_first), early.take(~is_first), test


@cache
def model_of(method: str, seed: int) -> Model:
    return train_model(flights(seed)[0], replace(METHODS[method], seed=seed))


def detection(method: str, seed: int) -> Figures:
    model, test = model_of(method, seed), flights(seed)[2]
    figures, known = figures_of(model, test), only(test, model.manifest.labels)[0]
    leaks = leak_checks(
        known, judge(model, known).judged, lambda b: judge(model, b).judged.predicted
    )
    tpr, fpr = rates_from_accuracy(model.manifest.calibration["accuracy"])
    missed = 1 - (figures["unknowns_rejected"] or 0)
    return {**figures, **(leaks or {}), "missed": missed, "fpr": fpr, "fnr": 1 - tpr}


def enrolment(method: str, strategy: Strategy, importance: Importance, seed: int) -> Figures:
    old, (_, new, test) = model_of(method, seed), flights(seed)
    model = enrol(old, new, strategy, importance, seed=seed)
    test = only(test, model.manifest.labels)[0].take(slice(None, None, 3))
    before, after = judge(old, test).judged, judge(model, test).judged
    is_old, is_right = after.classes < KNOWN, after.predicted == after.classes
    accuracy_before = float(np.mean((before.predicted == before.classes)[is_old]))
    accuracy = float(is_right[is_old].mean())
    return {"old": accuracy, "cost": accuracy_before - accuracy, "new": is_right[~is_old].mean()}


def print_delays(seeds: range) -> None:
    """Over the paper's ranges of each test's setting and of the true-positive rate."""
    tests: dict[str, list[Callable[[], SequentialTest]]] = {
        "CUSUM, h 2 to 20": [partial(Cusum, h) for h in (2, 8, 14, 20)],
        "EWMA, L 3 to 4": [partial(Ewma, FALSE_POSITIVES, width=width) for width in (3, 3.5, 4)],
        "Window, 50 to 300": [partial(SlidingWindow, length) for length in (50, 175, 300)],
    }

    def wait(test: SequentialTest, rate: float, tpr: float, seed: int, length: int) -> float:
        runs = np.random.default_rng(seed).random((30, length)) < rate
        values = bernoulli_evidence(runs, tpr, FALSE_POSITIVES) if isinstance(test, Cusum) else runs
        return mean_wait(test, values) or np.inf

    print("\n| Delay in bursts | best | mean | worst |\n| --- | --- | --- | --- |")
    for name, makers in tests.items():
        cases = [(make(), tpr) for make in makers for tpr in (0.65, 0.75, 0.8, 0.9)]
        delays = np.array([[wait(t, tpr, tpr, seed, 1500) for t, tpr in cases] for seed in seeds])
        cells = (summary(delays, axis=1) for summary in (np.min, np.mean, np.max))
        print(f"| {name} | {' | '.join(map(mean_and_deviation, cells))} |")

    print("\n| At TPR 0.8 | bursts between false alarms | delay |\n| --- | --- | --- |")
    for name, test in (
        ("CUSUM, h 6", Cusum(6)),
        ("EWMA, L 3", Ewma(FALSE_POSITIVES)),
        ("Window, 30", SlidingWindow(30)),
    ):
        waits = (
            np.array([wait(test, rate, 0.8, seed, length) for seed in seeds])
            for rate, length in ((FALSE_POSITIVES, 20_000), (0.8, 500))
        )
        print(f"| {name} | {' | '.join(map(mean_and_deviation, waits))} |")


def main() -> None:
    trials = Trials(__doc__)
    rows = [(method, trials.run(method, partial(detection, method))) for method in METHODS]
    detected = {
        "accuracy": "accuracy",
        "false positives": "false_positives",
        "false negatives": "missed",
        "rejection at 90%": "rejection_at_90",
        "the same, by best score": "rejection_at_90_by_score",
        "AUROC": "auroc",
    }
    print_table("Table I", detected, rows)
    predicted = {"false positives": "fpr", "false negatives": "fnr"}
    print_table("Predicted from accuracy", predicted, rows[2:3])
    swapped = {"names the hardware": "addresses_swapped", "names the address": "follows_address"}
    print_table("Addresses swapped", swapped, rows)
    print_delays(trials.seeds)

    heads, stable = ("Zero-bias (Liu)", "Regular dense"), Importance.EXP_FISHER
    cases = [(method, strategy, stable) for method in heads for strategy in Strategy]
    cases += [
        (heads[0], strategy, importance)
        for strategy in (Strategy.GLOBAL_EWC, Strategy.LAST_LAYER_EWC)
        for importance in (Importance.FISHER, Importance.UNIFORM)
    ]
    cases.append(("Ours", Strategy.MEAN, stable))
    print_table(
        "Enrolling 5 beside 28",
        {"old accuracy": "old", "its loss": "cost", "new accuracy": "new"},
        (
            (", ".join(case), trials.run(", ".join(case), partial(enrolment, *case)))
            for case in cases
        ),
    )


if __name__ == "__main__":
    main()

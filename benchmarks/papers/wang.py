# SPDX-License-Identifier: GPL-3.0-or-later
"""Table I and both ablations of Wang et al., on simulated WiFi devices: 10 known and 8 unknown."""

from dataclasses import replace

from common import Figures, Trials, figures_of, print_table, split

from rfosr_gr.sim.devices import device_bursts
from rfosr_gr.train.fit import train_model
from rfosr_gr.train.recipe import RECIPES, Recipe, Smoothing

KNOWN, UNKNOWN = 10, 8
DISTINCT = {"spread": 5.0, "echo": 0.03}  # different makes on one bench, as in WIDEFT
ALIKE = {"spread": 1.0, "echo": 0.3}  # one make, moved about a room

SHORT = {"epochs": 50, "patience": 50, "batch_size": 32, "learning_rate": 0.01}
GCPL, IPL = replace(RECIPES["gcpl"], **SHORT), replace(RECIPES["wang"], **SHORT)
METHODS = {
    "OpenMax": replace(RECIPES["openmax"], **SHORT),
    "GCPL": GCPL,
    "ARPL": replace(RECIPES["arpl"], **SHORT),
    "IPL (Wang)": IPL,
    "Zero-bias (Liu)": replace(RECIPES["liu"], epochs=12),
    "Ours": RECIPES["default"],
}
ABLATIONS = {
    "GCPL": GCPL,
    "augmentation only": replace(GCPL, augment=True),
    **{
        f"consistency, λ2 = {weight}": replace(GCPL, consistency=weight) for weight in (0.1, 0.5, 1)
    },
    **{
        f"{smoothing} smoothing, α = {alpha}": replace(GCPL, smoothing=smoothing, alpha=alpha)
        for smoothing in (Smoothing.PLAIN, Smoothing.ONLINE)
        for alpha in (0.1, 0.2)
    },
}
COLUMNS = {
    "accuracy": "accuracy",
    "known accuracy at own threshold": "known_accuracy",
    "rejection at own threshold": "unknowns_rejected",
    "rejection at 90%": "rejection_at_90",
    "the same, by best score": "rejection_at_90_by_score",
    "AUROC": "auroc",
}


def main() -> None:
    trials = Trials(__doc__)

    def row(name: str, recipe: Recipe, devices: dict[str, float]) -> tuple[str, list[Figures]]:
        def trial(seed: int) -> Figures:
            bursts = device_bursts(KNOWN + UNKNOWN, 10, 28, seed, **devices)
            training, test = split(bursts, KNOWN, test_share=0.2)  # with validation, 3 : 1 : 1
            return figures_of(train_model(training, replace(recipe, seed=seed)), test)

        return name, trials.run(f"{name}, spread {devices['spread']}", trial)

    print_table("Table I", COLUMNS, (row(*method, DISTINCT) for method in METHODS.items()))
    print_table("Ablations", COLUMNS, (row(*method, DISTINCT) for method in ABLATIONS.items()))
    best = ("Zero-bias (Liu)", "Ours")
    print_table("Devices alike", COLUMNS, (row(name, METHODS[name], ALIKE) for name in best))


if __name__ == "__main__":
    main()

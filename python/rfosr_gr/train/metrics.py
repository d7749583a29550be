# SPDX-License-Identifier: GPL-3.0-or-later
"""Open-set figures from each burst's novelty. An abnormal verdict is a positive."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import auc, roc_auc_score, roc_curve


class Judged(NamedTuple):
    """Bursts under test. A class is an index into the model's labels, or -1 for an unknown."""

    novelty: np.ndarray
    predicted: np.ndarray
    classes: np.ndarray

    def take(self, selection: np.ndarray) -> "Judged":
        return Judged(*(column[selection] for column in self))

    def figures(self, threshold: float) -> dict[str, float | None]:
        """A figure is None where the bursts lack the known or the unknown ones that it needs."""
        is_known, is_right = self.classes >= 0, self.predicted == self.classes
        is_abnormal = self.novelty > threshold
        figures = {
            "accuracy": _share(is_right[is_known]),
            "known_accuracy": _share((is_right & ~is_abnormal)[is_known]),
            "false_positives": _share(is_abnormal[is_known]),
            "unknowns_rejected": _share(is_abnormal[~is_known]),
            **dict.fromkeys(("auroc", "eer", "oscr", "rejection_at_90")),
        }
        if is_known.any() and not is_known.all():
            false_positives, rejected = self.roc()
            accepted, correct = self.oscr_curve()
            reaches = correct >= 0.9 - 1e-9
            figures |= {
                "auroc": float(roc_auc_score(~is_known, self.novelty)),
                "eer": float(np.interp(0, false_positives + rejected - 1, false_positives)),
                "oscr": float(auc(accepted, correct)),
                "rejection_at_90": float(1 - accepted[reaches][0]) if reaches.any() else None,
            }
        return figures

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """The shares of known and of unknown bursts that each threshold rejects."""
        return roc_curve(self.classes < 0, self.novelty)[:2]

    def oscr_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """At each threshold, the share of unknowns let in, and of knowns let in by their name."""
        is_known, thresholds = self.classes >= 0, np.append(-np.inf, np.unique(self.novelty))
        accepted, correct = (
            np.searchsorted(np.sort(self.novelty[chosen]), thresholds, "right")
            for chosen in (~is_known, self.predicted == self.classes)
        )
        return accepted / (~is_known).sum(), correct / is_known.sum()


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None

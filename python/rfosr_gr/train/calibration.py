# SPDX-License-Identifier: GPL-3.0-or-later
"""Fitting a rule's parameters, and setting its threshold on bursts that training never saw."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import weibull_min
from sklearn.svm import OneClassSVM

from rfosr_gr.core.rules import Parts, Rule, cosine_distances, margins, rates_from_accuracy
from rfosr_gr.train.corpus import members_of
from rfosr_gr.train.recipe import Recipe, RuleName

_WEIBULL_TAIL = 20  # the furthest bursts of a class, as in the OpenMax paper
_SVM_BURSTS, _SVM_OUTLIERS = 2000, 0.05


class Outputs(NamedTuple):
    embedding: np.ndarray
    scores: np.ndarray
    classes: np.ndarray

    @property
    def is_right(self) -> np.ndarray:
        return self.scores.argmax(axis=1) == self.classes


def rule_parts(name: str, outputs: Outputs) -> Parts:
    """A rule's parameters for the classes in `outputs`, from their rightly classed bursts."""
    if name == RuleName.SCORE:
        return []
    if name == RuleName.SVM:
        return [_machine(outputs.embedding)]
    parts, is_right = [], outputs.is_right
    for members in filter(len, members_of(outputs.classes)):
        if is_right[members].sum() >= 2:
            members = members[is_right[members]]
        parts.append(_class_part(name, outputs.embedding[members], outputs.scores[members]))
    return parts


def _class_part(name: str, embedding: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    if name == RuleName.MARGIN:
        margin = margins(scores)
        return {"mean": float(margin.mean()), "deviation": float(margin.std() + 1e-6)}
    centroid = embedding.mean(axis=0, dtype=np.float64)
    part = {"centroid": centroid.tolist(), "cutoff": 1.0}
    if name == RuleName.CUTOFF:
        part["cutoff"] = float(cosine_distances(embedding, centroid[None]).max() + 1e-9)
    if name == RuleName.OPENMAX:
        tail = np.sort(np.linalg.norm(embedding - centroid, axis=1))[-_WEIBULL_TAIL:]
        shape, _, scale = weibull_min.fit(tail + 1e-9, floc=0)
        part |= {"shape": float(shape), "scale": float(scale)}
    return part


def _machine(embedding: np.ndarray) -> dict[str, Any]:
    embedding = embedding[:: len(embedding) // _SVM_BURSTS + 1].astype(np.float64)
    # A kernel narrower than the usual one, so that the boundary hugs each class and not them all.
    gamma = 8 / (embedding.var(axis=0).sum() + 1e-12)
    machine = OneClassSVM(gamma=gamma, nu=_SVM_OUTLIERS).fit(embedding)
    return {
        "gamma": gamma,
        "vectors": machine.support_vectors_.tolist(),
        "weights": machine.dual_coef_[0].tolist(),
        "offset": float(machine.intercept_[0]),
    }


def threshold_for(novelty: np.ndarray, false_positives: float) -> float:
    """The level that a new burst like these exceeds with at most this chance (split conformal)."""
    place = int(np.ceil((len(novelty) + 1) * (1 - false_positives)))
    return float(np.sort(novelty)[min(place, len(novelty)) - 1])


def calibrate(recipe: Recipe, parts: Parts, held_out: Outputs) -> tuple[Rule, dict[str, Any]]:
    """The rule with its threshold, and the manifest's `calibration`."""
    novelty = Rule(recipe.rule, 0.0, parts).novelty(held_out.embedding, held_out.scores)
    accuracy = float(held_out.is_right.mean())
    tpr, predicted_fpr = rates_from_accuracy(accuracy)
    published = {RuleName.CUTOFF: 1.0, RuleName.MARGIN: recipe.kappa}
    if recipe.false_positives is None and recipe.rule in published:
        threshold = published[recipe.rule]
        promised = predicted_fpr if recipe.rule == RuleName.CUTOFF else np.mean(novelty > threshold)
    else:
        promised = recipe.false_positives or Recipe.false_positives or 0.0
        threshold = threshold_for(novelty, promised)
    fpr = float(np.clip(np.mean(novelty > threshold), 1 / (len(novelty) + 2), 0.8))
    return Rule(recipe.rule, threshold, parts), {
        "bursts": len(novelty),
        "accuracy": accuracy,
        "promised_false_positives": float(promised),
        "fpr": fpr,
        "tpr": max(tpr, fpr + 0.1),  # an abnormal burst must count as evidence, however weak
    }

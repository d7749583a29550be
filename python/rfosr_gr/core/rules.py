# SPDX-License-Identifier: GPL-3.0-or-later
"""Rules that tell a model's own transmitters from unknown ones.

A rule gives each burst a novelty, and calls it abnormal when that is above a threshold.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rfosr_gr.core.errors import ModelError

Parts = list[dict[str, Any]]
"""A rule's parameters, most often one entry a class. Enrolment appends to them."""

_OPENMAX_REVISED_CLASSES = 3


@dataclass
class Rule:
    name: str
    threshold: float
    parts: Parts = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.name not in _NOVELTIES:
            raise ModelError(f"unknown rule {self.name!r}; there are {', '.join(_NOVELTIES)}")
        self._parts = [
            {name: np.asarray(value, np.float64) for name, value in part.items()}
            for part in self.parts
        ]

    def novelty(self, embedding: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return _NOVELTIES[self.name](self._parts, embedding, scores)


def cosine_distances(vectors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """From each vector (rows) to each centroid (columns)."""
    lengths = np.outer(np.linalg.norm(vectors, axis=1), np.linalg.norm(centroids, axis=1))
    return 1 - vectors @ centroids.T / np.maximum(lengths, 1e-30)


def squared_distances(vectors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    squares = (vectors**2).sum(axis=1)[:, None] + (centroids**2).sum(axis=1)
    return np.maximum(squares - 2 * vectors @ centroids.T, 0)


def margins(scores: np.ndarray) -> np.ndarray:
    """By how much the best class beats the second."""
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return best - second


def _stacked(parts: Parts, name: str) -> np.ndarray:
    return np.array([part[name] for part in parts])


def _best_score(parts: Parts, embedding: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For a prototype head, the squared distance to the nearest prototype."""
    return -scores.max(axis=1)


def _cutoff(parts: Parts, embedding: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Liu et al., equation 5, in units of the cut-off: above 1 is outside every class."""
    distances = cosine_distances(embedding, _stacked(parts, "centroid"))
    return (distances / _stacked(parts, "cutoff")).min(axis=1)


def _margin(parts: Parts, embedding: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Wang et al., equation 14: above κ, the margin is less than its class's μ − κσ."""
    best = scores.argmax(axis=1)
    return (_stacked(parts, "mean")[best] - margins(scores)) / _stacked(parts, "deviation")[best]


def _openmax(parts: Parts, embedding: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Bendale and Boult: one less the best class's probability, once an unknown class has taken
    from each of the leading classes as much as the burst is an outlier of it."""
    distances = np.sqrt(squared_distances(embedding, _stacked(parts, "centroid")))
    scale, shape = _stacked(parts, "scale"), _stacked(parts, "shape")
    with np.errstate(over="ignore"):
        outlier = -np.expm1(-((distances / scale) ** shape))
    rank = (-scores).argsort(axis=1).argsort(axis=1)
    share = outlier * np.maximum(1 - rank / _OPENMAX_REVISED_CLASSES, 0)
    activation = scores - scores.mean(axis=1, keepdims=True)
    revised = np.column_stack([activation * (1 - share), (activation * share).sum(axis=1)])
    odds = np.exp(revised - revised.max(axis=1, keepdims=True))
    return 1 - odds[:, :-1].max(axis=1) / odds.sum(axis=1)


def _one_class_svm(parts: Parts, embedding: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Above 0 is outside the boundary of every machine."""
    decisions = [
        np.exp(-part["gamma"] * squared_distances(embedding, part["vectors"])) @ part["weights"]
        + part["offset"]
        for part in parts
    ]
    return -np.max(decisions, axis=0)


_NOVELTIES: dict[str, Callable[[Parts, np.ndarray, np.ndarray], np.ndarray]] = {
    "score": _best_score,
    "cosine": _cutoff,  # with every cut-off 1
    "cutoff": _cutoff,
    "margin": _margin,
    "openmax": _openmax,
    "svm": _one_class_svm,
}


def rates_from_accuracy(accuracy: float) -> tuple[float, float]:
    """The true- and false-positive rates that Liu et al. predict (equations 9 and 10)."""
    return 0.2 + 0.77 * accuracy, 1 - accuracy

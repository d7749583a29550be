# SPDX-License-Identifier: GPL-3.0-or-later
"""What the gallery knows of one identity, and how its first bursts become fingerprints.

A point is a burst's unit embedding followed by its measurements, so that both are averaged alike.
"""

import math
from statistics import median

import numpy as np

from rfosr_gr._kernels import Fingerprints, Follower

MAX_FINGERPRINTS = 4

_CHALLENGE_BURSTS = 4
_JOIN_RATIO = 5.0  # at enrolment, a burst this many spreads from every fingerprint starts another
_NEAREST_SHARE = 0.6  # a nearest neighbour among ten lies at this share of the typical distance


class Track(Follower):
    """The kernel in follower.h judges each burst and learns from it, and explains its fields."""

    current: Fingerprints | None
    challenger: Fingerprints | None

    def __init__(self, name: str, first_seen: float, era: int = 0) -> None:
        super().__init__()
        self.name, self.era = name, era
        self.first_seen = self.last_seen = first_seen  # Unix seconds
        self.spare: Fingerprints | None = None  # the other transponder, if the aircraft has two

    @property
    def is_challenged(self) -> bool:
        return self.challenger is not None and self.challenger.weights[0] >= _CHALLENGE_BURSTS

    def enrolment(self, dimensions: int) -> tuple[Fingerprints, float]:
        """The fingerprints of the bursts gathered so far, and how far from them bursts may lie."""
        points, spreads = self.lessons()
        self.finish_enrolling()
        embeddings = points[:, :dimensions]
        ratios = (1 - embeddings @ embeddings.T) / (spreads + spreads[:, None])
        np.fill_diagonal(ratios, 0)
        # Nearest neighbours give the scatter even if the bursts fall into several groups.
        ratio = max(median(np.sort(ratios)[:, 1].tolist()) / _NEAREST_SHARE, 1e-3)
        self.set_scale(ratio)
        self.typical_distance = ratio * median(spreads.tolist())
        groups = _groups(ratios < _JOIN_RATIO * math.exp(self.log_scale))
        trusts = groups / spreads
        means = trusts @ points / trusts.sum(axis=1, keepdims=True)
        self.scatter = abs(points - means[0])[:, dimensions:].mean(axis=0)
        found = Fingerprints(means, groups.sum(axis=1), dimensions)
        return found, max(self.typical_distance, spreads[-1])

    def shifts(self, point: np.ndarray) -> np.ndarray:
        """A point's measurements less the enrolled ones."""
        assert self.current
        main = self.current.points[self.current.weights.argmax()]
        return (point - main)[self.current.dimensions :]

    def accept_challenger(self) -> None:
        known, new = self.current, self.challenger
        assert known and new
        kept = np.argsort(-known.weights)[: MAX_FINGERPRINTS - len(new.weights)]
        self.current = Fingerprints(
            np.vstack([known.points[kept], new.points]),
            np.hstack([known.weights[kept], new.weights]),
            known.dimensions,
        )
        self.challenger, self.suspicion = None, 0.0


def distance_between(known: Fingerprints, other: Fingerprints) -> float:
    """From the other's main centroid to the nearest known one."""
    return 1 - float((known.centroids @ other.centroids[other.weights.argmax()]).max())


def _groups(is_near: np.ndarray) -> np.ndarray:
    """One row of members for each cluster, the largest first."""
    groups: list[np.ndarray] = []
    while is_near.any() and len(groups) < MAX_FINGERPRINTS:
        groups.append(members := is_near[is_near.sum(axis=1).argmax()])
        is_near = is_near & ~(members | members[:, None])
    return np.array(groups)

# SPDX-License-Identifier: GPL-3.0-or-later
"""What the gallery knows of one identity: its fingerprints on the hypersphere, and their scatter.

A point is a burst's unit embedding followed by its measurements, so that both are averaged alike.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

ENROLMENT_BURSTS = 10
MAX_FINGERPRINTS = 4

_MEMORY_BURSTS = 40  # a fingerprint follows drift with about this lag
_JOIN_RATIO = 5.0  # at enrolment, a burst this many spreads from every fingerprint starts another
_NEAREST_SHARE = 0.6  # a nearest neighbour among ten lies at this share of the typical distance
_LOG_SCALE_RANGE = (-0.7, 3.0)  # a calm spell must not leave a track too strict for a rough one


@dataclass
class Fingerprints:
    """The centroids of one transmitter: one for each antenna that looks different."""

    points: np.ndarray
    weights: np.ndarray  # bursts behind each
    dimensions: int

    def __post_init__(self) -> None:
        self._normalise()

    @classmethod
    def cluster(cls, points: np.ndarray, spreads: np.ndarray, dimensions: int) -> Fingerprints:
        embeddings = points[:, :dimensions]
        ratios = (1 - embeddings @ embeddings.T) / (spreads + spreads[:, None])
        free, groups = np.ones(len(points), bool), []
        while free.any() and len(groups) < MAX_FINGERPRINTS:
            is_near = (ratios < _JOIN_RATIO) & free & free[:, None]
            groups.append(is_near[is_near.sum(axis=1).argmax()])
            free &= ~groups[-1]
        means = [np.average(points[group], 0, 1 / spreads[group]) for group in groups]
        return cls(
            np.array(means, np.float32), np.sum(groups, axis=1, dtype=np.float32), dimensions
        )

    @property
    def main(self) -> int:
        return int(self.weights.argmax())

    def distance_to(self, other: Fingerprints) -> float:
        return 1 - float((self.centroids @ other.centroids[other.main]).max())

    def joined(self, other: Fingerprints) -> Fingerprints:
        kept = np.argsort(-self.weights)[: MAX_FINGERPRINTS - len(other.weights)]
        points, weights = (self.points[kept], other.points), (self.weights[kept], other.weights)
        return Fingerprints(np.vstack(points), np.hstack(weights), self.dimensions)

    def learn(self, points: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """Move each centroid towards its own bursts. Returns each burst's centroid from before."""
        nearest = (points[:, : self.dimensions] @ self.centroids.T).argmax(axis=1)
        before = self.points[nearest]
        shares = (nearest == np.arange(len(self.weights))[:, None]) * trust
        totals = self.weights + shares.sum(axis=1)
        self.points = (self.weights[:, None] * self.points + shares @ points) / totals[:, None]
        self.weights = np.minimum(totals, _MEMORY_BURSTS)
        self._normalise()
        return before

    def drop_strays(self) -> None:
        """Forget a centroid that only one odd burst ever supported."""
        is_kept = self.weights >= min(2, self.weights.max())
        self.points, self.weights = self.points[is_kept], self.weights[is_kept]
        self._normalise()

    def _normalise(self) -> None:
        embeddings = self.points[:, : self.dimensions]
        self.centroids = embeddings / np.sqrt((embeddings * embeddings).sum(axis=1, keepdims=True))


@dataclass(slots=True)
class Track:
    name: str
    first_seen: float  # Unix seconds
    last_seen: float
    era: int  # of the receiver's settings, when it was enrolled
    bursts: int = 0
    current: Fingerprints | None = None
    spare: Fingerprints | None = None  # the other transponder, if the aircraft has two
    challenger: Fingerprints | None = None  # the mean of the bursts that made it suspect
    scatter: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))  # of measurements
    log_scale: float = 0.0  # its own distances, over those that the model and the site expect
    typical_distance: float = 0.0

    # Of this visit only.
    is_enrolling: bool = True
    experience: int = 0  # bursts learnt from
    suspicion: float = 0.0
    suspect_since: float = 0.0
    lessons: list[tuple[np.ndarray, float, float]] = field(default_factory=list)
    """Bursts yet to be learnt from: the point, its expected distance and its log ratio to that."""

    def enrolment(self, dimensions: int) -> Fingerprints:
        """The fingerprints of the bursts gathered so far. Also sets the track's scatter."""
        points, spreads, _ = self._take_lessons()
        embeddings = points[:, :dimensions]
        ratios = (1 - embeddings @ embeddings.T) / (spreads + spreads[:, None])
        np.fill_diagonal(ratios, np.inf)
        # Nearest neighbours give the scatter even if the bursts fall into several groups.
        ratio = max(float(np.median(ratios.min(axis=1))) / _NEAREST_SHARE, 1e-3)
        self.log_scale = _bounded(max(math.log(ratio), 0))
        self.typical_distance = ratio * float(np.median(spreads))
        found = Fingerprints.cluster(points, spreads * math.exp(self.log_scale), dimensions)
        self.scatter = np.abs(points - found.points[found.main]).mean(axis=0)[dimensions:]
        self.experience, self.is_enrolling = len(points), False
        return found

    def learn(self, fingerprints: Fingerprints) -> None:
        points, spreads, log_ratios = self._take_lessons()
        count, dimensions = len(points), fingerprints.dimensions
        precisions = 1 / spreads
        before = fingerprints.learn(points, precisions * (count / precisions.sum()))
        share = count / (min(self.experience, 4 * _MEMORY_BURSTS) + count)
        mean_log_ratio = float(log_ratios.sum()) / count
        typical = math.exp(mean_log_ratio + self.log_scale) * float(spreads.sum()) / count
        self.typical_distance += share * (typical - self.typical_distance)
        self.log_scale = _bounded(self.log_scale + share * mean_log_ratio)
        deviations = np.abs(points[:, dimensions:] - before[:, dimensions:]).sum(axis=0) / count
        self.scatter += share * (deviations - self.scatter)
        self.experience += count
        if self.experience > 3 * _MEMORY_BURSTS and len(fingerprints.weights) > 1:
            fingerprints.drop_strays()

    def loosen(self) -> None:
        """After a silence the channel has moved on, so trust the next bursts more than the last."""
        if self.current:
            self.current.weights = np.minimum(self.current.weights, ENROLMENT_BURSTS / 2)
        self.experience = min(self.experience, ENROLMENT_BURSTS)
        self.log_scale = max(self.log_scale, 0.0)

    def start_enrolling(self) -> None:
        self.is_enrolling, self.suspicion, self.challenger = True, 0.0, None
        self.lessons.clear()

    def challenge(self, point: np.ndarray, dimensions: int) -> None:
        if self.challenger is None:
            self.challenger = Fingerprints(point[None].copy(), np.ones(1, np.float32), dimensions)
        else:
            self.challenger.learn(point[None], np.ones(1, np.float32))

    def shifts(self) -> np.ndarray:
        """The challenger's measurements less the enrolled ones."""
        assert self.current and self.challenger
        change = self.challenger.points[0] - self.current.points[self.current.main]
        return change[self.current.dimensions :]

    def accept_challenger(self) -> None:
        assert self.current and self.challenger
        self.current, self.challenger, self.suspicion = (
            self.current.joined(self.challenger),
            None,
            0.0,
        )

    def _take_lessons(self) -> tuple[np.ndarray, ...]:
        columns = tuple(np.array(column, np.float32) for column in zip(*self.lessons, strict=True))
        self.lessons.clear()
        return columns


def _bounded(log_scale: float) -> float:
    return min(max(log_scale, _LOG_SCALE_RANGE[0]), _LOG_SCALE_RANGE[1])

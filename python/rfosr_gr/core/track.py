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
_LESSON_BURSTS, _RECENT_BURSTS = 12, 32
_CHALLENGE_BURSTS = 4
_SLIGHT_SUSPICION = 1.5  # nats: less than one plainly abnormal burst gives
_JOIN_RATIO = 5.0  # at enrolment, a burst this many spreads from every fingerprint starts another
_NEAREST_SHARE = 0.6  # a nearest neighbour among ten lies at this share of the typical distance
_LOG_SCALE_RANGE = (0.0, 2.0)  # a calm spell must not leave a track too strict for a rough one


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
        ratios = _pair_ratios(points[:, :dimensions], spreads)
        free = np.ones(len(points), bool)
        groups: list[np.ndarray] = []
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


def _nothing() -> np.ndarray:
    return np.empty(0, np.float32)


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
    scatter: np.ndarray = field(default_factory=_nothing)  # of measurements
    log_scale: float = 0.0  # its own distances, over those that the model and the site expect
    typical_distance: float = 0.0

    # Of this visit only.
    is_enrolling: bool = True
    experience: int = 0  # bursts learnt from
    suspicion: float = 0.0
    suspect_since: float = 0.0
    recent: np.ndarray = field(default_factory=_nothing)
    """Embeddings of the latest trusted bursts, in a ring."""
    remembered: int = 0
    latest: np.ndarray = field(default_factory=_nothing)  # the last burst's point
    lessons: list[tuple[np.ndarray, float, float]] = field(default_factory=list)
    """Bursts yet to be learnt from: the point, its expected distance and its actual one."""

    @property
    def is_challenged(self) -> bool:
        return self.challenger is not None and self.challenger.weights[0] >= _CHALLENGE_BURSTS

    def enrolment(self, dimensions: int) -> Fingerprints:
        """The fingerprints of the bursts gathered so far. Also sets the track's scatter."""
        points, spreads, _ = self._take_lessons()
        ratios = _pair_ratios(points[:, :dimensions], spreads)
        np.fill_diagonal(ratios, np.inf)
        # Nearest neighbours give the scatter even if the bursts fall into several groups.
        ratio = max(float(np.median(ratios.min(axis=1))) / _NEAREST_SHARE, 1e-3)
        self.log_scale = _bounded(math.log(ratio))
        self.typical_distance = ratio * float(np.median(spreads))
        found = Fingerprints.cluster(points, spreads * math.exp(self.log_scale), dimensions)
        self.scatter = np.abs(points - found.points[found.main]).mean(axis=0)[dimensions:]
        self.experience, self.is_enrolling = len(points), False
        self.remembered = 0
        return found

    def trust(self, point: np.ndarray, spread: float, distance: float) -> None:
        """Learn from a consistent burst, once suspicion has all but gone."""
        assert self.current
        if len(self.lessons) < _MEMORY_BURSTS:
            self.lessons.append((point, spread, distance))
        if self.suspicion > _SLIGHT_SUSPICION:
            return
        dimensions = self.current.dimensions
        if not self.remembered:
            self.recent = np.zeros((_RECENT_BURSTS, dimensions), np.float32)
        self.recent[self.remembered % _RECENT_BURSTS] = point[:dimensions]
        self.remembered += 1
        if len(self.lessons) >= min(_LESSON_BURSTS, 2 + self.experience // 3):
            self._learn(self.current)

    def _learn(self, fingerprints: Fingerprints) -> None:
        points, spreads, distances = self._take_lessons()
        count, dimensions = len(points), fingerprints.dimensions
        precisions = 1 / spreads
        before = fingerprints.learn(points, precisions * (count / precisions.sum()))
        share = count / (min(self.experience, 4 * _MEMORY_BURSTS) + ENROLMENT_BURSTS + count)
        typical = float(distances.sum()) / count
        self.typical_distance += share * (typical - self.typical_distance)
        scale = math.exp(self.log_scale)
        self.log_scale = _bounded(
            math.log(scale + share * (float(distances @ precisions) / count - scale))
        )
        deviations = np.abs(points[:, dimensions:] - before[:, dimensions:]).sum(axis=0) / count
        self.scatter += share * (deviations - self.scatter)
        self.experience += count
        if self.experience > 3 * _MEMORY_BURSTS and len(fingerprints.weights) > 1:
            fingerprints.drop_strays()

    def distance_to_recent(self, embedding: np.ndarray) -> float:
        return 1 - float(self.recent.dot(embedding).max()) if self.remembered else math.inf

    def loosen(self) -> None:
        """After a silence the channel has moved on, so trust the next bursts more than the last."""
        if self.current:
            self.current.weights = np.minimum(self.current.weights, ENROLMENT_BURSTS / 2)
        self.experience = 0

    def start_enrolling(self) -> None:
        self.is_enrolling, self.suspicion, self.challenger = True, 0.0, None
        self.lessons.clear()

    def challenge(self, point: np.ndarray, dimensions: int) -> None:
        if self.challenger is None:
            self.challenger = Fingerprints(point[None].copy(), np.ones(1, np.float32), dimensions)
        else:
            self.challenger.learn(point[None], np.ones(1, np.float32))

    def challenger_shifts(self) -> np.ndarray:
        assert self.challenger
        return self._shifts(self.challenger.points[0])

    def latest_shifts(self) -> np.ndarray:
        return self._shifts(self.latest)

    def _shifts(self, point: np.ndarray) -> np.ndarray:
        """A point's measurements less the enrolled ones."""
        assert self.current
        return (point - self.current.points[self.current.main])[self.current.dimensions :]

    def accept_challenger(self) -> None:
        assert self.current and self.challenger
        self.current = self.current.joined(self.challenger)
        self.challenger, self.suspicion = None, 0.0

    def _take_lessons(self) -> tuple[np.ndarray, ...]:
        columns = tuple(np.array(column, np.float32) for column in zip(*self.lessons, strict=True))
        self.lessons.clear()
        return columns


def _pair_ratios(embeddings: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The distance between each two bursts, over what their spreads would give."""
    return (1 - embeddings @ embeddings.T) / (spreads + spreads[:, None])


def _bounded(log_scale: float) -> float:
    return min(max(log_scale, _LOG_SCALE_RANGE[0]), _LOG_SCALE_RANGE[1])

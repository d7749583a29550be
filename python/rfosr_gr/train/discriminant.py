# SPDX-License-Identifier: GPL-3.0-or-later
"""The default loss, solved in closed form: a metric in which a transmitter stays put.

Every direction is scaled by how far one transmitter moves along it, from burst to burst, from
session to session and through other channels. A softmax would keep only the directions that part
the known transmitters. This keeps them all, since an unknown one may differ in any.
"""

from typing import NamedTuple, TypeVar

import numpy as np
import torch
from scipy import linalg
from sklearn.covariance import ledoit_wolf
from sklearn.metrics import roc_auc_score
from torch import nn

from rfosr_gr.train.corpus import folds_of, members_of
from rfosr_gr.train.heads import Gaussians

_MOST_DIMENSIONS = 128
# No feature is taken to be steadier than this share of its variance among transmitters.
_UNSEEN_DRIFT, _LEAST_DRIFT = 0.02, 0.002  # with one session each, and with more
_LEAST_WEIGHT = 0.3  # over the number of classes: that few may agree in a direction by chance
_OUTLIER = 4.0  # times the median squared distance
_MOST_NOISE = 0.5  # beside the signal
_PRIOR_BURSTS = 30  # the weight of all classes' scatter in each class's own
_MOVE_WEIGHTS = (1.0, 0.05, 0.0)
_LEAST_SESSIONS_TO_CHOOSE = 12

_Layer = TypeVar("_Layer", bound=nn.Module)


class Examples(NamedTuple):
    values: np.ndarray
    classes: np.ndarray
    sessions: np.ndarray

    def take(self, selection: np.ndarray) -> "Examples":
        return Examples(*(column[selection] for column in self))


class Discriminant(NamedTuple):
    projection: nn.Linear
    head: Gaussians

    @torch.no_grad()
    def scores(self, examples: Examples) -> np.ndarray:
        values = torch.from_numpy(examples.values)
        return self.head(self.projection(values), values[:, :1]).numpy()


class Validation(NamedTuple):
    """What models fitted without each example's fold made of it."""

    scores: np.ndarray
    classes: np.ndarray

    def confusion(self) -> float:
        """How often another transmitter outscores the right one, over all pairs of bursts."""
        is_own = np.eye(self.scores.shape[1], dtype=bool)[self.classes]
        own, other = self.scores[is_own], np.where(is_own, -np.inf, self.scores).max(axis=1)
        return 1 - roc_auc_score(np.repeat([1, 0], len(own)), np.concatenate([own, other]))


def fit_discriminant(examples: Examples, moves: np.ndarray, has_noise: bool) -> Discriminant:
    """`moves` are changes in the values that must count for nothing. With `has_noise`, the first
    value is in proportion to the burst's noise power."""
    rough = _fit(examples, moves, has_noise)
    distances = -(rough.scores(examples) + rough.head.penalty.numpy())
    distance = distances[np.arange(len(distances)), examples.classes]
    typical = _class_medians(distance, examples.classes)
    return _fit(examples.take(distance <= _OUTLIER * abs(typical)), moves, has_noise)


def is_sound(noise: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """False for a burst far noisier than its transmitter's others: a collision or a false find."""
    typical = _class_medians(noise, classes)
    return noise <= np.clip(_MOST_NOISE, 3 * typical, 100 * typical)


def cross_validate(
    examples: Examples, moved: Examples, origins: np.ndarray, has_noise: bool
) -> tuple[np.ndarray, Validation]:
    """The moves that serve held-out sessions best, and the held-out scores with them.

    `moved` are the examples at `origins` heard through other channels. They are discounted only if
    real sessions show that channels stay as they are. Where a transmitter has one session, they
    stand in for a second.
    """
    moves = moved.values - examples.values[origins]
    folds = folds_of(examples.classes, examples.sessions)
    counts = np.array([len(set(examples.sessions[part])) for part in members_of(examples.classes)])
    can_choose = np.median(counts) > 1 and counts.sum() >= _LEAST_SESSIONS_TO_CHOOSE
    is_stand_in = counts[moved.classes] == 1
    results: list[tuple[np.ndarray, Validation]] = []
    for weight in _MOVE_WEIGHTS if can_choose else _MOVE_WEIGHTS[:1]:
        parts = []
        for fold in np.unique(folds):
            held, moved_held = folds == fold, folds[origins] == fold
            fitted = fit_discriminant(examples.take(~held), weight**0.5 * moves, has_noise)
            tested = examples.take(held), moved.take(moved_held & is_stand_in)
            parts += [(fitted.scores(part), part.classes) for part in tested]
        validation = Validation(*map(np.concatenate, zip(*parts, strict=True)))
        if not results or validation.confusion() < 0.8 * results[-1][1].confusion() - 1e-4:
            results.append((weight**0.5 * moves, validation))
    # A fold's means rest on one session fewer than the final ones, which lengthens the part of
    # each distance that is drift. Half of it is taken to be.
    moves, (scores, classes) = results[-1]
    excess = np.where(counts > 1, 1 / counts**2, 0)[classes, None]
    return moves, Validation(scores * (1 - excess / 2), classes)


def _fit(examples: Examples, moves: np.ndarray, has_noise: bool) -> Discriminant:
    values, classes = examples.values.astype(np.float64), examples.classes
    pairs = classes * (examples.sessions.max() + 1) + examples.sessions
    _, firsts, cells = np.unique(pairs, return_index=True, return_inverse=True)
    cell_means, cell_classes, sizes = _means(values, cells), classes[firsts], np.bincount(cells)
    # A long session tells no more of the next one than a short session does.
    means = _means(cell_means, cell_classes, sizes / (sizes + 5))
    scatter = values - cell_means[cells]
    floor = np.diag(1e-6 * values.var(axis=0) + 1e-20)

    burst = _covariance(scatter, len(values) - len(sizes))
    counts = np.bincount(cell_classes)[cell_classes]
    drifts = (cell_means - means[cell_classes]) * np.sqrt(sizes / (sizes + 5))[:, None]
    drifts *= np.sqrt(1 + 1 / counts)[:, None]  # a new session is further from the mean
    session = _covariance(drifts[counts > 1], len(sizes) - len(means))
    between = _covariance(means - means.mean(axis=0), len(means) - 1)
    within = burst + session + _covariance(moves, len(moves)) + floor
    within += (_LEAST_DRIFT if np.median(counts) > 1 else _UNSEEN_DRIFT) * np.diag(np.diag(between))

    unmixing = np.eye(len(within))
    if has_noise:  # which tells of the link and not of the transmitter: take out what follows it
        unmixing = (unmixing - np.outer(within[0] / within[0, 0], unmixing[0]))[1:]
    between, within = (unmixing @ matrix @ unmixing.T for matrix in (between, within))
    ratios, directions = linalg.eigh(between, within)
    ratios, directions = ratios[-_MOST_DIMENSIONS:].clip(0), directions[:, -_MOST_DIMENSIONS:]
    weights = np.maximum(ratios / (1 + ratios), _LEAST_WEIGHT / len(means))
    projection = (directions * np.sqrt(weights)).T @ unmixing

    squares = (scatter @ projection.T) ** 2 / weights
    rest = np.maximum(1 - squares.mean(axis=0), 0.05)  # what sessions and channels add
    noise_range = np.quantile(values[:, 0], [0.01, 0.99]) * has_noise
    noise = values[:, 0].clip(*noise_range)
    variance = _noise_law(squares, noise) + np.outer([1, 0], rest)
    relative = (squares + rest) / (variance[0] + noise[:, None] * variance[1])
    own_share = (np.bincount(classes) / (np.bincount(classes) + _PRIOR_BURSTS))[:, None]
    widths = 1 + own_share * (_means(relative, classes) - 1)
    centre = projection @ means.mean(axis=0)
    head = _loaded(
        Gaussians(len(projection), len(means)),
        fingerprints=means @ projection.T - centre,
        precision=1 / widths,
        penalty=np.log(widths) @ weights,
        variance=variance,
        noise_range=noise_range,
    )
    return Discriminant(
        _loaded(nn.Linear(*projection.T.shape), weight=projection, bias=-centre), head
    )


def _loaded(layer: _Layer, **state: np.ndarray) -> _Layer:
    layer.load_state_dict({name: torch.tensor(values.copy()) for name, values in state.items()})
    return layer


def _means(
    values: np.ndarray, classes: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    return np.array(
        [
            np.average(values[members], 0, None if weights is None else weights[members])
            for members in members_of(classes)
        ]
    )


def _class_medians(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return np.array([np.median(values[members]) for members in members_of(classes)])[classes]


def _covariance(deviations: np.ndarray, freedom: int) -> np.ndarray:
    """With its correlations shrunk as far as their number leaves them in doubt."""
    if freedom <= 0:
        return np.zeros((deviations.shape[1],) * 2)
    scale = np.sqrt((deviations**2).mean(axis=0)) + 1e-30
    if freedom < 3:
        correlation = np.eye(len(scale))
    else:
        correlation = ledoit_wolf(deviations / scale, assume_centered=True)[0]
    return correlation * np.outer(scale, scale) * len(deviations) / freedom


def _noise_law(squares: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Each column's mean as a + b × noise, with a and b not negative."""
    mean, level = squares.mean(axis=0), noise.mean()
    if np.ptp(noise) == 0:
        return np.array([mean, 0 * mean])
    quiet = noise <= np.median(noise[noise < noise.max()])
    slope = (mean - squares[quiet].mean(axis=0)) / (level - noise[quiet].mean())
    slope = slope.clip(0, mean / level)
    return np.array([mean - slope * level, slope])

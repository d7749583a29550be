# SPDX-License-Identifier: GPL-3.0-or-later
"""The terms of a training objective. Equation numbers are those of Wang et al.

Targets are class indices, or one row of probabilities a burst.
"""

import torch
from torch import Tensor
from torch.nn import functional

from rfosr_gr.train.heads import squared_distances

_LEAST_TARGET_SHARE = 0.6  # p_min of equation 11


def distance_cross_entropy(
    embedding: Tensor, prototypes: Tensor, targets: Tensor, hardness: float = 1.0
) -> Tensor:
    """Equations 2, 3 and 9; `hardness` is γ."""
    return functional.cross_entropy(-hardness * squared_distances(embedding, prototypes), targets)


def prototype_loss(embedding: Tensor, prototypes: Tensor, labels: Tensor) -> Tensor:
    """Equation 5."""
    return consistency_loss(embedding, prototypes[labels])


def consistency_loss(embedding: Tensor, augmented: Tensor) -> Tensor:
    """Equation 6."""
    return (embedding - augmented).square().sum(dim=1).mean()


def open_space_loss(embedding: Tensor, points: Tensor, radius: Tensor, labels: Tensor) -> Tensor:
    """ARPL's constraint, which holds each class within a learnt radius of its reciprocal point."""
    return functional.relu((embedding - points[labels]).square().mean(dim=1) - radius + 1).mean()


def smoothed_labels(labels: Tensor, classes: int, alpha: float) -> Tensor:
    """Equation 8."""
    one_hot = functional.one_hot(labels, classes).float()
    return one_hot * (1 - alpha) + (1 - one_hot) * alpha / (classes - 1)


def online_smoothed_labels(labels: Tensor, record: Tensor, alpha: float) -> Tensor:
    """Equations 11 and 12. `record` is each burst's one-hot label plus all its past predictions."""
    classes = record.shape[1]
    is_target = functional.one_hot(labels, classes).bool()
    base = torch.where(is_target, _LEAST_TARGET_SHARE, alpha / (classes - 1))
    return base + (1 - alpha - _LEAST_TARGET_SHARE) * record / record.sum(dim=1, keepdim=True)

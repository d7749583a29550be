# SPDX-License-Identifier: GPL-3.0-or-later
"""Last layers: an embedding in, a score for each class out.

Each keeps one row of `fingerprints` a class, so that enrolment treats them all alike.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Head(nn.Module):
    def __init__(self, dimensions: int, classes: int) -> None:
        super().__init__()
        self.fingerprints = nn.Parameter(torch.randn(classes, dimensions) / dimensions**0.5)

    def logits(self, scores: Tensor) -> Tensor:
        """What the softmax takes in training."""
        return scores

    def fingerprints_for(self, means: Tensor) -> Tensor:
        """Where new classes start, given their mean embeddings."""
        return means


class ZeroBias(Head):
    """Liu et al.'s layer: cosine similarity, so that no class has a bias or a greater weight."""

    def __init__(self, dimensions: int, classes: int, scale: float = 5.0) -> None:
        super().__init__(dimensions, classes)
        self.scale = scale

    def forward(self, embedding: Tensor) -> Tensor:
        return functional.normalize(embedding) @ functional.normalize(self.fingerprints).T

    def logits(self, scores: Tensor) -> Tensor:
        return self.scale * scores + self.scale


class Dense(Head):
    """A regular dense layer. The last value of each fingerprint is its bias."""

    def __init__(self, dimensions: int, classes: int) -> None:
        super().__init__(dimensions + 1, classes)

    def forward(self, embedding: Tensor) -> Tensor:
        return embedding @ self.fingerprints[:, :-1].T + self.fingerprints[:, -1]

    def fingerprints_for(self, means: Tensor) -> Tensor:
        length = self.fingerprints[:, :-1].norm(dim=1).mean()
        return functional.pad(length * functional.normalize(means), (0, 1))


class Prototypes(Head):
    """GCPL's layer: minus the squared distance to each prototype (Wang et al., equation 15)."""

    def forward(self, embedding: Tensor) -> Tensor:
        return -squared_distances(embedding, self.fingerprints)


class ReciprocalPoints(Head):
    """ARPL's layer (Chen et al.): a class scores by its distance from the point of all it isn't."""

    def __init__(self, dimensions: int, classes: int) -> None:
        super().__init__(dimensions, classes)
        self.radius = nn.Parameter(torch.zeros(()))

    def forward(self, embedding: Tensor) -> Tensor:
        distances = squared_distances(embedding, self.fingerprints) / embedding.shape[1]
        return distances - embedding @ self.fingerprints.T

    def fingerprints_for(self, means: Tensor) -> Tensor:
        return -self.fingerprints.norm(dim=1).mean() * functional.normalize(means)


def squared_distances(embedding: Tensor, points: Tensor) -> Tensor:
    squares = embedding.square().sum(dim=1, keepdim=True) + points.square().sum(dim=1)
    return squares - 2 * embedding @ points.T

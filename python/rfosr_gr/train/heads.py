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

    def append(self, means: Tensor) -> None:
        """Add a class for each mean embedding."""
        rows = torch.cat([self.fingerprints, self.fingerprints_for(means)])
        self.fingerprints = nn.Parameter(rows.detach())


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


class Gaussians(Head):
    """Prototypes whose distance allows for each class's own scatter and each burst's own noise."""

    precision: Tensor  # of each class in each dimension, beside that of all classes
    penalty: Tensor  # of each class for its width
    variance: Tensor  # of each dimension: without noise, and for each unit of it
    noise_range: Tensor  # met in training; a burst is not excused for more

    def __init__(self, dimensions: int, classes: int) -> None:
        super().__init__(dimensions, classes)
        self.register_buffer("precision", torch.ones(classes, dimensions))
        self.register_buffer("penalty", torch.zeros(classes))
        self.register_buffer("variance", torch.eye(2, 1).repeat(1, dimensions))
        self.register_buffer("noise_range", torch.zeros(2))

    def forward(self, embedding: Tensor, noise: Tensor) -> Tensor:
        noise = torch.minimum(torch.maximum(noise, self.noise_range[0]), self.noise_range[1])
        trust = 1 / (self.variance[0] + noise * self.variance[1])
        weighted = self.precision * self.fingerprints
        return (
            2 * (trust * embedding) @ weighted.T
            - (trust * embedding.square()) @ self.precision.T
            - trust @ (weighted * self.fingerprints).T
            - self.penalty
        )

    def logits(self, scores: Tensor) -> Tensor:
        return scores / 2

    def append(self, means: Tensor) -> None:
        super().append(means)
        self.precision = functional.pad(self.precision, (0, 0, 0, len(means)), value=1.0)
        self.penalty = functional.pad(self.penalty, (0, len(means)))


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

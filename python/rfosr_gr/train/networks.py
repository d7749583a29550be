# SPDX-License-Identifier: GPL-3.0-or-later
"""A network is a body, a projection to the embedding, and a head. Bodies adapt to the features."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from rfosr_gr.train.heads import Dense, Gaussians, Head, Prototypes, ReciprocalPoints, ZeroBias
from rfosr_gr.train.recipe import Body, Loss
from rfosr_gr.train.transponder_network import TransponderNetwork

_RESNET_WIDTH, _RESNET_STAGES = 32, 2


@dataclass
class Architecture:
    body: Body
    loss: Loss  # decides the head
    shape: Sequence[int]  # of the features of a burst, or of each slice of it
    dimensions: int
    classes: int
    is_sliced: bool = False


class Network(nn.Module):
    """Maps features to an embedding and scores. A burst's slices are averaged."""

    centre: Tensor
    scale: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.register_buffer("centre", torch.zeros(*architecture.shape))
        self.register_buffer("scale", torch.ones(*architecture.shape))
        self.body, width = _BODIES[architecture.body](architecture.shape)
        self.projection = nn.Linear(width, architecture.dimensions)
        self.head = HEADS[architecture.loss](architecture.dimensions, architecture.classes)

    def hidden(self, features: Tensor) -> Tensor:
        features = (features - self.centre) / self.scale
        if not self.architecture.is_sliced:
            return self.body(features)
        hidden = self.body(features.flatten(0, 1))
        return hidden.reshape(-1, features.shape[1], self.projection.in_features).mean(dim=1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(features)
        embedding = self.projection(hidden)
        if isinstance(self.head, Gaussians):
            return embedding, self.head(embedding, hidden[:, :1])
        return embedding, self.head(embedding)


class _LiuBody(nn.Module):
    """Figure 4 of Liu et al. Features that are not an image are laid out as a square one."""

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        size = math.prod(shape)
        self.channels = shape[0] if len(shape) == 3 else 1
        self.side = max(math.ceil(math.sqrt(size / self.channels)), 8)
        self.padding = self.channels * self.side**2 - size
        self.first = nn.Sequential(nn.Conv2d(self.channels, 10, 5), nn.BatchNorm2d(10), nn.ReLU())
        self.second = nn.Sequential(
            nn.Conv2d(10, 10, 3, padding=1), nn.ReLU(), nn.Conv2d(10, 10, 3, padding=1), nn.ReLU()
        )

    def forward(self, features: Tensor) -> Tensor:
        flat = torch.cat(
            [features.flatten(1), features.new_zeros(features.shape[0], self.padding)], 1
        )
        first = self.first(flat.reshape(-1, self.channels, self.side, self.side))
        return torch.cat([first, self.second(first)], dim=1).flatten(1)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *_convolution(width, width, 3), nn.ReLU(), *_convolution(width, width, 3)
        )

    def forward(self, signal: Tensor) -> Tensor:
        return functional.relu(signal + self.layers(signal))


class _ResNetBody(nn.Module):
    """After Wang et al., who give only the first layer: 128 kernels of size 15."""

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        self.channels = shape[0] if len(shape) > 1 else 1
        self.length = math.prod(shape) // self.channels
        layers = [*_convolution(self.channels, 128, 15, stride=4), nn.ReLU()]
        layers += [nn.AvgPool1d(2), *_convolution(128, _RESNET_WIDTH, 1), nn.ReLU()]
        layers += [_Residual(_RESNET_WIDTH) for _ in range(_RESNET_STAGES)]
        self.layers = nn.Sequential(*layers)

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(features.reshape(-1, self.channels, self.length)).mean(dim=2)


class TransponderBody(nn.Module):
    """The shipped ADS-B network's spread, and then its embedding."""

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        self.pretrained = TransponderNetwork(torch.zeros(2, *shape))

    def forward(self, features: Tensor) -> Tensor:
        embedding, spread = self.pretrained(features)
        return torch.cat([spread[:, None], embedding], dim=1)

    @staticmethod
    def on_another_flight(outputs: Tensor) -> Tensor:
        """A draw of what they might be then. A squared distance is twice the cosine distance."""
        spread, embedding = outputs[:, :1], outputs[:, 1:]
        moves = torch.randn_like(embedding) * (2 * spread / embedding.shape[1]).sqrt()
        return torch.cat([spread, embedding + moves], dim=1)


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
    return [
        nn.Conv1d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm1d(outputs),
    ]


def _linear(shape: Sequence[int]) -> tuple[nn.Module, int]:
    return nn.Flatten(), math.prod(shape)


def _perceptron(shape: Sequence[int]) -> tuple[nn.Module, int]:
    layers = nn.Linear(math.prod(shape), 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()
    return nn.Sequential(nn.Flatten(), *layers), 256


def _liu(shape: Sequence[int]) -> tuple[nn.Module, int]:
    body = _LiuBody(shape)
    return body, 20 * (body.side - 4) ** 2


def _transponder(shape: Sequence[int]) -> tuple[nn.Module, int]:
    body = TransponderBody(shape)
    return body, body(torch.zeros(1, *shape)).shape[1]


_BODIES: dict[Body, Callable[[Sequence[int]], tuple[nn.Module, int]]] = {
    Body.LINEAR: _linear,
    Body.MLP: _perceptron,
    Body.LIU: _liu,
    Body.TRANSPONDER: _transponder,
    Body.RESNET: lambda shape: (_ResNetBody(shape), _RESNET_WIDTH),
}

HEADS: dict[Loss, Callable[[int, int], Head]] = {
    Loss.DISCRIMINANT: Gaussians,
    Loss.ZERO_BIAS: ZeroBias,
    Loss.SOFTMAX: Dense,
    Loss.GCPL: Prototypes,
    Loss.ARPL: ReciprocalPoints,
}

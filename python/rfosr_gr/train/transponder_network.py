# SPDX-License-Identifier: GPL-3.0-or-later
"""The network of the ADS-B model: pulse measurements in, a point on the hypersphere out."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rfosr_gr.adsb.features import FEATURES

_WIDTH, _DIMENSIONS = 256, 32
_INPUT_NOISE, _WRONG_SHARE = 0.1, 0.02  # in standard deviations; of inputs
_CARRIER_PERIODS_KHZ = (1000.0, 250.0, 100.0, 40.0)  # each divides its 1 MHz ambiguity
_IN_PULSE_PERIODS_KHZ = (4000.0, 1000.0)

# A record of column numbers, by the features' names.
_COLUMN = np.arange(FEATURES.itemsize // 4, dtype=np.float32).view(FEATURES)[0]


def _columns(*numbers: np.ndarray) -> list[int]:
    return [int(number) for number in np.hstack(numbers)]


_HALVES = _COLUMN["halves"]
_CARRIER, _LATER_CARRIER = _columns(_HALVES["carrier_khz"])
_IS_LONG, _IN_PULSE, _SAMPLING_PHASE = _columns(
    _COLUMN["is_long"], _COLUMN["in_pulse_khz"], _COLUMN["sampling_phase"]
)
_COHERENCE = int(_COLUMN["coherence"][1])
_SPREADS = _columns(
    *(_COLUMN[name] for name in ("samples_per_chip", "noise", "unevenness")),
    *(_COLUMN[f"{name}_scatter"] for name in ("phase", "level", "timing", "width")),
    _HALVES["wander_rad"],
)
_BOWS = _columns(_HALVES["bow_rad"])
_EXCESS_SINES = _columns(_COLUMN["step_excess"].imag)
_PLAIN = sorted(
    set(range(FEATURES.itemsize // 4))
    - {*_SPREADS, *_BOWS, _CARRIER, _LATER_CARRIER, _SAMPLING_PHASE}
)


def _circles(values: Tensor, periods: tuple[float, ...]) -> Tensor:
    angles = torch.cat([values * (2 * math.pi / period) for period in periods], dim=1)
    return torch.cat([angles.sin(), angles.cos()], dim=1)


def _compressed(values: Tensor) -> Tensor:
    return values.sign() * torch.log(1 + values.abs())


def conditioned(features: Tensor) -> Tensor:
    """Put each measurement on a scale where equal steps matter about equally."""

    def column(index: int) -> Tensor:
        return features[:, index : index + 1]

    carrier, in_pulse = column(_CARRIER), column(_IN_PULSE)
    between_pulses = torch.cat(
        [
            _circles(carrier, _CARRIER_PERIODS_KHZ),
            _compressed(2 * _circles(in_pulse - carrier, _CARRIER_PERIODS_KHZ[:1])),
            _compressed((column(_LATER_CARRIER) - carrier) * column(_IS_LONG) / 4),
            _compressed(features[:, _BOWS] * 4),
        ],
        dim=1,
    )
    # Without a phase that lasts from pulse to pulse, all of these are noise.
    is_coherent = torch.sigmoid(14 * (column(_COHERENCE) - 0.4))
    return torch.cat(
        [
            features[:, _PLAIN],
            _compressed(features[:, _EXCESS_SINES] * 20),
            torch.log(features[:, _SPREADS] + 0.01),
            _circles(in_pulse, _IN_PULSE_PERIODS_KHZ),
            _circles(column(_SAMPLING_PHASE), (1.0,)),
            between_pulses * is_coherent,
        ],
        dim=1,
    )


class TransponderNetwork(nn.Module):
    """Gives the embedding, and its spread: how far it is likely to lie from its own fingerprint."""

    centre: Tensor
    scale: Tensor

    def __init__(self, example: Tensor) -> None:
        super().__init__()
        inputs = conditioned(example)
        self.register_buffer("centre", inputs.mean(dim=0))
        self.register_buffer("scale", inputs.std(dim=0) + 1e-3)
        self.first = nn.Linear(inputs.shape[1], _WIDTH)
        self.middle = nn.ModuleList(nn.Linear(_WIDTH, _WIDTH) for _ in range(2))
        self.embed = nn.Linear(_WIDTH, _DIMENSIONS)
        self.doubt = nn.Sequential(nn.Linear(_WIDTH, 32), nn.SiLU(), nn.Linear(32, 1))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        # The clamp keeps hardware unlike any in training from swamping the other measurements.
        inputs = ((conditioned(features) - self.centre) / self.scale).clamp(-6, 6)
        if self.training:  # so that no one measurement, gone wrong, can throw the embedding far
            is_wrong = torch.rand_like(inputs) < _WRONG_SHARE
            inputs = inputs + torch.randn_like(inputs) * (_INPUT_NOISE + is_wrong)
        hidden = functional.silu(self.first(inputs))
        for layer in self.middle:
            hidden = hidden + functional.silu(layer(hidden))
        return functional.normalize(self.embed(hidden)), torch.exp(self.doubt(hidden)[:, 0] - 3)

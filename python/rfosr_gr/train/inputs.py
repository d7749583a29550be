# SPDX-License-Identifier: GPL-3.0-or-later
"""Choosing the features for a set of bursts, and feeding them to a network."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.hardware import NOISE_COLUMN
from rfosr_gr.stages.features import extractor_for
from rfosr_gr.train.augment import heard_elsewhere, random_slices, rotated_and_permuted
from rfosr_gr.train.calibration import Outputs
from rfosr_gr.train.corpus import batches
from rfosr_gr.train.mode_s import is_mode_s
from rfosr_gr.train.networks import Network
from rfosr_gr.train.recipe import Features, Recipe
from rfosr_gr.train.survey import survey, survey_sample

_MOST_SLICES = 8
_NOISIER_SHARE, _MOST_ADDED_NOISE = 0.05, 0.1
# Amplitudes of the multipath that a model should shrug off: aircraft are in line of sight.
_INDOOR_ECHO, _AIRBORNE_ECHO = 0.4, 0.1


def choose_features(
    bursts: Bursts, classes: np.ndarray, recipe: Recipe
) -> tuple[dict[str, Any], bool]:
    """The manifest's `features`, and whether they let a network read an address."""
    sample = survey_sample(bursts, classes, recipe.seed)
    name = recipe.features
    if name == Features.AUTO:
        name = Features.MODE_S if is_mode_s(sample) else Features.HARDWARE
    if name == Features.HARDWARE:
        parameters, reads_bits = survey(sample)
        return {"name": name, **parameters}, reads_bits
    if name == Features.IQ:
        slices = min(math.ceil(np.median(sample.lengths) / recipe.slice_length), _MOST_SLICES)
        return {"name": name, "length": recipe.slice_length, "slices": slices}, True
    return {"name": name}, name == Features.LIU


class Inputs:
    """The features of labelled bursts. Measurements are kept; waveforms are made when asked for."""

    def __init__(self, bursts: Bursts, classes: np.ndarray, features: dict[str, Any]) -> None:
        self.bursts, self.classes, self.features = bursts, classes, features
        self.is_sliced = features["name"] == Features.IQ
        self.is_measured = features["name"] in (Features.HARDWARE, Features.MODE_S)
        self._extract = extractor_for(features)

    @cached_property
    def _measurements(self) -> np.ndarray:
        everything = np.arange(len(self.bursts))
        return np.concatenate([self._extract(part) for part in batches(self.bursts, everything)])

    def plain(self, indices: np.ndarray) -> Iterator[Tensor]:
        """In batches, as the blocks would compute them."""
        if self.is_measured:
            return iter(torch.from_numpy(self._measurements[indices]).split(1024))
        return (torch.from_numpy(self._extract(part)) for part in batches(self.bursts, indices))

    def views(
        self, indices: np.ndarray, augmented: list[bool], random: np.random.Generator
    ) -> Tensor:
        """For a step of training: one view of the bursts after another, each augmented or not."""
        if self.is_measured and not any(augmented):
            return torch.from_numpy(self._measurements[np.tile(indices, len(augmented))])
        bursts, extract = self.bursts.take(indices), self._extract
        if self.is_sliced:
            bursts = random_slices(bursts, self.features["length"], random)
            extract = extractor_for({**self.features, "slices": 1})
        views = [self._augmented(bursts, random) if flag else bursts for flag in augmented]
        return torch.from_numpy(np.concatenate([extract(view) for view in views]))

    def moved(self, indices: np.ndarray, random: np.random.Generator) -> Iterator[Tensor]:
        """As `plain`, but of the bursts as they might be heard elsewhere."""
        for part in batches(self.bursts, indices):
            yield torch.from_numpy(self._extract(self._elsewhere(part, random)))

    def _augmented(self, bursts: Bursts, random: np.random.Generator) -> Bursts:
        """Permuted segments would leave no preamble to measure."""
        return (self._elsewhere if self.is_measured else rotated_and_permuted)(bursts, random)

    def _elsewhere(self, bursts: Bursts, random: np.random.Generator) -> Bursts:
        echo = _AIRBORNE_ECHO if self.features["name"] == Features.MODE_S else _INDOOR_ECHO
        # A few with twice their noise show what follows the noise, and leave the rest sharp.
        noise, noisier = np.zeros(len(bursts)), random.random(len(bursts)) < _NOISIER_SHARE
        if self.features["name"] == Features.HARDWARE and noisier.any():
            noise[noisier] = self._extract(bursts.take(noisier))[:, NOISE_COLUMN]
        return heard_elsewhere(bursts, echo, noise.clip(max=_MOST_ADDED_NOISE), random)


@torch.no_grad()
def outputs_of(network: Network, inputs: Inputs, indices: np.ndarray) -> Outputs:
    parts = [network.eval()(part.to(network.centre.device)) for part in inputs.plain(indices)]
    embedding, scores = (torch.cat(column).cpu().numpy() for column in zip(*parts, strict=True))
    return Outputs(embedding, scores, inputs.classes[indices])

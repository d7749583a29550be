# SPDX-License-Identifier: GPL-3.0-or-later
"""From labelled bursts to a calibrated model."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import safetensors.torch
import torch

from rfosr_gr import __version__
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.model import Manifest, Model
from rfosr_gr.stages.classifier import Classifier
from rfosr_gr.train import corpus
from rfosr_gr.train.bundle import Bundle
from rfosr_gr.train.calibration import Outputs, calibrate, rule_parts
from rfosr_gr.train.descent import Descent, Workplace
from rfosr_gr.train.discriminant import (
    Discriminant,
    Examples,
    cross_validate,
    fit_discriminant,
    is_sound,
)
from rfosr_gr.train.enrolment import fisher_information, mean_embeddings
from rfosr_gr.train.inputs import Inputs, choose_features, outputs_of
from rfosr_gr.train.networks import HEADS, Architecture, Network, TransponderBody
from rfosr_gr.train.recipe import Body, Features, Loss, Recipe, RuleName

_DIMENSIONS = 128
_MOST_FITTED = 50_000  # bursts behind a closed-form fit or a rule's parameters
_MOVED_BURSTS = 2000
_REMEMBERED_CHECKSUMS = 64


def train_model(
    bursts: Bursts, recipe: Recipe, workplace: Workplace | None = None, start: Model | None = None
) -> Model:
    """`start` is a model to convert: its features and network carry on under the recipe's head."""
    labels, skipped = corpus.labels_with_enough(bursts)
    if len(labels) < 2:
        raise InputError(_why_too_few(labels, skipped))
    training = _Training(*corpus.only(bursts, labels), recipe, start)
    held_out = training.run(workplace or Workplace())
    rule, calibration = calibrate(recipe, training.rule_parts(), held_out)
    manifest = Manifest(
        training.inputs.features,
        bursts.sample_rate,
        labels,
        asdict(rule),
        {**calibration, "is_across_sessions": training.is_across_sessions},
        training={**training.record, "skipped": skipped},
    )
    fisher = fisher_information(training.network, training.inputs, training.held_out)
    return Bundle(manifest, training.network, fisher).to_model()


def _why_too_few(labels: list[str], skipped: list[str]) -> str:
    if not skipped:
        return f"all bursts are of one transmitter, {labels[0]!r}; training needs at least two"
    return (
        f"too few bursts: training needs {corpus.LEAST_BURSTS} each of two transmitters, "
        f"and {len(labels)} of the {len(labels) + len(skipped)} have as many"
    )


class _Training:
    def __init__(
        self, bursts: Bursts, classes: np.ndarray, recipe: Recipe, start: Model | None
    ) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.classes = recipe, classes
        self.sessions = corpus.sessions_of(bursts, classes)
        is_held_out = corpus.held_out_of(classes, corpus.folds_of(classes, self.sessions))
        self.learning, self.held_out = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        if start:
            Classifier(start).check_rate(bursts.sample_rate)
            self.inputs = Inputs(bursts, classes, start.manifest.features)
            self.network = self._converted(Bundle.from_model(start).network)
            reads_bits = start.manifest.training["reads_bits"]
        else:
            features, reads_bits = choose_features(bursts, classes, recipe)
            self.inputs = Inputs(bursts, classes, features)
            self.network = self._fresh_network()
        self.descends = self._needs_descent(self.network.architecture.body)
        self.record: dict[str, Any] = {
            "version": __version__,
            "recipe": asdict(replace(recipe, network=self.network.architecture.body)),
            "converted_from": start and start.digest,
            "bursts": len(bursts),
            "reads_bits": reads_bits,
            "checksums": np.unique(corpus.checksums(bursts))[:_REMEMBERED_CHECKSUMS].tolist(),
        }

    @property
    def is_across_sessions(self) -> bool:
        """Whether most transmitters were heard in more than one."""
        return 2 * len(set(self.classes[self.sessions > 0])) > len(set(self.classes))

    def run(self, workplace: Workplace) -> Outputs:
        """Train the network, and give its results on bursts that it did not learn from."""
        if self.descends:
            self._descend(workplace)
        elif self.recipe.rule == RuleName.SCORE:
            return self._solve_with_all()
        if self.recipe.loss == Loss.DISCRIMINANT:
            examples, moved, origins = self._examples(self.learning)
            moves = moved.values - examples.values[origins]
            self._adopt(fit_discriminant(examples, moves, self._has_noise))
        return self._outputs(self.held_out)

    def rule_parts(self) -> list[dict[str, Any]]:
        if self.recipe.rule == RuleName.SCORE:
            return []
        # Wang et al. take their margins from validation data, and the other papers from training's.
        source = self.held_out if self.recipe.rule == RuleName.MARGIN else self.learning
        return rule_parts(self.recipe.rule, self._outputs(self._capped(source)))

    def _fresh_network(self) -> Network:
        recipe, inputs, count = self.recipe, self.inputs, int(self.classes.max()) + 1
        shape = next(inputs.plain(self.learning[:1])).shape[1 + inputs.is_sliced :]
        is_mode_s = inputs.features["name"] == Features.MODE_S
        body = recipe.network
        if body == Body.AUTO:
            body = Body.TRANSPONDER if is_mode_s else Body.LINEAR
        if body == Body.TRANSPONDER and not is_mode_s:
            raise InputError("the transponder network takes only the mode_s features")
        dimensions = count if body == Body.LIU else _DIMENSIONS
        network = Network(
            Architecture(body, recipe.loss, list(shape), dimensions, count, inputs.is_sliced)
        )
        if isinstance(network.body, TransponderBody):
            network.body.pretrained.load_state_dict(safetensors.torch.load(Model.load().weights))
        elif inputs.is_measured and self._needs_descent(body):  # they are in all manner of units
            values = torch.cat(list(inputs.plain(self.learning)))
            network.centre = values.mean(dim=0)
            network.scale = torch.where(values.std(dim=0) > 0, values.std(dim=0), 1)
        return network

    def _needs_descent(self, body: Body) -> bool:
        """If so, a discriminant is fitted to the learnt embedding and not to the body's output."""
        is_ready = self.inputs.is_measured and body in (Body.LINEAR, Body.TRANSPONDER)
        return self.recipe.loss != Loss.DISCRIMINANT or not is_ready

    def _converted(self, network: Network) -> Network:
        """The new head starts with each class's mean embedding as its fingerprint."""
        count = int(self.classes.max()) + 1
        means = mean_embeddings(network, self.inputs, self._capped(self.learning))
        network.architecture = replace(network.architecture, loss=self.recipe.loss, classes=count)
        network.head = HEADS[self.recipe.loss](network.architecture.dimensions, count)
        network.head.fingerprints.data = network.head.fingerprints_for(means).detach()
        return network

    def _descend(self, workplace: Workplace) -> None:
        if path := workplace.checkpoint:  # named for this data and recipe, so no other resumes it
            run = zlib.crc32(json.dumps(self.record).encode() + self.classes.tobytes())
            workplace.checkpoint = path.with_suffix(f".{run:08x}{path.suffix}")
        descent = Descent(
            self.network, self.inputs, self.learning, self.held_out, self.recipe, workplace
        )
        descent.run()
        self.record["accuracies"] = descent.accuracies

    def _solve_with_all(self) -> Outputs:
        """A closed form is cheap enough to hold out every fold in turn, then to use them all."""
        examples, moved, origins = self._examples(np.arange(len(self.classes)))
        moves, (scores, classes) = cross_validate(examples, moved, origins, self._has_noise)
        self._adopt(fit_discriminant(examples, moves, self._has_noise))
        return Outputs(scores[:, :0], scores, classes)

    @torch.no_grad()
    def _examples(self, indices: np.ndarray) -> tuple[Examples, Examples, np.ndarray]:
        """The bursts, some of them again as if heard elsewhere, and which those are."""
        indices = self._capped(indices)
        values = self._values(self.inputs.plain(indices))
        if self._has_noise:
            kept = is_sound(values[:, 0].numpy(), self.classes[indices])
            indices, values = indices[kept], values[kept]
        random = np.random.default_rng(self.recipe.seed)
        origins = np.resize(random.permutation(len(indices)), min(_MOVED_BURSTS, 8 * len(indices)))
        if isinstance(self.network.body, TransponderBody) and not self.descends:
            moved = TransponderBody.on_another_flight(values[origins])
        else:
            moved = self._values(self.inputs.moved(indices[origins], random))
        examples = Examples(values.numpy(), self.classes[indices], self.sessions[indices])
        return examples, examples.take(origins)._replace(values=moved.numpy()), origins

    def _values(self, batches: Iterable[torch.Tensor]) -> torch.Tensor:
        parts = map(self.network.eval().hidden, batches)
        return torch.cat(
            [self.network.projection(part) if self.descends else part for part in parts]
        )

    @property
    def _has_noise(self) -> bool:
        """Whether the first of the values is the burst's noise."""
        is_raw = self.inputs.features["name"] == Features.HARDWARE and not self.network.centre.any()
        return not self.descends and (is_raw or isinstance(self.network.body, TransponderBody))

    @torch.no_grad()
    def _adopt(self, discriminant: Discriminant) -> None:
        projection, head = discriminant
        if self.descends:
            learnt = self.network.projection
            projection.bias = torch.nn.Parameter(projection(learnt.bias))
            projection.weight = torch.nn.Parameter(projection.weight @ learnt.weight)
            projection.in_features = learnt.in_features
        self.network.projection, self.network.head = projection, head
        self.network.architecture.dimensions = projection.out_features

    def _outputs(self, indices: np.ndarray) -> Outputs:
        return outputs_of(self.network, self.inputs, indices)

    def _capped(self, indices: np.ndarray) -> np.ndarray:
        """Evenly thinned, so that each transmitter keeps all its sessions and its order."""
        most = max(_MOST_FITTED // (self.classes.max() + 1), 50)
        members = corpus.members_of(self.classes[indices])
        return indices[
            np.sort(np.concatenate([part[:: len(part) // most + 1] for part in members]))
        ]

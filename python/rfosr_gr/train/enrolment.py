# SPDX-License-Identifier: GPL-3.0-or-later
"""Adding transmitters to a model with none of its old data: section IV-D of Liu et al."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.model import Model
from rfosr_gr.stages.classifier import Classifier
from rfosr_gr.train import corpus
from rfosr_gr.train.bundle import Bundle
from rfosr_gr.train.calibration import rule_parts
from rfosr_gr.train.heads import ZeroBias
from rfosr_gr.train.inputs import Inputs, outputs_of
from rfosr_gr.train.networks import Network
from rfosr_gr.train.recipe import Importance, Strategy

_FINGERPRINTS = "head.fingerprints"
_FISHER_BURSTS = 1024
_BATCH_SIZE, _LEARNING_RATE = 32, 1e-3
_ZERO_BIAS_DECAY = 0.025

_WEIGHINGS = {
    Importance.EXP_FISHER: lambda fisher: fisher.clamp(max=30).exp(),  # equation 14
    Importance.FISHER: lambda fisher: fisher,
    Importance.UNIFORM: torch.ones_like,
}


def enrol(
    model: Model,
    bursts: Bursts,
    strategy: Strategy = Strategy.MEAN,
    importance: Importance = Importance.EXP_FISHER,
    strength: float = 1.0,
    epochs: int = 5,
    seed: int = 0,
) -> Model:
    """A model that also knows the new transmitters among `bursts`. `strength` is λ1."""
    bundle = Bundle.from_model(model)
    manifest, network = bundle.manifest, bundle.network
    Classifier(model).check_rate(bursts.sample_rate)
    labels = [
        label for label in corpus.labels_with_enough(bursts)[0] if label not in manifest.labels
    ]
    if not labels:
        raise InputError(
            f"no transmitter new to the model has {corpus.LEAST_BURSTS} bursts or more"
        )
    bursts, classes = corpus.only(bursts, labels)
    inputs = Inputs(bursts, classes + len(manifest.labels), manifest.features)
    everything = np.arange(len(bursts))

    network.head.append(mean_embeddings(network, inputs, everything))
    network.architecture.classes += len(labels)
    if strategy != Strategy.MEAN:
        weights = {name: strength * _WEIGHINGS[importance](f) for name, f in bundle.fisher.items()}
        _consolidate(network, inputs, strategy, weights, epochs, np.random.default_rng(seed))

    outputs = outputs_of(network, inputs, everything)
    parts = manifest.rule["parts"] + rule_parts(manifest.rule["name"], outputs)
    manifest.labels, manifest.rule = manifest.labels + labels, {**manifest.rule, "parts": parts}
    enrolments = [*manifest.training.get("enrolments", []), {"labels": labels, "by": strategy}]
    manifest.training = {**manifest.training, "enrolments": enrolments}
    for name, values in fisher_information(network, inputs, everything).items():
        bundle.fisher[name] = values + _padded(bundle.fisher[name], values)
    return bundle.to_model()


def mean_embeddings(network: Network, inputs: Inputs, indices: np.ndarray) -> Tensor:
    """One for each class that is among these bursts, in order."""
    embedding = outputs_of(network, inputs, indices).embedding
    members = filter(len, corpus.members_of(inputs.classes[indices]))
    return torch.from_numpy(np.array([embedding[part].mean(axis=0) for part in members]))


def fisher_information(network: Network, inputs: Inputs, indices: np.ndarray) -> dict[str, Tensor]:
    """Equation 13's diagonal: the squared gradient of the log of the right class's mean softmax."""
    indices = indices[:: len(indices) // _FISHER_BURSTS + 1]
    labels, total = torch.from_numpy(inputs.classes[indices]), 1e-30
    network.eval().zero_grad()
    for features in inputs.plain(indices):
        chances = network.head.logits(network(features)[1]).softmax(dim=1)
        summed = chances.gather(1, labels[: len(features), None]).sum()
        summed.backward()
        labels, total = labels[len(features) :], total + summed.item()
    return {
        name: torch.zeros_like(value) if value.grad is None else (value.grad / total) ** 2
        for name, value in network.named_parameters()
    }


def _consolidate(
    network: Network,
    inputs: Inputs,
    strategy: Strategy,
    weights: dict[str, Tensor],
    epochs: int,
    random: np.random.Generator,
) -> None:
    """Minimise equation 15. The mask G is in what is trained, and in the old rows' gradient."""
    trained: dict[str, Tensor] = dict(network.named_parameters())
    fingerprints, old_classes = trained[_FINGERPRINTS], len(weights[_FINGERPRINTS])
    if strategy in (Strategy.NEW_FINGERPRINTS, Strategy.LAST_LAYER_EWC):
        network.requires_grad_(False)
        trained = {_FINGERPRINTS: fingerprints.requires_grad_()}
    anchors = {name: value.detach().clone() for name, value in trained.items()}
    weights = {name: _padded(weights[name], value) for name, value in trained.items()}
    optimiser = torch.optim.Adam(trained.values(), _LEARNING_RATE)
    count = len(inputs.classes)
    for _ in range(epochs):
        for indices in np.array_split(random.permutation(count), max(count // _BATCH_SIZE, 1)):
            logits = network.head.logits(network(inputs.views(indices, [False], random))[1])
            loss = functional.cross_entropy(logits, torch.from_numpy(inputs.classes[indices]))
            for name, value in trained.items():
                loss += (weights[name] * (value - anchors[name]) ** 2).sum() / 2
            if isinstance(network.head, ZeroBias):
                loss += _ZERO_BIAS_DECAY / 2 * fingerprints.square().mean()
            optimiser.zero_grad()
            loss.backward()
            if strategy in (Strategy.NEW_FINGERPRINTS, Strategy.PROTECT_OLD):
                fingerprints.grad[:old_classes] = 0  # type: ignore[index]
            optimiser.step()
    network.requires_grad_(True)


def _padded(old: Tensor, like: Tensor) -> Tensor:
    """With zeros for the rows of new classes."""
    if old.shape == like.shape:
        return old
    return functional.pad(old, (0, 0, 0, len(like) - len(old)))

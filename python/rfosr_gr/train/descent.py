# SPDX-License-Identifier: GPL-3.0-or-later
"""Gradient descent with early stopping, on one process or many, that carries on after a kill."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, distributed, nn
from torch.nn import functional

from rfosr_gr.core.errors import InputError, ModelError
from rfosr_gr.core.files import replacing
from rfosr_gr.train import losses
from rfosr_gr.train.export import to_safetensors
from rfosr_gr.train.heads import ReciprocalPoints
from rfosr_gr.train.inputs import Inputs, outputs_of
from rfosr_gr.train.networks import Network
from rfosr_gr.train.recipe import Loss, Recipe, Smoothing

_CHECKPOINT_VERSION = 1


@dataclass
class Workplace:
    """Where training runs. None of this changes what is learnt."""

    device: str = "cpu"
    checkpoint: Path | None = None
    on_epoch: Callable[[int, float], None] = lambda epoch, accuracy: None


def rank() -> int:
    """Of this process, as `torchrun` numbers it."""
    return int(os.environ.get("RANK", 0))


@contextmanager
def joined(device: str) -> Iterator[str]:
    """Join the other processes of `torchrun`, if any. Yields the device for this one."""
    if device.partition(":")[0] not in ("cpu", "cuda", "mps"):
        raise InputError(f"unknown device {device!r}; try cpu or cuda")
    if device != "cpu" and not getattr(torch, device.partition(":")[0]).is_available():
        raise InputError(f"this torch finds no {device} device; install a build for it, or use cpu")
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield device
        return
    if device == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.startswith("cuda") else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


class Descent:
    """Trains on `training`, and keeps the epoch that is most accurate on `held_out`."""

    def __init__(
        self,
        network: Network,
        inputs: Inputs,
        training: np.ndarray,
        held_out: np.ndarray,
        recipe: Recipe,
        workplace: Workplace,
    ) -> None:
        self.network = network.to(workplace.device)
        self.inputs, self.training, self.held_out = inputs, training, held_out
        self.recipe, self.workplace = recipe, workplace
        self.optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate)
        self.best = deepcopy(network.state_dict())
        self.accuracies: list[float] = []
        self.labels = torch.from_numpy(inputs.classes).to(workplace.device)
        recorded = self.labels if recipe.smoothing == Smoothing.ONLINE else self.labels[:0]
        self.record = functional.one_hot(recorded, network.architecture.classes).float()

    def run(self) -> Network:
        self._resume()
        replica: nn.Module = self.network
        if distributed.is_initialized():
            replica = nn.parallel.DistributedDataParallel(self.network)
        while not self._is_finished():
            self._train_epoch(replica)
            outputs = outputs_of(self.network, self.inputs, self.held_out)
            if not np.isfinite(outputs.scores).all():
                raise ModelError("training diverged; try a lower --learning-rate")
            right = self._total(self.labels.new_tensor(outputs.is_right.sum()))
            self.accuracies.append(float(right / (len(self.held_out) * _processes())))
            if self.accuracies[-1] == max(self.accuracies):
                self.best = deepcopy(self.network.state_dict())
            self._save()
            self.workplace.on_epoch(len(self.accuracies), self.accuracies[-1])
        self.network.load_state_dict(self.best)
        return self.network.cpu().eval()

    def _is_finished(self) -> bool:
        stale = len(self.accuracies) - 1 - int(np.argmax(self.accuracies or [0]))
        return len(self.accuracies) >= self.recipe.epochs or stale >= self.recipe.patience

    def _train_epoch(self, replica: nn.Module) -> None:
        recipe, epoch = self.recipe, len(self.accuracies)
        rate = recipe.learning_rate * (1 + math.cos(math.pi * epoch / recipe.epochs)) / 2
        self.optimiser.param_groups[0]["lr"] = rate
        order = np.random.default_rng([recipe.seed, epoch]).permutation(self.training)
        random = np.random.default_rng([recipe.seed, epoch, rank() + 1])
        steps = max(len(order) // (recipe.batch_size * _processes()), 1)
        predictions = torch.zeros_like(self.record)
        replica.train()
        for indices in np.array_split(order[rank() :: _processes()], steps):
            loss, logits = self._loss(replica, indices, random)
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            if len(predictions):
                predictions[indices] = logits.detach().softmax(dim=1)
        self.record += self._total(predictions)

    def _loss(
        self, replica: nn.Module, indices: np.ndarray, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        recipe, head, labels = self.recipe, self.network.head, self.labels[indices]
        augmented = [recipe.augment] + [True] * (recipe.consistency > 0)
        embeddings, scores = replica(
            self.inputs.views(indices, augmented, random).to(labels.device)
        )
        embedding, logits = embeddings[: len(indices)], head.logits(scores[: len(indices)])
        targets = labels
        if recipe.smoothing == Smoothing.PLAIN:
            targets = losses.smoothed_labels(labels, logits.shape[1], recipe.alpha)
        elif recipe.smoothing == Smoothing.ONLINE:
            targets = losses.online_smoothed_labels(labels, self.record[indices], recipe.alpha)

        points = head.fingerprints
        if recipe.loss in (Loss.GCPL, Loss.DISCRIMINANT):
            loss = losses.distance_cross_entropy(embedding, points, targets, recipe.hardness)
            loss += recipe.prototype_weight * losses.prototype_loss(embedding, points, labels)
        else:
            loss = functional.cross_entropy(logits, targets)
        if isinstance(head, ReciprocalPoints):
            open_space = losses.open_space_loss(embedding, points, head.radius, labels)
            loss += recipe.prototype_weight * open_space
        if recipe.consistency > 0:
            loss += recipe.consistency * losses.consistency_loss(*embeddings.chunk(2))
        return loss, logits

    @staticmethod
    def _total(values: Tensor) -> Tensor:
        """Summed over all processes."""
        if distributed.is_initialized():
            distributed.all_reduce(values)
        return values

    def _save(self) -> None:
        """Each machine keeps its own copy, as they need not share a disk."""
        if not self.workplace.checkpoint or os.environ.get("LOCAL_RANK", "0") != "0":
            return
        states = {"now": self.network.state_dict(), "best": self.best}
        states |= {f"adam{key}": part for key, part in self.optimiser.state_dict()["state"].items()}
        states["run"] = {
            "version": torch.tensor(_CHECKPOINT_VERSION),
            "accuracies": torch.tensor(self.accuracies),
            "record": self.record,
        }
        tensors = {
            f"{group}/{name}": tensor
            for group, state in states.items()
            for name, tensor in state.items()
        }
        with replacing(self.workplace.checkpoint) as scratch:
            scratch.write_bytes(to_safetensors(tensors))

    def _resume(self) -> None:
        states = _read_checkpoint(self.workplace.checkpoint)
        done = len(states["run"]["accuracies"]) if states else 0
        count = self.labels.new_tensor
        differs = int(self._total(count(done))) != done * _processes()
        if self._total(count(differs)) or not done:  # machines that disagree start again
            return
        self.network.load_state_dict(states.pop("now"))
        self.best, run = states.pop("best"), states.pop("run")
        self.accuracies, self.record = run["accuracies"].tolist(), run["record"].to(self.record)
        moments = {int(group.removeprefix("adam")): state for group, state in states.items()}
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})


def _processes() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def _read_checkpoint(path: Path | None) -> dict[str, dict[str, Tensor]]:
    if not path or not path.exists():
        return {}
    states: dict[str, dict[str, Tensor]] = {}
    try:
        for key, tensor in safetensors.torch.load(path.read_bytes()).items():
            group, name = key.split("/")
            states.setdefault(group, {})[name] = tensor
        if states["run"]["version"] != _CHECKPOINT_VERSION:
            raise ValueError("it is of another version")
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise ModelError(
            f"cannot resume from {path} ({error}); delete it to start again"
        ) from error
    return states

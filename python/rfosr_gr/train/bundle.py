# SPDX-License-Identifier: GPL-3.0-or-later
"""A trained network with all that goes with it, to and from a model file."""

from dataclasses import asdict, dataclass, replace

import safetensors.torch
import torch
from torch import Tensor

from rfosr_gr.core.errors import ModelError
from rfosr_gr.core.model import Manifest, Model
from rfosr_gr.train.export import to_onnx, to_safetensors
from rfosr_gr.train.networks import Architecture, Network

_FISHER = "fisher."


@dataclass
class Bundle:
    manifest: Manifest
    network: Network
    fisher: dict[str, Tensor]  # of each parameter, so that enrolment needs no old data

    def to_model(self) -> Model:
        architecture = self.network.architecture
        slices = [self.manifest.features["slices"]] if architecture.is_sliced else []
        example = torch.zeros(2, *slices, *architecture.shape)
        tensors = {_FISHER + name: values for name, values in self.fisher.items()}
        training = {**self.manifest.training, "architecture": asdict(architecture)}
        return Model(
            replace(self.manifest, training=training),
            to_onnx(self.network, example),
            to_safetensors({**self.network.state_dict(), **tensors}),
        )

    @classmethod
    def from_model(cls, model: Model) -> "Bundle":
        if not model.manifest.labels:
            raise ModelError("the model has no classes; make one with `rfosr train`")
        try:
            network = Network(Architecture(**model.manifest.training["architecture"]))
            tensors = safetensors.torch.load(model.weights)
            fisher = {name: tensors.pop(_FISHER + name) for name, _ in network.named_parameters()}
            network.load_state_dict(tensors)
        except (KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
            raise ModelError(f"the model's weights are damaged: {error}") from error
        return cls(replace(model.manifest), network.eval(), fisher)

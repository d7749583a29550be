# SPDX-License-Identifier: GPL-3.0-or-later
"""From a torch network to the parts of a model file."""

import io
import warnings
from collections.abc import Mapping, Sequence

import safetensors.torch
import torch
from torch import Tensor, nn


def to_onnx(
    network: nn.Module, example: Tensor, outputs: Sequence[str] = ("embedding", "scores")
) -> bytes:
    """Export for any batch size. `example` is a batch of features; `outputs` names the results."""
    exported = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor needs onnxscript and many seconds.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network.eval(),
            (example,),
            exported,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=["features"],
            output_names=list(outputs),
            dynamic_axes={name: {0: "bursts"} for name in ("features", *outputs)},
        )
    return exported.getvalue()


def to_safetensors(tensors: Mapping[str, Tensor]) -> bytes:
    return safetensors.torch.save(
        {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    )

# SPDX-License-Identifier: GPL-3.0-or-later
"""Features and the network: bursts in, fingerprints out."""

import math

import numpy as np
import onnxruntime

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import ModelError
from rfosr_gr.core.model import Model
from rfosr_gr.stages.features import extractor_for

_MAX_BATCH = 256  # bounds the network's working memory


class Classifier:
    """Adds `embedding` and, if the model has them, `spread`, `scores` and `label`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._extract = extractor_for(model.manifest.features)
        self._labels = np.array(model.manifest.labels, object)
        options = onnxruntime.SessionOptions()
        # A pool would spin on the cores that the slicer needs.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                model.network, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"the model's network cannot be loaded: {error}") from error
        self._outputs = [output.name for output in self._session.get_outputs()]

    def check_rate(self, sample_rate: float) -> None:
        trained = self.model.manifest.sample_rate
        if trained is not None and not math.isclose(trained, sample_rate, rel_tol=1e-4):
            raise ModelError(
                f"the model was trained at {trained / 1e6:g} MS/s, "
                f"but the bursts are at {sample_rate / 1e6:g} MS/s"
            )

    def process(self, bursts: Bursts) -> Bursts:
        if not len(bursts):
            return bursts
        self.check_rate(bursts.sample_rate)
        features = self._extract(bursts)
        parts = [
            self._infer(features[start : start + _MAX_BATCH])
            for start in range(0, len(features), _MAX_BATCH)
        ]
        for name, *values in zip(self._outputs, *parts, strict=True):
            bursts[name] = np.concatenate(values)
        if len(self._labels):
            bursts["label"] = self._labels[bursts["scores"].argmax(axis=1)]
        return bursts

    def _infer(self, features: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {"features": features})

# SPDX-License-Identifier: GPL-3.0-or-later
"""Is this burst from none of the model's transmitters?"""

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError, ModelError
from rfosr_gr.core.keys import ABNORMAL, CONSISTENT, UNRELIABLE
from rfosr_gr.core.model import Model
from rfosr_gr.core.rules import Rule
from rfosr_gr.core.sequential import bernoulli_evidence


class OpenSetDetector:
    """Adds `distance` (the novelty under the model's own rule), `verdict` and `evidence`."""

    def __init__(self, model: Model) -> None:
        manifest = model.manifest
        if not manifest.labels:
            raise ModelError("the model has no classes; make one with `rfosr train`")
        self._classes = len(manifest.labels)
        try:
            self.rule = Rule(**manifest.rule)
            self._rates = manifest.calibration["tpr"], manifest.calibration["fpr"]
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"the model's rule is damaged: {error}") from error

    def process(self, bursts: Bursts) -> Bursts:
        if bursts["scores"].shape[1] != self._classes:
            raise InputError("the bursts were not classified with the detector's model")
        novelty = self.rule.novelty(bursts["embedding"], bursts["scores"])
        abnormal = novelty > self.rule.threshold
        unreliable = ~np.isfinite(novelty) | bursts["overlapped"] | bursts["clipped"]
        bursts["distance"] = novelty
        bursts["verdict"] = np.select([unreliable, abnormal], [UNRELIABLE, ABNORMAL], CONSISTENT)
        bursts["evidence"] = np.where(unreliable, 0, bernoulli_evidence(abnormal, *self._rates))
        return bursts

# SPDX-License-Identifier: GPL-3.0-or-later
"""The block over `stages.abnormality`."""

from functools import partial
from pathlib import Path
from typing import Any

from rfosr_gr.blocks.burst_block import BurstBlock
from rfosr_gr.blocks.models import open_model, recent_model
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import ModelError
from rfosr_gr.core.model import Model
from rfosr_gr.stages.abnormality import AbnormalityDetector


class abnormality_detector(BurstBlock):
    """Adds each burst's distance from the fingerprint that it should have, and a verdict.

    Args:
        model: the classifier's model file, or "" for the shipped ADS-B model. When the classifier
            takes another model, the detector follows at the first burst made with it.
        gallery: a file that keeps enrolled fingerprints between runs, or "" to keep none.
        against: "classes" compares with the model's transmitters, "gallery" with those enrolled
            for the claimed identity, and "auto" is "classes" if the model has any.
        receiver: radio settings to keep with the gallery.
    """

    def __init__(
        self,
        model: str | Path | None = "",
        gallery: str | Path | None = "",
        against: str = "auto",
        receiver: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self._make_stage = partial(
            AbnormalityDetector,
            gallery=Path(gallery) if gallery else None,
            against=against,
            receiver=receiver,
        )
        self._stage: AbnormalityDetector | None = None
        self.set_model(model)
        self._open(*self._wanted)

    def set_model(self, model: str | Path | None) -> None:
        """Take another model, from any thread, once the bursts made with the old one are past."""
        self._wanted = open_model(model)
        self._path = model

    def process(self, bursts: Bursts) -> None:
        model_id = int(bursts["model_id"][0]) or self._wanted[0]
        model = self._model_for(model_id)
        stage = self._stage if self._stage and model is self._model else self._open(model_id, model)
        stage.process(bursts)

    def close(self) -> None:
        stage, self._stage = self._stage, None
        if stage is not None:
            stage.close()

    def _model_for(self, model_id: int) -> Model:
        if model_id == self._wanted[0]:
            return self._wanted[1]
        if model_id == self._model_id:
            return self._model
        # A classifier on another machine may have read the same file since it was replaced.
        if model := recent_model(model_id) or dict([open_model(self._path)]).get(model_id):
            return model
        raise ModelError("their fingerprints come from another model than the detector's")

    def _open(self, model_id: int, model: Model) -> AbnormalityDetector:
        self.close()
        self._model_id, self._model = model_id, model
        self._stage = self._make_stage(model)
        return self._stage

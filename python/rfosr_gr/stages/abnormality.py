# SPDX-License-Identifier: GPL-3.0-or-later
"""Liu's abnormality detector, against a model's classes or against a gallery."""

from pathlib import Path
from typing import Any

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError, ModelError
from rfosr_gr.core.model import Model
from rfosr_gr.stages.open_set import OpenSetDetector
from rfosr_gr.stages.verifier import Verifier


class AbnormalityDetector:
    """Adds `verdict`, `distance` and `evidence`.

    `against` is "classes", "gallery", or "auto" for classes if the model has any. `gallery` is the
    file that keeps enrolled fingerprints, and `receiver` the radio settings that they hold for.
    """

    def __init__(
        self,
        model: Model,
        gallery: str | Path | None = None,
        against: str = "auto",
        receiver: dict[str, Any] | None = None,
    ) -> None:
        if against not in ("auto", "classes", "gallery"):
            raise InputError(f"`against` is auto, classes or gallery, not {against!r}")
        if against == "classes" and not model.manifest.labels:
            raise ModelError("this model has no classes; judge against the gallery instead")
        uses_classes = against != "gallery" and bool(model.manifest.labels)
        self._verifier = None if uses_classes else Verifier(model, gallery, receiver)
        self._stage = self._verifier or OpenSetDetector(model)

    def process(self, bursts: Bursts) -> Bursts:
        if not len(bursts):
            return bursts
        bursts.require("embedding", "fingerprint classifier")
        return self._stage.process(bursts)

    def enrolled(self, name: str) -> list[np.ndarray]:
        """The mean measurements of each fingerprint of a track."""
        track = self._verifier.gallery.tracks.get(name) if self._verifier else None
        if not track or not track.current:
            return []
        return list(track.current.points[:, track.current.dimensions :])

    def close(self) -> None:
        if self._verifier:
            self._verifier.gallery.close()

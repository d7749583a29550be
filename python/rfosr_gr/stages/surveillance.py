# SPDX-License-Identifier: GPL-3.0-or-later
"""The stages after the slicer, as one object."""

from pathlib import Path
from typing import Any

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.keys import Event
from rfosr_gr.core.model import Model
from rfosr_gr.stages.abnormality import AbnormalityDetector
from rfosr_gr.stages.alarms import AlarmDetector
from rfosr_gr.stages.classifier import Classifier


class Surveillance:
    """Gives each burst a fingerprint and a verdict. With no `model`, uses the shipped ADS-B one."""

    def __init__(
        self,
        model: str | Path | None = None,
        gallery: str | Path | None = None,
        alarms_per_day: float = 1.0,
        receiver: dict[str, Any] | None = None,
    ) -> None:
        self.classifier = Classifier(Model.load(model))
        self.alarms = AlarmDetector(alarms_per_day)
        self.detector = AbnormalityDetector(self.classifier.model, gallery, receiver=receiver)

    def process(self, bursts: Bursts) -> list[Event]:
        """Add every stage's columns, and return alarms, all-clears and notices."""
        return self.alarms.process(self.detector.process(self.classifier.process(bursts)))

    def close(self) -> None:
        self.detector.close()

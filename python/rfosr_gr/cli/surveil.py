# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr surveil`."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rfosr_gr.cli.options import SlicerOptions, SourceOptions, grouped, option
from rfosr_gr.cli.outputs import OutputOptions
from rfosr_gr.io.wording import say

if TYPE_CHECKING:
    from rfosr_gr.station.source import Source
    from rfosr_gr.station.station import Output

_judging = partial(option, "Judging")
_alarms = partial(option, "Alarms")


@dataclass(frozen=True)
class JudgingOptions:
    model: Annotated[
        Path | None, _judging("A model of yours.", metavar="FILE", show_default="ADS-B")
    ] = None
    gallery: Annotated[
        Path | None,
        _judging(
            "Where fingerprints are kept.",
            metavar="FILE",
            show_default="a radio's is in ~/.local/state/rfosr; a replay keeps none",
        ),
    ] = None
    keep_gallery: Annotated[bool, _judging("Keep a radio's gallery without --gallery.")] = True
    alarms_per_day: Annotated[
        float, _judging("False alarms that the whole site may raise.", metavar="NUMBER")
    ] = 1.0

    def gallery_for(self, source: "Source") -> Path | None:
        """Fingerprints depend on the receiver and the model, so each pair has its own."""
        if self.gallery or not (source.is_live and self.keep_gallery):
            return self.gallery
        state = Path(os.environ.get("XDG_STATE_HOME", ""))
        folder = (state if state.is_absolute() else Path.home() / ".local" / "state") / "rfosr"
        folder.mkdir(parents=True, exist_ok=True)
        model = self.model.stem if self.model else "adsb"
        return folder / re.sub(r"[^\w.-]", "_", f"{source.settings['radio']}-{model}.gallery")


@dataclass(frozen=True)
class AlarmOptions:
    evidence: Annotated[
        Path | None, _alarms("Save each alarm's bursts here as SigMF.", metavar="FOLDER")
    ] = None
    evidence_limit: Annotated[int, _alarms("That folder's cap.", min=1, metavar="MB")] = 500
    mqtt: Annotated[
        str | None, _alarms("Publish to this broker, as in mqtt://host/topic.", metavar="URL")
    ] = None

    def open(self, source: "Source") -> Iterator["Output"]:
        def notify(text: str) -> None:
            source.report("notice", text=text)

        if self.evidence:
            from rfosr_gr.station.evidence import Evidence

            yield Evidence(self.evidence, self.evidence_limit * 1_000_000, notify)
        if self.mqtt:
            from rfosr_gr.io.feed_mqtt import MqttPublisher

            yield MqttPublisher(self.mqtt, notify)


@grouped
def surveil(
    origin: SourceOptions,
    slicing: SlicerOptions,
    judging: JudgingOptions,
    alarms: AlarmOptions,
    outputs: OutputOptions,
) -> None:
    """Check each burst against its sender's fingerprint, and raise an alarm on a spoofer."""
    from rfosr_gr.stages.surveillance import Surveillance
    from rfosr_gr.station.station import Station

    with origin.open(slicing.finder()) as source:
        gallery = judging.gallery_for(source)
        if gallery and not judging.gallery:
            say(f"Gallery: {gallery}")
        receiver = source.settings or None
        surveillance = Surveillance(judging.model, gallery, judging.alarms_per_day, receiver)
        with closing(surveillance):
            outputs.run(Station(source, surveillance), alarms.open(source))

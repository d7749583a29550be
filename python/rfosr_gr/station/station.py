# SPDX-License-Identifier: GPL-3.0-or-later
"""The station's loop: bursts from the source, through the judge, to every output."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.keys import Event
from rfosr_gr.io.events import FORMAT_VERSION
from rfosr_gr.station.health import Health
from rfosr_gr.station.source import Source

if TYPE_CHECKING:
    from rfosr_gr.stages.surveillance import Surveillance


class Output(Protocol):
    def write(self, bursts: Bursts, events: Sequence[Event]) -> None:
        """Called several times a second, with or without bursts. The last event is the summary."""

    def close(self) -> None: ...


class Station:
    """With no `surveillance` it only decodes. Other threads hold `lock` to read its state."""

    def __init__(self, source: Source, surveillance: Surveillance | None = None) -> None:
        self.source = source
        source.needs_samples = surveillance is not None
        self.surveillance = surveillance
        self.health = Health(source)
        self.alarms: Counter[str] = Counter()  # by kind
        self.lock = threading.RLock()

    def run(self, outputs: Sequence[Output]) -> None:
        """Until the source ends or is stopped. Outputs are served in their order."""
        for bursts in self.source.batches():
            events = []
            with self.lock:
                self.health.observe(bursts)
                if bursts and self.surveillance:
                    events = self.surveillance.process(bursts)
                    self.alarms.update(e["kind"] for e in events if e["event"] == "alarm")
            events = sorted(events + self.source.take_events(), key=lambda event: event["t"])
            for output in outputs:
                output.write(bursts, events)
        nothing = Bursts.from_rows([], self.source.sample_rate)
        events = [*self.source.take_events(), self._summary()]
        for output in outputs:
            output.write(nothing, events)

    def _summary(self) -> Event:
        counts = self.source.counts
        return {
            "event": "summary",
            "bursts": counts["bursts"],
            "alarms": self.alarms.total(),
            **{name: counts[name] for name in ("dropped", "gaps", "samples", "lost_samples")},
            "t": self.source.now,
            "format_version": FORMAT_VERSION,
        }

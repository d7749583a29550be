# SPDX-License-Identifier: GPL-3.0-or-later
"""Alarms, notices and the summary as plain lines on standard error."""

from collections.abc import Sequence

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.keys import Event
from rfosr_gr.io.wording import describe, say
from rfosr_gr.station.station import Station


class Messages:
    def __init__(self, station: Station) -> None:
        self._station = station

    def write(self, bursts: Bursts, events: Sequence[Event]) -> None:
        for event in events:
            if event["event"] == "summary":
                for note in self._station.source.notes():
                    say(f"rfosr: {note}")
                say(self._summary(event))
            else:
                self._tell(event)

    def close(self) -> None:
        """Other outputs may have had something to say as they closed."""
        for event in self._station.source.take_events():
            self._tell(event)

    def _tell(self, event: Event) -> None:
        if text := describe(event):
            say(f"{event['t']:8.1f} s  {text}")

    def _summary(self, summary: Event) -> str:
        parts = [f"{_counted(summary['bursts'], 'burst')} in {summary['t']:.1f} s"]
        if self._station.surveillance:
            parts.append(_counted(summary["alarms"], "alarm"))
        if summary["gaps"]:
            parts.append(_counted(summary["gaps"], "gap"))
        if summary["dropped"]:
            parts.append(f"{summary['dropped']} dropped")
        return ", ".join(parts)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps an incident to one alarm and one all-clear."""

from dataclasses import dataclass, field
from typing import Any

from rfosr_gr.adsb.claims import identity_of
from rfosr_gr.core.keys import SHARED_TRANSMITTER, Event

QUIET_S = 60.0  # an incident ends when nothing has been heard of it for this long
_SETTLING_S = 5.0  # a group that is still growing waits at most this long for its other members
_LAPSED_S = 3600.0
_MAX_NAMED = 4096


@dataclass
class Incident:
    kind: str
    tracks: set[str]
    last_heard: float
    first_heard: float = 0.0
    level: float = 0.0
    number: int = 0  # none until its alarm is raised
    details: dict[str, Any] = field(default_factory=dict)


class Incidents:
    def __init__(self) -> None:
        self.by_stream: dict[str, Incident] = {}
        self._lapsed: dict[str, Incident] = {}
        self._groups: list[Incident] = []
        self._count = 0
        self._events: list[Event] = []
        self._next_expiry = 0.0

    def __bool__(self) -> bool:
        return bool(self.by_stream or self._lapsed or self._groups)

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def report(self, event: Event) -> None:
        self._events.append(event)

    def follow(self, stream: str, t: float, level: float, is_at_rest: bool) -> None:
        """Note a judged burst. `level` is its statistic over the threshold."""
        if incident := self.by_stream.get(stream):
            incident.last_heard, incident.level = t, level
            if is_at_rest:
                self._announce("all_clear", self.by_stream.pop(stream), t)
        elif level <= 1:
            self._lapsed.pop(stream, None)

    def open(self, stream: str, incident: Incident) -> None:
        """Silence ends an incident but leaves its statistic high, so that alone reopens nothing."""
        if stream in self.by_stream:
            return
        if lapsed := self._lapsed.get(stream):
            if incident.level < lapsed.level - 1e-6:
                return
            del self._lapsed[stream]
            incident.details["onset"] = incident.last_heard
        self.by_stream[stream] = incident
        self._raise(incident, incident.last_heard)

    def see_group(self, tracks: set[str], t: float, onset: float) -> None:
        group = next((each for each in self._groups if each.tracks & tracks), None)
        if group is None:
            self._groups.append(
                Incident(SHARED_TRANSMITTER, tracks, t, t, details={"onset": onset})
            )
            return
        has_grown = not tracks <= group.tracks and len(group.tracks) < _MAX_NAMED
        group.last_heard = t
        if has_grown:
            group.tracks |= tracks
        if group.number and has_grown:
            self._announce("alarm_update", group, t)
        elif not group.number and (not has_grown or t - group.first_heard > _SETTLING_S):
            self._raise(group, t)

    def expire(self, t: float) -> None:
        if t < self._next_expiry:
            return
        self._next_expiry = t // 1 + 1
        for stream, incident in list(self.by_stream.items()):
            if t - incident.last_heard > QUIET_S:
                self._lapsed[stream] = self.by_stream.pop(stream)
                self._announce("all_clear", incident, t)
        self._lapsed = {
            name: each for name, each in self._lapsed.items() if t - each.last_heard < _LAPSED_S
        }
        for group in list(self._groups):
            if t - group.last_heard > (QUIET_S if group.number else _SETTLING_S):
                self._groups.remove(group)
                if group.number:
                    self._announce("all_clear", group, t)

    def _raise(self, incident: Incident, t: float) -> None:
        self._count += 1
        incident.number = self._count
        self._announce("alarm", incident, t, **incident.details)

    def _announce(self, event: str, incident: Incident, t: float, **details: Any) -> None:
        tracks = sorted(incident.tracks - {""})
        about = {"kind": incident.kind, "ids": [identity_of(name) for name in tracks], **details}
        self.report(
            {"event": event, "t": t, **about, "incident": incident.number, "tracks": tracks}
        )

# SPDX-License-Identifier: GPL-3.0-or-later
"""The picture that the table, the dashboard and the feeds share: tracks, incidents and notices."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rfosr_gr.adsb.aircraft import Position, has_icao_address
from rfosr_gr.adsb.claims import track_names
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.keys import ABNORMAL, CONSISTENT, Event
from rfosr_gr.io.wording import describe
from rfosr_gr.station.station import Station
from rfosr_gr.station.tracks import FORGET_S, Judged, Track, Tracks, rounded

ALARM = "alarm"

_UNKNOWN = "unknown"  # the track of bursts that claim no identity and fit no class
_MAX_INCIDENTS = 100
_MAX_IDS = 1000
_KEPT_DETAILS = 5  # of each incident's tracks
_MAX_NOTICES = 20


@dataclass
class Incident:
    alarm: Event
    cleared_t: float | None = None
    details: dict[str, dict[str, Any]] = field(default_factory=dict)  # tracks as they rang


class Status:
    """An output that comes before those that read it. Other threads read under `station.lock`."""

    def __init__(self, station: Station, site: Position | None = None) -> None:
        self.station = station
        self.tracks = Tracks(site)
        self.incidents: dict[int, Incident] = {}
        self.notices: deque[dict[str, Any]] = deque(maxlen=_MAX_NOTICES)
        self.verdicts: Counter[str] = Counter()
        self.heard: list[tuple[str, dict[str, Any]]] = []  # each latest burst's address and fields
        self._alarmed: set[str] = set()
        self._swept_t = 0.0

    def write(self, bursts: Bursts, events: Sequence[Event]) -> None:
        with self.station.lock:
            self._take_bursts(bursts)
            for event in events:
                self._take_event(event)
            if self.station.source.now - self._swept_t >= 1:
                self._swept_t = self.station.source.now
                self.tracks.forget_silent(self._swept_t)

    def close(self) -> None:
        """The picture outlives the run, for the dashboard and the report."""

    def state_of(self, track: Track) -> str | None:
        return ALARM if track.name in self._alarmed else track.verdict

    def aircraft(self) -> list[dict[str, Any]]:
        """The `aircraft` list of `aircraft.json`."""
        return [self._entry(track) for track in self.tracks.values()]

    def snapshot(self) -> dict[str, Any]:
        surveillance = self.station.surveillance
        incidents = reversed(self.incidents.values())
        return {
            "health": self.station.health.snapshot(),
            "threshold": surveillance.alarms.threshold if surveillance else None,
            "site": self.tracks.site,
            "aircraft": self.aircraft(),
            "trails": {name: list(track.trail) for name, track in self.tracks.items()},
            "alarms": [incident.alarm | {"cleared": incident.cleared_t} for incident in incidents],
            "alarm_count": self.station.alarms.total(),
            "notices": list(reversed(self.notices)),
        }

    def detail(self, name: str, incident: int | None = None) -> dict[str, Any] | None:
        """A track as it is now or, once `incident` is over or the track gone, as it rang."""
        past = self.incidents.get(incident) if incident is not None else None
        if (
            past
            and name in past.details
            and (past.cleared_t is not None or name not in self.tracks)
        ):
            return past.details[name]
        return self._detail(self.tracks[name]) if name in self.tracks else None

    def _take_bursts(self, bursts: Bursts) -> None:
        self.heard = []
        if "verdict" in bursts:
            self.verdicts.update(bursts["verdict"].tolist())
        names = ("identity", "label", "frame", "t", "pwr_db", "snr_db", "statistic", "verdict")
        columns = [bursts[name].tolist() for name in names]
        for identity, label, frame, t, pwr_db, snr_db, statistic, verdict, name, measured in zip(
            *columns, track_names(bursts), bursts["measurements"], strict=True
        ):
            address = identity if not frame or has_icao_address(frame) else f"~{identity}"
            is_relayed = bool(identity) and not name
            name = name or address or (verdict != ABNORMAL and label) or _UNKNOWN
            track = self.tracks.count_burst(name, t)
            track.address, track.pwr_db, track.snr_db = address or name, pwr_db, snr_db
            self.heard.append((address, track.hear(frame, t) if frame else {}))
            if verdict and not is_relayed:
                track.judge(Judged(t, statistic, verdict), measured)

    def _take_event(self, event: Event) -> None:
        if event["event"] not in ("alarm", "alarm_update", "all_clear"):
            if text := describe(event):
                self.notices.append({"t": event["t"], "text": text})
            return
        if event["event"] == "alarm":
            self.incidents[event["incident"]] = Incident(event | {"ids": []})
        incident = self.incidents.get(event["incident"])
        if incident is None:
            return
        if event["event"] == "all_clear":
            incident.cleared_t = event["t"]
        names = event.get("tracks", event["ids"]) or [_UNKNOWN]
        incident.alarm["ids"] = list(dict.fromkeys(incident.alarm["ids"] + names))[:_MAX_IDS]
        if len(self.incidents) > _MAX_INCIDENTS:
            del self.incidents[min(self.incidents, key=self._importance)]
        current = (kept for kept in self.incidents.values() if kept.cleared_t is None)
        self._alarmed = {name for kept in current for name in kept.alarm["ids"]}
        for name in incident.alarm["ids"][:_KEPT_DETAILS]:
            if name in self.tracks and name not in incident.details:
                incident.details[name] = self._detail(self.tracks[name]) | {"as_it_rang": True}

    def _importance(self, number: int) -> tuple[bool, int]:
        return self.incidents[number].cleared_t is None, number

    def _entry(self, track: Track) -> dict[str, Any]:
        now, aircraft = self.station.source.now, track.aircraft
        entry = {"hex": track.address.lower(), **aircraft.known}
        if aircraft.position:
            latitude, longitude = rounded(aircraft.position, 6)
            age = round(now - aircraft.position_t, 1)
            place = {"lat": latitude, "lon": longitude, "seen_pos": age}
            entry |= place if age <= FORGET_S else {"lastPosition": place}
        statistic = track.trace[-1].statistic if track.trace else math.nan
        return entry | {
            "messages": track.bursts,
            "seen": round(now - track.t, 1),
            "rssi": _known(track.pwr_db, 1),
            "mlat": [],
            "tisb": [],
            "rfosr": {
                "id": track.name,
                "verdict": track.verdict,
                "alarm": track.name in self._alarmed,
                "statistic": _known(statistic, 2),
                "snr_db": _known(track.snr_db, 1),
            },
        }

    def _detail(self, track: Track) -> dict[str, Any]:
        detail: dict[str, Any] = {"aircraft": self._entry(track), "trace": list(track.trace)}
        surveillance = self.station.surveillance
        if surveillance:
            detail["threshold"] = surveillance.alarms.threshold
        if surveillance and track.measurements:
            enrolled = surveillance.detector.enrolled(track.name)
            detail["enrolled"] = [_fingerprint(row, CONSISTENT) for row in enrolled]
            detail["latest"] = [_fingerprint(row, verdict) for verdict, row in track.measurements]
        return detail


def _fingerprint(measurements: Any, verdict: str) -> dict[str, Any]:
    from rfosr_gr.adsb.features import MEASUREMENTS, pulse_of

    time_us, envelope, phase_rad = pulse_of(measurements)
    return {
        "abnormal": verdict == ABNORMAL,
        "time_us": time_us,
        "envelope": envelope,
        "phase_rad": phase_rad,
        "measurements": dict(zip(MEASUREMENTS, measurements, strict=False)),
    }


def _known(value: float, decimals: int) -> float | None:
    return round(value, decimals) if math.isfinite(value) else None

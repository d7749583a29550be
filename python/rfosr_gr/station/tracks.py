# SPDX-License-Identifier: GPL-3.0-or-later
"""The transmitters now in range, as the station's displays and feeds show them."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from rfosr_gr.adsb.aircraft import Aircraft, Position
from rfosr_gr.core.keys import ABNORMAL, CONSISTENT, LEARNING

MAX_TRACKS = 1000
FORGET_S = 60.0

_ESTABLISHED_BURSTS = 5
_TRACE_BURSTS = 240
_VOTING_BURSTS = 7
_SHOWN_PULSES = 6
_TRAIL_POINTS, _TRAIL_STEP_S = 20, 6.0


def rounded(place: Position, decimals: int) -> Position:
    return round(place[0], decimals), round(place[1], decimals)


class Judged(NamedTuple):
    t: float
    statistic: float
    verdict: str


class Track:
    def __init__(self, name: str, site: Position | None) -> None:
        self.name = name  # as in the gallery
        self.address = name  # as in the feeds, where a leading ~ marks one that is not ICAO's
        self.aircraft = Aircraft(site)
        self.bursts = 0
        self.t = self.pwr_db = self.snr_db = math.nan
        self.trace: deque[Judged] = deque(maxlen=_TRACE_BURSTS)
        self.measurements: deque[tuple[str, np.ndarray]] = deque(maxlen=_SHOWN_PULSES)
        self.trail: deque[Position] = deque(maxlen=_TRAIL_POINTS)
        self._votes: deque[str] = deque(maxlen=_VOTING_BURSTS)
        self._trail_t = -math.inf

    def hear(self, frame: bytes, t: float) -> dict[str, Any]:
        fields = self.aircraft.update(frame, t)
        if "position" in fields and t - self._trail_t >= _TRAIL_STEP_S:
            self.trail.append(rounded(fields["position"], 3))
            self._trail_t = t
        return fields

    def judge(self, judged: Judged, measurements: np.ndarray) -> None:
        self.trace.append(judged)
        if judged.verdict in (LEARNING, CONSISTENT, ABNORMAL):
            self._votes.append(judged.verdict)
            if len(measurements):  # a view would keep its whole batch alive
                self.measurements.append((judged.verdict, measurements.copy()))

    @property
    def verdict(self) -> str | None:
        """By a vote of the latest bursts that could be judged, since single ones scatter."""
        if not self._votes:
            return self.trace[-1].verdict if self.trace else None
        if self._votes[-1] == LEARNING:
            return LEARNING
        return ABNORMAL if 2 * self._votes.count(ABNORMAL) > _VOTING_BURSTS else CONSISTENT


class Tracks(dict[str, Track]):
    """When it is full a new name replaces only another newcomer, so a flood displaces nobody."""

    def __init__(self, site: Position | None = None) -> None:
        super().__init__()
        self.site = site
        self._newcomers: dict[str, None] = {}  # oldest first

    def count_burst(self, name: str, t: float) -> Track:
        """The track that sent a burst. If there is no room for it, it is not kept."""
        track = self.get(name)
        if track is None:
            track = Track(name, self.site)
            if len(self) >= MAX_TRACKS and self._newcomers:
                self._remove(next(iter(self._newcomers)))
            if len(self) < MAX_TRACKS:
                self[name], self._newcomers[name] = track, None
        track.bursts += 1
        track.t = t
        if track.bursts == _ESTABLISHED_BURSTS:
            self._newcomers.pop(name, None)
        return track

    def forget_silent(self, now: float) -> None:
        for name in [name for name, track in self.items() if now - track.t > FORGET_S]:
            self._remove(name)

    def _remove(self, name: str) -> None:
        del self[name]
        self._newcomers.pop(name, None)

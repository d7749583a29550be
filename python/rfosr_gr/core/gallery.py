# SPDX-License-Identifier: GPL-3.0-or-later
"""The tracks in memory, bounded, over an optional file that holds them between runs."""

from pathlib import Path
from typing import Any

from rfosr_gr._kernels import SiteCalibration
from rfosr_gr.core.gallery_store import WORTH_BURSTS, WORTH_IDLE_S, GalleryStore
from rfosr_gr.core.track import Track

MAX_TRACKS = 8192


class Gallery:
    def __init__(self, model: str, path: str | Path | None = None) -> None:
        self._model = model
        self._store = GalleryStore(path) if path else None
        site = self._store.site(model) if self._store else {}
        self.era: int = site.get("era", 0)  # counts changes of the receiver
        self.receiver: dict[str, Any] | None = site.get("receiver")
        self.calibration = site.get("calibration") or SiteCalibration()
        self.tracks: dict[str, Track] = {}
        self._saved_bursts: dict[str, int] = {}

    def admit(self, name: str, now: float) -> Track:
        """Bring a track into memory: from the file if it is there, else as a new one."""
        if len(self.tracks) >= MAX_TRACKS:
            self._evict()
        track = self._store.track(self._model, name) if self._store else None
        if track:
            track.loosen()
            track.challenger = None  # if it is still there, it will show again
        self.tracks[name] = track = track or Track(name, now, self.era)
        return track

    def heard_since(self, time: float) -> list[Track]:
        """The enrolled tracks among those heard since then."""
        return [
            track
            for track in self.tracks.values()
            if track.last_seen >= time and not track.is_enrolling
        ]

    def save(self) -> None:
        if not self._store:
            return
        saved = self._saved_bursts
        changed = [track for name, track in self.tracks.items() if saved.get(name) != track.bursts]
        site = {"era": self.era, "receiver": self.receiver, "calibration": self.calibration}
        edited = self._store.save(self._model, changed, site)
        saved.update((track.name, track.bursts) for track in changed)
        for name in edited:
            self._forget(name)

    def close(self) -> None:
        if self._store:
            try:
                self.save()
            finally:
                self._store.close()
                self._store = None

    def _evict(self) -> None:
        """A flood of invented addresses has few bursts each, so it only displaces itself."""

        def worth(track: Track) -> float:
            return min(track.bursts, WORTH_BURSTS) + track.last_seen / WORTH_IDLE_S

        for track in sorted(self.tracks.values(), key=worth)[: MAX_TRACKS // 8]:
            self._forget(track.name)

    def _forget(self, name: str) -> None:
        self.tracks.pop(name, None)
        self._saved_bursts.pop(name, None)

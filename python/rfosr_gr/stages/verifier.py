# SPDX-License-Identifier: GPL-3.0-or-later
"""Holds each burst against the fingerprints enrolled for the identity that it claims."""

import json
import math
import time
from pathlib import Path
from typing import Any

import numpy as np

from rfosr_gr._kernels import NEW_VISIT_S, Fingerprints, Hearing
from rfosr_gr.adsb.claims import track_names
from rfosr_gr.adsb.features import MEASUREMENTS
from rfosr_gr.core import site_checks
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import StorageError
from rfosr_gr.core.gallery import Gallery
from rfosr_gr.core.keys import (
    ABNORMAL,
    CONSISTENT,
    LEARNING,
    SHARED_TRANSMITTER,
    UNRELIABLE,
    Event,
)
from rfosr_gr.core.model import Model
from rfosr_gr.core.track import Track, distance_between

_VERDICTS = [UNRELIABLE, LEARNING, CONSISTENT, ABNORMAL]  # in the order of follower.h
_SAME_TRANSPONDER = 3.0  # typical distances between the fingerprints of two visits
_CHECK_RECEIVER = 8.0  # nats of suspicion
_SITE_CHECK_S, _ACTIVE_S = 2.0, 10.0


class Verifier:
    """Adds `track`, `verdict`, `distance`, `evidence` and, now and then, `findings`."""

    def __init__(
        self, model: Model, gallery: str | Path | None, receiver: dict[str, Any] | None
    ) -> None:
        self.gallery = Gallery(model.digest, gallery)
        self._names = MEASUREMENTS if model.manifest.features["name"] == "mode_s" else ()
        self._receiver = json.loads(json.dumps(receiver or {}))  # as it will read back
        self._sample_rate: float | None = None
        self._started = int(time.time())
        self._last_check = -math.inf
        self._is_storage_failing = False
        self._findings: list[Event] = []

    def process(self, bursts: Bursts) -> Bursts:
        self._note_receiver(bursts.sample_rate)
        names = track_names(bursts) if self._names else bursts["identity"]
        is_damaged = bursts["overlapped"] | bursts["clipped"] | bursts["cut_short"]
        # A recording with no date is taken as made just now.
        times = (bursts.epoch.unix() or self._started) + np.nan_to_num(bursts["t"])
        hearing = Hearing(
            np.where(is_damaged, "", names).tolist(),
            bursts["embedding"],
            bursts["measurements"],
            times,
            bursts["spread"],
            bursts["snr_db"],
        )
        gallery, judgements = self.gallery, hearing.judgements
        findings = np.full(len(bursts), "", object)
        self._attach_findings(findings, 0)
        while stop := hearing.resume(
            gallery.tracks, gallery.calibration, gallery.era, self._last_check, _SITE_CHECK_S
        ):
            index, need = stop
            if need == "site_check":
                self._check_site(float(times[index]))
            elif need == "admission":
                gallery.admit(names[index], float(times[index]))
            elif need == "enrolment":
                self._enrol(gallery.tracks[names[index]], bursts["embedding"].shape[1])
            elif self._blames_receiver(gallery.tracks[names[index]]):
                judgements["verdict"][index] = _VERDICTS.index(LEARNING)
                judgements["evidence"][index] = math.nan
            self._attach_findings(findings, index)
        bursts["track"], bursts["findings"] = names, findings
        bursts["verdict"] = np.array(_VERDICTS, object)[judgements["verdict"]]
        bursts["distance"], bursts["evidence"] = judgements["distance"], judgements["evidence"]
        return bursts

    def _blames_receiver(self, suspect: Track) -> bool:
        """Find out whether a track has moved alone, and report that or the receiver's change."""
        if suspect.suspicion >= _CHECK_RECEIVER and site_checks.has_receiver_changed(
            suspect, self.gallery.heard_since(suspect.suspect_since), has_carrier=bool(self._names)
        ):
            self._begin_era("many tracks moved at once", suspect.last_seen)
        else:
            self._findings.append({"event": "moved", "moved": self._moved(suspect)})
        return suspect.is_enrolling

    def _moved(self, track: Track) -> dict[str, float]:
        """The measurements that moved beyond their scatter, furthest first; at least one."""
        assert track.challenger
        shifts = track.shifts(track.challenger.points[0])[: len(self._names)]
        sizes = np.abs(shifts) / (track.scatter[: len(self._names)] + 1e-6)
        order = np.argsort(-sizes)[: max(int((sizes > 3).sum()), 1)]
        return {self._names[index]: float(f"{shifts[index]:.3g}") for index in order}

    def _enrol(self, track: Track, dimensions: int) -> None:
        found, typical = track.enrolment(dimensions)
        tolerance = _SAME_TRANSPONDER * typical

        def is_like(known: Fingerprints | None) -> bool:
            return known is not None and distance_between(known, found) < tolerance

        if track.era != self.gallery.era:
            track.current, track.spare, track.era = found, None, self.gallery.era
        elif track.current is None or is_like(track.current):
            track.current = found
        elif is_like(track.spare):
            track.current, track.spare = found, track.current
        elif track.spare is None:
            track.current, track.spare = found, track.current
            self._notice(
                f"{track.name} is back with another transmitter, taken as its second transponder"
            )
        else:  # a third is not enrolled, so its next bursts are abnormal
            track.log_scale = 0.0

    def _note_receiver(self, sample_rate: float) -> None:
        if sample_rate != self._sample_rate and not math.isnan(sample_rate):
            self._sample_rate = sample_rate
            settings = {**self._receiver, "sample_rate": round(sample_rate)}
            if self.gallery.receiver not in (None, settings):
                self._begin_era("its settings differ from the gallery's", math.inf)
            self.gallery.receiver = settings

    def _begin_era(self, reason: str, now: float) -> None:
        """Have every track enrol again, but for those that were already under attack."""
        self.gallery.era += 1
        for track in self.gallery.tracks.values():
            if track.suspicion >= _CHECK_RECEIVER and now - track.suspect_since > _SITE_CHECK_S * 2:
                track.era = self.gallery.era
            else:
                track.start_enrolling()
        self._findings.append({"event": "receiver_change", "reason": reason})

    def _check_site(self, now: float) -> None:
        self._last_check = now
        for group in site_checks.shared_transmitters(self.gallery.heard_since(now - _ACTIVE_S)):
            first_seen = min(track.first_seen for track in group.tracks)
            self._findings.append(
                {
                    "event": SHARED_TRANSMITTER,
                    "tracks": sorted(track.name for track in group.tracks),
                    "chance_per_day": group.chance_per_day,
                    "age": min(now - first_seen, NEW_VISIT_S),
                }
            )
        try:
            self.gallery.save()
            self._is_storage_failing = False
        except StorageError as error:  # the watch goes on from memory
            if not self._is_storage_failing:
                self._notice(str(error))
            self._is_storage_failing = True

    def _notice(self, text: str) -> None:
        self._findings.append({"event": "notice", "text": text})

    def _attach_findings(self, column: np.ndarray, index: int) -> None:
        if self._findings:
            column[index] = json.dumps(json.loads(column[index] or "[]") + self._findings)
            self._findings = []

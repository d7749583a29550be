# SPDX-License-Identifier: GPL-3.0-or-later
"""Holds each burst against the fingerprints enrolled for the identity that it claims."""

import json
import math
import time
from pathlib import Path
from typing import Any

import numpy as np

from rfosr_gr.adsb.claims import track_names
from rfosr_gr.adsb.features import MEASUREMENTS
from rfosr_gr.core import site_checks
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.calibration import SETTLED_BURSTS, SNR_BIN_DB, SNR_BINS, evidence_for
from rfosr_gr.core.errors import InputError, StorageError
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
from rfosr_gr.core.track import ENROLMENT_BURSTS, Fingerprints, Track

MIN_SNR_DB = 8.0
NEW_VISIT_S = 1200.0  # long enough to have landed and switched to the other transponder

_DEFAULT_SPREAD = 0.05  # for a model that predicts none
_SILENCE_S = 20.0
_LEAST_DISTANCE = 1e-7
_RECENT_WEIGHT = 2.0  # a lone burst is a worse reference than a centroid
_SAME_TRANSPONDER = 3.0  # typical distances between the fingerprints of two visits

# Suspicion is a CUSUM of the evidence, in nats.
_SUSPECT, _CHECK_RECEIVER, _MOST_SUSPICION = 5.0, 8.0, 30.0
_SITE_CHECK_S, _ACTIVE_S = 2.0, 10.0

Judgement = tuple[str, float, float]  # verdict, distance, evidence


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
        self._dimensions = 0
        self._last_check = -math.inf
        self._is_storage_failing = False
        self._findings: list[Event] = []

    def process(self, bursts: Bursts) -> Bursts:
        if "embedding" not in bursts:
            raise InputError("the bursts have no embedding; put the classifier before the detector")
        self._note_receiver(bursts.sample_rate)
        embeddings = bursts["embedding"]
        embeddings = embeddings / (np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-30)
        self._dimensions = embeddings.shape[1]
        points = np.hstack([embeddings, bursts["measurements"]])
        snr_db = np.nan_to_num(bursts["snr_db"], nan=99)
        is_sound = (snr_db >= MIN_SNR_DB) & np.isfinite(points).all(axis=1) & embeddings.any(axis=1)
        is_sound &= ~(bursts["overlapped"] | bursts["clipped"] | bursts["cut_short"])
        names = track_names(bursts) if self._names else bursts["identity"].tolist()
        # A recording with no date is taken as made just now.
        times = (bursts.epoch.unix() or self._started) + np.nan_to_num(bursts["t"])
        spreads = np.maximum(np.nan_to_num(bursts["spread"], nan=_DEFAULT_SPREAD), 1e-5)
        snr_bins = np.clip(snr_db // SNR_BIN_DB, 0, SNR_BINS - 1).astype(int)

        judgements, findings = [], [""] * len(bursts)
        details = zip(
            names, *(each.tolist() for each in (is_sound, times, spreads, snr_bins)), strict=True
        )
        for index, (name, sound, now, spread, snr_bin) in enumerate(details):
            if not 0 <= now - self._last_check < _SITE_CHECK_S:
                self._check_site(now)
            if sound and name:
                judgements.append(
                    self._judge(self._visited(name, now), points[index], spread, snr_bin)
                )
            else:
                judgements.append((UNRELIABLE, math.nan, math.nan))
            if self._findings:
                findings[index], self._findings = json.dumps(self._findings), []
        bursts["verdict"], bursts["distance"], bursts["evidence"] = zip(*judgements, strict=True)
        bursts["track"], bursts["findings"] = names, findings
        return bursts

    def _visited(self, name: str, now: float) -> Track:
        track = self.gallery.tracks.get(name) or self.gallery.admit(name, now)
        silence = now - track.last_seen
        is_outdated = track.era != self.gallery.era and not track.is_enrolling
        if silence > NEW_VISIT_S or is_outdated:
            track.start_enrolling()
        elif silence > _SILENCE_S:
            track.loosen()
        track.last_seen = now
        track.bursts += 1
        return track

    def _judge(self, track: Track, point: np.ndarray, spread: float, snr_bin: int) -> Judgement:
        site, embedding = self.gallery.calibration, point[: self._dimensions]
        track.latest = point = point.copy()  # a view would keep the whole batch alive
        spread *= site.factor(snr_bin, 0 if track.is_enrolling else track.experience)
        if track.current is None:
            self._enrol(track, point, spread)
            return LEARNING, math.nan, math.nan

        distance = max(1 - max(track.current.centroids.dot(embedding).tolist()), _LEAST_DISTANCE)
        site_log_ratio = math.log(distance / spread)
        log_ratio = site_log_ratio - track.log_scale
        excess = log_ratio - site.cut_offs[snr_bin]
        if track.is_enrolling:
            self._enrol(track, point, spread)
            return (CONSISTENT if excess <= 0 else LEARNING), distance, math.nan

        if excess > -1:  # echoes change gradually, and a takeover at once
            nearest = max(_RECENT_WEIGHT * track.distance_to_recent(embedding), _LEAST_DISTANCE)
            excess += min(math.log(nearest / distance), 0)
        evidence = evidence_for(excess)
        if track.suspicion < _SUSPECT and track.experience >= SETTLED_BURSTS:
            site.observe(snr_bin, site_log_ratio, log_ratio)
        if evidence > 0 or track.suspicion > 0:
            self._suspect(track, point, evidence)
        if track.is_enrolling:  # this burst showed that the receiver has changed
            return LEARNING, distance, math.nan
        if excess > 0:
            return ABNORMAL, distance, evidence
        if track.suspicion < _SUSPECT:
            track.trust(point, spread, distance)
        return CONSISTENT, distance, evidence

    def _suspect(self, track: Track, point: np.ndarray, evidence: float) -> None:
        now, before = track.last_seen, track.suspicion
        track.suspicion = min(max(before + evidence, 0.0), _MOST_SUSPICION)
        if not (before and track.suspicion):
            track.suspect_since, track.challenger = now, None
        if evidence <= 0:
            return
        track.challenge(point, self._dimensions)
        if track.suspicion < _SUSPECT:
            return
        track.lessons.clear()  # what led up to this may be the spoofer's too
        if before >= _MOST_SUSPICION - _SUSPECT:  # the alarm is long out
            return
        if track.suspicion >= _CHECK_RECEIVER and site_checks.has_receiver_changed(
            track, self.gallery.heard_since(track.suspect_since), has_carrier=bool(self._names)
        ):
            self._begin_era("many tracks moved at once", now)
        else:
            self._findings.append({"event": "moved", "moved": self._moved(track)})

    def _moved(self, track: Track) -> dict[str, float]:
        """The measurements that moved beyond their scatter, furthest first; at least one."""
        shifts = track.challenger_shifts()[: len(self._names)]
        sizes = np.abs(shifts) / (track.scatter[: len(self._names)] + 1e-6)
        order = np.argsort(-sizes)[: max(int((sizes > 3).sum()), 1)]
        return {self._names[index]: float(f"{shifts[index]:.3g}") for index in order}

    def _enrol(self, track: Track, point: np.ndarray, spread: float) -> None:
        track.lessons.append((point, spread, 0.0))
        if len(track.lessons) < ENROLMENT_BURSTS:
            return
        found = track.enrolment(self._dimensions)
        tolerance = _SAME_TRANSPONDER * max(track.typical_distance, spread)

        def is_like(known: Fingerprints | None) -> bool:
            return known is not None and known.distance_to(found) < tolerance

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
        active = self.gallery.heard_since(now - _ACTIVE_S)
        self._findings += [
            {
                "event": SHARED_TRANSMITTER,
                "tracks": sorted(track.name for track in group.tracks),
                "chance_per_day": group.chance_per_day,
                "age": now
                - max(min(track.first_seen for track in group.tracks), now - NEW_VISIT_S),
            }
            for group in site_checks.shared_transmitters(active)
        ]
        try:
            self.gallery.save()
            self._is_storage_failing = False
        except StorageError as error:  # the watch goes on from memory
            if not self._is_storage_failing:
                self._notice(str(error))
            self._is_storage_failing = True

    def _notice(self, text: str) -> None:
        self._findings.append({"event": "notice", "text": text})

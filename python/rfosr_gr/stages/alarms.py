# SPDX-License-Identifier: GPL-3.0-or-later
"""Verdicts in, alarms out, as quickly as the false-alarm budget allows."""

import json
import math
from itertools import islice

import numpy as np

from rfosr_gr.core import sequential
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.keys import (
    ABNORMAL,
    CONSISTENT,
    LEARNING,
    SHARED_TRANSMITTER,
    TAKEOVER,
    UNKNOWN_TRANSMITTER,
    Event,
)
from rfosr_gr.stages.incidents import Incident, Incidents

METHODS = ("graded", "bernoulli", "ewma", "window")

_MAX_STREAMS = 16384
_DAY_S = 86400.0
_PRIOR_BURSTS, _PRIOR_S = 100, 5.0  # steadies the first estimates of the site's burst rate
_WINDOW_BURSTS = 50


class AlarmDetector:
    """Adds `statistic` and `alarm`, and returns the events that the bursts bring about.

    Unless a `threshold` is given, a CUSUM's follows from the budget and the site's burst rate. For
    EWMA it is the width in standard deviations, and for the window the share of abnormal bursts.
    """

    def __init__(
        self,
        alarms_per_day: float = 1.0,
        method: str = "graded",
        per_identity: bool = True,
        threshold: float | None = None,
        tpr: float = 0.95,
        fpr: float = 0.2,
    ) -> None:
        if method not in METHODS:
            raise InputError(f"the method is one of {', '.join(METHODS)}, not {method!r}")
        if threshold is not None and not threshold > 0:
            raise InputError(f"the threshold must be positive, not {threshold}")
        sequential.check_rates(tpr, fpr)
        self.alarms_per_day = alarms_per_day
        self._method, self._per_identity, self._rates = method, per_identity, (tpr, fpr)
        self._test: sequential.SequentialTest
        if method == "ewma":
            self._test = sequential.Ewma(fpr, width=threshold or 4.0)
        elif method == "window":
            self._test = sequential.SlidingWindow(_WINDOW_BURSTS, threshold or 0.7)
        else:
            self._test = sequential.Cusum(threshold or float(self._budgeted(0, 0.0)))
        self._follows_budget = threshold is None and isinstance(self._test, sequential.Cusum)
        self._states: dict[str, list] = {}  # the least lately heard first
        self._moved: dict[str, dict[str, float]] = {}
        self._incidents = Incidents()
        self._judged, self._first_t = 0, math.nan

    @property
    def alarms_per_day(self) -> float:
        return self._alarms_per_day

    @alarms_per_day.setter
    def alarms_per_day(self, budget: float) -> None:
        if not 0 < budget < math.inf:
            raise InputError(f"the false alarms a day must be a positive number, not {budget}")
        self._alarms_per_day = budget

    @property
    def threshold(self) -> float:
        return self._test.threshold

    def process(self, bursts: Bursts) -> list[Event]:
        if not len(bursts):
            return []
        bursts.require("verdict", "abnormality detector")
        times, values = np.nan_to_num(bursts["t"]), self._values(bursts)
        names = bursts["track" if "track" in bursts else "identity"].tolist()
        streams = names if self._per_identity else [""] * len(names)
        thresholds = self._thresholds(times, np.isfinite(values))

        places = {stream: place for place, stream in enumerate(dict.fromkeys(streams))}
        states = [self._states.pop(stream, []) or self._test.new_state() for stream in places]
        indices = np.array([places[stream] for stream in streams])
        seen = sequential.Observations(indices, values, times, thresholds)
        statistics, onsets = self._test.update(states, seen).T
        self._states.update(zip(places, states, strict=True))
        for stream in list(islice(self._states, max(len(self._states) - _MAX_STREAMS, 0))):
            del self._states[stream]
            self._moved.pop(stream, None)

        bursts["statistic"], bursts["alarm"] = statistics, np.zeros(len(bursts), bool)
        if self._incidents or (statistics > thresholds).any() or any(bursts["findings"]):
            self._follow_incidents(bursts, names, streams, seen, onsets)
        return self._incidents.take_events()

    def _follow_incidents(
        self,
        bursts: Bursts,
        names: list[str],
        streams: list[str],
        seen: sequential.Observations,
        onsets: np.ndarray,
    ) -> None:
        incidents, kind = self._incidents, TAKEOVER if "track" in bursts else UNKNOWN_TRANSMITTER
        statistics, is_alarmed = bursts["statistic"], bursts["alarm"]
        levels, is_at_rest = statistics / seen.thresholds, statistics <= self._test.resting
        columns = (seen.times, seen.values, levels, is_at_rest, bursts["findings"])
        rows = zip(streams, *(column.tolist() for column in columns), strict=True)
        for index, (stream, t, value, level, rests, findings) in enumerate(rows):
            incidents.expire(t)
            if findings:
                self._take_findings(json.loads(findings), stream, t)
            if not math.isnan(value):
                incidents.follow(stream, t, level, rests)
            if level > 1 and value > 0:
                details = {"onset": float(onsets[index]), "moved": self._moved.get(stream, {})}
                incidents.open(
                    stream, Incident(kind, {names[index]}, t, level=level, details=details)
                )
            is_alarmed[index] = stream in incidents.by_stream

    def _values(self, bursts: Bursts) -> np.ndarray:
        """What the test takes. A burst that could not be judged is NaN: missing, not normal."""
        verdicts = bursts["verdict"]
        is_abnormal = verdicts == ABNORMAL
        if self._method == "graded" and "evidence" in bursts:
            values = bursts["evidence"].copy()
        else:
            is_cusum = isinstance(self._test, sequential.Cusum)
            values = (
                sequential.bernoulli_evidence(is_abnormal, *self._rates)
                if is_cusum
                else is_abnormal
            )
            values = np.where(is_abnormal | (verdicts == CONSISTENT), values, np.nan)
        if self._per_identity and isinstance(self._test, sequential.Cusum):
            values[verdicts == LEARNING] = -np.inf  # a track that enrols again starts from zero
        return values

    def _thresholds(self, times: np.ndarray, is_judged: np.ndarray) -> np.ndarray:
        if not self._follows_budget:
            return np.full(len(times), self._test.threshold)
        if math.isnan(self._first_t):
            self._first_t = times[0]
        judged = self._judged + np.cumsum(is_judged)
        thresholds = self._budgeted(judged, np.maximum(times - self._first_t, 0))
        self._judged, self._test.threshold = int(judged[-1]), float(thresholds[-1])
        return thresholds

    def _budgeted(self, judged: np.ndarray | int, elapsed: np.ndarray | float) -> np.ndarray:
        """Half of the budget goes to this test, and half to shared transmitters."""
        bursts_per_day = (judged + _PRIOR_BURSTS) / (elapsed + _PRIOR_S) * _DAY_S
        return sequential.threshold_for_interval(bursts_per_day / (self.alarms_per_day / 2))

    def _take_findings(self, findings: list[Event], stream: str, t: float) -> None:
        for finding in findings:
            if finding["event"] == "moved":
                self._moved[stream] = finding["moved"]
            elif finding["event"] != SHARED_TRANSMITTER:
                self._incidents.report({"event": finding["event"], "t": t, **finding})
            elif finding["chance_per_day"] < self.alarms_per_day / 2:
                onset = round(max(t - finding["age"], 0), 3)
                self._incidents.see_group(set(finding["tracks"]), t, onset)

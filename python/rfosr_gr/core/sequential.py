# SPDX-License-Identifier: GPL-3.0-or-later
"""Sequential tests that turn a run of noisy verdicts into one alarm."""

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from rfosr_gr import _kernels
from rfosr_gr.core.errors import InputError

_HEADROOM = 1.5  # a CUSUM statistic is held under this many thresholds


def check_rates(tpr: float, fpr: float) -> None:
    if not 0 < fpr < tpr < 1:
        raise InputError(f"the rates must satisfy 0 < fpr < tpr < 1, not fpr {fpr}, tpr {tpr}")


def bernoulli_evidence(abnormal: np.ndarray, tpr: float, fpr: float) -> np.ndarray:
    """The log-likelihood ratio of binary verdicts (Liu's equations 6 to 11), with 1 = abnormal."""
    check_rates(tpr, fpr)
    return np.where(abnormal, math.log(tpr / fpr), math.log((1 - tpr) / (1 - fpr)))


def threshold_for_interval(bursts_between_false_alarms: Any) -> Any:
    """Lorden's bound: independent bursts give a false alarm at most once in exp(threshold)."""
    return np.log(np.maximum(bursts_between_false_alarms, math.e))


def expected_delay(threshold: float, tpr: float, fpr: float) -> float:
    """Mean bursts from a change to the alarm, for a Bernoulli CUSUM that was at zero."""
    up, down = bernoulli_evidence(np.array([True, False]), tpr, fpr)
    # Follow the whole distribution of the statistic, on a grid, until it has all crossed.
    cells = 4000
    rise, fall = (max(round(abs(step) / threshold * cells), 1) for step in (up, down))
    waiting, delay = np.zeros(cells + 1), 0.0
    waiting[0] = 1
    while (remaining := waiting.sum()) > 1e-6:
        delay += remaining
        moved = np.zeros_like(waiting)
        moved[rise:] = tpr * waiting[:-rise]
        moved[:-fall] += (1 - tpr) * waiting[fall:]
        moved[0] += (1 - tpr) * waiting[:fall].sum()
        waiting = moved
    return float(delay)


class Observations(NamedTuple):
    streams: np.ndarray  # whose each one is, as an index into the states
    values: np.ndarray  # NaN is a missing observation
    times: np.ndarray
    thresholds: np.ndarray


class SequentialTest(ABC):
    """One test a stream. A stream's state is a list that starts with its statistic and onset."""

    threshold: float
    resting = 0.0  # an incident is over when the statistic is back at this level

    def new_state(self) -> list:
        return [self.resting, 0.0]

    @abstractmethod
    def update(self, states: list[list], seen: Observations) -> np.ndarray:
        """Advance the states, and return the (statistic, onset) after each observation."""

    def first_alarm(self, values: np.ndarray) -> int:
        """The index at which one stream first passes the threshold, or -1."""
        times = np.arange(len(values), dtype=float)
        streams, thresholds = np.zeros(len(values), np.int64), np.full(len(values), self.threshold)
        seen = Observations(streams, np.asarray(values, float), times, thresholds)
        trace = self.update([self.new_state()], seen)
        passed = np.flatnonzero(trace[:, 0] > self.threshold)
        return int(passed[0]) if len(passed) else -1


class Cusum(SequentialTest):
    """Page's test on log-likelihood ratios."""

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    def update(self, states: list[list], seen: Observations) -> np.ndarray:
        rows = np.array(states)
        trace = _kernels.cusum(
            seen.values, seen.times, _HEADROOM * seen.thresholds, seen.streams, rows
        )
        for state, row in zip(states, rows.tolist(), strict=True):
            state[:] = row
        return trace


class _Average(SequentialTest):
    """A running average of binary verdicts."""

    @abstractmethod
    def _after(self, state: list, value: float) -> float: ...

    def update(self, states: list[list], seen: Observations) -> np.ndarray:
        trace = []
        for stream, value, t in zip(*(column.tolist() for column in seen[:3]), strict=True):
            state = states[stream]
            if not math.isnan(value):
                state[:2] = self._after(state, value), t if state[0] <= self.resting else state[1]
            trace.append(state[:2])
        return np.array(trace).reshape(-1, 2)


class Ewma(_Average):
    """An exponentially weighted average, against a limit `width` standard deviations up."""

    def __init__(
        self, false_positive_rate: float, smoothing: float = 0.15, width: float = 3.0
    ) -> None:
        self.resting, self._smoothing = false_positive_rate, smoothing
        variance = false_positive_rate * (1 - false_positive_rate) * smoothing / (2 - smoothing)
        self.threshold = false_positive_rate + width * math.sqrt(variance)

    def _after(self, state: list, value: float) -> float:
        return state[0] + self._smoothing * (value - state[0])


class SlidingWindow(_Average):
    """The share of abnormal verdicts among the last `length`."""

    def __init__(self, length: int, fraction: float = 0.7) -> None:
        self._length, self.threshold, self.resting = length, fraction, fraction / 2

    def new_state(self) -> list:
        return [0.0, 0.0, deque(maxlen=self._length)]

    def _after(self, state: list, value: float) -> float:
        state[2].append(value)
        return sum(state[2]) / self._length

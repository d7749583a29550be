# SPDX-License-Identifier: GPL-3.0-or-later
"""How soon each sequential test notices an unknown transmitter, against how often it cries wolf."""

from typing import Any

import numpy as np

from rfosr_gr.core.sequential import Cusum, Ewma, SequentialTest, SlidingWindow, bernoulli_evidence

_RUNS = 30
_QUIET_BURSTS, _PATIENCE_BURSTS = 4000, 400  # how long a run waits for a false and a true alarm
_BLOCK = 16  # adjacent verdicts are drawn together, as their errors go together


def delay_curves(
    known: np.ndarray, unknown: np.ndarray, calibration: dict[str, Any]
) -> dict[str, list[dict[str, Any]]] | None:
    """From which bursts of known and of unknown transmitters were abnormal, in stored order."""
    if not (len(known) and len(unknown)):
        return None
    tpr, fpr = calibration["tpr"], calibration["fpr"]
    random = np.random.default_rng(0)
    quiet = _resampled(known, _QUIET_BURSTS, random)
    changed = _resampled(unknown, _PATIENCE_BURSTS, random)
    evidence = bernoulli_evidence(quiet, tpr, fpr), bernoulli_evidence(changed, tpr, fpr)
    return {
        "CUSUM": [_point(Cusum(h), h, *evidence) for h in (1, 2, 4, 6, 8, 10, 15)],
        "EWMA": [_point(Ewma(fpr, width=width), width, quiet, changed) for width in (2, 3, 4, 6)],
        "sliding window": [_point(SlidingWindow(n), n, quiet, changed) for n in (2, 3, 5, 8, 12)],
    }


def mean_wait(test: SequentialTest, runs: np.ndarray) -> float | None:
    """Bursts watched for each alarm, a run ending at its first; None if there never was one."""
    alarms = np.array([test.first_alarm(run) for run in runs])
    watched = np.where(alarms < 0, runs.shape[1], alarms + 1).sum()
    return float(watched / (alarms >= 0).sum()) if (alarms >= 0).any() else None


def _point(
    test: SequentialTest, setting: float, quiet: np.ndarray, changed: np.ndarray
) -> dict[str, Any]:
    return {
        "setting": setting,
        "bursts_between_false_alarms": mean_wait(test, quiet),
        "bursts_watched": quiet.size,
        "delay": mean_wait(test, changed),
    }


def _resampled(verdicts: np.ndarray, length: int, random: np.random.Generator) -> np.ndarray:
    starts = random.integers(len(verdicts), size=(_RUNS, length // _BLOCK, 1))
    return verdicts.take(starts + np.arange(_BLOCK), mode="wrap").reshape(_RUNS, -1)

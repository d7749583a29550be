# SPDX-License-Identifier: GPL-3.0-or-later
"""The default features: physical measurements of any radio, set up by a survey of its bursts."""

import base64
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.moments import band_shares, noise_share, payload_moments, switch_on
from rfosr_gr.core.preamble import PreambleModel, cut

NOISE_COLUMN = 0
"""Holds the noise power beside the signal's: it says how far to trust the other columns."""
CARRIER_COLUMN = 1  # where there is a preamble

SEARCH = 128  # samples by which a preamble may come later than it did in the survey
_LONGEST_SILENCE = 8192  # samples before a burst proper
_SAMPLES_AT_ONCE = 1 << 16  # small enough to stay in the cache


def hardware_features(
    bursts: Bursts,
    length: int,
    preamble: dict[str, Any] | None = None,
    payload: dict[str, Any] | None = None,
) -> np.ndarray:
    """Measure the first `length` samples after switch-on: the preamble, the payload or both."""
    step = max(_SAMPLES_AT_ONCE // length, 1)
    parts = [
        _measure(*active_rows(bursts.take(slice(start, start + step)), length), preamble, payload)
        for start in range(0, len(bursts), step)
    ]
    return np.concatenate(parts).astype(np.float32)


def active_rows(bursts: Bursts, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Each burst from its switch-on, at unit power, and how many samples it stays on for."""
    rows = bursts.padded(int(np.clip(bursts.lengths.max(), 1, length + _LONGEST_SILENCE)))
    rows = np.nan_to_num(rows, posinf=0, neginf=0)
    rows /= abs(rows).max(axis=1, keepdims=True) + np.float32(1e-30)
    smooth = uniform_filter1d(abs(rows) ** 2, 8, axis=1)
    typical = (smooth**2).sum(axis=1) / (smooth.sum(axis=1) + 1e-30)  # silence does not lower it
    is_on = smooth >= 0.3 * typical[:, None]
    start = is_on.argmax(axis=1)
    count = np.minimum(rows.shape[1] - is_on[:, ::-1].argmax(axis=1) - start, length)
    return _normalised(cut(rows, start, length), count), count


def pack(samples: np.ndarray) -> str:
    """Samples as text, for a manifest."""
    return base64.b64encode(samples.astype("<c8").tobytes()).decode()


def unpack(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), "<c8")


@lru_cache(maxsize=4)
def _preamble_model(samples: str, reach: int, baseband: float) -> PreambleModel:
    return PreambleModel(unpack(samples), reach, baseband)


def _measure(
    rows: np.ndarray,
    count: np.ndarray,
    preamble: dict[str, Any] | None,
    payload: dict[str, Any] | None,
) -> np.ndarray:
    columns = []
    if preamble:
        model = _preamble_model(preamble["samples"], preamble["reach"], preamble["baseband"])
        fit = model.fit(rows[:, : preamble["start"] + len(model.preamble) + SEARCH])
        amounts, noise = model.distortions(fit)
        columns += [noise, fit.carrier, amounts.real, amounts.imag, band_shares(fit.aligned)]
    if payload:
        start, stop = payload["span"]
        count = np.clip(count - start, 1, stop - start)
        body = _normalised(rows[:, start:stop], count)
        bands = band_shares(body)
        if not preamble:
            columns.append(noise_share(bands))
            columns += [switch_on(rows)] * (start == 0)
        columns += [bands, payload_moments(body, count, payload["order"], payload["lag"])]
    return np.column_stack(columns)


def _normalised(rows: np.ndarray, count: np.ndarray) -> np.ndarray:
    rows = rows * (np.arange(rows.shape[1]) < count[:, None])
    power = (abs(rows) ** 2).sum(axis=1) / count
    return rows / np.sqrt(power + 1e-30).astype(np.float32)[:, None]

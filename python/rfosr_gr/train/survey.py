# SPDX-License-Identifier: GPL-3.0-or-later
"""Learn from a sample of bursts what kind of signal they are, and so how to measure them."""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.hardware import SEARCH, active_rows, pack, unpack
from rfosr_gr.core.moments import LINE_ORDERS, strongest_line
from rfosr_gr.core.preamble import Fit, PreambleModel, cut, derotate
from rfosr_gr.train.corpus import affordable, balanced_sample

_LONGEST_BURST, _LONGEST_PREAMBLE = 16384, 4096  # samples that are measured
_SHORTEST_PART = 48  # samples; a shorter preamble or payload tells too little
_SURVEY_BURSTS, _TRIAL_BURSTS = 512, 64
_SMOOTHING = 16  # samples


class _Preamble(NamedTuple):
    samples: np.ndarray
    start: int


def survey_sample(bursts: Bursts, classes: np.ndarray, seed: int = 0) -> Bursts:
    count = affordable(bursts, _SURVEY_BURSTS)
    return bursts.take(balanced_sample(classes, count, np.random.default_rng(seed)))


def survey(sample: Bursts) -> tuple[dict[str, Any], bool]:
    """The parameters of the `hardware` features, and whether they must cover identifying bits."""
    length = int(np.clip(np.median(sample.lengths), 2 * _SHORTEST_PART, _LONGEST_BURST))
    rows, count = active_rows(sample, length)
    parameters: dict[str, Any] = {"length": length}
    labels = np.unique(sample["identity"], return_inverse=True)[1]
    usable = np.arange(length) < np.median(count)
    if preamble := _find_preamble(rows[:, : int(np.median(count))]):
        parameters["preamble"] = _describe_preamble(rows, labels, preamble)
    usable[: payload_start(parameters)] = False

    start, stop = _longest_run(usable & ~_tells_identity(rows, labels))
    reads_bits = stop - start < _SHORTEST_PART and not preamble
    if reads_bits:
        start, stop = 0, length
    if stop - start >= _SHORTEST_PART:
        parameters["payload"] = {"span": [start, stop], **_describe_payload(rows[:, start:stop])}
    return parameters, reads_bits


def payload_start(parameters: dict[str, Any]) -> int:
    """The first sample that is clear of the preamble, if there is one."""
    preamble = parameters.get("preamble")
    return preamble["start"] + len(unpack(preamble["samples"])) + _SMOOTHING if preamble else 0


def _find_preamble(rows: np.ndarray) -> _Preamble | None:
    """The longest stretch that all bursts share, but for their channels."""
    learning, checking = rows[:_TRIAL_BURSTS:2], rows[1:_TRIAL_BURSTS:2]
    longest = min(rows.shape[1], _LONGEST_PREAMBLE)
    if longest < _SHORTEST_PART:
        return None
    lengths = {min(128 << doubling, longest) for doubling in range(6)}
    found = [
        _shared_part(checking, _averaged(learning, seed[:length], 0))
        for length in sorted(lengths)
        for seed in learning[:3]
    ]
    best = max(found, key=lambda preamble: len(preamble.samples))
    if len(best.samples) < _SHORTEST_PART:
        return None
    return _Preamble(_averaged(rows, best.samples, best.start), best.start)


def _fit(rows: np.ndarray, samples: np.ndarray, start: int) -> Fit:
    return PreambleModel(samples, _reach(samples)).fit(rows[:, : start + len(samples) + SEARCH])


def _averaged(rows: np.ndarray, samples: np.ndarray, start: int) -> np.ndarray:
    """Improve a guess at the preamble, by lining the bursts up on it and taking their mean."""
    for _ in range(3):
        fit = _fit(rows, samples, start)
        aligned = derotate(cut(rows, fit.start, len(samples)), fit.carrier)
        mean = np.exp(-1j * np.angle(aligned @ samples.conj())) @ aligned
        mean = derotate(mean[None], -np.median(fit.carrier)[None])[0]
        samples = mean / np.sqrt(np.mean(abs(mean) ** 2) + 1e-30)
    return samples


def _shared_part(rows: np.ndarray, samples: np.ndarray) -> _Preamble:
    fit, reach = _fit(rows, samples, 0), _reach(samples)
    unexplained, heard = (
        uniform_filter1d(np.mean(abs(part) ** 2, axis=0), _SMOOTHING)
        for part in (fit.residual, fit.aligned)
    )
    is_shared = np.pad(unexplained < unexplained.min() + 0.15, reach, "edge")
    start, stop = _longest_run(is_shared)
    inner = slice(max(start - reach, 0), max(stop - reach, 0))
    if heard[inner].sum() <= 3 * unexplained[inner].sum():
        return _Preamble(samples[:0], 0)
    return _Preamble(samples[start:stop], start)


def _reach(samples: np.ndarray) -> int:
    """Enough for echoes of six times the signal's own resolution, if the preamble can spare it."""
    power = abs(fft.fft(samples)) ** 2
    spread = 1 - abs(fft.ifft(power)[1]) / (power.sum() / len(power) + 1e-30)
    bandwidth = min(np.sqrt(6 * max(spread, 1e-9)) / np.pi, 1)  # of the sample rate, were it flat
    return int(np.clip(6 / bandwidth, 2, min(len(samples) // 16, 48)))


def _describe_preamble(rows: np.ndarray, labels: np.ndarray, preamble: _Preamble) -> dict[str, Any]:
    """The mean burst keeps the mean carrier offset. Leakage and IQ imbalance show where that is:
    the one lies at the carrier, and the other is mirrored about it."""
    samples, reach = preamble.samples, _reach(preamble.samples)
    fit = _fit(rows, samples, preamble.start)
    clean = fit.aligned - fit.residual
    size = 16 * len(samples)
    phase = np.exp(-1j * np.angle(fit.aligned @ samples[reach:-reach].conj()))[:, None]
    members = np.eye(labels.max() + 1)[labels].T
    leakage, image = (
        (abs(fft.fft(members @ part, size)) ** 2).sum(axis=0)
        for part in (fit.residual * phase, fit.residual * clean * phase**2)
    )
    near = np.arange(-size // 16, size // 16)
    strength = leakage[near] + image[2 * near]
    best = near[strength.argmax()] if strength.max() > 4 * np.median(strength) else 0
    return {
        "samples": pack(samples),
        "start": preamble.start,
        "reach": reach,
        "baseband": 2 * np.pi * int(best) / size,
    }


def _tells_identity(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The samples at which each transmitter always sends the same: its address, most likely."""
    steps = rows[:, 1:] * rows[:, :-1].conj()
    steps *= np.exp(-1j * np.angle(steps.sum(axis=1, keepdims=True)))  # less the carrier offset
    members = np.eye(labels.max() + 1)[labels].T
    sizes = members.sum(axis=1, keepdims=True)
    shares = []
    for values in (abs(steps), steps.imag):
        within = ((values - (members @ values / sizes)[labels]) ** 2).sum(axis=0)
        within /= max(len(rows) - len(sizes), 1)
        total = values.var(axis=0, ddof=1)
        explained, total = (uniform_filter1d(part, _SMOOTHING) for part in (total - within, total))
        shares.append(explained / (total + 1e-12))
    tells = np.append(np.max(shares, axis=0) > 0.25, False)
    return uniform_filter1d(tells.astype(float), 2 * _SMOOTHING) > 1e-6


def _describe_payload(rows: np.ndarray) -> dict[str, int]:
    count = np.full(len(rows), rows.shape[1])
    clarity = [
        np.median(
            strongest_line(rows**order, count)[1]
            / np.sqrt(np.mean(abs(rows) ** (2 * order), axis=1) + 1e-30)
        )
        for order in LINE_ORDERS
    ]
    # A repeat, such as a cyclic prefix, is a peak of the autocorrelation beyond its main lobe.
    spectra = abs(fft.fft(rows, 2 * rows.shape[1])) ** 2
    repeats = abs(fft.ifft(spectra)[:, : rows.shape[1] // 2]).mean(axis=0)
    prominence = repeats - np.minimum.accumulate(repeats)
    return {"order": LINE_ORDERS[np.argmax(clarity)], "lag": max(int(prominence.argmax()), 1)}


def _longest_run(flags: np.ndarray) -> tuple[int, int]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    start, stop = max(edges, key=lambda run: run[1] - run[0], default=(0, 0))
    return int(start), int(stop)

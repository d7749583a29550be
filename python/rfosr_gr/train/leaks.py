# SPDX-License-Identifier: GPL-3.0-or-later
"""Could the labels be had from something other than the hardware, and does the model do so?"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from rfosr_gr.adsb.features import MEASUREMENTS, mode_s_features
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.hardware import CARRIER_COLUMN, active_rows, hardware_features
from rfosr_gr.core.moments import LINE_ORDERS, strongest_line
from rfosr_gr.train import corpus
from rfosr_gr.train.augment import with_rows
from rfosr_gr.train.metrics import Judged
from rfosr_gr.train.mode_s import bit_cells, is_mode_s, respelt
from rfosr_gr.train.survey import payload_start, survey, survey_sample

_CHECKED_BURSTS = 1500
_DECIDED_SAMPLES = 512


def leak_checks(
    bursts: Bursts, judged: Judged, classify: Callable[[Bursts], np.ndarray]
) -> dict[str, Any] | None:
    """Accuracies on known transmitters. `classify` gives the model's best class for each burst.

    A name ending in `only` is a small classifier, cross-validated on these bursts, that sees
    nothing else. The others are the model's, on bursts altered in that way.
    """
    known = np.flatnonzero(judged.classes >= 0)
    known = known[np.bincount(judged.classes[known])[judged.classes[known]] >= corpus.LEAST_BURSTS]
    present, classes = np.unique(judged.classes[known], return_inverse=True)
    if len(present) < 2:
        return None
    random = np.random.default_rng(0)
    count = corpus.affordable(bursts, _CHECKED_BURSTS)
    chosen = known[np.sort(corpus.balanced_sample(classes, count, random))]
    bursts, truth = bursts.take(chosen), judged.classes[chosen]
    classes = np.unique(truth, return_inverse=True)[1]
    folds = PredefinedSplit(corpus.folds_of(classes, corpus.sessions_of(bursts, classes)) % 2)

    def only(values: np.ndarray | None) -> float | None:
        if values is None:
            return None
        forest = ExtraTreesClassifier(20, min_samples_leaf=2, random_state=0)
        predicted = cross_val_predict(forest, values.reshape(len(bursts), -1), classes, cv=folds)
        return float(np.mean(predicted == classes))

    rows = [bursts.row(index) for index in range(len(bursts))]
    gains = 10 ** random.uniform(-0.5, 0.5, len(rows))
    relevelled = with_rows(bursts, [row * gain for row, gain in zip(rows, gains, strict=True)])
    is_adsb = is_mode_s(bursts)
    carrier, bits = _mode_s_clues(bursts) if is_adsb else _general_clues(bursts, classes)
    checks = {
        "chance": float(np.bincount(classes).max() / len(classes)),
        "model": float(np.mean(judged.predicted[chosen] == truth)),
        "carrier_only": only(carrier),
        "level_only": only(np.array([np.quantile(abs(row), 0.9) for row in rows])),
        "bits_only": only(bits),
        "level_changed": float(np.mean(classify(relevelled) == truth)),
        "addresses_swapped": None,
        "follows_address": None,
    }
    if is_adsb:
        swapped, donors = _swap_addresses(bursts, classes, carrier, random)
        predicted, has_donor = classify(swapped), classes[donors] != classes
        if has_donor.any():
            checks["addresses_swapped"] = float(np.mean((predicted == truth)[has_donor]))
            checks["follows_address"] = float(np.mean((predicted == truth[donors])[has_donor]))
    return checks


def _mode_s_clues(bursts: Bursts) -> tuple[np.ndarray, np.ndarray | None]:
    mode_s_features(bursts)
    carrier_khz = np.nan_to_num(bursts["measurements"][:, MEASUREMENTS.index("carrier_khz")])
    bits = np.array([np.resize(values, 112) for values in bit_cells(bursts)[0]])
    return 2e3 * np.pi * carrier_khz / bursts.sample_rate, bits


def _general_clues(bursts: Bursts, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """With no demodulator, the bits are hard decisions on the payload's envelope and frequency."""
    parameters, _ = survey(survey_sample(bursts, classes))
    start = payload_start(parameters)
    rows, count = active_rows(bursts, min(parameters["length"], start + _DECIDED_SAMPLES))
    if "preamble" in parameters:
        carrier = hardware_features(bursts, **parameters)[:, CARRIER_COLUMN]
    else:
        carrier = np.column_stack([strongest_line(rows**order, count)[0] for order in LINE_ORDERS])
    steps = rows[:, start + 1 :] * rows[:, start:-1].conj()
    steps *= steps.sum(axis=1, keepdims=True).conj()
    strength = abs(steps)
    decisions = np.hstack([strength > strength.mean(axis=1, keepdims=True), steps.imag > 0])
    return carrier, decisions if steps.shape[1] >= 16 else None


def _swap_addresses(
    bursts: Bursts, classes: np.ndarray, carrier: np.ndarray, random: np.random.Generator
) -> tuple[Bursts, np.ndarray]:
    """Each transmitter sends a frame of another's, the donor, parity and all."""
    bits, places = bit_cells(bursts)
    sizes = np.array([len(values) for values in bits])
    donors, rows = np.arange(len(bursts)), []
    for index in range(len(bursts)):
        if len(others := np.flatnonzero((classes != classes[index]) & (sizes == sizes[index]))):
            donors[index] = random.choice(others)
        wanted = bits[donors[index]]
        rows.append(respelt(bursts.row(index), places[index], bits[index], wanted, carrier[index]))
    swapped = with_rows(bursts, rows)
    swapped["frame"] = bursts["frame"][donors]
    return swapped, donors

# SPDX-License-Identifier: GPL-3.0-or-later
"""Measuring a model on labelled bursts, through the same stages as the blocks run."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix

from rfosr_gr.adsb.features import FEATURES, mode_s_features
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.hardware import NOISE_COLUMN, hardware_features
from rfosr_gr.core.model import Model
from rfosr_gr.stages.classifier import Classifier
from rfosr_gr.stages.open_set import OpenSetDetector
from rfosr_gr.train import corpus
from rfosr_gr.train.delays import delay_curves
from rfosr_gr.train.leaks import leak_checks
from rfosr_gr.train.metrics import Judged
from rfosr_gr.train.mode_s import is_mode_s
from rfosr_gr.train.survey import survey, survey_sample

REPORT_VERSION = 1

_SNR_STEP_DB = 5
_PLOTTED_BURSTS, _CURVE_POINTS = 2000, 200


class Verdicts(NamedTuple):
    judged: Judged
    embedding: np.ndarray
    best_score: np.ndarray


def judge(model: Model, bursts: Bursts) -> Verdicts:
    classifier, detector = Classifier(model), OpenSetDetector(model)
    parts = []
    for batch in corpus.batches(bursts, np.arange(len(bursts))):
        scores = detector.process(classifier.process(batch))["scores"]
        parts.append((batch["distance"], scores.argmax(1), batch["embedding"], scores.max(1)))
    novelty, predicted, embedding, best_score = map(np.concatenate, zip(*parts, strict=True))
    classes = corpus.class_indices(bursts["identity"], model.manifest.labels)
    return Verdicts(Judged(novelty, predicted, classes), embedding, best_score)


def evaluate(model: Model, bursts: Bursts) -> dict[str, Any]:
    """The report, as JSON values. A transmitter that is not among the model's labels is unknown."""
    manifest = model.manifest
    judged, embedding, _ = judge(model, bursts)
    threshold, is_known = manifest.rule["threshold"], judged.classes >= 0
    figures = judged.figures(threshold)
    outcome = np.where(judged.novelty > threshold, -1, judged.predicted)
    snr_db = _snr_db(bursts)
    leaks = leak_checks(bursts, judged, lambda altered: judge(model, altered).judged.predicted)
    return {
        "format_version": REPORT_VERSION,
        "model": {
            "digest": model.digest,
            "labels": manifest.labels,
            "features": manifest.features["name"],
            "recipe": manifest.training.get("recipe"),
            "reads_bits": manifest.training.get("reads_bits", False),
            "threshold": threshold,
        },
        "data": {
            "known_bursts": int(is_known.sum()),
            "unknown_bursts": int((~is_known).sum()),
            "unknown_transmitters": len(set(bursts["identity"][~is_known])),
        },
        **figures,
        "promised_false_positives": manifest.calibration["promised_false_positives"],
        "warnings": _warnings(model, bursts, figures),
        "by_snr": _by(np.floor(snr_db / _SNR_STEP_DB) * _SNR_STEP_DB, int, judged, threshold),
        "by_group": _by(bursts["group"], str, judged, threshold),
        "confusion": confusion_matrix(
            judged.classes, outcome, labels=[*range(len(manifest.labels)), -1]
        ).tolist(),
        "curves": _curves(judged) if figures["auroc"] is not None else None,
        "embedding": _projected(embedding, judged.classes),
        "delays": delay_curves(outcome[is_known] < 0, outcome[~is_known] < 0, manifest.calibration),
        "leaks": leaks,
    }


def _warnings(model: Model, bursts: Bursts, figures: dict[str, Any]) -> list[str]:
    training, calibration = model.manifest.training, model.manifest.calibration
    cases = {
        "These bursts include some that the model was trained on, so the figures flatter it.": (
            np.isin(corpus.checksums(bursts), training.get("checksums", [])).any()
        ),
        "This recipe can read the bits, so it may have learnt addresses and not hardware.": (
            training.get("reads_bits")
        ),
        "The model was calibrated within one session; another day or place may differ.": (
            not calibration.get("is_across_sessions")
        ),
        "No transmitter here is unknown to the model, so there are no open-set figures.": (
            figures["unknowns_rejected"] is None
        ),
        "No transmitter here is among the model's labels.": figures["accuracy"] is None,
        "Accuracy is under 90% even when nothing is rejected.": (
            figures["accuracy"] is not None and figures["accuracy"] < 0.9
        ),
    }
    return [text for text, applies in cases.items() if applies]


def _snr_db(bursts: Bursts) -> np.ndarray:
    """As recorded, or else as measured."""
    if np.isfinite(bursts["snr_db"]).all():
        return bursts["snr_db"]
    classes = np.unique(bursts["identity"], return_inverse=True)[1]
    sample = survey_sample(bursts, classes)
    parts = corpus.batches(bursts, np.arange(len(bursts)))
    if is_mode_s(sample):
        noise = [np.square(mode_s_features(part).view(FEATURES)["noise"][:, 0]) for part in parts]
    else:
        parameters, _ = survey(sample)
        noise = [hardware_features(part, **parameters)[:, NOISE_COLUMN] for part in parts]
    return -10 * np.log10(np.concatenate(noise).clip(1e-6, 1))


def _by(
    values: np.ndarray, plain: Callable[[Any], Any], judged: Judged, threshold: float
) -> list[dict[str, Any]]:
    """The figures of each value's bursts."""
    names, indices = np.unique(values, return_inverse=True)
    return [
        {"value": plain(name), "bursts": len(members), **judged.take(members).figures(threshold)}
        for name, members in zip(names, corpus.members_of(indices), strict=True)
    ]


def _curves(judged: Judged) -> dict[str, list[list[float]]]:
    def thinned(curve: tuple[np.ndarray, np.ndarray]) -> list[list[float]]:
        kept = np.linspace(0, len(curve[0]) - 1, _CURVE_POINTS).astype(int)
        return np.array(curve)[:, kept].round(4).tolist()

    return {"roc": thinned(judged.roc()), "oscr": thinned(judged.oscr_curve())}


def _projected(embedding: np.ndarray, classes: np.ndarray) -> dict[str, list[Any]]:
    """Some of the bursts, on their first two principal components."""
    kept = slice(None, None, len(embedding) // _PLOTTED_BURSTS + 1)
    points = embedding[kept, :2] if len(embedding) < 3 else PCA(2).fit_transform(embedding[kept])
    return {"points": points.astype(float).round(3).tolist(), "classes": classes[kept].tolist()}

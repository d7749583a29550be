# SPDX-License-Identifier: GPL-3.0-or-later
"""Fingerprints of bursts that are already cut out."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.model import Model
from rfosr_gr.stages.classifier import Classifier


def embed(
    bursts: Iterable[np.ndarray], sample_rate: float, model: str | Path | None = None
) -> np.ndarray:
    """One fingerprint a row, to be compared by cosine.

    `bursts` is a 2-D complex array, or arrays of any lengths. With no `model` they are Mode S
    bursts that start at the preamble; their parity need not hold.
    """
    rows = bursts if isinstance(bursts, np.ndarray) else [np.asarray(row) for row in bursts]
    if not len(rows) or not all(np.ndim(row) == 1 and np.iscomplexobj(row) for row in rows):
        raise InputError("give one or more bursts, each a row of complex samples")
    classifier = Classifier(Model.load(model)) if model else _shipped_classifier()
    return fingerprints(classifier, Bursts.from_rows(rows, sample_rate))


def fingerprints(classifier: Classifier, bursts: Bursts) -> np.ndarray:
    """A burst that could not be measured gets a row of zeros, which matches nothing."""
    classifier.process(bursts)
    return np.where(np.isnan(bursts["measurements"]).any(axis=1)[:, None], 0, bursts["embedding"])


@cache
def _shipped_classifier() -> Classifier:
    return Classifier(Model.load())

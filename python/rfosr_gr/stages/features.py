# SPDX-License-Identifier: GPL-3.0-or-later
"""Feature extractors by the name that a model's manifest gives them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rfosr_gr.adsb.features import mode_s_features
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import ModelError
from rfosr_gr.core.features import iq_features, liu_features
from rfosr_gr.core.hardware import hardware_features

Extractor = Callable[[Bursts], np.ndarray]
"""Gives a float32 array with one entry a burst, and may add columns to the batch."""

EXTRACTORS: dict[str, Callable[..., np.ndarray]] = {
    "mode_s": mode_s_features,
    "hardware": hardware_features,
    "iq": iq_features,
    "liu": liu_features,
}


def extractor_for(spec: dict[str, Any]) -> Extractor:
    parameters = dict(spec)
    name = parameters.pop("name", None)
    if name not in EXTRACTORS:
        raise ModelError(f"unknown features {name!r}; this version has {', '.join(EXTRACTORS)}")
    return partial(EXTRACTORS[name], **parameters)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Models that blocks have opened, so that a detector can follow its classifier to a new one."""

from collections import deque
from pathlib import Path

from rfosr_gr.core.model import Model

_recent: deque[tuple[int, Model]] = deque(maxlen=4)


def open_model(path: str | Path | None) -> tuple[int, Model]:
    """A model with its `model_id`. No path gives the shipped ADS-B model."""
    model = Model.load(path)
    identified = int(model.digest[:15], 16), model
    _recent.append(identified)
    return identified


def recent_model(model_id: int) -> Model | None:
    return dict(_recent.copy()).get(model_id)

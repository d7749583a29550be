# SPDX-License-Identifier: GPL-3.0-or-later
"""A preamble's waveform, from a file."""

from pathlib import Path

import numpy as np

from rfosr_gr.core.errors import InputError
from rfosr_gr.core.finders import MAX_TEMPLATE_SAMPLES
from rfosr_gr.io.recording import open_recording
from rfosr_gr.io.recording.reader import reading


def read_template(path: str | Path) -> np.ndarray:
    """From an .npy file, or a recording whose format is known. Its sample rate is not looked at."""
    if Path(path).suffix == ".npy":
        with reading(str(path)):
            return np.load(path, mmap_mode="r")
    recording = open_recording(path, rate=1.0)
    if recording.total_samples is None or recording.total_samples > MAX_TEMPLATE_SAMPLES:
        raise InputError(
            f"{path}: a template is a file of at most {MAX_TEMPLATE_SAMPLES:,} samples"
        )
    return next(recording.spans([(0, recording.total_samples)]))

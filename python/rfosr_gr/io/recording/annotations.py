# SPDX-License-Identifier: GPL-3.0-or-later
"""Bursts as SigMF annotations: the identity is `core:label`, and other columns are `rfosr:KEY`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.clock import Timestamp
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.keys import COUNT, FLAG, KEYS, REAL, TEXT
from rfosr_gr.io.recording import open_recording
from rfosr_gr.io.recording.fields import count_field, number_field, typed_field
from rfosr_gr.io.recording.reader import Recording, reading

EXTENSION = {"name": "rfosr", "version": "1.0.0", "optional": True}

_UNRECORDED = ("identity", "center_frequency", "pdu_num", "model_id", "events", "findings")
_FIELDS = {
    name: f"rfosr:{name}"
    for name, key in KEYS.items()
    if name not in _UNRECORDED and not key.is_vector
}
_BATCH_BURSTS, _BATCH_SAMPLES = 1024, 1 << 22


def annotation_fields(bursts: Bursts) -> list[dict[str, Any]]:
    """What is known of each burst, apart from its place and identity."""
    rows: list[dict[str, Any]] = [{} for _ in range(len(bursts))]
    for name in filter(bursts.__contains__, _FIELDS):
        key, field = KEYS[name], _FIELDS[name]
        for row, value in zip(rows, bursts[name].tolist(), strict=True):
            if math.isfinite(value) if key is REAL else value:
                row[field] = bytes(value).hex().upper() if name == "frame" else value
    return rows


def read_bursts(path: str | Path, rate: float | None = None) -> Iterator[Bursts]:
    """A burst for each annotation of a SigMF recording, ours or not, that has samples."""
    recording = open_recording(path, rate)
    with reading(recording.name):
        if not recording.layout.annotations:
            raise InputError("it has no annotations to mark bursts; make them with rfosr record")
        spans, columns = _parse(recording)
    first = next(iter(recording.layout.segments)).anchor
    epoch = Timestamp()
    if first and first.time:
        epoch = first.time.plus(spans[0][0] / recording.sample_rate - columns["t"][0])

    rows: dict[int, np.ndarray] = {}
    held = 0
    for index, samples in enumerate(recording.spans(spans)):
        if len(samples) and spans[index][1] in (None, len(samples)):
            rows[index], held = samples, held + len(samples)
        is_full = len(rows) == _BATCH_BURSTS or held >= _BATCH_SAMPLES
        if rows and (is_full or index == len(spans) - 1):
            kept = {name: column[list(rows)] for name, column in columns.items()}
            bursts = Bursts.from_rows(rows.values(), recording.sample_rate, **kept)
            bursts.epoch = epoch
            yield bursts
            rows, held = {}, 0


def _parse(recording: Recording) -> tuple[list[tuple[int, int | None]], dict[str, np.ndarray]]:
    annotations = sorted(recording.layout.annotations, key=_start)
    spans = [
        (max(_start(fields) - recording.layout.origin, 0), _length(fields))
        for fields in annotations
    ]
    present = set().union(*annotations) | {_FIELDS["t"]}
    columns = {
        name: np.array([_value(fields, name) for fields in annotations], KEYS[name].dtype)
        for name, field in _FIELDS.items()
        if field in present
    }
    columns["identity"] = np.array([_label(fields) for fields in annotations], object)
    starts = np.array([start for start, _ in spans]) / recording.sample_rate
    columns["t"] = np.where(np.isnan(columns["t"]), starts, columns["t"])
    return spans, columns


def _start(fields: Any) -> int:
    return count_field(fields, "core:sample_start")


def _length(fields: dict[str, Any]) -> int | None:
    is_given = fields.get("core:sample_count") is not None
    return count_field(fields, "core:sample_count") if is_given else None


def _label(fields: dict[str, Any]) -> str:
    """Class numbers are labels too."""
    return str(typed_field(fields, "core:label", object, "")).strip()


def _value(fields: dict[str, Any], name: str) -> Any:
    key, field = KEYS[name], _FIELDS[name]
    if key is REAL:
        return number_field(fields, field)  # NumPy makes None a NaN
    if key is COUNT:
        return count_field(fields, field)
    if key is FLAG:
        return typed_field(fields, field, bool, False)
    text = typed_field(fields, field, str, "")
    return text if key is TEXT else bytes.fromhex(text)

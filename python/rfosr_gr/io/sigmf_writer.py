# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes a stream of samples as SigMF, and holds what all of our SigMF metadata shares."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rfosr_gr import __version__
from rfosr_gr.core.clock import Anchor, Chunk, Timestamp
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.files import refuse_existing, replacing
from rfosr_gr.io.recording.samples import SampleFormat
from rfosr_gr.io.recording.sigmf import pair_of

_RAW_WITHOUT_FORMAT = (".bin", ".iq", ".raw", ".dat")
_END_OF_YEAR_9999 = 253_402_300_800


def write_stream(
    path: str | Path,
    chunks: Iterable[Chunk],
    sample_rate: float,
    format: str | None = None,
    frequency: float | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a SigMF pair, or bare samples if `path` has a raw extension; return the file to open.

    The format is the extension's unless one is given, and otherwise ci16.
    """
    path = Path(path)
    implied = SampleFormat.of_extension(path)
    sample_format = SampleFormat.named(format) if format else implied or SampleFormat.named("ci16")
    if implied and implied != sample_format:
        raise InputError(f"{path} is named as {implied.name}, but {format} was asked for")
    is_raw = implied or path.suffix.lower() in _RAW_WITHOUT_FORMAT
    meta, data = (path, path) if is_raw else pair_of(path)
    refuse_existing(meta, overwrite)
    refuse_existing(data, overwrite)

    captures: list[dict[str, Any]] = []
    start = lost = 0
    with replacing(data) as scratch, scratch.open("wb") as file:
        for samples, anchor in chunks:
            if anchor or not captures:
                anchor = anchor or Anchor()
                if anchor.sample_rate not in (None, sample_rate):
                    raise InputError("the sample rate changes, and a recording holds only one")
                frequency, lost = anchor.frequency or frequency, lost + anchor.lost_samples
                captures.append(capture_fields(start, start + lost, anchor.time, frequency))
            file.write(sample_format.encode(samples).data)
            start += len(samples)
    if not is_raw:
        fields = global_fields(sample_format, sample_rate)
        with replacing(meta) as scratch:
            metadata = {"global": fields, "captures": captures, "annotations": []}
            scratch.write_text(json.dumps(metadata, indent=2) + "\n", "utf-8")
    return meta


def global_fields(sample_format: SampleFormat, sample_rate: float | None) -> dict[str, Any]:
    return {
        "core:datatype": sample_format.name,
        **({"core:sample_rate": float(sample_rate)} if sample_rate else {}),
        "core:version": "1.2.0",
        "core:recorder": f"gr-rfosr {__version__}",
    }


def capture_fields(
    start: int, global_index: int, time: Timestamp | None, frequency: float | None
) -> dict[str, Any]:
    """A time that is only a device's uptime is left out."""
    fields: dict[str, Any] = {"core:sample_start": start, "core:global_index": global_index}
    if time and time.unix() and time.seconds < _END_OF_YEAR_9999 - 1:
        carry, nanoseconds = divmod(round(time.fraction * 1e9), 10**9)
        moment = datetime.fromtimestamp(time.seconds + carry, UTC)
        fields["core:datetime"] = f"{moment:%Y-%m-%dT%H:%M:%S}.{nanoseconds:09d}Z"
    if frequency:
        fields["core:frequency"] = float(frequency)
    return fields

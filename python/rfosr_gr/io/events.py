# SPDX-License-Identifier: GPL-3.0-or-later
"""The event log: JSON Lines, with bursts and other events in time order."""

import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from json.encoder import encode_basestring_ascii
from pathlib import Path
from typing import Any

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import StorageError
from rfosr_gr.core.files import refuse_existing
from rfosr_gr.core.keys import Event

FORMAT_VERSION = 1

_TEXT_KEYS = {"identity": "id", "verdict": "verdict", "label": "label"}
_NUMBER_FORMATS = {
    "pwr_db": "%.1f",
    "snr_db": "%.1f",
    "corrected": "%d",
    "distance": "%.4f",
    "statistic": "%.2f",
}


def to_json(value: Any) -> str:
    """Strict JSON: NumPy values become plain ones, and NaN and infinity become null."""
    try:
        return json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):  # walking it in Python is ten times slower
        return json.dumps(_plain(value))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def burst_lines(bursts: Bursts) -> list[str]:
    """A line for each burst. Filling one template is several times quicker than `json.dumps`."""
    fields = {"t": _numbers(bursts["t"], "%.7f")}
    if "frame" in bursts:
        frames = " ".join(map(bytes.hex, bursts["frame"].tolist())).upper().split(" ")
        fields["frame"] = '"%s"', frames[: len(bursts)]
    for name, key in _TEXT_KEYS.items():
        if name in bursts:
            fields[key] = "%s", map(encode_basestring_ascii, bursts[name].tolist())
    for name, number_format in _NUMBER_FORMATS.items():
        if name in bursts:
            fields[name] = _numbers(bursts[name], number_format)
    formats = "".join(f', "{key}": {spec}' for key, (spec, _) in fields.items())
    template = f'{{"event": "burst"{formats}}}\n'
    return [template % row for row in zip(*(column for _, column in fields.values()), strict=True)]


def _numbers(column: np.ndarray, number_format: str) -> tuple[str, Iterable[Any]]:
    values = column.tolist()
    if np.isfinite(column).all():
        return number_format, values
    return "%s", [number_format % value if math.isfinite(value) else "null" for value in values]


class EventWriter:
    """Writes to a file, or to standard output for `-`. Nothing is held back between calls.

    A file that passes `limit_bytes` becomes `NAME.1`, in place of the one before, and starts anew.
    """

    def __init__(
        self,
        path: str | Path,
        overwrite: bool = False,
        log_bursts: bool = True,
        limit_bytes: int | None = None,
    ) -> None:
        self._path = None if str(path) == "-" else Path(path)
        self._log_bursts = log_bursts
        self._limit_bytes = limit_bytes
        self._size = 0
        if self._path:
            refuse_existing(self._path, overwrite)
            if limit_bytes:
                refuse_existing(Path(f"{path}.1"), overwrite)
        try:
            self._file = (
                self._path.open("wb", buffering=0)
                if self._path
                else os.fdopen(sys.stdout.fileno(), "wb", buffering=0, closefd=False)
            )
        except OSError as error:
            raise self._failure(error) from error

    def write(self, bursts: Bursts | None, events: Sequence[Event] = ()) -> None:
        """Each event follows the bursts up to its `t`, so batching does not change the order."""
        lines, times = [], np.empty(0)
        if bursts and self._log_bursts:
            lines, times = burst_lines(bursts), bursts["t"]
        for event in sorted(events, key=_time_of)[::-1]:
            place = np.searchsorted(times, _time_of(event), side="right")
            lines.insert(place, to_json(event) + "\n")
        if lines:
            self._append("".join(lines).encode())

    def close(self) -> None:
        self._file.close()

    def _append(self, text: bytes) -> None:
        try:
            self._rotate()
            remaining = memoryview(text)
            while remaining:
                remaining = remaining[os.write(self._file.fileno(), remaining) :]
        except BrokenPipeError:
            raise
        except OSError as error:
            if self._path:
                with suppress(OSError):  # leave no half line
                    self._file.truncate(self._file.seek(self._size))
            raise self._failure(error) from error
        self._size += len(text)

    def _rotate(self) -> None:
        is_full = self._limit_bytes and self._size >= self._limit_bytes
        if is_full and self._path and self._path.is_file() and not self._path.is_symlink():
            self._file.close()
            self._path.replace(f"{self._path}.1")
            self._file, self._size = self._path.open("wb", buffering=0), 0

    def _failure(self, error: OSError) -> StorageError:
        place = self._path or "standard output"
        return StorageError(f"cannot write events to {place}: {error.strerror}")


def _time_of(event: Event) -> float:
    return event.get("t", math.inf)

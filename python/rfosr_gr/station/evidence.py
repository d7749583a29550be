# SPDX-License-Identifier: GPL-3.0-or-later
"""Each alarm's bursts, from before and after it, as a SigMF recording within a disk cap."""

import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import RfosrError, StorageError
from rfosr_gr.core.files import replacing
from rfosr_gr.core.keys import Event
from rfosr_gr.io.burst_recorder import BurstRecorder
from rfosr_gr.io.events import FORMAT_VERSION, to_json

_BEFORE_S, _AFTER_S = 60.0, 10.0
_BURSTS_EACH_SIDE = 200
_HISTORY_BYTES = 64 << 20  # 8 s of a busy sky at 8 MS/s
_BURST_OVERHEAD_BYTES = 2048  # at most, for its columns in memory or its annotation on disk
_MAX_OPEN = 8


@dataclass
class _Case:
    recorder: BurstRecorder
    ids: set[str]
    alarm_t: float
    wanted: int = _BURSTS_EACH_SIDE


class Evidence:
    """Adds `evidence` to each alarm that it saves. When the folder is full it deletes nothing."""

    def __init__(self, folder: Path, limit_bytes: int, notify: Callable[[str], None]) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(f"cannot make the folder {folder}: {error.strerror}") from error
        if not os.access(folder, os.W_OK):
            raise StorageError(f"cannot write in {folder}: permission denied")
        self._folder, self._limit_bytes = folder, limit_bytes
        self._notify = notify
        self._history: deque[Bursts] = deque()
        self._history_bytes = self._free_bytes = 0
        self._cases: dict[int, _Case] = {}
        self._last_failure = ""

    def write(self, bursts: Bursts, events: Sequence[Event]) -> None:
        if bursts:
            self._history.append(bursts)
            self._history_bytes += _size(bursts)
        try:
            for event in events:
                if event["event"] == "alarm" and len(self._cases) < _MAX_OPEN:
                    self._open(event)
                elif event["event"] == "alarm_update" and event["incident"] in self._cases:
                    self._cases[event["incident"]].ids.update(event["ids"])
            if bursts:
                self._continue_cases(bursts)
        except (RfosrError, OSError) as error:
            if str(error) != self._last_failure:
                self._notify(f"evidence is not saved: {error}")
            self._last_failure = str(error)
            with suppress(RfosrError, OSError):
                self.close()
        while self._history and (
            self._history_bytes > _HISTORY_BYTES
            or self._history[-1]["t"][0] - self._history[0]["t"][-1] > _BEFORE_S
        ):
            self._history_bytes -= _size(self._history.popleft())

    def close(self) -> None:
        while self._cases:
            self._cases.popitem()[1].recorder.close()

    def _open(self, alarm: Event) -> None:
        ids, before, wanted = set(alarm["ids"]), deque[Bursts](), _BURSTS_EACH_SIDE
        for bursts in reversed(self._history):
            chosen = _indices(bursts, ids, alarm["t"] - _BEFORE_S, alarm["t"])[-wanted:]
            if len(chosen):
                before.appendleft(bursts.take(chosen))
            if not (wanted := wanted - len(chosen)):
                break
        used = sum(path.stat().st_size for path in self._folder.glob("alarm-*"))
        self._free_bytes = self._limit_bytes - used
        self._spend(sum(map(_size, before)) + len(to_json(alarm)) + _BURST_OVERHEAD_BYTES)

        stem = self._unused_stem(alarm)
        recorder = BurstRecorder(self._folder / stem)
        self._cases[alarm["incident"]] = _Case(recorder, ids, alarm["t"])
        for bursts in before:
            recorder.write(bursts)
        with replacing(self._folder / f"{stem}.json") as scratch:
            scratch.write_text(to_json(alarm | {"format_version": FORMAT_VERSION}) + "\n")
        alarm["evidence"] = str(recorder.path)
        self._last_failure = ""

    def _continue_cases(self, bursts: Bursts) -> None:
        for incident, case in list(self._cases.items()):
            end_t = case.alarm_t + _AFTER_S
            after = bursts.take(_indices(bursts, case.ids, case.alarm_t, end_t)[: case.wanted])
            self._spend(_size(after))
            case.recorder.write(after)
            case.wanted -= len(after)
            if not case.wanted or bursts["t"][-1] > end_t:
                self._cases.pop(incident).recorder.close()

    def _spend(self, size: int) -> None:
        if size > self._free_bytes:
            raise StorageError(
                f"{self._folder} has reached its cap of {self._limit_bytes / 1e6:g} MB; "
                "move its files away, or raise --evidence-limit"
            )
        self._free_bytes -= size

    def _unused_stem(self, alarm: Event) -> str:
        stem = f"alarm-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{alarm['incident']}"
        while any(self._folder.glob(f"{stem}.*")):
            stem += "b"
        return stem


def _size(bursts: Bursts) -> int:
    return bursts.samples.nbytes + _BURST_OVERHEAD_BYTES * len(bursts)


def _indices(bursts: Bursts, ids: set[str], after_t: float, until_t: float) -> np.ndarray:
    """An alarm about bursts that claim no identity takes all of those."""
    is_named = [not name or name in ids for name in bursts["identity"].tolist()]
    return np.flatnonzero(np.array(is_named) & (bursts["t"] > after_t) & (bursts["t"] <= until_t))

# SPDX-License-Identifier: GPL-3.0-or-later
"""A recording or standard input as a source. It is sliced on its own thread, and loses nothing."""

import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.io.recording import Recording
from rfosr_gr.stages.slicer import Finder, Slicer
from rfosr_gr.station.intake import Intake
from rfosr_gr.station.source import ENDED, REPLAYING, Source

_PACED_PATIENCE_S, _FILE_PATIENCE_S = 0.04, 0.25  # full batches are cheaper, prompt ones fresher
_LAST_WAIT_S = 1.0


class Replay(Source):
    def __init__(
        self, recording: Recording, finder: Callable[[float], Finder], realtime: bool = False
    ) -> None:
        super().__init__(Path(recording.name).name, recording.sample_rate, REPLAYING)
        self.total_samples = recording.total_samples
        self._recording = recording
        self._realtime = realtime
        self._intake = Intake(Slicer(finder, recording.sample_rate), sheds=False)
        self._error: Exception | None = None
        # A daemon, because a read from a quiet pipe cannot be interrupted.
        self._reader = threading.Thread(target=self._read, name="replay", daemon=True)

    def batches(self) -> Iterator[Bursts]:
        is_paced = self._realtime or self.total_samples is None
        patience = _PACED_PATIENCE_S if is_paced else _FILE_PATIENCE_S
        self._reader.start()
        while self.state != ENDED:
            delivery = self._intake.take(patience, self.needs_samples)
            if delivery.is_last or (self.is_stopping and not delivery.bursts):
                self.state = ENDED
            yield self._accept(delivery)
        if self._error:
            raise self._error

    def notes(self) -> list[str]:
        notes = self._recording.notes()
        if not self.counts["bursts"]:
            notes.append(self._recording.advice())
        return notes

    def close(self) -> None:
        """Waits for the reader: Python aborts if it exits while a daemon is inside a kernel."""
        super().close()
        deadline = time.monotonic() + _LAST_WAIT_S
        while self._reader.is_alive() and time.monotonic() < deadline:
            self._intake.take(0)
            self._reader.join(_PACED_PATIENCE_S)

    def _read(self) -> None:
        due = time.monotonic()
        try:
            for chunk in self._recording.chunks():
                if self._realtime:
                    due += len(chunk.samples) / self._intake.slicer.sample_rate
                    time.sleep(max(due - time.monotonic(), 0))
                if self.is_stopping:
                    break
                self._intake.push(chunk)
        except Exception as error:  # raised again by `batches`, after the bursts before it
            self._error = error
        finally:
            self._intake.finish()

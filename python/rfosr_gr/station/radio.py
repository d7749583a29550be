# SPDX-License-Identifier: GPL-3.0-or-later
"""A radio as a source: it watches the capturing process, and starts another when that fails."""

import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing import Pipe

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import RadioError
from rfosr_gr.stages.slicer import Finder
from rfosr_gr.station.intake import Delivery
from rfosr_gr.station.source import ABSENT, ENDED, RECEIVING, SILENT, STARTING, Source
from rfosr_gr.station.tuning import Tuning

_OPEN_TIMEOUT_S = 120.0  # a B210 on USB 2 loads its FPGA image slowly
_SILENCE_S = 2.0
_RETRY_S = 2.0
_TICK_S = 0.1


class _Capture:
    """One run of the capturing process."""

    def __init__(self, tuning: Tuning, finder: Callable[[float], Finder]) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "rfosr_gr.station.capture", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for the station
            )
        self._output: deque[bytes] = deque(maxlen=1)
        self._reader = threading.Thread(target=self._keep_last_line, daemon=True)
        self._reader.start()
        self._connection.send((tuning, finder))
        self.patience_s = _OPEN_TIMEOUT_S  # how much longer it may give nothing

    def receive(self, timeout: float) -> Delivery | dict | None:
        try:
            message = self._connection.recv() if self._connection.poll(timeout) else None
        except (EOFError, OSError):
            self.end()
            last_words = b"".join(self._output).decode(errors="replace").strip()
            raise RadioError(f"its driver stopped: {last_words or 'no reason given'}") from None
        if isinstance(message, RadioError):
            raise message
        return message

    def ask_to_end(self) -> None:
        with suppress(OSError):
            self._connection.send(None)

    def end(self) -> None:
        """Let it release the radio, unless the driver hangs."""
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1.0)
        self._process.kill()
        self._process.wait()
        self._reader.join(1.0)

    def _keep_last_line(self) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            while line := output.readline(500):
                if line.strip() and not line.startswith(b"0x"):  # not part of a backtrace
                    self._output.append(line)


class Radio(Source):
    """Raises RadioError if the radio is absent at the start. Later it waits for its return.

    `finder` goes to another process, so it must be a class or a `functools.partial`.
    """

    is_live = True

    def __init__(self, name: str, tuning: Tuning, finder: Callable[[float], Finder]) -> None:
        finder(tuning.sample_rate)  # refuses a rate before the slow opening
        super().__init__(name, tuning.sample_rate, STARTING)
        self._tuning, self._finder = tuning, finder
        self._heard_t, self._heard_at = 0.0, time.monotonic()  # the last sample, on both clocks
        self._capture = _Capture(tuning, finder)
        try:
            settings = self._capture.receive(_OPEN_TIMEOUT_S)
            if not isinstance(settings, dict):
                raise RadioError("it does not answer")
        except RadioError as error:
            self._capture.end()
            raise RadioError(
                f"cannot open the radio {name}: {error}. Check its cable and that no other "
                "program has it; `rfosr doctor` checks drivers and USB rights"
            ) from error
        self._opened(settings)

    def batches(self) -> Iterator[Bursts]:
        while not self.is_stopping:
            try:
                yield self._next_batch()
            except RadioError as error:
                yield from self._reopen(error)
        self._capture.ask_to_end()
        with suppress(RadioError):
            while isinstance(delivery := self._capture.receive(_SILENCE_S), Delivery):
                yield self._accept(delivery)
                if delivery.is_last:
                    break
        self.state = ENDED

    def close(self) -> None:
        super().close()
        self._capture.end()

    def _opened(self, settings: dict) -> None:
        self.settings, self.sample_rate = settings, settings["sample_rate"]
        self._capture.patience_s = _SILENCE_S
        self._before = self.counts.copy()
        self._start_t: float | None = None  # of this capture's first sample

    def _next_batch(self) -> Bursts:
        asked = time.monotonic()
        message = self._capture.receive(_TICK_S)
        if isinstance(message, dict):
            self._opened(message)
        elif message and (message.counts["samples"] or message.bursts):
            self._capture.patience_s = _SILENCE_S
            return self._accept(message)
        else:
            # Only time spent waiting counts: a stalled station is no silent radio.
            self._capture.patience_s -= min(time.monotonic() - asked, _TICK_S)
            if self._capture.patience_s < 0:
                raise _SilenceError("it gives no samples")
        return self._nothing()

    def _reopen(self, error: RadioError) -> Iterator[Bursts]:
        self._change_state(SILENT if isinstance(error, _SilenceError) else ABSENT, text=str(error))
        yield self._nothing()
        self._capture.end()
        retry = time.monotonic() + _RETRY_S
        while time.monotonic() < retry:
            if self.is_stopping:
                return
            time.sleep(_TICK_S)
            yield self._nothing()
        self._capture = _Capture(self._tuning, self._finder)

    def _accept(self, delivery: Delivery) -> Bursts:
        """Each capture counts from zero; the station's time and numbers carry on."""
        if delivery.epoch is None:
            return self._nothing()
        is_first = self._start_t is None
        if self._start_t is None:
            self._start_t = max(delivery.epoch.since(self.epoch or delivery.epoch), self._heard_t)
            self._count_outage(self._start_t - self._heard_t)
            self.now = self._start_t
        bursts, epoch = delivery.bursts, delivery.epoch.plus(-self._start_t)
        if is_first:
            self._change_state(RECEIVING, epoch=epoch.unix(), settings=self.settings)
        bursts.epoch = epoch
        bursts["center_frequency"] = np.full(len(bursts), self.settings["frequency"])
        bursts["t"] += self._start_t
        bursts["start_offset"] += self._before["samples"]
        bursts["pdu_num"] += self._before["bursts"] + self._before["dropped"]
        for event in delivery.events:
            event["t"] += self._start_t
        self._heard_t, self._heard_at = delivery.now + self._start_t, time.monotonic()
        return super()._accept(delivery._replace(now=self._heard_t, epoch=epoch))

    def _count_outage(self, seconds: float) -> None:
        if self.counts["samples"]:
            self.counts.update(gaps=1, lost_samples=round(seconds * self.sample_rate))
            self.report("gap", t=self._heard_t, seconds=seconds)

    def _change_state(self, state: str, **fields: object) -> None:
        if state != self.state:
            self.state = state
            self.report("radio", state=state, **fields)

    def _nothing(self) -> Bursts:
        if self.state in (SILENT, ABSENT):  # aircraft must age while the radio is away
            self.now = self._heard_t + time.monotonic() - self._heard_at
        return Bursts.from_rows([], self.sample_rate)


class _SilenceError(RadioError):
    """The radio is open, but gives no samples."""

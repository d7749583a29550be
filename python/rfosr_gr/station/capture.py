# SPDX-License-Identifier: GPL-3.0-or-later
"""The radio's own process: a source block, the slicer, and a socket to the station.

Drivers hang or abort when their radio is unplugged, and print on standard output. Here that costs
only this process, and the slicer shares its interpreter with nothing else.

The station sends the tuning and the finder, and later None to ask for the end. It gets the
settings or an error, then deliveries.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np
from gnuradio import gr

from rfosr_gr.blocks.tags import chunks_of
from rfosr_gr.core.clock import Chunk, Timestamp
from rfosr_gr.core.errors import RadioError, RfosrError
from rfosr_gr.stages.slicer import Slicer
from rfosr_gr.station.devices import open_device
from rfosr_gr.station.intake import Intake

_BUFFER_S = 0.25  # GNU Radio's own buffer would hold 1 ms at 8 MS/s
_WORK_S = 0.004
_PATIENCE_S = 0.01


class _IntakeSink(gr.sync_block):
    """Feeds the intake, on a clock that starts at the host's time unless the radio's is set."""

    def __init__(self, intake: Intake) -> None:
        super().__init__("rfosr_intake", [np.complex64], None)
        self.set_output_multiple(round(_WORK_S * intake.slicer.sample_rate))
        self._intake = intake
        self._started = 0.0
        self._first_stamp = Timestamp()

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        slicer = self._intake.slicer
        waiting_s = len(inputs[0]) / slicer.sample_rate
        for chunk in chunks_of(self, inputs[0]):
            self._intake.push(self._timed(chunk, waiting_s))
            waiting_s -= len(chunk.samples) / slicer.sample_rate
        return len(inputs[0])

    def _timed(self, chunk: Chunk, age_s: float) -> Chunk:
        slicer, anchor = self._intake.slicer, chunk.anchor
        stamp = anchor.time if anchor else None
        if slicer.epoch is None:
            self._started = time.monotonic() - age_s
            slicer.epoch = Timestamp().plus(time.time() - age_s)
            if stamp and stamp.unix():
                slicer.epoch = stamp
            self._first_stamp = stamp or Timestamp()
        if anchor and stamp:
            anchor = anchor._replace(time=slicer.epoch.plus(stamp.since(self._first_stamp)))
        elif anchor and slicer.samples_seen:
            # A radio with no clock marks an overflow, but only the host can tell its length.
            late_s = time.monotonic() - age_s - self._started - slicer.now
            anchor = anchor._replace(lost_samples=max(round(late_s * slicer.sample_rate), 1))
        return Chunk(chunk.samples, anchor)


def _capture(station: Connection) -> None:
    tuning, finder = station.recv()
    try:
        device, settings = open_device(tuning)
        intake = Intake(Slicer(finder, settings["sample_rate"]), sheds=True)
    except (RfosrError, RuntimeError, ValueError, LookupError, ImportError) as error:
        station.send(RadioError(" ".join(str(error).split())))
        return
    sink = _IntakeSink(intake)
    device.set_min_output_buffer(round(_BUFFER_S * settings["sample_rate"]))
    flowgraph = gr.top_block(catch_exceptions=False)
    flowgraph.connect(device, sink)
    flowgraph.start()
    try:
        station.send(settings)
        while not station.poll():
            station.send(intake.take(_PATIENCE_S))
    finally:
        flowgraph.stop()
        flowgraph.wait()
    intake.finish()
    while not (delivery := intake.take(0)).is_last:
        station.send(delivery)
    station.send(delivery)


if __name__ == "__main__":
    # A service manager signals every process; the station decides when this one has drained.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.environ.setdefault("UHD_LOG_CONSOLE_LEVEL", "warning")
    with Connection(int(sys.argv[1])) as connection, suppress(ConnectionError, EOFError):
        _capture(connection)

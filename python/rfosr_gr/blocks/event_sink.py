# SPDX-License-Identifier: GPL-3.0-or-later
"""The block over `io.events`."""

from pathlib import Path

from rfosr_gr.blocks.burst_block import BurstBlock
from rfosr_gr.blocks.events import attached_events
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.io.events import EventWriter


class event_sink(BurstBlock):
    """Writes bursts, the alarms that they raised and a closing summary as JSON Lines.

    Args:
        path: a file, or "-" for standard output.
        overwrite: replace the file if it exists.
        log_bursts: write a line for every burst, not only alarms and the summary.
    """

    has_output = False

    def __init__(
        self, path: str | Path = "-", overwrite: bool = False, log_bursts: bool = True
    ) -> None:
        super().__init__()
        self._writer = EventWriter(path, overwrite, log_bursts)
        self._is_closed = False
        self._alarms = 0
        self._missed = 0
        self._last_number: int | None = None

    def process(self, bursts: Bursts) -> None:
        events = attached_events(bursts)
        self._writer.write(bursts, events)
        self._alarms += sum(event["event"] == "alarm" for event in events)
        if "pdu_num" in bursts:
            # The slicer numbers bursts before any is shed, so a loss anywhere leaves a gap.
            numbers = bursts["pdu_num"]
            before = numbers[0] - 1 if self._last_number is None else self._last_number
            self._missed += max(int(numbers[-1] - before) - len(bursts), 0)
            self._last_number = numbers[-1]

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        dropped = max(self._missed, self.dropped)
        summary = {"bursts": self.processed, "alarms": self._alarms, "dropped": dropped}
        try:
            self._writer.write(None, [{"event": "summary", **summary}])
        finally:
            self._writer.close()

# SPDX-License-Identifier: GPL-3.0-or-later
"""The live table and the progress bar, for a person at a terminal."""

import time
from collections.abc import Sequence

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.keys import ABNORMAL, CONSISTENT, LEARNING, Event
from rfosr_gr.io.wording import printable
from rfosr_gr.station.source import ABSENT, SILENT
from rfosr_gr.station.status import ALARM, Status
from rfosr_gr.station.tracks import Track

_REFRESH_S = 0.5
_MAX_ROWS = 25
_OTHER_LINES = 8
_STYLES = {ALARM: "bold white on red", ABNORMAL: "yellow", CONSISTENT: "green", LEARNING: "cyan"}
_URGENCY = {ALARM: 0, ABNORMAL: 1}


class LiveTable:
    """Whatever is printed on standard error meanwhile scrolls above it."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._live = Live(
            console=Console(stderr=True, highlight=False), auto_refresh=False, redirect_stdout=False
        )
        self._progress = Progress(BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
        self._task = self._progress.add_task("", total=status.station.source.total_samples)
        self._drawn = 0.0
        self._live.start()

    def write(self, bursts: Bursts, events: Sequence[Event]) -> None:
        is_last = bool(events) and events[-1]["event"] == "summary"
        if is_last or time.monotonic() - self._drawn >= _REFRESH_S:
            self._live.update(self._view(), refresh=True)
            self._drawn = time.monotonic()
        if is_last:
            self.close()

    def close(self) -> None:
        self._live.stop()

    def _view(self) -> Group:
        source = self._status.station.source
        self._progress.update(self._task, completed=source.counts["samples"])
        bar = [self._progress] if source.total_samples else []
        return Group(self._table(), self._health_line(), *bar)

    def _table(self) -> Table:
        status = self._status
        is_judged = status.station.surveillance is not None
        table = Table("Address", "Flight", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        table.collapse_padding, table.padding = True, (0, 0)
        for heading in ("Alt ft", "kt", "Lat", "Lon", "SNR", "Frames", "Seen"):
            table.add_column(heading, justify="right")
        if is_judged:
            table.add_column("Verdict")
        tracks = sorted(
            status.tracks.values(),
            key=lambda track: (_URGENCY.get(status.state_of(track) or "", 2), track.name),
        )
        room = max(min(self._live.console.height - _OTHER_LINES, _MAX_ROWS), 1)
        for track in tracks[:room]:
            cells = [Text(printable(cell)) for cell in self._cells(track)]
            if is_judged:
                state = status.state_of(track) or ""
                cells.append(Text(state, _STYLES.get(state, "dim")))
            table.add_row(*cells)
        if len(tracks) > room:
            table.caption, table.caption_justify = f"and {len(tracks) - room} more", "left"
        return table

    def _cells(self, track: Track) -> list[str]:
        known = track.aircraft.known
        place = track.aircraft.position
        return [
            track.name,
            known.get("flight", ""),
            str(known.get("alt_baro", "")),
            f"{known['gs']:.0f}" if "gs" in known else "",
            *([f"{degrees:.3f}" for degrees in place] if place else ["", ""]),
            f"{track.snr_db:.0f}",
            str(track.bursts),
            f"{self._status.station.source.now - track.t:.0f} s",
        ]

    def _health_line(self) -> Text:
        health = self._status.station.health.snapshot()
        is_unwell = health["state"] in (SILENT, ABSENT) or health["troubles"]
        return Text(
            printable(
                "{source}: {state}, {now:.0f} s, {bursts_per_s:.0f} bursts/s, {gaps} gaps, "
                "{dropped} dropped, {clipped} clipped".format(**health)
            ),
            "bold yellow" if is_unwell else "dim",
        )

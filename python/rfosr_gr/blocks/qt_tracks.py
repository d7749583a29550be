# SPDX-License-Identifier: GPL-3.0-or-later
"""A Qt panel of tracks and alarms."""

import math
import threading
from collections import deque
from typing import NamedTuple

from PyQt5 import QtCore, QtGui, QtWidgets

from rfosr_gr.blocks.burst_block import BurstBlock
from rfosr_gr.blocks.events import attached_events
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.keys import Event
from rfosr_gr.io.wording import describe

_HEADINGS = ("Identity", "State", "Bursts", "Verdict", "SNR (dB)", "Statistic", "Last heard (s)")
_MAX_EVENTS = 200
_REFRESH_MS = 250
_ALARM_BACKGROUND = QtGui.QColor("#b3261e")


class Track(NamedTuple):
    bursts: int = 0
    verdict: str = ""
    snr_db: float = math.nan
    statistic: float = math.nan
    t: float = math.nan
    alarm: bool = False


class qt_tracks(BurstBlock):
    """Shows each transmitter's latest verdict above the alarms. Add `widget` to a Qt layout.

    Args:
        max_tracks: how many are listed. Those heard longest ago make way.
    """

    has_output = False

    def __init__(self, max_tracks: int = 100) -> None:
        super().__init__()
        if max_tracks < 1:
            raise InputError(f"max_tracks must be at least 1, not {max_tracks}")
        self._max_tracks = max_tracks
        self._lock = threading.Lock()
        self._tracks: dict[str, Track] = {}  # in the order last heard
        self._unshown: deque[Event] = deque(maxlen=_MAX_EVENTS)

        self.table = QtWidgets.QTableWidget(0, len(_HEADINGS))
        self.table.setHorizontalHeaderLabels(_HEADINGS)
        self.table.setEditTriggers(QtWidgets.QAbstractItemView.NoEditTriggers)
        self.table.horizontalHeader().setSectionResizeMode(QtWidgets.QHeaderView.Stretch)
        self.table.verticalHeader().hide()
        self.alarm_list = QtWidgets.QListWidget()
        self.widget = QtWidgets.QSplitter(QtCore.Qt.Orientation.Vertical)
        self.widget.addWidget(self.table)
        self.widget.addWidget(self.alarm_list)
        self.widget.setSizes([400, 100])
        self._timer = QtCore.QTimer(self.widget)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(_REFRESH_MS)

    def process(self, bursts: Bursts) -> None:
        names = ("identity", "label", *Track._fields[1:])
        with self._lock:
            for identity, label, *facts in zip(*(bursts[n].tolist() for n in names), strict=True):
                name = identity or label or "(none)"
                self._tracks[name] = Track(self._tracks.pop(name, Track()).bursts + 1, *facts)
                if len(self._tracks) > self._max_tracks:
                    del self._tracks[next(iter(self._tracks))]
            self._unshown.extend(attached_events(bursts))

    def refresh(self) -> None:
        """Redraw. Widgets may be touched only on Qt's thread, where a timer calls this."""
        with self._lock:
            tracks = sorted(self._tracks.items(), key=lambda item: (not item[1].alarm, item[0]))
            events = list(self._unshown)
            self._unshown.clear()
        self.table.setRowCount(len(tracks))
        for row, (name, track) in enumerate(tracks):
            for column, text in enumerate(_cells(name, track)):
                item = QtWidgets.QTableWidgetItem(text)
                if track.alarm:
                    item.setBackground(_ALARM_BACKGROUND)
                    item.setForeground(QtCore.Qt.GlobalColor.white)
                self.table.setItem(row, column, item)
        for event in events:
            self.alarm_list.insertItem(0, f"{event['t']:.1f} s   {describe(event)}")
        while self.alarm_list.count() > _MAX_EVENTS:
            self.alarm_list.takeItem(_MAX_EVENTS)


def _cells(name: str, track: Track) -> list[str]:
    numbers = [
        "" if math.isnan(x) else f"{x:.1f}" for x in (track.snr_db, track.statistic, track.t)
    ]
    return [name, "ALARM" if track.alarm else "", str(track.bursts), track.verdict, *numbers]

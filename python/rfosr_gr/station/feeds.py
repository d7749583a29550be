# SPDX-License-Identifier: GPL-3.0-or-later
"""The outputs that let the station stand in for a decoder: three TCP feeds and `aircraft.json`."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rfosr_gr import __version__
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import StorageError
from rfosr_gr.core.files import refuse_existing
from rfosr_gr.core.keys import Event
from rfosr_gr.io import feed_formats
from rfosr_gr.io.events import to_json
from rfosr_gr.io.feed_server import FeedServer
from rfosr_gr.station.status import Status

_MAX_CORRECTED_BITS = 1  # as other decoders forward: a feed cannot mark a frame as mended
_JSON_EVERY_S = 1.0


def _forwarded(bursts: Bursts) -> Iterator[tuple[int, bytes]]:
    corrected = bursts["corrected"].tolist()
    for index, frame in enumerate(bursts["frame"].tolist()):
        if frame and corrected[index] <= _MAX_CORRECTED_BITS:
            yield index, frame


def _beast(bursts: Bursts, status: Status) -> Iterator[bytes]:
    times, levels = bursts["t"].tolist(), bursts["pwr_db"].tolist()
    for index, frame in _forwarded(bursts):
        yield feed_formats.beast(frame, times[index], levels[index])


def _avr(bursts: Bursts, status: Status) -> Iterator[bytes]:
    return (feed_formats.avr(frame) for _, frame in _forwarded(bursts))


def _sbs(bursts: Bursts, status: Status) -> Iterator[bytes]:
    now, times = time.time(), bursts["t"].tolist()
    sent = feed_formats.sbs_time(now)
    epoch = bursts.epoch.unix() or now - status.station.source.now
    for index, _ in _forwarded(bursts):
        address, fields = status.heard[index]
        if not address.startswith("~"):
            received = feed_formats.sbs_time(epoch + times[index])
            yield feed_formats.sbs(address, fields, received, sent)


_FEEDS: dict[str, tuple[Callable[[Bursts, Status], Iterator[bytes]], bytes]] = {
    "Beast": (_beast, feed_formats.BEAST_HEARTBEAT),
    "AVR": (_avr, feed_formats.AVR_HEARTBEAT),
    "SBS-1": (_sbs, feed_formats.SBS_HEARTBEAT),
}


class Feed:
    """`name` is Beast, AVR or SBS-1. It encodes nothing while nobody listens."""

    def __init__(self, name: str, status: Status, host: str, port: int) -> None:
        self._encode, heartbeat = _FEEDS[name]
        self._status = status
        self._server = FeedServer(name, host, port, heartbeat)
        self.port = self._server.port

    def write(self, bursts: Bursts, events: Sequence[Event]) -> None:
        if self._server.accept():
            self._server.send(b"".join(self._encode(bursts, self._status)))

    def close(self) -> None:
        self._server.close()


def aircraft_json(status: Status) -> dict[str, Any]:
    messages = status.station.source.counts["bursts"]
    return {"now": round(time.time(), 1), "messages": messages, "aircraft": status.aircraft()}


def receiver_json(status: Status) -> dict[str, Any]:
    site = dict(zip(("lat", "lon"), status.tracks.site or (), strict=False))
    refresh_ms = round(_JSON_EVERY_S * 1000)
    return {"version": f"gr-rfosr {__version__}", "refresh": refresh_ms, "history": 0, **site}


JSON_FILES = {"aircraft.json": aircraft_json, "receiver.json": receiver_json}


class JsonFolder:
    """Keeps `aircraft.json` fresh for a map program's own web server."""

    def __init__(self, status: Status, folder: Path, overwrite: bool) -> None:
        self._status, self._folder = status, folder
        for name in JSON_FILES:
            refuse_existing(folder / name, overwrite)
        self._has_failed = False
        self._save()

    def write(self, bursts: Bursts, events: Sequence[Event]) -> None:
        if time.monotonic() - self._saved < _JSON_EVERY_S:
            return
        try:
            self._save()
            self._has_failed = False
        except StorageError as error:
            if not self._has_failed:
                self._status.station.source.report("notice", text=str(error))
            self._has_failed = True

    def close(self) -> None:
        self._save()

    def _save(self) -> None:
        """Renamed into place but not synced: it is stale in a second, and syncing stalls."""
        self._saved = time.monotonic()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            for name, content in JSON_FILES.items():
                scratch = self._folder / f".{name}.new"
                scratch.write_text(to_json(content(self._status)))
                scratch.replace(self._folder / name)
        except OSError as error:
            raise StorageError(f"cannot write in {self._folder}: {error.strerror}") from error

# SPDX-License-Identifier: GPL-3.0-or-later
"""The dashboard as one page that loads nothing else. With a run's end inside, it is the report."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.files import check_output, replacing
from rfosr_gr.core.keys import Event
from rfosr_gr.io.events import FORMAT_VERSION, to_json
from rfosr_gr.station.status import Status

_SCRIPTS = ("elements.js", "charts.js", "map.js", "detail.js", "dashboard.js")


def page(report: dict[str, Any] | None = None) -> str:
    script = "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("dashboard.html")).substitute(
        style=_asset("dashboard.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        report=to_json(report).replace("<", "\\u003c"),  # so that no label can end the element
    )


def _asset(name: str) -> str:
    return (files("rfosr_gr.station") / "web" / name).read_text("utf-8")


class Report:
    """Writes the page when the run ends."""

    def __init__(self, status: Status, path: Path, overwrite: bool) -> None:
        check_output(path, overwrite)
        self._status, self._path = status, path

    def write(self, bursts: Bursts, events: Sequence[Event]) -> None:
        if not (events and events[-1]["event"] == "summary"):
            return
        status = self._status
        with status.station.lock:
            report = {
                "format_version": FORMAT_VERSION,
                "status": status.snapshot(),
                "tracks": [status.detail(name) for name in status.tracks],
                "incidents": {
                    n: list(kept.details.values()) for n, kept in status.incidents.items()
                },
            }
        with replacing(self._path) as scratch:
            scratch.write_text(page(report), "utf-8")

    def close(self) -> None:
        """A run that fails leaves no report."""

# SPDX-License-Identifier: GPL-3.0-or-later
"""The outputs of `decode` and `surveil`: their options, and running a station with them."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rfosr_gr.cli.options import Overwrite, option
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.wording import say

if TYPE_CHECKING:
    from rfosr_gr.station.station import Output, Station
    from rfosr_gr.station.status import Status

_LIVE_EVENTS_LIMIT_MB = 1000
_USUAL_PORTS = {"Beast": 30005, "AVR": 30002, "SBS-1": 30003}

_log = partial(option, "Events and files")
_network = partial(option, "Dashboard and feeds")


def _port(help: str) -> Any:
    return _network(help, min=0, max=65535, metavar="PORT")


@dataclass(frozen=True)
class OutputOptions:
    events: Annotated[
        str | None, _log("Write JSON Lines here; - is standard output.", metavar="FILE")
    ] = None
    bursts: Annotated[bool, _log("Give every burst a line among the events.")] = True
    events_limit: Annotated[
        int | None,
        _log(
            "Past this size FILE becomes FILE.1 and starts anew; 0 is no limit.",
            min=0,
            metavar="MB",
            show_default="1000 for a radio",
        ),
    ] = None
    report: Annotated[Path | None, _log("End with a one-page HTML report.", metavar="FILE")] = None
    write_json: Annotated[
        Path | None, _log("Keep aircraft.json fresh in this folder.", metavar="FOLDER")
    ] = None
    table: Annotated[bool, _log("Show the live table and progress on a terminal.")] = True
    dashboard: Annotated[
        bool, _network("Serve the dashboard, /data/aircraft.json and /metrics.", "--dashboard")
    ] = False
    dashboard_port: Annotated[int, _port("Its port; 0 takes any that is free.")] = 8090
    keep_open: Annotated[
        bool | None,
        _network("Serve on after a replay, until Ctrl-C.", show_default="on a terminal"),
    ] = None
    feeds: Annotated[
        bool, _network("Serve Beast on 30005, AVR on 30002 and SBS-1 on 30003.", "--feeds")
    ] = False
    beast_port: Annotated[int | None, _port("Serve Beast on this port.")] = None
    avr_port: Annotated[int | None, _port("Serve AVR on this port.")] = None
    sbs_port: Annotated[int | None, _port("Serve SBS-1 on this port.")] = None
    bind: Annotated[
        str, _network("Serve on this address. Nothing asks for a password.", metavar="ADDRESS")
    ] = "127.0.0.1"
    location: Annotated[
        str | None, _network("The antenna's place, in degrees.", metavar="LAT,LON")
    ] = None
    overwrite: Overwrite = False

    def __post_init__(self) -> None:
        self._site()

    def run(self, station: "Station", first: Iterable["Output"] = ()) -> None:
        """`first` gives the command's own outputs, which see the events before the rest."""
        from rfosr_gr.station.messages import Messages

        # A reader that has seen enough, as `head` has, is no error.
        with suppress(BrokenPipeError), ExitStack() as stack:
            messages = stack.enter_context(closing(Messages(station)))
            with station.source.stopping_on_signals():
                opening = chain(first, self._open(station))
                outputs = [stack.enter_context(closing(output)) for output in opening]
                station.run([*outputs, messages])
            keep_open = sys.stderr.isatty() if self.keep_open is None else self.keep_open
            if self.dashboard and keep_open and not station.source.is_stopping:
                with station.source.stopping_on_signals():
                    say("The replay has ended. The dashboard stays open until Ctrl-C.")
                    while not station.source.is_stopping:
                        time.sleep(0.1)

    def _open(self, station: "Station") -> Iterator["Output"]:
        """Ports come before files, so that one in use leaves no empty file behind."""
        from rfosr_gr.io.events import EventWriter

        # Events and a table on the same terminal would garble each other.
        has_table = self.table and sys.stderr.isatty()
        has_table &= not (self.events == "-" and sys.stdout.isatty())
        status = None
        if has_table or self.dashboard or self.report or self.write_json or self._feed_ports():
            from rfosr_gr.station.status import Status

            status = Status(station, self._site())
            yield status
            yield from self._readers_of(status)
        if self.events:
            usual_mb = _LIVE_EVENTS_LIMIT_MB if station.source.is_live else 0
            limit_mb = usual_mb if self.events_limit is None else self.events_limit
            yield EventWriter(self.events, self.overwrite, self.bursts, limit_mb * 1_000_000)
        if status and has_table:
            from rfosr_gr.station.terminal import LiveTable

            yield LiveTable(status)

    def _readers_of(self, status: "Status") -> Iterator["Output"]:
        from rfosr_gr.station.feeds import Feed, JsonFolder
        from rfosr_gr.station.page import Report

        for name, port in self._feed_ports().items():
            feed = Feed(name, status, self.bind, port)
            say(f"{name} feed: {self.bind} port {feed.port}")
            yield feed
        if self.dashboard:
            from rfosr_gr.station.dashboard import Dashboard

            dashboard = Dashboard(status, self.bind, self.dashboard_port)
            say(f"Dashboard: {dashboard.url}")
            yield dashboard
        if self.report:
            yield Report(status, self.report, self.overwrite)
        if self.write_json:
            yield JsonFolder(status, self.write_json, self.overwrite)

    def _feed_ports(self) -> dict[str, int]:
        chosen = zip(_USUAL_PORTS, (self.beast_port, self.avr_port, self.sbs_port), strict=True)
        usual = _USUAL_PORTS if self.feeds else {}
        return usual | {name: port for name, port in chosen if port is not None}

    def _site(self) -> tuple[float, float] | None:
        if self.location is None:
            return None
        with suppress(ValueError):
            latitude, longitude = map(float, self.location.split(","))
            if abs(latitude) <= 90 and abs(longitude) <= 180:
                return latitude, longitude
        raise InputError(f"write the location as LAT,LON, such as 52.31,4.76, not {self.location}")

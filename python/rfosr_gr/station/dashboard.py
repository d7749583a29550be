# SPDX-License-Identifier: GPL-3.0-or-later
"""The station's web server: the dashboard, `aircraft.json` and Prometheus metrics."""

import logging
import socket
import threading
from collections.abc import Callable, Sequence
from functools import partial
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import bottle
import waitress
from prometheus_client import CONTENT_TYPE_LATEST

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.keys import Event
from rfosr_gr.io.events import to_json
from rfosr_gr.io.feed_server import listen
from rfosr_gr.station.feeds import JSON_FILES
from rfosr_gr.station.metrics import Metrics
from rfosr_gr.station.page import page
from rfosr_gr.station.status import Status

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def is_our_host(header: str, serves_loopback: bool) -> bool:
    """A foreign name that resolves to us is a web page reaching in through the user's browser."""
    try:
        name = urlsplit(f"//{header}").hostname or ""
        if name == "localhost" or (not serves_loopback and name in _own_names()):
            return True
        return ip_address(name).is_loopback or not serves_loopback
    except ValueError:
        return False


def _own_names() -> tuple[str, str]:
    name = socket.gethostname().lower()
    return name, f"{name}.local"


class Dashboard:
    """It only reads. Waitress buffers each reply, so a slow browser never holds the station."""

    def __init__(self, status: Status, host: str, port: int) -> None:
        self._status = status
        listener = listen("the dashboard", host, port)
        address, port = listener.getsockname()[:2]
        self._serves_loopback = ip_address(address).is_loopback
        shown = "localhost" if ip_address(address).is_unspecified else address
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server = waitress.create_server(
            self._application(), sockets=[listener], threads=1, max_request_body_size=1024
        )
        threading.Thread(target=self._server.run, name="dashboard", daemon=True).start()

    def write(self, bursts: Bursts, events: Sequence[Event]) -> None:
        """Pages ask for what they show."""

    def close(self) -> None:
        # Its sockets belong to its own thread.
        self._server.trigger.pull_trigger(self._server.close)
        self._server.task_dispatcher.shutdown()

    def _application(self) -> bottle.Bottle:
        application = bottle.Bottle()
        application.add_hook("before_request", self._guard)
        application.get("/", callback=lambda: page())
        application.get("/metrics", callback=partial(self._metrics, Metrics(self._status)))
        routes: dict[str, Callable[[Status], Any]] = {
            "/api/status": Status.snapshot,
            "/api/track": _track,
            **{f"/data/{name}": content for name, content in JSON_FILES.items()},
        }
        for path, content in routes.items():
            application.get(path, callback=partial(self._json, content))
        return application

    def _guard(self) -> None:
        if not is_our_host(bottle.request.get_header("Host", ""), self._serves_loopback):
            raise bottle.HTTPResponse(f"Open the dashboard as {self.url}", 403)
        for name, value in _HEADERS.items():
            bottle.response.set_header(name, value)

    def _json(self, content: Callable[[Status], Any]) -> str:
        with self._status.station.lock:
            value = content(self._status)
        bottle.response.content_type = "application/json"
        return to_json(value)

    def _metrics(self, metrics: Metrics) -> bytes:
        bottle.response.content_type = CONTENT_TYPE_LATEST
        with self._status.station.lock:
            return metrics.text()


def _track(status: Status) -> dict[str, Any] | None:
    query = bottle.request.query
    return status.detail(query.getunicode("id", ""), query.get("incident", type=int))

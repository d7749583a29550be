# SPDX-License-Identifier: GPL-3.0-or-later
"""A TCP port that sends every client the same bytes, and never waits for one."""

import os
import socket
import time
from contextlib import suppress

from rfosr_gr.core.errors import InputError

MAX_CLIENTS = 32
MAX_BACKLOG_BYTES = 1 << 20
_HEARTBEAT_S = 30.0


def listen(purpose: str, host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"cannot serve {purpose} on {host} port {port}: {reason}") from error


class FeedServer:
    """Has no thread: `accept` and `send` do what they can at once. A laggard is cut off."""

    def __init__(self, name: str, host: str, port: int, heartbeat: bytes) -> None:
        self._listener = listen(f"the {name} feed", host, port)
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        self._heartbeat = heartbeat
        self._last_sent = time.monotonic()
        self._backlogs: dict[socket.socket, bytearray] = {}

    def accept(self) -> int:
        """Admit those who wait, and give the number of clients."""
        with suppress(OSError):  # nobody waits, or one gave up
            for _ in range(MAX_CLIENTS):
                client, _address = self._listener.accept()
                if len(self._backlogs) < MAX_CLIENTS:
                    client.setblocking(False)
                    self._backlogs[client] = bytearray()
                else:
                    client.close()
        return len(self._backlogs)

    def send(self, data: bytes) -> None:
        if data or time.monotonic() - self._last_sent > _HEARTBEAT_S:
            data, self._last_sent = data or self._heartbeat, time.monotonic()
        for client, backlog in list(self._backlogs.items()):
            backlog += data
            try:
                _exchange(client, backlog)
            except OSError:
                self._drop(client)
            else:
                if len(backlog) > MAX_BACKLOG_BYTES:
                    self._drop(client)

    def close(self) -> None:
        self.send(b"")
        for client in list(self._backlogs):
            self._drop(client)
        self._listener.close()

    def _drop(self, client: socket.socket) -> None:
        del self._backlogs[client]
        client.close()


def _exchange(client: socket.socket, backlog: bytearray) -> None:
    with suppress(BlockingIOError):
        client.recv(4096)  # Beast clients send settings, and closing on unread bytes resets
    with suppress(BlockingIOError):
        if backlog:
            del backlog[: client.send(backlog)]

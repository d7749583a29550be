# SPDX-License-Identifier: GPL-3.0-or-later
import json
import re
import signal
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from rfosr_gr.io.sigmf_writer import write_stream
from rfosr_gr.sim.scene import Scene
from rfosr_gr.station.source import REPLAYING, Source
from waiting import TIMEOUT_S


class Running:
    """A program under test, whose lines can be waited for."""

    def __init__(self, command, **options):
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
        )
        self.output, self.errors = [], []
        self._changed = threading.Condition()
        self._open_streams = 2
        for stream, lines in (self.process.stdout, self.output), (self.process.stderr, self.errors):
            threading.Thread(target=self._read, args=(stream, lines), daemon=True).start()

    def events(self, kind):
        return [event for event in map(json.loads, self.output[:]) if event["event"] == kind]

    def until(self, condition):
        with self._changed:
            self._changed.wait_for(lambda: condition() or not self._open_streams, TIMEOUT_S)
            result = condition()
        assert result, "".join(self.errors)
        return result

    def says(self, pattern):
        return self.until(lambda: re.search(pattern, "".join(self.errors)))

    def finish(self, number=signal.SIGTERM):
        if number:
            self.process.send_signal(number)
        self.until(lambda: not self._open_streams)
        assert self.process.wait(TIMEOUT_S) == 0, "".join(self.errors)
        assert "Traceback" not in "".join(self.errors), "".join(self.errors)

    def _read(self, stream, lines):
        with stream:
            for line in stream:
                with self._changed:
                    lines.append(line.decode())
                    self._changed.notify_all()
        with self._changed:
            self._open_streams -= 1
            self._changed.notify_all()


@pytest.fixture
def start():
    """Start `rfosr` with these arguments, or another `program`. The test's end kills it."""
    started = []

    def run(*arguments, program=(sys.executable, "-m", "rfosr_gr"), **options):
        started.append(Running([*program, *arguments], **options))
        return started[-1]

    yield run
    for running in started:
        running.process.kill()
        running.process.wait()


@pytest.fixture
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def sky(tmp_path_factory):
    """Eight aircraft at 8 MS/s, one of which an SDR takes over after five of nine seconds."""
    scene = Scene(duration=9, aircraft=8, seed=6, attack="sdr", attack_at=5)
    path = tmp_path_factory.mktemp("station") / "sky.ci16"
    write_stream(path, scene.chunks(), scene.sample_rate)
    truth = scene.truth()
    (victim,) = truth["attack"]["ids"]
    yield SimpleNamespace(
        path=path, arguments=(path, "--rate", "8e6"), victim=victim, frames=truth["frames"]
    )
    path.unlink()


class Scripted(Source):
    def __init__(self, batches, name="scripted"):
        super().__init__(name, 8e6, REPLAYING)
        self._batches = batches

    def batches(self):
        for bursts in self._batches:
            self.now = float(bursts["t"][-1])
            self.counts["bursts"] += len(bursts)
            yield bursts


@pytest.fixture
def scripted():
    """Makes a source of ready batches."""
    return Scripted

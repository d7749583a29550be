# SPDX-License-Identifier: GPL-3.0-or-later
"""Run the station on a paced radio with the dashboard open, and report losses and latency.

A simulated sky plays in a loop through GNU Radio's real UHD source. The replay driver overflows, as
a B210 does, when its reader is later than the USB buffers allow. Latency runs from a burst's time
on the driver's clock to the arrival of its verdict on the station's standard output.
The loop repeats each aircraft's few bursts, noise and all, so its alarms are no false-alarm rate.
"""

import argparse
import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.request import ProxyHandler, build_opener

import numpy as np

from rfosr_gr.io.sigmf_writer import write_stream
from rfosr_gr.sim.scene import Scene

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import replay_radio

LOOP_S = 5
FRAMES_PER_AIRCRAFT_S = 5.5
B210_BUFFER_SAMPLES = 1024 * 2040


def fetch(url: str) -> bytes:
    with build_opener(ProxyHandler({})).open(url, timeout=30) as reply:
        return reply.read()


@contextmanager
def polled(url: str) -> Iterator[None]:
    """Ask for what an open page asks for, as often."""
    finished = threading.Event()

    def poll() -> None:
        while not finished.wait(1):
            for aircraft in json.loads(fetch(f"{url}api/status"))["aircraft"][:1]:
                fetch(f"{url}api/track?id={aircraft['rfosr']['id']}")

    poller = threading.Thread(target=poll)
    poller.start()
    try:
        yield
    finally:
        finished.set()
        poller.join()


@contextmanager
def browsed(url: str) -> Iterator[None]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page().goto(url)
        yield


def read_events(lines: IO[bytes], latencies: list[float], others: list[dict[str, Any]]) -> None:
    epoch = 0.0
    for line in lines:
        if line.startswith(b'{"event": "burst"'):
            latencies.append(time.time() - epoch - float(line.split(maxsplit=4)[3].rstrip(b",")))
        else:
            others.append(json.loads(line))
            epoch = others[-1].get("epoch", epoch)


def usage(station: int) -> dict[str, float]:
    """Of the station and its radio's process together."""
    children = Path(f"/proc/{station}/task/{station}/children").read_text().split()
    ticks = peak_kb = 0
    for process in (station, *children):
        ticks += sum(map(int, Path(f"/proc/{process}/stat").read_text().split()[13:15]))
        peak_kb += int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0])
    return {"cpu_s": ticks / 100, "peak_mb": round(peak_kb / 1024)}


def run(folder: Path, options: argparse.Namespace) -> dict[str, Any]:
    aircraft = round(options.frames_per_s / FRAMES_PER_AIRCRAFT_S)
    scene = Scene(LOOP_S, aircraft, options.rate, seed=1)
    write_stream(folder / "sky.ci16", scene.chunks(), options.rate)
    slack = B210_BUFFER_SAMPLES / options.rate
    radio = replay_radio.source("uhd", folder / "sky.ci16", loop=1, slack=slack)
    command = [sys.executable, "-m", "rfosr_gr", "surveil", radio, "--rate", str(options.rate)]
    command += ["--gallery", str(folder / "gallery"), "--events", "-"]
    command += ["--dashboard", "--dashboard-port", "0"]

    latencies: list[float] = []
    events: list[dict[str, Any]] = []
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=replay_radio.environment(), **pipes) as station:
        assert station.stderr
        first_words = station.stderr.readline().decode()
        if not (url := re.fullmatch(r"Dashboard: (\S+)\n", first_words)):
            sys.exit(first_words)
        readers = [
            threading.Thread(target=read_events, args=(station.stdout, latencies, events)),
            threading.Thread(target=shutil.copyfileobj, args=(station.stderr, sys.stderr.buffer)),
        ]
        for reader in readers:
            reader.start()
        try:
            with (browsed if options.browser else polled)(url[1]):
                time.sleep(60 * options.minutes)
            used = usage(station.pid)
        finally:
            station.send_signal(signal.SIGTERM)
            for reader in readers:
                reader.join()

    summary = events[-1]
    percentiles = np.percentile(latencies, [50, 99, 100]) * 1e3
    return {
        "data": "simulated",
        "sample_rate": options.rate,
        "frames_sent_per_s": round(len(scene.truth()["frames"]) / LOOP_S),
        "seconds": round(summary["t"], 1),
        **{key: summary[key] for key in ("bursts", "dropped", "gaps", "lost_samples", "alarms")},
        "latency_ms": dict(zip(("median", "p99", "worst"), percentiles.round(1), strict=True)),
        "share_within_50_ms": round(np.mean(np.array(latencies) <= 0.05), 5),
        **used,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=float, default=20e6, help="samples a second")
    parser.add_argument("--frames-per-s", type=float, default=2000)
    parser.add_argument("--browser", action="store_true", help="open the page in Chromium")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(run(Path(folder), options), indent=1))


if __name__ == "__main__":
    main()

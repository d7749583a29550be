# SPDX-License-Identifier: GPL-3.0-or-later
"""CPU time to read recordings, to search simulated noise for bursts, and to record bursts."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.clock import Chunk
from rfosr_gr.core.finders import EnergyFinder
from rfosr_gr.core.wifi import wifi_finder
from rfosr_gr.io.burst_recorder import BurstRecorder
from rfosr_gr.io.recording import open_recording
from rfosr_gr.io.sigmf_writer import write_stream
from rfosr_gr.stages.slicer import Finder

RATE = 20e6
CHUNK, CHUNKS, BATCH = 1 << 16, 400, 250
NOISE = np.random.default_rng(0).normal(0, 0.05, 2 * CHUNK).astype(np.float32).view(np.complex64)


def least_cpu_seconds(job: Callable[[], None], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def read(path: Path) -> None:
    deque(open_recording(path, RATE).chunks(), maxlen=0)


def search(finder: Finder) -> None:
    for _ in range(CHUNKS):
        finder.push(NOISE)


def record(path: Path, count: int) -> None:
    """Bursts of 500 samples, with the columns that a Mode S frame has."""
    levels = abs(NOISE[:BATCH])
    bursts = Bursts.from_rows(np.tile(NOISE[:500], (BATCH, 1)), 8e6, pwr_db=levels, snr_db=levels)
    bursts["identity"], bursts["frame"] = ["4840D6"] * BATCH, [bytes(range(1, 15))] * BATCH
    with closing(BurstRecorder(path, overwrite=True)) as recorder:
        for first in range(0, count, BATCH):
            bursts["start_offset"] = 8001 * np.arange(first, first + BATCH)
            bursts["t"] = bursts["start_offset"] / 8e6
            recorder.write(bursts)


def main(folder: Path) -> None:
    jobs = {}
    for name in ("cu8", "ci16", "cf32"):
        path = write_stream(folder / f"noise.{name}", [Chunk(NOISE)] * CHUNKS, RATE)
        jobs[f"read {name}"] = partial(read, path)
    jobs["energy mode"] = partial(search, EnergyFinder(RATE))
    jobs["wifi mode"] = partial(search, wifi_finder(RATE))
    for name, job in jobs.items():
        print(f"{name}: {least_cpu_seconds(job) / (CHUNK * CHUNKS) * 1e9:.2f} ns a sample")
    for count in (20_000, 200_000):
        seconds = least_cpu_seconds(partial(record, folder / "bursts", count), repeats=1)
        print(f"record {count:,} bursts: {seconds / count * 1e6:.1f} µs a burst")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))

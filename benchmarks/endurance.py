# SPDX-License-Identifier: GPL-3.0-or-later
"""Memory over five million bursts from 50,000 addresses, and the gallery over 100 kills.

The bursts are 20,000 simulated ones, sent again and again under changing addresses.
"""

import multiprocessing
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from multiprocessing.synchronize import Event
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measure import Row, print_rows

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.gallery_store import GalleryStore
from rfosr_gr.sim.fleet import fleet_bursts
from rfosr_gr.stages.surveillance import Surveillance

BURSTS, ADDRESSES, KILLS = 5_000_000, 50_000, 100
TRANSMITTERS, EACH, BATCH, BURSTS_PER_S = 200, 100, 500, 1000


def traffic(fleet: Bursts, first_round: int = 0) -> Iterator[Bursts]:
    order = np.random.default_rng(0).permutation(len(fleet))
    batches = [(fleet.take(part), part // EACH) for part in np.split(order, len(fleet) // BATCH)]
    sent = first_round * len(fleet)
    for round_number in range(first_round, first_round + BURSTS // len(fleet)):
        for batch, senders in batches:
            addresses = (round_number * TRANSMITTERS + senders) % ADDRESSES
            batch["identity"] = [f"{address:06X}" for address in addresses.tolist()]
            batch["t"] = (sent + np.arange(BATCH)) / BURSTS_PER_S
            sent += BATCH
            yield batch


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20


def memory(fleet: Bursts, gallery: Path) -> Row:
    readings = []
    with closing(Surveillance(gallery=gallery)) as surveillance:
        for batch in traffic(fleet):
            surveillance.process(batch)
            readings.append(resident_mb())
    fifths = np.array(readings).reshape(5, -1).max(axis=1)
    result = ", ".join(f"{value:.0f}" for value in fifths)
    return {"trial": "peak MB in each million bursts", "result": result}


def _write_until_killed(fleet: Bursts, gallery: Path, first_round: int, has_begun: Event) -> None:
    surveillance = Surveillance(gallery=gallery)
    for batch in traffic(fleet, first_round):
        batch["t"] = 5 * batch["t"]  # so that every batch is saved
        surveillance.process(batch)
        has_begun.set()


def kills(fleet: Bursts, gallery: Path) -> Row:
    chance, whole, stored = random.Random(0), 0, 0
    forking = multiprocessing.get_context("fork")
    for kill in range(KILLS):
        has_begun = forking.Event()
        writer = forking.Process(target=_write_until_killed, args=(fleet, gallery, kill, has_begun))
        writer.start()
        has_begun.wait()
        time.sleep(chance.uniform(0, 0.4))
        writer.kill()
        writer.join()
        with closing(sqlite3.connect(gallery)) as database, closing(GalleryStore(gallery)) as store:
            is_sound = database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            before, stored = stored, len(store.tracks())
        whole += is_sound and stored >= before
    return {
        "trial": f"galleries whole after {KILLS} kills",
        "result": f"{whole}, with {stored:,} tracks",
    }


def run() -> list[Row]:
    fleet = fleet_bursts(TRANSMITTERS, 1, EACH, seed=7500)
    with TemporaryDirectory() as folder:
        return [kills(fleet, Path(folder) / "killed.db"), memory(fleet, Path(folder) / "long.db")]


if __name__ == "__main__":
    print_rows(run())

# SPDX-License-Identifier: GPL-3.0-or-later
"""Every command and the Python calls, on small and large simulated inputs. Start-up is included."""

import subprocess
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from measure import RFOSR, Row, cost_of, print_rows

import rfosr_gr
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.sim.fleet import fleet_bursts

SEED = 7400
SKIES = {"quiet": 5, "dense": 190}  # aircraft


def timed(job: str, on: str, *arguments: Any) -> Row:
    cpu_s, wall_s, memory_mb, _ = cost_of(*RFOSR, job, *arguments, "--overwrite")
    return {"job": job, "input": on, "CPU s": cpu_s, "wall s": wall_s, "MB": memory_mb}


def first_event_s(recording: Path) -> float:
    start, command = time.perf_counter(), [*RFOSR, "surveil", recording, "--events", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        waited = time.perf_counter() - start
        process.stdout.read()
    return waited


def streams(folder: Path) -> list[Row]:
    rows, sky = [], folder / "sky.sigmf-meta"
    cases = [*product((2.4e6, 8e6, 20e6), SKIES, [3]), (8e6, "dense", 30)]
    for rate, density, seconds in cases:
        on = f"{seconds} s, {rate / 1e6:g} MS/s, {density}"
        scene = f"--duration {seconds} --rate {rate} --aircraft {SKIES[density]} --seed {SEED}"
        rows += [
            timed("simulate", on, "--out", sky, *scene.split()),
            timed("decode", on, sky, "--events", "-"),
            timed("surveil", on, sky, "--events", "-") | {"first event s": first_event_s(sky)},
            timed("record", on, sky, "--out", folder / "bursts"),
        ]
    return rows


def _stored(path: Path, bursts: Bursts) -> Path:
    columns = {"label": bursts["identity"].astype(str), "group": bursts["group"].astype(str)}
    np.savez(path, iq=bursts.padded(bursts.lengths[0]), sample_rate=bursts.sample_rate, **columns)
    return path


def data_sets(folder: Path) -> list[Row]:
    rows, model = [], folder / "model.rfosr"
    for transmitters, each in ((8, 25), (50, 100)):
        known = _stored(folder / "known.npz", fleet_bursts(transmitters, 4, each, seed=SEED))
        new = _stored(folder / "new.npz", fleet_bursts(5, 4, each, seed=SEED + 1))
        on = f"{4 * each * transmitters:,} bursts"
        rows += [
            timed("embed", on, known, "--out", folder / "rows.npy"),
            timed("train", on, known, "--out", model),
            timed("evaluate", on, known, "--model", model, "--out", folder / "report"),
            timed(
                "enroll", f"{20 * each:,} bursts", new, "--model", model, "--out", folder / "new"
            ),
        ]
    return rows


def _called(job: str, on: str, call: Callable[[], object]) -> Row:
    call()
    cpu, wall = time.process_time(), time.perf_counter()
    call()
    return {
        "job": job,
        "input": on,
        "CPU s": time.process_time() - cpu,
        "wall s": time.perf_counter() - wall,
    }


def python_calls() -> list[Row]:
    bursts, surveillance, rows = fleet_bursts(50, 1, 200, seed=SEED), rfosr_gr.Surveillance(), []
    for count in (1, 10_000):
        some = bursts.take(slice(count))
        samples, on = some.padded(some.lengths[0]), f"{count:,} bursts"
        rows.append(_called("embed()", on, lambda each=samples: rfosr_gr.embed(each, 8e6)))
        rows.append(
            _called("Surveillance.process()", on, lambda each=some: surveillance.process(each))
        )
    return rows


def run() -> list[Row]:
    with TemporaryDirectory() as folder:
        return streams(Path(folder)) + data_sets(Path(folder)) + python_calls()


if __name__ == "__main__":
    print_rows(run())

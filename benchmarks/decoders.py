# SPDX-License-Identifier: GPL-3.0-or-later
"""Frames and CPU time beside gr-air-modes and dump1090-mutability, on a dense simulated sky.

Start-up, measured on a few milliseconds of the same file, is taken off each CPU time.
"""

import json
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from measure import RFOSR, Row, cost_of, print_rows

from rfosr_gr.adsb.finder import ModeSFinder
from rfosr_gr.io.sigmf_writer import write_stream
from rfosr_gr.sim.channel import Receiver
from rfosr_gr.sim.scene import Scene

DURATION_S, AIRCRAFT, SNR_DB, SEED, REPEATS = 10, 190, (6, 24), 7001, 5

Decoder = tuple[Callable[[Path, float], list[Any]], Callable[[str], list[str]]]


def _ours(command: str) -> Decoder:
    def frames(output: str) -> list[str]:
        events = map(json.loads, output.splitlines())
        return [event["frame"] for event in events if event["event"] == "burst"]

    return lambda path, rate: [*RFOSR, command, path, "--rate", rate, "--events", "-"], frames


def _lines(output: str) -> list[str]:
    return [
        line.strip("*;").upper() for line in output.splitlines() if len(line) in (14, 16, 28, 30)
    ]


_PEER_SCRIPT = Path(__file__).with_name("peer_gr_air_modes.py")
_OURS = {"rfosr decode": _ours("decode"), "rfosr surveil": _ours("surveil")}
_GR_AIR_MODES: Decoder = (lambda path, rate: [sys.executable, _PEER_SCRIPT, path, rate], _lines)
_DUMP1090: Decoder = (
    lambda path, _: ["dump1090-mutability", "--ifile", path, "--raw", "--fix"],
    _lines,
)
_CONTESTS = [
    (Receiver(8e6), "cf32", {"gr-air-modes": _GR_AIR_MODES, **_OURS}),
    (Receiver(2.4e6, noise_dbfs=-30, bits=8), "cu8", {"dump1090-mutability": _DUMP1090, **_OURS}),
]


def contest(
    folder: Path, receiver: Receiver, extension: str, decoders: dict[str, Decoder]
) -> list[Row]:
    rate = receiver.sample_rate
    scene = Scene(DURATION_S, AIRCRAFT, rate, SEED, SNR_DB, receiver=receiver)
    sent = Counter(frame["frame"] for frame in scene.truth()["frames"])
    whole = write_stream(folder / f"sky.{extension}", scene.chunks(), rate)
    head = folder / f"head.{extension}"
    np.fromfile(whole, np.uint8, 1 << 17).tofile(head)
    rows = []
    for name, (command, frames_in) in decoders.items():
        full, start = (cost_of(*command(path, rate), repeats=REPEATS) for path in (whole, head))
        got = Counter(frames_in(full.output))
        rows.append(
            {
                "decoder": name,
                "MS/s": rate / 1e6,
                "frames sent": sent.total(),
                "right %": 100 * (got & sent).total() / sent.total(),
                "wrong": (got - sent).total(),
                "CPU s": full.cpu_s - start.cpu_s,
                "start-up CPU s": start.cpu_s,
                "wall s": full.wall_s,
            }
        )
    return rows


def frames_in_noise(rate: float) -> Row:
    finder = ModeSFinder(rate)
    chunks = Scene(60, 0, rate, SEED).chunks()
    wrong = sum(len(finder.push(chunk.samples)) for chunk in chunks) + len(finder.flush())
    return {
        "decoder": "rfosr on 60 s of noise",
        "MS/s": rate / 1e6,
        "frames sent": 0,
        "wrong": wrong,
    }


def run() -> list[Row]:
    with TemporaryDirectory() as folder:
        rows = [row for entry in _CONTESTS for row in contest(Path(folder), *entry)]
    return rows + [frames_in_noise(rate) for rate in (8e6, 2.4e6)]


if __name__ == "__main__":
    print_rows(run())

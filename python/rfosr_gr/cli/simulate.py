# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr simulate`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rfosr_gr.cli.options import Overwrite
from rfosr_gr.core.files import check_output, replacing

_Attack = StrEnum("_Attack", ["sdr", "tuned_sdr", "transponder", "replay", "ghosts"])


def simulate(
    out: Annotated[Path, Option(help="SigMF name, or a raw file such as sky.cu8.")] = Path("sky"),
    duration: Annotated[float, Option(help="Seconds.")] = 10.0,
    aircraft: Annotated[int, Option(min=0)] = 20,
    rate: Annotated[float, Option(help="Samples a second.")] = 8e6,
    seed: Annotated[int, Option(min=0)] = 0,
    snr: Annotated[tuple[float, float], Option(help="Range in dB, in 2.4 MHz.")] = (15, 30),
    attack: Annotated[_Attack | None, Option(help="Who takes over an address, or ghosts.")] = None,
    alongside: Annotated[bool, Option("--alongside", help="The victim keeps sending.")] = False,
    attack_at: Annotated[float | None, Option(min=0, help="Seconds; half way by default.")] = None,
    replies: Annotated[float, Option(min=0, help="Radar replies a second, each aircraft.")] = 0.0,
    mode_ac: Annotated[float, Option(min=0, help="Mode A/C replies a second, in all.")] = 0.0,
    relayed: Annotated[int, Option(min=0, help="Addresses sent by a TIS-B station.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write a simulated sky, and its ground truth beside it."""
    from rfosr_gr.io.sigmf_writer import write_stream
    from rfosr_gr.sim.scene import Scene

    scene = Scene(
        duration,
        aircraft,
        rate,
        seed,
        snr,
        attack.value if attack else None,
        alongside,
        attack_at,
        replies_per_s=replies,
        mode_ac_per_s=mode_ac,
        relayed=relayed,
    )
    truth_path = out.with_name(f"{out.stem}.truth.json")
    check_output(truth_path, overwrite)
    recording = write_stream(out, scene.chunks(), rate, frequency=1090e6, overwrite=overwrite)
    truth = scene.truth()
    with replacing(truth_path) as scratch:
        scratch.write_text(json.dumps(truth))
    typer.echo(f"Wrote {len(truth['frames']):,} frames to {recording}; truth in {truth_path}")
    if attack:
        names, onset = ", ".join(truth["attack"]["ids"]), truth["attack"]["onset"]
        typer.echo(f"The attacker sends as {names} from {onset:g} s.")

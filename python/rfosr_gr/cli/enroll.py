# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr enroll`."""

from pathlib import Path
from typing import Annotated

import typer

from rfosr_gr.cli.options import Overwrite, grouped
from rfosr_gr.cli.training_options import DataOptions, training_libraries
from rfosr_gr.core.files import check_output
from rfosr_gr.io.wording import say
from rfosr_gr.train.recipe import Importance, Strategy


@grouped
def enroll(
    source: DataOptions,
    model: Annotated[Path, typer.Option(help="The model to extend.", metavar="FILE")],
    out: Annotated[
        Path,
        typer.Option(help="Where to write it; --model itself needs --overwrite.", metavar="FILE"),
    ],
    strategy: Annotated[
        Strategy, typer.Option(help="mean only places fingerprints; the others then train.")
    ] = Strategy.MEAN,
    importance: Annotated[
        Importance, typer.Option(help="How training weighs the old parameters.")
    ] = Importance.EXP_FISHER,
    strength: Annotated[float, typer.Option(help="λ1: how firmly they are held.", min=0)] = 1.0,
    epochs: Annotated[int, typer.Option(help="Of that training.", min=1)] = 5,
    seed: Annotated[int, typer.Option(help="Of that training.", min=0)] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Add new transmitters to a model. Its old data are not needed."""
    check_output(out, overwrite)
    with training_libraries():
        from rfosr_gr.core.model import Model
        from rfosr_gr.train.enrolment import enrol

        old, bursts = Model.load(model), source.load()
        new = enrol(old, bursts, strategy, importance, strength, epochs, seed)
    new.save(out)
    added = new.manifest.labels[len(old.manifest.labels) :]
    say(f"Wrote {out}: {len(new.manifest.labels):,} transmitters, now with {', '.join(added)}.")
    if left := set(bursts["identity"]) - set(added):
        say(f"Left out, as known already or for too few bursts: {len(left):,} transmitters.")

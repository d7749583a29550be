# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr embed`."""

from pathlib import Path
from typing import Annotated

import typer

from rfosr_gr.cli.options import Overwrite
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.files import check_output, replacing


def embed(
    bursts: Annotated[Path, typer.Argument(help="Any data set that `rfosr train` reads.")],
    out: Annotated[Path, typer.Option(help="A .npy file, with one row a burst.")],
    model: Annotated[Path | None, typer.Option(show_default="ADS-B")] = None,
    rate: Annotated[float | None, typer.Option(help="Samples a second, if not stored.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write each burst's fingerprint. Compare them by cosine."""
    import numpy as np

    from rfosr_gr.core.model import Model
    from rfosr_gr.io.datasets import read_dataset
    from rfosr_gr.io.wording import say
    from rfosr_gr.stages.classifier import Classifier
    from rfosr_gr.stages.embedding import fingerprints

    check_output(out, overwrite)
    classifier = Classifier(Model.load(model))
    rows = np.vstack([fingerprints(classifier, batch) for batch in read_dataset(bursts, rate)])
    unmeasured = int((~rows.any(axis=1)).sum())
    if unmeasured == len(rows):
        raise InputError(
            f"no burst of {bursts} holds a whole Mode S frame; check the rate, or pass --model"
        )
    with replacing(out) as scratch, scratch.open("wb") as file:
        np.save(file, rows)
    say(f"Wrote {len(rows):,} fingerprints to {out}")
    if unmeasured:
        say(f"{unmeasured:,} bursts held no whole frame, and their rows are zero")

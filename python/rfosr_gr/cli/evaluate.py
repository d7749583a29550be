# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from rfosr_gr.cli.options import Overwrite, grouped
from rfosr_gr.cli.training_options import DataOptions, training_libraries
from rfosr_gr.core.files import check_output, replacing
from rfosr_gr.io.wording import say


@grouped
def evaluate(
    source: DataOptions,
    model: Annotated[Path, typer.Option(help="The model to measure.", metavar="FILE")],
    out: Annotated[
        Path, typer.Option(help="Write NAME.json and NAME.html.", metavar="NAME")
    ] = Path("report"),
    overwrite: Overwrite = False,
) -> None:
    """Measure a model on labelled bursts. Transmitters that it lacks are the unknown ones."""
    stem = str(out).removesuffix(".json").removesuffix(".html")
    json_path, page_path = Path(f"{stem}.json"), Path(f"{stem}.html")
    for path in (json_path, page_path):
        check_output(path, overwrite)
    with training_libraries():
        from rfosr_gr.core.model import Model
        from rfosr_gr.train import evaluation
        from rfosr_gr.train.report import headline, report_page

        report = evaluation.evaluate(Model.load(model), source.load())
        page = report_page(report, model.name)
    for path, text in ((json_path, json.dumps(report, allow_nan=False)), (page_path, page)):
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
    for name, value in headline(report).items():
        print(f"{name:<36}{value:>7}")
    for line in (*report["warnings"], f"Wrote {json_path} and {page_path}."):
        say(line)

# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr companion`."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from rfosr_gr.blocks.companion import companion_environment, examples_folder
from rfosr_gr.core.errors import InputError, RfosrError


def companion(
    flowgraph: Annotated[
        Path | None, typer.Argument(help="A .grc file, or an example's name such as simulated_sky.")
    ] = None,
) -> None:
    """Open GNU Radio Companion with these blocks, wherever they are installed."""
    folders = [Path(sys.base_prefix) / "bin", *os.get_exec_path()]
    program = shutil.which("gnuradio-companion", path=os.pathsep.join(map(str, folders)))
    if program is None:
        raise RfosrError("gnuradio-companion is not installed; `rfosr doctor` says more")
    files = [] if flowgraph is None else [str(_find(flowgraph))]
    # Companion runs flowgraphs with its own Python, so that must be the one that has our packages.
    os.execve(
        sys.executable, [sys.executable, program, *files], os.environ | companion_environment()
    )


def _find(flowgraph: Path) -> Path:
    if flowgraph.is_file():
        return flowgraph
    examples = {path.stem: path for path in sorted(examples_folder().glob("*.grc"))}
    if str(flowgraph) not in examples:
        raise InputError(f"{flowgraph} is no file, and none of the examples: {', '.join(examples)}")
    return examples[str(flowgraph)]

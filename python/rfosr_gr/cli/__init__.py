# SPDX-License-Identifier: GPL-3.0-or-later
"""The `rfosr` command. Each subcommand is the function of its name in the file of its name.

Those files import what is slow inside their functions, so that every command starts quickly.
"""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from rfosr_gr.core.errors import RfosrError

_COMMANDS = (
    "surveil",
    "simulate",
    "decode",
    "record",
    "train",
    "enroll",
    "evaluate",
    "embed",
    "gallery",
    "companion",
    "doctor",
)


def _application() -> typer.Typer:
    application = typer.Typer(
        help="Recognise radio transmitters by their hardware, and catch ADS-B spoofing.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    application.callback()(lambda: None)
    for name in _COMMANDS:
        command = getattr(import_module(f"{__name__}.{name}"), name)
        if isinstance(command, typer.Typer):
            application.add_typer(command, name=name)
        else:
            application.command(name)(command)
    return application


def main(arguments: Sequence[str] | None = None) -> None:
    # Our matrices are small, and OpenBLAS's idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        _application()(args=arguments, prog_name="rfosr")
    except (RfosrError, OSError) as error:
        sys.exit(f"rfosr: {error}")

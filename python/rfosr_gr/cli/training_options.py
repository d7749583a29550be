# SPDX-License-Identifier: GPL-3.0-or-later
"""What `train`, `enroll` and `evaluate` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rfosr_gr.cli.options import option
from rfosr_gr.core.errors import RfosrError

if TYPE_CHECKING:
    from rfosr_gr.core.bursts import Bursts

_data = partial(option, "Data")


@dataclass(frozen=True)
class DataOptions:
    data: Annotated[
        list[Path],
        typer.Argument(
            help="Labelled bursts: annotated SigMF, .npz, DataPort .mat, WiSig .pkl, or a folder "
            "with a folder for each device.",
        ),
    ]
    rate: Annotated[float | None, _data("Sample rate, if the data lack it.", metavar="HZ")] = None
    label: Annotated[
        list[str] | None, _data("Use only this transmitter; repeatable.", metavar="NAME")
    ] = None
    group: Annotated[
        list[str] | None, _data("Use only this day, place or receiver; repeatable.", metavar="NAME")
    ] = None

    def load(self) -> "Bursts":
        from rfosr_gr.train.corpus import load_corpus

        return load_corpus(self.data, self.rate, set(self.label or ()), set(self.group or ()))


@contextmanager
def training_libraries() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise RfosrError(
            f"this needs {error.name}, of the `train` extra: run scripts/setup, "
            "or pip install '.[train]' in the source folder"
        ) from error

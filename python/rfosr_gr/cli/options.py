# SPDX-License-Identifier: GPL-3.0-or-later
"""Options that several commands share. A group of them is a dataclass, spread by `grouped`."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rfosr_gr.cli.settings import apply_settings
from rfosr_gr.core.errors import InputError

if TYPE_CHECKING:
    from rfosr_gr.stages.slicer import Finder
    from rfosr_gr.station.source import Source

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of the command's dataclass parameters in their place."""
    signature = inspect.signature(command)
    groups = {
        name: parameter.annotation
        for name, parameter in signature.parameters.items()
        if isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in fields[name]})
        command(**values)

    parameters = [
        field.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in signature.parameters.items()
        for field in (fields[name].values() if name in groups else [parameter])
    ]
    spread.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread


def option(panel: str, help: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **details)


_source = functools.partial(option, "Source")
_slicer = functools.partial(option, "Finding bursts")


def _seconds(help: str) -> Any:
    return _slicer(help, metavar="SECONDS")


@dataclasses.dataclass(frozen=True)
class SourceOptions:
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="SOURCE",
            help="A recording, - for standard input, or a radio: b210, rtlsdr, airspy, hackrf, "
            "uhd:type=TYPE,... or soapy:driver=DRIVER,...",
        ),
    ] = None
    rate: Annotated[
        float | None, _source("Sample rate of a raw file or a radio, such as 2.4e6.", metavar="HZ")
    ] = None
    format: Annotated[
        str | None, _source("A raw file's samples: cu8, ci8, ci16 or cf32.", metavar="NAME")
    ] = None
    realtime: Annotated[bool, _source("Replay a recording at its own pace.", "--realtime")] = False
    frequency: Annotated[
        float | None, _source("Where to tune a radio.", metavar="HZ", show_default="1090e6")
    ] = None
    gain: Annotated[
        float | None, _source("A radio's gain.", metavar="DB", show_default="2/3 of its range")
    ] = None
    antenna: Annotated[str | None, _source("A radio's port, such as RX2.", metavar="NAME")] = None
    settings: Annotated[
        Path | None,
        typer.Option(
            help="A TOML file of these options. The command line has the last word.",
            metavar="FILE",
            callback=apply_settings,
            is_eager=True,
        ),
    ] = None
    default_source: Annotated[str | None, typer.Option(hidden=True)] = None

    def open(self, finder: "Callable[[float], Finder]") -> "Source":
        from rfosr_gr.io.recording import open_recording
        from rfosr_gr.station.replay import Replay
        from rfosr_gr.station.tuning import is_radio, tuning_for

        name = self.source or self.default_source
        if not name:
            raise InputError("name a SOURCE: a recording, - for standard input, or a radio (b210)")
        if not is_radio(name):
            return Replay(open_recording(name, self.rate, self.format), finder, self.realtime)
        if self.format:
            raise InputError(f"{name} names a radio, which takes no --format; a file is ./{name}")
        from rfosr_gr.station.radio import Radio

        tuning = tuning_for(name, self.rate, self.frequency, self.gain, self.antenna)
        return Radio(name, tuning, finder)


@dataclasses.dataclass(frozen=True)
class SlicerOptions:
    mode: Annotated[str, _slicer("mode_s, energy, preamble or wifi.", metavar="NAME")] = "mode_s"
    threshold_db: Annotated[
        float | None, _slicer("energy: a burst's rise over the noise.", metavar="DB")
    ] = None
    hysteresis_db: Annotated[
        float | None, _slicer("energy: how far below that it ends.", metavar="DB")
    ] = None
    max_gap: Annotated[float | None, _seconds("energy: the longest pause in a burst.")] = None
    min_duration: Annotated[float | None, _seconds("energy: the shortest burst.")] = None
    max_duration: Annotated[float | None, _seconds("energy: the longest burst.")] = None
    pad_before: Annotated[float | None, _seconds("Kept before each burst.")] = None
    pad_after: Annotated[float | None, _seconds("energy: kept after each burst.")] = None
    template: Annotated[
        Path | None, _slicer("preamble: its samples, as .npy or a recording.", metavar="FILE")
    ] = None
    threshold: Annotated[
        float | None, _slicer("preamble, wifi: the least correlation, 0 to 1.", metavar="NUMBER")
    ] = None
    max_offset: Annotated[
        float | None, _slicer("preamble, wifi: the largest carrier offset.", metavar="HZ")
    ] = None
    duration: Annotated[float | None, _seconds("preamble, wifi: a burst's length.")] = None

    def finder(self) -> "Callable[[float], Finder]":
        from rfosr_gr.io.recording.template import read_template
        from rfosr_gr.stages.finders import finder_for

        options = dataclasses.asdict(self)
        options["template"] = read_template(self.template) if self.template else None
        return finder_for(**options)

# SPDX-License-Identifier: GPL-3.0-or-later
"""`rfosr record`."""

import math
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rfosr_gr.cli.options import Overwrite, SlicerOptions, SourceOptions, grouped
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.wording import describe, say

if TYPE_CHECKING:
    from rfosr_gr.io.burst_recorder import BurstRecorder
    from rfosr_gr.station.source import Source


@grouped
def record(
    origin: SourceOptions,
    slicing: SlicerOptions,
    out: Annotated[
        Path | None,
        typer.Option(help="The SigMF pair to write.", metavar="NAME", show_default="bursts-TIME"),
    ] = None,
    label: Annotated[
        str, typer.Option(help="The identity of bursts that claim none.", metavar="TEXT")
    ] = "",
    per_identity: Annotated[
        int | None, typer.Option(help="Keep the first N bursts of each.", min=1, metavar="N")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            help="Stop after this much signal.", min=0, show_default="at the end, or Ctrl-C"
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Save each burst, labelled with its identity, as SigMF that `rfosr train` reads."""
    from rfosr_gr.io.burst_recorder import BurstRecorder, timed_name
    from rfosr_gr.io.recording.sigmf import pair_of

    out = out or timed_name()
    data = pair_of(out)[1]
    if origin.source and data.exists() and data.resolve() == pair_of(origin.source)[1].resolve():
        raise InputError(f"{out} is the source; give --out another name")

    # Without a demodulator all bursts have one label, so a full cap ends the work.
    enough = None if slicing.mode == "mode_s" else per_identity
    with origin.open(slicing.finder()) as source:
        recorder = BurstRecorder(out, per_identity, overwrite, label)
        with closing(recorder), source.stopping_on_signals():
            _copy(source, recorder, math.inf if seconds is None else seconds, enough or math.inf)
        for note in source.notes():
            say(f"rfosr: {note}")
        say(f"{_progress(source, recorder)}, in {recorder.path}")


def _copy(source: "Source", recorder: "BurstRecorder", seconds: float, enough: float) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    def view() -> Text:
        return Text(_progress(source, recorder))

    console = Console(stderr=True)
    live = Live(console=console, get_renderable=view, transient=True)
    with live if console.is_terminal else nullcontext():
        for bursts in source.batches():
            is_in_time = bursts["t"] + bursts.lengths / bursts.sample_rate <= seconds
            recorder.write(bursts if is_in_time.all() else bursts.take(is_in_time))
            for text in filter(None, map(describe, source.take_events())):
                say(text)
            if source.now >= seconds or recorder.bursts_written >= enough:
                source.stop()


def _progress(source: "Source", recorder: "BurstRecorder") -> str:
    identities = len(recorder.counts) - ("" in recorder.counts)
    parts = [
        f"kept {recorder.bursts_written:,} of {source.counts['bursts']:,} bursts",
        f"{identities:,} {'identity' if identities == 1 else 'identities'}",
        f"{recorder.bytes_written / 1e6:,.1f} MB from {source.now:,.1f} s",
    ]
    losses = [
        f"{source.counts[name]:,} {name}" for name in ("gaps", "dropped") if source.counts[name]
    ]
    return ", ".join(parts + losses)

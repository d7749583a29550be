# SPDX-License-Identifier: GPL-3.0-or-later
"""Opening whatever SOURCE names: a recording, standard input or a radio."""

from collections.abc import Callable

from rfosr_gr.core.errors import InputError
from rfosr_gr.io.recording import open_recording
from rfosr_gr.stages.slicer import Finder
from rfosr_gr.station.replay import Replay
from rfosr_gr.station.source import Source
from rfosr_gr.station.tuning import is_radio, tuning_for


def open_source(
    source: str,
    finder: Callable[[float], Finder],
    rate: float | None = None,
    format: str | None = None,
    frequency: float | None = None,
    gain: float | None = None,
    antenna: str | None = None,
    realtime: bool = False,
) -> Source:
    """A radio runs `finder` in another process, so it must be a class or a `functools.partial`."""
    if not is_radio(source):
        return Replay(open_recording(source, rate, format), finder, realtime)
    if format:
        raise InputError(f"{source} names a radio, which takes no --format; a file is ./{source}")
    from rfosr_gr.station.radio import Radio

    return Radio(source, tuning_for(source, rate, frequency, gain, antenna), finder)

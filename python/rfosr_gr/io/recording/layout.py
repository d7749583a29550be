# SPDX-License-Identifier: GPL-3.0-or-later
"""What each kind of recording is reduced to: runs of samples within one stream of bytes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from rfosr_gr.core.clock import Anchor
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.recording.samples import SampleFormat

MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 1.0, 1e10

Opener = Callable[[], AbstractContextManager[Any]]
"""Opens the bytes as a binary file, which must be seekable unless it is one whole segment."""


class Segment(NamedTuple):
    """Consecutive samples, located in bytes."""

    offset: int = 0
    size: int | None = None  # None: up to the end
    anchor: Anchor | None = None


class Layout(NamedTuple):
    """Where a recording's samples are, and what it says of them."""

    open: Opener
    size: int | None  # bytes; None for a pipe
    format: SampleFormat | None = None
    sample_rate: float | None = None
    segments: Iterable[Segment] = (Segment(),)  # can be iterated more than once
    annotations: Sequence[Any] = ()  # SigMF's, as they were read
    origin: int = 0  # the index by which annotations know the first sample


def checked_rate(rate: float) -> float:
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise InputError(f"the sample rate {rate:g} Hz is outside the limits of 1 Hz to 10 GHz")
    return float(rate)

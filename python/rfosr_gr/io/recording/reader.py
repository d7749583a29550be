# SPDX-License-Identifier: GPL-3.0-or-later
"""Streams the samples of a recording through reused buffers."""

import lzma
import tarfile
import tokenize
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import numpy as np

from rfosr_gr.core.clock import Chunk
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.recording.layout import Layout, Segment, checked_rate
from rfosr_gr.io.recording.samples import SampleFormat

CHUNK_SAMPLES = 1 << 16  # 512 KiB as complex64, so that the next stage finds it in the cache
MAX_SPAN_SAMPLES = 1 << 27

# How libraries refuse a damaged file.
_ARCHIVE_DAMAGE = (EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
_NUMPY_DAMAGE = (ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError)
_DAMAGE = (*_ARCHIVE_DAMAGE, *_NUMPY_DAMAGE, RuntimeError)  # the last for an encrypted zip


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report whatever goes wrong as an InputError that names the recording."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except OSError as error:
        raise InputError(f"{name}: cannot read it: {error.strerror or error}") from error
    except MemoryError as error:
        raise InputError(f"{name}: damaged, or too large for this machine's memory") from error
    except _DAMAGE as error:
        raise InputError(f"{name}: damaged or cut short: {error}") from error


class Recording:
    """I/Q samples in a file or a pipe. `total_samples` is None for a pipe."""

    def __init__(
        self, name: str, layout: Layout, rate: float | None, sample_format: SampleFormat | None
    ) -> None:
        if sample_format and layout.format and sample_format != layout.format:
            raise InputError(f"it says that it holds {layout.format.name}; leave out --format")
        stored_format = layout.format or sample_format
        sample_rate = layout.sample_rate if rate is None else rate
        if stored_format is None or sample_rate is None:
            raise InputError(_what_is_unknown(sample_rate, stored_format))
        self.name = name
        self.format = stored_format
        self.sample_rate = checked_rate(sample_rate)
        self.invalid_samples = 0
        self.layout = layout
        self._is_rate_overridden = layout.sample_rate not in (None, self.sample_rate)
        self._is_cut_short = False
        self.total_samples: int | None = None
        if layout.size is not None:
            self.total_samples = sum((s.size or 0) // self.format.size for s in self._segments())
            if not self.total_samples:
                raise InputError("it is empty: it holds no samples")

    def chunks(self, size: int = CHUNK_SAMPLES) -> Iterator[Chunk]:
        """The samples, at most `size` at a time. Each chunk overwrites the one before it."""
        samples = np.empty(size, np.complex64)
        raw = self.format.buffer_for(samples)
        self.invalid_samples = 0
        is_empty = True
        with reading(self.name), self.layout.open() as file:
            for offset, length, anchor in self._segments():
                if length is not None:
                    file.seek(offset)
                for block in self._blocks(file, length, raw):
                    chunk = samples[: len(block) // self.format.size]
                    self.invalid_samples += self.format.decode(block, chunk)
                    yield Chunk(chunk, anchor)
                    anchor, is_empty = None, False
            if is_empty:
                raise InputError("it is empty: it holds no samples")

    def spans(self, spans: Iterable[tuple[int, int | None]]) -> Iterator[np.ndarray]:
        """A new array for each first sample and count; with no count, to the end of its capture.

        A span that reaches past the end of the recording comes back shorter.
        """
        size = self.format.size
        segments = list(self._segments())
        starts = [0, *accumulate((segment.size or 0) // size for segment in segments)]
        with reading(self.name), self.layout.open() as file:
            for start, count in spans:
                start = min(start, starts[-1])
                index = min(bisect_right(starts, start), len(segments)) - 1
                end = starts[index + 1] if count is None else min(start + count, starts[-1])
                if end - start > MAX_SPAN_SAMPLES:
                    raise InputError(f"a burst is longer than the limit of {MAX_SPAN_SAMPLES:,}")
                samples, position = np.zeros(end - start, np.complex64), start
                while position < end:
                    stop = min(end, starts[index + 1])
                    file.seek(segments[index].offset + (position - starts[index]) * size)
                    raw = np.frombuffer(file.read((stop - position) * size), np.uint8)
                    part = samples[position - start : stop - start]
                    self.invalid_samples += self.format.decode(raw, part)
                    position, index = stop, index + 1
                yield samples

    def notes(self) -> list[str]:
        """What was amiss in the samples read so far, for the user."""
        notes = []
        if self._is_rate_overridden:
            asked, stated = self.sample_rate, self.layout.sample_rate
            notes.append(f"read at {asked:,.0f} Hz as asked, though it says {stated:,.0f} Hz")
        if self._is_cut_short:
            notes.append("it is cut short, and was read up to its last whole sample")
        if self.invalid_samples:
            notes.append(
                f"{self.invalid_samples} samples were NaN, infinite or huge, and were read as zero;"
                f" if they are many, the format is not {self.format.name}"
            )
        return [f"{self.name}: {note}" for note in notes]

    def advice(self) -> str:
        """What to check when nothing was found."""
        return (
            f"nothing was found in {self.name}, read as {self.format.name} at"
            f" {self.sample_rate / 1e6:g} MS/s; check that --rate and --format are those it was"
            " recorded with, that it holds I/Q and not real samples, that the radio was tuned to"
            " the signal (1090 MHz for Mode S) with its antenna on, and that the gain was neither"
            " too low nor clipping"
        )

    def _segments(self) -> Iterator[Segment]:
        """The layout's segments, cut to the bytes that exist."""
        end = self.layout.size
        for index, (offset, size, anchor) in enumerate(self.layout.segments):
            if anchor and self._is_rate_overridden:  # its times and rates count in the wrong rate
                anchor = anchor._replace(time=None if index else anchor.time, sample_rate=None)
            if end is not None:
                present = max(end - offset, 0)
                self._is_cut_short |= size is not None and size > present
                size = present if size is None else min(size, present)
            if size != 0:
                yield Segment(offset, size, anchor)

    def _blocks(self, file: Any, remaining: int | None, raw: np.ndarray) -> Iterator[np.ndarray]:
        """Whole samples as soon as they arrive; a pipe may deliver part of one."""
        held = 0
        while remaining != 0:
            room = raw[held:] if remaining is None else raw[held : held + remaining]
            if not (count := file.readinto(room)):
                break
            remaining = remaining and remaining - count
            held += count
            whole = held - held % self.format.size
            if whole:
                yield raw[:whole]
                raw[: held - whole] = raw[whole:held]
                held -= whole
        self._is_cut_short |= bool(held or remaining)


def _what_is_unknown(rate: float | None, sample_format: SampleFormat | None) -> str:
    wanted = [
        *([("sample rate", "--rate HZ")] if rate is None else []),
        *([("sample format", "--format cu8|ci8|ci16|cf32")] if sample_format is None else []),
    ]
    facts, options = (" and ".join(words) for words in zip(*wanted, strict=True))
    return f"it does not tell its {facts}; give {options}"

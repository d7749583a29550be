# SPDX-License-Identifier: GPL-3.0-or-later
"""Files from GNU Radio's File Meta Sink, with inline or detached headers.

A header is two serialised PMT dictionaries. We pick the few keys out of their bytes, which needs
no GNU Radio and leaves whatever else was tagged unparsed.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rfosr_gr.core.clock import Anchor, Timestamp
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.recording.layout import Layout, Segment, checked_rate
from rfosr_gr.io.recording.samples import SampleFormat

_FIXED_SIZE = 149  # METADATA_HEADER_SIZE; the dictionary of extras follows
_MAX_HEADER_SIZE = 1 << 20
_FIRST_KEY = re.compile(
    rb"[\x07\x09]\x07\x02\x00.(strt|bytes|rx_rate|rx_time|cplx|type|size)", re.S
)
_COMPONENTS = {0: "i8", 1: "i16", 2: "i32", 3: "i32", 5: "f32", 6: "f64"}  # gr_file_types

# PMT's type tags, and the layout of what follows each.
_INT32, _DOUBLE, _UINT64, _TIME = (
    (b"\x03", ">i"),
    (b"\x04", ">d"),
    (b"\x0b", ">Q"),
    (b"\x0c", ">5xQxd"),
)
_BOOLEAN = (b"", "B")
_TRUE = 0


class _Header(NamedTuple):
    length: int
    data_size: int  # 0 until the writer has finished the segment
    format: SampleFormat
    sample_rate: float
    time: Timestamp
    frequency: float | None


def is_file_meta(head: bytes) -> bool:
    return _FIRST_KEY.match(head) is not None


def file_meta_layout(data: Path, headers: Path) -> Layout:
    """`headers` is `data` itself where they are inline."""
    if not data.is_file():
        raise InputError(f"this is only the header; its samples belong in {data}")
    with headers.open("rb") as file:
        first = _read_header(file)
    if first is None:
        raise InputError("the File Meta header is cut short")
    segments = _Segments(headers, data == headers, first)
    return Layout(
        partial(data.open, "rb"), data.stat().st_size, first.format, first.sample_rate, segments
    )


@dataclass
class _Segments:
    """Reads the headers as it goes, since every stream tag makes one."""

    headers: Path
    is_inline: bool
    first: _Header

    def __iter__(self) -> Iterator[Segment]:
        offset, previous = 0, None
        end = self.headers.stat().st_size
        with self.headers.open("rb") as file:
            while header := _read_header(file):
                if header.format != self.first.format:
                    raise InputError("the sample type changes between File Meta headers")
                offset += header.length * self.is_inline
                time = header.time if not previous or _is_retimed(header, previous) else None
                anchor = Anchor(time, header.sample_rate, header.frequency)
                yield Segment(offset, header.data_size or None, anchor)
                if not header.data_size:
                    return
                offset, previous = offset + header.data_size, header
                if self.is_inline:
                    file.seek(min(offset, end))


def _is_retimed(header: _Header, previous: _Header) -> bool:
    """Whether an `rx_time` tag set this header's time.

    Any other tag starts a segment with the old time, and the writer then counts on from that.
    """
    elapsed = header.time.since(previous.time) * previous.sample_rate
    return elapsed != 0 and abs(elapsed - previous.data_size / previous.format.size) > 0.5


def _read_header(file: BinaryIO) -> _Header | None:
    """The next header, or None where the file ends first."""
    fixed = file.read(_FIXED_SIZE)
    if len(fixed) < _FIXED_SIZE:
        return None
    try:
        (length,) = _field(fixed, b"strt", _UINT64)
        if not _FIXED_SIZE <= length <= _MAX_HEADER_SIZE:
            raise InputError(f"a File Meta header claims {length} bytes; the limit is 1 MiB")
        extras = file.read(length - _FIXED_SIZE)
        time = Timestamp(*_field(fixed, b"rx_time", _TIME))
        if not abs(time.fraction) < 1 << 32:
            raise InputError("a File Meta header has an invalid rx_time")
        return _Header(
            length,
            _field(fixed, b"bytes", _UINT64)[0],
            _format(fixed),
            checked_rate(*_field(fixed, b"rx_rate", _DOUBLE)),
            time,
            _frequency(extras),
        )
    except KeyError as error:
        place = file.tell()
        raise InputError(f"the File Meta header before byte {place} lacks {error}") from error


def _format(fixed: bytes) -> SampleFormat:
    (component,), (item_size,) = _field(fixed, b"type", _INT32), _field(fixed, b"size", _INT32)
    if component not in _COMPONENTS:
        raise InputError(f"File Meta sample type {component} is not supported")
    sample_format = SampleFormat.named(f"c{_COMPONENTS[component]}")
    # Companion has no complex integer type, so those are written as vectors of two.
    is_complex = _field(fixed, b"cplx", _BOOLEAN) == (_TRUE,) or item_size == sample_format.size
    if not is_complex:
        raise InputError("the samples are real-valued, and I/Q samples are needed")
    return sample_format


def _frequency(extras: bytes) -> float | None:
    try:
        (frequency,) = _field(extras, b"rx_freq", _DOUBLE)
    except KeyError:
        return None
    return frequency if abs(frequency) <= 1e12 else None


def _field(dictionary: bytes, key: bytes, value_type: tuple[bytes, str]) -> tuple[Any, ...]:
    tag, layout = value_type
    _, found, rest = dictionary.partition(struct.pack(">BBH", 7, 2, len(key)) + key + tag)
    if not found or len(rest) < struct.calcsize(layout):
        raise KeyError(key.decode())
    return struct.unpack_from(layout, rest)

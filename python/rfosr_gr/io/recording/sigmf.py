# SPDX-License-Identifier: GPL-3.0-or-later
"""SigMF recordings, as a pair of files or an archive.

The `sigmf` package holds compressed archives in memory and gives no times for captures, so the
samples are located here and streamed like any other recording's.
"""

import json
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rfosr_gr.core.clock import Anchor, Timestamp
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.recording.fields import count_field, number_field, typed_field
from rfosr_gr.io.recording.layout import Layout, Opener, Segment, checked_rate
from rfosr_gr.io.recording.samples import SampleFormat

META, DATA = ".sigmf-meta", ".sigmf-data"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
MAX_METADATA_BYTES = 1 << 29

_FRACTION = re.compile(r"[.,]([0-9]+)")


class _File(NamedTuple):
    open: Opener
    size: int


def pair_of(path: str | Path) -> tuple[Path, Path]:
    """The metadata and data files, from the name of either or from what the two share."""
    base = re.sub(r"\.sigmf(-meta|-data)?$", "", str(path))
    return Path(base + META), Path(base + DATA)


def pair_layout(meta: Path) -> Layout:
    def find(name: str) -> _File | None:
        path = meta.parent / name
        return _File(partial(path.open, "rb"), path.stat().st_size) if path.is_file() else None

    return _layout(meta.name, find)


def archive_layout(path: Path) -> Layout:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            members = [(item.filename, item, item.file_size) for item in zipped.infolist()]
        files = {name: _File(partial(_unzip, path, item), size) for name, item, size in members}
    else:
        with tarfile.open(path) as tar:
            files = {m.name: _File(partial(_untar, path, m), m.size) for m in tar if m.isfile()}
    # macOS adds a "._" twin of each file that it archives.
    metas = [name for name in files if name.endswith(META) and Path(name).name[:2] != "._"]
    if len(metas) != 1:
        raise InputError(f"the archive holds {len(metas)} recordings; unpack it and name one")
    folder, slash, meta = metas[0].rpartition("/")
    return _layout(meta, lambda name: files.get(folder + slash + name))


@contextmanager
def _unzip(path: Path, member: zipfile.ZipInfo) -> Iterator[Any]:
    with zipfile.ZipFile(path) as archive, archive.open(member) as file:
        yield file


@contextmanager
def _untar(path: Path, member: tarfile.TarInfo) -> Iterator[Any]:
    with tarfile.open(path) as archive:
        yield archive.extractfile(member)


def _layout(meta_name: str, find: Callable[[str], _File | None]) -> Layout:
    metadata = _read_metadata(meta_name, find(meta_name))
    fields = typed_field(metadata, "global", dict, {})
    if (datatype := typed_field(fields, "core:datatype", str)) is None:
        raise InputError("the metadata has no core:datatype in its global object")
    sample_format = SampleFormat.named(datatype)
    if (channels := count_field(fields, "core:num_channels", 1)) != 1:
        raise InputError(f"it interleaves {channels} channels; give one channel a recording")
    rate = number_field(fields, "core:sample_rate")
    rate = checked_rate(rate) if rate else None

    data_name = (
        Path(typed_field(fields, "core:dataset", str, "")).name or meta_name[: -len(META)] + DATA
    )
    # Renaming a pair leaves core:dataset behind.
    if not (data := find(data_name) or find(meta_name[: -len(META)] + DATA)):
        raise InputError(f"this is only the metadata; its samples belong in {data_name!r}")
    size = max(data.size - count_field(fields, "core:trailing_bytes"), 0)
    captures = sorted(typed_field(metadata, "captures", list, []), key=_start) or [{}]
    origin = count_field(fields, "core:offset")
    origin *= origin <= _start(captures[0])  # many writers count from 0 all the same
    segments = _segments(captures, origin, sample_format.size, rate)
    annotations = typed_field(metadata, "annotations", list, [])
    return Layout(data.open, size, sample_format, rate, segments, annotations, origin)


def _read_metadata(name: str, meta: _File | None) -> Any:
    if meta is None or not meta.size:
        raise InputError(f"its metadata, {name}, is empty")
    if meta.size > MAX_METADATA_BYTES:
        raise InputError("the metadata is larger than the limit of 512 MiB")
    with meta.open() as file:
        text = file.read(meta.size)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the metadata is not valid JSON: {error}") from error


def _segments(captures: list[Any], origin: int, size: int, rate: float | None) -> list[Segment]:
    segments = []
    ends = [*map(_start, captures[1:]), None]
    start, offset, skipped = origin, 0, None
    clock = _CaptureClock(rate)
    for capture, end in zip(captures, ends, strict=True):
        offset += count_field(capture, "core:header_bytes")
        lost = 0
        if capture.get("core:global_index") is not None:
            so_far = count_field(capture, "core:global_index") - _start(capture)
            lost, skipped = max(so_far - (so_far if skipped is None else skipped), 0), so_far
        elif skipped is None:
            skipped = 0
        time = clock.news(capture, start, lost)
        anchor = Anchor(time, None, number_field(capture, "core:frequency"), lost, is_settled=True)
        length = None if end is None else (end - start) * size
        segments.append(Segment(offset, length, anchor))
        start, offset = end or 0, offset + (length or 0)
    return segments


class _CaptureClock:
    """Keeps a time that is merely rounded from looking like a gap."""

    def __init__(self, rate: float | None) -> None:
        self._rate = rate
        self._time: Timestamp | None = None
        self._resolution = 0.0
        self._index = 0

    def news(self, capture: Any, start: int, lost: int) -> Timestamp | None:
        """The time of sample `start`, unless counting samples tells it at least as well."""
        self._index -= lost
        if not (text := typed_field(capture, "core:datetime", str)):
            return None
        time, resolution = _parse_datetime(text)
        if self._time:
            if not self._rate:
                return None
            surprise = time.since(self._time) - (start - self._index) / self._rate
            if abs(surprise) < max(resolution, self._resolution) + 1 / self._rate:
                return None
        self._time, self._resolution, self._index = time, resolution, start
        return time.plus((_start(capture) - start) / -self._rate if self._rate else 0)


def _parse_datetime(text: str) -> tuple[Timestamp, float]:
    """A time, with every digit of its fraction, and the seconds that its last digit stands for."""
    digits = match[1][:15] if (match := _FRACTION.search(text)) else ""
    try:
        moment = datetime.fromisoformat(_FRACTION.sub("", text.strip().upper(), count=1))
    except ValueError as error:
        raise InputError(
            f"core:datetime is {text[:40]!r}, and should be like 2026-01-31T12:00:00.5Z"
        ) from error
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return Timestamp(int(seconds), float(f"0.{digits}")), 10.0 ** -len(digits)


def _start(capture: Any) -> int:
    return count_field(capture, "core:sample_start")

# SPDX-License-Identifier: GPL-3.0-or-later
"""Opens recordings as people have them: SigMF, raw, WAV, File Meta Sink and standard input."""

import fcntl
from contextlib import suppress
from functools import partial
from io import FileIO
from pathlib import Path

from rfosr_gr.core.errors import InputError
from rfosr_gr.io.recording import file_meta, sigmf, wav
from rfosr_gr.io.recording.layout import Layout
from rfosr_gr.io.recording.reader import Recording, reading
from rfosr_gr.io.recording.samples import SampleFormat

__all__ = ["Recording", "SampleFormat", "open_recording"]

_STANDARD_INPUT = 0
_PIPE_BYTES = 1 << 20
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip", ".7z")
_DATA_SETS = (".npy", ".npz", ".mat", ".h5", ".pkl")


def open_recording(
    source: str | Path, rate: float | None = None, format: str | None = None
) -> Recording:
    """Open a file, or "-". `rate`, in Hz, and `format` tell what the recording itself does not."""
    sample_format = SampleFormat.named(format) if format else None
    if str(source) == "-":
        layout = Layout(_open_standard_input, None)
        with reading("standard input"):
            return Recording("standard input", layout, rate, sample_format)
    path = Path(source)
    with reading(str(path)):
        layout = _layout_of(path, is_described=rate is not None and sample_format is not None)
        if not layout.format:
            sample_format = sample_format or SampleFormat.of_extension(path)
        return Recording(str(path), layout, rate, sample_format)


def _open_standard_input() -> FileIO:
    # The usual 64 KiB is 13 ms of an RTL-SDR, and makes chunks too small to be cheap.
    with suppress(OSError, AttributeError):  # not a pipe, or not Linux
        fcntl.fcntl(_STANDARD_INPUT, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return FileIO(_STANDARD_INPUT, closefd=False)


def _layout_of(path: Path, is_described: bool) -> Layout:
    meta, data = sigmf.pair_of(path)
    if path.is_file() and path.name.endswith(sigmf.ARCHIVES):
        return sigmf.archive_layout(path)
    if meta.is_file() and (path in (meta, data) or not path.is_file()):
        return sigmf.pair_layout(meta)
    if path.is_dir():
        raise InputError("it is a folder; name a recording in it")
    size = path.stat().st_size
    raw = Layout(partial(path.open, "rb", buffering=0), size if path.is_file() else None)
    if raw.size is None:  # a pipe, which cannot be read twice
        return raw
    if not size:
        raise InputError("it is empty: it holds no samples")
    if path == data and not is_described:
        raise InputError(f"its metadata, {meta.name}, is missing; or give --rate and --format")
    return _layout_from_header(path) or raw


def _layout_from_header(path: Path) -> Layout | None:
    with path.open("rb") as file:
        head = file.read(16)
    if wav.is_wav(head):
        return wav.wav_layout(path)
    if file_meta.is_file_meta(head):
        return file_meta.file_meta_layout(Path(str(path).removesuffix(".hdr")), path)
    if (detached := Path(f"{path}.hdr")).is_file():
        return file_meta.file_meta_layout(path, detached)

    suffix = path.suffix.lower()
    if suffix in (".wav", ".hdr"):
        raise InputError(f"it is named {suffix}, but does not begin with such a header")
    if suffix in _COMPRESSED:
        raise InputError("it is compressed; unpack it, or pipe it in and name the source -")
    if suffix in _DATA_SETS:
        raise InputError("it is a data set, not a stream of samples")
    return None

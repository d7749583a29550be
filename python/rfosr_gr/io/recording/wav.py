# SPDX-License-Identifier: GPL-3.0-or-later
"""Two-channel WAV and RF64 files, with I on the left and Q on the right.

`wave` reads no floats, and SciPy streams neither 24-bit files nor those that were never closed.
"""

import struct
from functools import partial
from pathlib import Path

from rfosr_gr.core.errors import InputError
from rfosr_gr.io.recording.layout import Layout, Segment
from rfosr_gr.io.recording.samples import SampleFormat

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_FORMATS = {
    (_PCM, 8): "cu8",
    (_PCM, 16): "ci16",
    (_PCM, 24): "ci24",
    (_PCM, 32): "ci32",
    (_FLOAT, 32): "cf32",
    (_FLOAT, 64): "cf64",
}
_MAX_CHUNKS = 1000
_LARGEST_RIFF = 0xFFFFFFFF


def is_wav(head: bytes) -> bool:
    return head[:4] in (b"RIFF", b"RF64", b"BW64") and head[8:12] == b"WAVE"


def wav_layout(path: Path) -> Layout:
    file_size = path.stat().st_size
    heads, offset, size = _chunks_before_data(path)
    if b"fmt " not in heads:
        raise InputError("the WAV header has no fmt chunk")
    code, channels, rate, bits, subformat = struct.unpack_from("<HHI6xH8xH", heads[b"fmt "])
    if channels != 2:
        raise InputError(f"the WAV file has {channels} channel(s); it needs two, I and Q")
    code = subformat if code == _EXTENSIBLE else code
    if (code, bits) not in _FORMATS:
        raise InputError(f"the WAV encoding ({code}, {bits} bits) is neither PCM nor float")

    if b"ds64" in heads:
        (size,) = struct.unpack_from("<8xQ", heads[b"ds64"])
    # A recorder that was killed leaves no size, and past 4 GiB the size of a plain WAV is wrong.
    is_sized = size not in (0, _LARGEST_RIFF) and (b"ds64" in heads or file_size <= _LARGEST_RIFF)
    segment = Segment(offset, size if is_sized else None)
    sample_format = SampleFormat.named(_FORMATS[code, bits])
    return Layout(partial(path.open, "rb"), file_size, sample_format, rate or None, [segment])


def _chunks_before_data(path: Path) -> tuple[dict[bytes, bytes], int, int]:
    """The first 26 bytes of each chunk, then the offset and the stated size of the samples."""
    heads: dict[bytes, bytes] = {}
    offset = 12
    with path.open("rb") as file:
        for _ in range(_MAX_CHUNKS):
            file.seek(offset)
            if len(header := file.read(8)) < 8:
                break
            name, size = struct.unpack("<4sI", header)
            offset += 8
            if name == b"data":
                return heads, offset, size
            heads[name] = file.read(min(size, 26)).ljust(26, b"\0")
            offset += size + size % 2
    raise InputError("the WAV file has no data chunk")

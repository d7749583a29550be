# SPDX-License-Identifier: GPL-3.0-or-later
"""A folder for each device, and WIDEFT's `protocol/maker/device/*.sc16`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.finders import EnergyFinder
from rfosr_gr.io.recording import Recording, SampleFormat, open_recording
from rfosr_gr.stages.slicer import Slicer

_DATA_SETS = (".npz", ".npy", ".mat", ".pkl")
_RECORDINGS = (".sigmf-meta", ".sigmf", ".wav")
_WIDEFT_PADDING = 5000  # samples of silence on each side of its bursts
_LONGEST_LONE_BURST = 16384  # samples; a longer file is searched for bursts
_PIECE = 4096  # samples in each burst cut from a transmission that never stops


def read_folder(
    root: Path, rate: float | None, read_file: Callable[[Path, float | None], Iterator[Bursts]]
) -> Iterator[Bursts]:
    """A burst with no label takes its first folder's name, or else its file's. Its group is the
    folders below that, or else its file if that holds many bursts or lies under another name."""
    for path in sorted(root.rglob("*")):
        *folders, _ = parts = path.relative_to(root).parts
        suffix = path.suffix.lower()
        is_known = suffix in _DATA_SETS + _RECORDINGS or SampleFormat.of_extension(path)
        if not is_known or not path.is_file() or any(part.startswith(".") for part in parts):
            continue
        label, group = (folders or [path.stem])[0], "/".join(folders[1:])
        recording = None if suffix in _DATA_SETS else open_recording(path, rate)
        if recording is None or recording.layout.annotations:
            batches, group = read_file(path, rate), group or path.stem
        elif _is_wideft(recording, path, folders):
            label, group = "/".join(folders), ""
            batches = _whole(recording, _WIDEFT_PADDING)
        elif (recording.total_samples or 0) <= _LONGEST_LONE_BURST:
            batches = _whole(recording, 0)
        else:
            batches, group = _searched(recording), group or path.stem
        for bursts in batches:
            bursts["identity"] = np.where(bursts["identity"] == "", label, bursts["identity"])
            if "group" not in bursts:
                place = str(path.relative_to(root).with_suffix(""))
                bursts["group"] = np.where(bursts["identity"] == label, group, place)
            yield bursts


def _is_wideft(recording: Recording, path: Path, folders: list[str]) -> bool:
    is_padded = (recording.total_samples or 0) > 2 * _WIDEFT_PADDING
    return path.suffix == ".sc16" and len(folders) == 3 and is_padded


def _whole(recording: Recording, padding: int) -> Iterator[Bursts]:
    length = (recording.total_samples or 0) - 2 * padding
    yield Bursts.from_rows(recording.spans([(padding, length)]), recording.sample_rate)


def _searched(recording: Recording) -> Iterator[Bursts]:
    slicer = Slicer(EnergyFinder, recording.sample_rate)
    for chunk in recording.chunks():
        yield from slicer.push(chunk)
    yield from slicer.flush()
    if not slicer.bursts_found:
        for chunk in recording.chunks(256 * _PIECE):
            if whole := len(chunk.samples) // _PIECE:
                pieces = chunk.samples[: whole * _PIECE].reshape(whole, _PIECE)
                yield Bursts.from_rows(pieces.copy(), recording.sample_rate)

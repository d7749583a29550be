# SPDX-License-Identifier: GPL-3.0-or-later
"""Opens sets of bursts as they are published. Labels, if any, are the `identity` column."""

from collections.abc import Callable, Iterator
from pathlib import Path

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.datasets.arrays import read_npy, read_npz
from rfosr_gr.io.datasets.dataport import read_dataport
from rfosr_gr.io.datasets.folders import read_folder
from rfosr_gr.io.datasets.wisig import read_wisig
from rfosr_gr.io.recording.annotations import read_bursts
from rfosr_gr.io.recording.reader import reading

Reader = Callable[[Path, float | None], Iterator[Bursts]]

_READERS: dict[str, Reader] = {
    ".npz": read_npz,
    ".npy": read_npy,
    ".mat": read_dataport,
    ".pkl": read_wisig,
}


def read_dataset(path: Path, rate: float | None = None) -> Iterator[Bursts]:
    """The bursts of a file or a folder in their stored order, with `group` if sessions are known.

    `rate`, in Hz, tells what the data do not, or overrides it.
    """
    first_rate = None
    for bursts in read_folder(path, rate, _read_file) if path.is_dir() else _read_file(path, rate):
        first_rate = first_rate or bursts.sample_rate
        check_same_rate(path, first_rate, bursts.sample_rate)
        yield bursts
    if first_rate is None:
        raise InputError(f"{path} holds no bursts")


def check_same_rate(path: Path, first: float, other: float) -> None:
    if abs(other - first) > 1e-4 * first:
        raise InputError(
            f"{path}: mixed sample rates, {first / 1e6:g} and {other / 1e6:g} MS/s; "
            "resample them to one"
        )


def _read_file(path: Path, rate: float | None) -> Iterator[Bursts]:
    if read := _READERS.get(path.suffix.lower()):
        with reading(str(path)):
            yield from read(path, rate)
    else:
        yield from read_bursts(path, rate)

# SPDX-License-Identifier: GPL-3.0-or-later
"""NumPy files with a burst a row, read a few rows at a time."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.recording.layout import checked_rate

BATCH_SAMPLES = 1 << 21

_COLUMNS = {"label": "identity", "group": "group", "time": "t", "snr_db": "snr_db"}


def read_npz(path: Path, rate: float | None) -> Iterator[Bursts]:
    """`iq`, and optionally `sample_rate`, `label`, `group`, `time`, `snr_db` and `length`."""
    file: IO[Any]
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        if "iq" not in archive.files:
            raise InputError(f"it has no array named iq, only {', '.join(archive) or 'nothing'}")
        if rate is None and "sample_rate" in archive.files:
            rates = np.unique(_column(archive, "sample_rate"))
            if len(rates) != 1:
                raise InputError("it has mixed sample rates; resample the bursts to one")
            rate = float(rates[0])
        columns = {
            name: _column(archive, name) for name in (*_COLUMNS, "length") if name in archive.files
        }
        with archive.zip.open("iq.npy") as member:
            count, blocks = _blocks(member)
            yield from batches_of(blocks, count, rate, **columns)


def read_npy(path: Path, rate: float | None) -> Iterator[Bursts]:
    with path.open("rb") as file:
        count, blocks = _blocks(file)
        yield from batches_of(blocks, count, rate)


def batches_of(
    blocks: Iterable[np.ndarray], count: int, rate: float | None, **columns: np.ndarray
) -> Iterator[Bursts]:
    """Join successive blocks of rows, `count` in all, with their share of each column."""
    if rate is None:
        raise InputError("its sample rate is unknown; give --rate")
    for name, column in columns.items():
        if len(column) != count:
            raise InputError(f"it has {count} bursts, but {len(column)} values of {name}")
    start = 0
    for block in blocks:
        rows: Any = _complex_rows(block)
        share = {name: column[start : start + len(rows)] for name, column in columns.items()}
        if "length" in share:
            lengths = share.pop("length").astype(int).clip(0)
            rows = [row[:length] for row, length in zip(rows, lengths, strict=True)]
        named = {_COLUMNS[name]: column for name, column in share.items()}
        yield Bursts.from_rows(rows, checked_rate(rate), **named)
        start += len(rows)


def real_numbers(name: str, values: np.ndarray) -> np.ndarray:
    if np.iscomplexobj(values):
        raise InputError(f"its {name} holds complex numbers")
    return values.ravel()


def _column(archive: Any, name: str) -> np.ndarray:
    try:
        values = archive[name].reshape(-1)
    except ValueError as error:
        raise InputError(f"its {name} is damaged or pickled; save it with astype(str)") from error
    if name not in ("label", "group"):
        return real_numbers(name, values)
    if values.dtype.kind == "f" and (values % 1 == 0).all():
        values = values.astype(np.int64)
    return (
        (np.char.decode(values) if values.dtype.kind == "S" else values).astype(str).astype(object)
    )


def _blocks(file: IO[bytes]) -> tuple[int, Iterator[np.ndarray]]:
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, is_column_major, dtype = read_header(file)
    if dtype.kind not in "cfi" or 0 in shape[1:]:
        raise InputError(f"its samples are {dtype} of shape {shape}, not rows of I/Q")
    count, *row_shape = shape if len(shape) > 1 else (1, *shape)
    row_size = math.prod(row_shape)
    step = max(count if is_column_major else BATCH_SAMPLES // row_size, 1)
    order: Any = "F" if is_column_major else "C"

    def blocks() -> Iterator[np.ndarray]:
        for start in range(0, count, step):
            rows = min(step, count - start)
            values = np.frombuffer(file.read(rows * row_size * dtype.itemsize), dtype)
            yield values.reshape((rows, *row_shape), order=order)

    return count, blocks()


def _complex_rows(block: np.ndarray) -> np.ndarray:
    if block.ndim == 3 and not np.iscomplexobj(block) and 2 in block.shape[1:]:
        in_phase, quadrature = np.moveaxis(block, 2 if block.shape[2] == 2 else 1, 0)
        block = in_phase + 1j * quadrature
    if block.ndim != 2 or not np.iscomplexobj(block):
        raise InputError(
            "its samples must be complex bursts × samples, or have an axis for I and Q"
        )
    with np.errstate(over="ignore"):
        return np.nan_to_num(block.astype(np.complex64), copy=False, posinf=0, neginf=0)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The ADS-B records that Liu et al. published on IEEE DataPort, as MATLAB v5 or v7.3 files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.datasets.arrays import BATCH_SAMPLES, batches_of, real_numbers

_PUBLISHED_RATE = 8e6
_REQUIRED = ("rawIMatrix", "rawQMatrix", "msgIdLst", "icaoLst")
_HDF5_VERSION = 2  # as SciPy numbers v7.3


def read_dataport(path: Path, rate: float | None) -> Iterator[Bursts]:
    from scipy.io import matlab

    try:
        with path.open("rb") as file:
            if matlab.matfile_version(file)[0] != _HDF5_VERSION:
                variables = matlab.loadmat(file, variable_names=(*_REQUIRED, "timeStampLst"))
                yield from _records(variables, rate)
                return
    except (matlab.MatReadError, IndexError, TypeError) as error:
        raise InputError(f"damaged, or not a MATLAB file: {error}") from error
    import h5py

    with h5py.File(path) as variables:
        yield from _records(variables, rate)


def _records(variables: Any, rate: float | None) -> Iterator[Bursts]:
    if missing := [name for name in _REQUIRED if name not in variables]:
        raise InputError(f"it lacks {', '.join(missing)}, which the DataPort ADS-B files have")
    count = variables["msgIdLst"].size
    parts = variables["rawIMatrix"], variables["rawQMatrix"]
    total = parts[0].size
    if not 0 < count <= total or total % count or any(max(part.shape) != total for part in parts):
        raise InputError(f"rawIMatrix and rawQMatrix are not flat lists of {count} equal records")
    length = total // count
    step = max(BATCH_SAMPLES // length, 1) * length
    blocks = (
        np.stack([_stretch(part, start, step).reshape(-1, length) for part in parts], axis=2)
        for start in range(0, total, step)
    )
    addresses = real_numbers("icaoLst", np.asarray(variables["icaoLst"]))
    columns = {"label": np.array([f"{int(icao):06X}" for icao in addresses])}
    if "timeStampLst" in variables:
        columns["time"] = real_numbers("timeStampLst", np.asarray(variables["timeStampLst"]))
    yield from batches_of(blocks, count, rate or _PUBLISHED_RATE, **columns)


def _stretch(vector: Any, start: int, count: int) -> np.ndarray:
    """Of a MATLAB row or column; from HDF5, only this much is read."""
    span = slice(start, start + count)
    return vector[span] if vector.shape[0] == vector.size else vector[:, span]

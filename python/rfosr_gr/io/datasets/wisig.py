# SPDX-License-Identifier: GPL-3.0-or-later
"""WiSig's compact subsets: pickles, read here without running any code that they name."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.datasets.arrays import batches_of

_PUBLISHED_RATE = 25e6


def read_wisig(path: Path, rate: float | None) -> Iterator[Bursts]:
    """The signals before equalisation, if it has them, grouped by receiver and day."""
    try:
        with path.open("rb") as file:
            subset = _DataUnpickler(file).load()
        equalised = list(_plain(subset["equalized_list"]))
        choice = equalised.index(0) if 0 in equalised else 0
        for transmitter, receivers in zip(_plain(subset["tx_list"]), subset["data"], strict=True):
            for receiver, days in zip(_plain(subset["rx_list"]), receivers, strict=True):
                for day, versions in zip(_plain(subset["capture_date_list"]), days, strict=True):
                    if count := len(signals := np.asarray(_plain(versions[choice]))):
                        yield from batches_of(
                            [signals],
                            count,
                            rate or _PUBLISHED_RATE,
                            label=np.full(count, str(transmitter), object),
                            group=np.full(count, f"{receiver}/{day}", object),
                        )
    except (pickle.UnpicklingError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"damaged, or not a WiSig subset: {error!r}") from error


class _Parts:
    """Stands in for an array or a dtype, as NumPy's own unpickling trusts what it is given."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _array(data: bytes, dtype: _Parts, shape: Any = (), order: Any = "C") -> np.ndarray:
    """`frombuffer` refuses a dtype that holds objects."""
    return np.frombuffer(data, dtype.state[1] + dtype.arguments[0]).reshape(shape, order=order)


def _plain(value: Any) -> Any:
    if not isinstance(value, _Parts):
        return value
    if value.state is None:  # protocol 5
        return _array(*value.arguments)
    _, shape, dtype, is_column_major, data = value.state
    return _array(data, dtype, shape, "F" if is_column_major else "C")


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy":
            if name in ("_reconstruct", "_frombuffer", "ndarray", "dtype"):
                return _Parts
            if name == "scalar":
                return lambda dtype, data: _array(data, dtype).item()
        raise InputError(f"refused: this pickle would run {module}.{name}, and WiSig's do not")

# SPDX-License-Identifier: GPL-3.0-or-later
"""The batch that every stage takes and gives."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rfosr_gr.core.clock import Timestamp
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.keys import KEYS


@dataclass
class Bursts:
    """Bursts at one sample rate, in time order, with a column for each fact known of them.

    Burst `i` is `samples[bounds[i]:bounds[i + 1]]`, and began at `epoch` plus its `t`.
    """

    samples: np.ndarray
    bounds: np.ndarray
    sample_rate: float
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    epoch: Timestamp = field(default_factory=Timestamp)

    @classmethod
    def from_rows(cls, rows: Iterable[np.ndarray], sample_rate: float, **columns: Any) -> Bursts:
        """Make a batch from a 2-D array, or from arrays of any lengths."""
        if isinstance(rows, np.ndarray) and rows.ndim == 2:
            samples, lengths = rows.reshape(-1), [rows.shape[1]] * len(rows)
        else:
            rows = list(rows)
            samples = np.concatenate(rows) if rows else np.empty(0)
            lengths = [len(row) for row in rows]
        bounds = np.cumsum([0, *lengths], dtype=np.int64)
        bursts = cls(np.ascontiguousarray(samples, np.complex64), bounds, float(sample_rate))
        for name, values in columns.items():
            bursts[name] = values
        return bursts

    @classmethod
    def join(cls, batches: Sequence[Bursts], with_samples: bool = True) -> Bursts:
        """One batch of several that share a rate, an epoch and the first one's columns.

        Without samples, every burst has a length of zero.
        """
        first = batches[0]
        columns = {name: np.concatenate([each[name] for each in batches]) for name in first.columns}
        samples, bounds = first.samples[:0], np.zeros(sum(map(len, batches)) + 1, np.int64)
        if with_samples:
            parts = [each.samples[each.bounds[0] : each.bounds[-1]] for each in batches]
            samples = np.concatenate(parts)
            np.cumsum(np.concatenate([each.lengths for each in batches]), out=bounds[1:])
        return cls(samples, bounds, first.sample_rate, columns, first.epoch)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> np.ndarray:
        """A column; one that no stage has added holds its key's missing value."""
        if name in self.columns:
            return self.columns[name]
        key = KEYS[name]
        return np.full((len(self), 0) if key.is_vector else len(self), key.missing, key.dtype)

    def __setitem__(self, name: str, values: Any) -> None:
        self.columns[name] = np.asarray(values, KEYS[name].dtype if name in KEYS else None)

    def require(self, name: str, stage: str) -> None:
        """Refuse bursts that have not been through the stage which adds this column."""
        if name not in self:
            raise InputError(f"the bursts have no {name}; put the {stage} first")

    @property
    def lengths(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    def row(self, index: int) -> np.ndarray:
        return self.samples[self.bounds[index] : self.bounds[index + 1]]

    def padded(self, length: int) -> np.ndarray:
        """The first `length` samples of each burst as a 2-D array, filled out with zeros."""
        rows = np.zeros((len(self), length), np.complex64)
        for index, row in enumerate(rows):
            head = self.row(index)[:length]
            row[: len(head)] = head
        return rows

    def take(self, selection: np.ndarray | slice | Sequence[int]) -> Bursts:
        """A copy of the bursts that a mask, a slice or a list of indices selects."""
        indices = np.arange(len(self))[selection]
        taken = Bursts.from_rows([self.row(index) for index in indices], self.sample_rate)
        taken.columns = {name: column[indices] for name, column in self.columns.items()}
        taken.epoch = self.epoch
        return taken

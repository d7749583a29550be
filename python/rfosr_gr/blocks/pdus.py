# SPDX-License-Identifier: GPL-3.0-or-later
"""Standard PDUs to batches of bursts and back. `core.keys` says which keys are columns."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pmt

from rfosr_gr.blocks import serial
from rfosr_gr.blocks.vectors import samples_of, vectors_of
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.clock import Timestamp
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.keys import KEYS

PDUS = pmt.intern("pdus")

_RARE_KEYS = {"findings", "events"}  # left out where they are empty
_WORTH_A_CALL = 128  # bursts; copying this many takes longer than a call does


@dataclass
class Batch:
    """Bursts on their way through the blocks, with the PDUs that they came as, if any."""

    bursts: Bursts
    dictionaries: Sequence[pmt.pmt_base] = ()
    payloads: Sequence[pmt.pmt_base] = ()
    received: dict[str, Any] = field(default_factory=dict)  # the columns that those PDUs hold
    payload_bounds: np.ndarray | None = None  # all zero if the payloads hold no samples

    def __len__(self) -> int:
        return len(self.bursts)

    def copy(self) -> Batch:
        """A batch that shares the arrays, and to which columns can be added apart."""
        return replace(self, bursts=replace(self.bursts, columns=dict(self.bursts.columns)))

    def load_samples(self) -> None:
        """Most blocks need only keys, so samples stay in their PDUs until one asks."""
        if self.payload_bounds is not None and not len(self.bursts.samples):
            self.bursts.samples = samples_of(self.payloads, self.payload_bounds)
            self.bursts.bounds = self.payload_bounds

    def to_pdus(self) -> list[pmt.pmt_base]:
        payloads = self.payloads or vectors_of(self.bursts.samples, self.bursts.bounds)
        return list(map(pmt.cons, self._to_dictionaries(), payloads))

    def added_keys(self) -> dict[str, np.ndarray]:
        """The columns that no PDU holds yet, with the rate and the time as columns too."""
        bursts = self.bursts
        added = {
            name: column
            for name, column in bursts.columns.items()
            if name in KEYS and column is not self.received.get(name)
        }
        if "sample_rate" not in self.received and not math.isnan(bursts.sample_rate):
            added["sample_rate"] = np.full(len(self), float(bursts.sample_rate))
        if not self.dictionaries:
            seconds, fractions = np.divmod(bursts.epoch.fraction + bursts["t"], 1)
            added["rx_time"] = times = np.empty(len(self), serial.TIME)
            times["seconds"] = np.maximum(seconds.astype(np.int64) + bursts.epoch.seconds, 0)
            times["fraction"] = fractions
        return added

    def _to_dictionaries(self) -> list[pmt.pmt_base]:
        """What came in, untouched, and the columns that have been added since."""
        added = self.added_keys()
        rare = {name: added.pop(name) for name in _RARE_KEYS & added.keys() - self.received.keys()}
        dictionaries = serial.dictionaries_of(added) if added else list(self.dictionaries)
        if added.keys() & self.received.keys():
            dictionaries = list(map(pmt.dict_update, self.dictionaries, dictionaries))
        elif added and self.dictionaries:
            # A dictionary is a list, so new keys can go in front of the old ones without a copy.
            for new, old in zip(dictionaries, self.dictionaries, strict=True):
                pmt.set_cdr(pmt.nthcdr(len(added) - 1, new), old)
        for name, column in rare.items():
            for index in np.flatnonzero(column).tolist():
                [value] = serial.values_of(name, column[index : index + 1])
                dictionaries[index] = pmt.acons(pmt.intern(name), value, dictionaries[index])
        return dictionaries


def merged(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join small neighbouring batches from a slicer, because a stage has a cost for each call."""
    for _, run in groupby(batches, _merge_key):
        first, *rest = run
        yield Batch(Bursts.join([batch.bursts for batch in (first, *rest)])) if rest else first


def _merge_key(batch: Batch) -> Any:
    if batch.dictionaries or len(batch) >= _WORTH_A_CALL:
        return id(batch)
    shapes = {name: column.shape[1:] for name, column in batch.bursts.columns.items()}
    return batch.bursts.sample_rate, batch.bursts.epoch, batch.bursts["model_id"][0], shapes


class PduReader:
    """Makes batches of PDUs. It fills in the time and the rate of those that lack them."""

    def __init__(self, reject: Callable[[Exception, int], None], sample_rate: float = 0) -> None:
        self.sample_rate = sample_rate
        self._reject = reject
        self._dictionaries = serial.DictionaryReader()
        self._epoch: Timestamp | None = None
        self._started = time.monotonic()

    def read(self, messages: Iterable[pmt.pmt_base]) -> Iterator[Batch]:
        """One batch for each run of PDUs that have the same keys, rate and model."""
        for (fields, *_), run in groupby(self._rows(messages), itemgetter(0)):
            _, dictionaries, payloads, lengths, values = zip(*run, strict=True)
            try:
                columns = {
                    field.name: field.column(column)
                    for field, column in zip(fields, zip(*values, strict=True), strict=True)
                    if field.name
                }
                bursts = self._bursts(columns, len(values))
            except (ValueError, OverflowError) as error:
                cause = f"a PDU has a key that cannot be used: {error}"
                self._reject(InputError(cause), len(values))
                continue
            received = {name: bursts.columns.get(name) for name in columns}
            yield Batch(bursts, dictionaries, payloads, received, np.cumsum([0, *lengths]))

    def _rows(self, messages: Iterable[pmt.pmt_base]) -> Iterator[tuple[Any, ...]]:
        for message in messages:
            try:
                if not pmt.is_pdu(message):
                    raise InputError("a message is not a PDU (a dictionary paired with a vector)")
                dictionary, payload = pmt.car(message), pmt.cdr(message)
                layout, values = self._dictionaries.read(dictionary)
            except (ValueError, RuntimeError) as error:  # which is how `pmt` refuses
                self._reject(error, 1)
                continue
            length = pmt.length(payload) if pmt.is_c32vector(payload) else 0
            kind = layout.fields, layout.uniform(values), length > 0
            yield kind, dictionary, payload, length, values

    def _bursts(self, columns: dict[str, Any], count: int) -> Bursts:
        rate = columns.get("sample_rate", [None])[0]
        if rate is not None and not 0 < rate < math.inf:
            raise InputError(f"sample_rate is {rate}")
        rate = float(rate or self.sample_rate or math.nan)
        bursts = Bursts(np.empty(0, np.complex64), np.zeros(count + 1, np.int64), rate)
        for name in columns.keys() & KEYS.keys():
            bursts[name] = columns[name]
        if "rx_time" in columns:
            seconds, fractions = columns["rx_time"], columns["rx_fraction"]
            first = Timestamp(int(seconds[0]), 0.0).plus(fractions[0] + seconds[0] % 1)
            if "t" not in bursts:
                epoch = self._epoch = self._epoch or first
                bursts["t"] = [
                    Timestamp(*each).since(epoch) for each in zip(seconds, fractions, strict=True)
                ]
            bursts.epoch = first.plus(-bursts["t"][0])
        elif "t" not in bursts:
            if "start_offset" in bursts and not math.isnan(rate):
                bursts["t"] = bursts["start_offset"] / rate
            else:
                bursts["t"] = np.full(count, time.monotonic() - self._started)
        if not np.isfinite(bursts["t"]).all():
            raise InputError("t is not a finite number")
        return bursts

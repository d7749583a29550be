# SPDX-License-Identifier: GPL-3.0-or-later
"""Tagged streams to PDUs and back, with the tags that GNU Radio's own converters use.

Unlike those, these take packets of any length and lose none to a full queue.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator

import numpy as np
import pmt
from gnuradio import gr

from rfosr_gr.blocks import serial
from rfosr_gr.blocks.pdus import Batch
from rfosr_gr.blocks.vectors import vector_of
from rfosr_gr.core.errors import InputError

LENGTH_TAG = "packet_len"
MAX_PACKET_SAMPLES = 1 << 24


class PacketWriter:
    """Holds the slicer's bursts until a block's output has room for them."""

    def __init__(self, length_tag: str) -> None:
        self._length_tag = length_tag
        self._batches: deque[Batch] = deque()
        self._unwritten = np.empty(0, np.complex64)  # of the batch that was tagged last
        self.waiting = 0  # bursts

    def add(self, batch: Batch) -> None:
        self._batches.append(batch)
        self.waiting += len(batch)

    def write(self, block: gr.basic_block, output: np.ndarray) -> int:
        written = 0
        while written < len(output) and (len(self._unwritten) or self._batches):
            if not len(self._unwritten):
                self._begin(self._batches.popleft(), block, block.nitems_written(0) + written)
            count = min(len(self._unwritten), len(output) - written)
            output[written : written + count] = self._unwritten[:count]
            self._unwritten, written = self._unwritten[count:], written + count
        return written

    def _begin(self, batch: Batch, block: gr.basic_block, first: int) -> None:
        bursts, add_tag = batch.bursts, block.add_item_tag
        offsets = (first + bursts.bounds[:-1]).tolist()
        for name, column in {**batch.added_keys(), self._length_tag: bursts.lengths}.items():
            key = pmt.intern(name)
            for offset, value in zip(offsets, serial.values_of(name, column), strict=True):
                add_tag(0, offset, key, value)
        self._unwritten = bursts.samples[: bursts.bounds[-1]]
        self.waiting -= len(batch)


class PacketReader:
    """Gathers packets across `work` calls. Every tag inside a packet becomes a key."""

    def __init__(self, length_tag: str, reject: Callable[[Exception, int], None]) -> None:
        self._length_key = pmt.intern(length_tag)
        self._reject = reject
        self._keys: dict[pmt.pmt_base, pmt.pmt_base] = {}
        self._parts: list[np.ndarray] = []
        self._samples_due = 0

    def read(self, block: gr.basic_block, samples: np.ndarray) -> Iterator[pmt.pmt_base]:
        first = block.nitems_read(0)
        tags: dict[int, dict[pmt.pmt_base, pmt.pmt_base]] = defaultdict(dict, {0: {}})
        for tag in block.get_tags_in_range(0, first, first + len(samples)):
            tags[tag.offset - first][tag.key] = tag.value
        starts = sorted(tags)
        for start, end in zip(starts, [*starts[1:], len(samples)], strict=True):
            if (length := tags[start].pop(self._length_key, None)) is not None:
                self._begin(length)
            part = samples[start:end][: self._samples_due]
            if len(part):
                self._keys.update(tags[start])
                self._samples_due -= len(part)
                if self._samples_due:
                    self._parts.append(part.copy())
                else:
                    yield self._pdu(np.concatenate([*self._parts, part]) if self._parts else part)
            if len(part) < end - start:
                self._reject(InputError(f"samples came with no {self._length_key} tag"), 0)

    def abandon(self) -> None:
        """Count the packet in hand, if there is one, as lost."""
        if self._samples_due:
            self._reject(InputError(f"a packet is shorter than its {self._length_key} tag"), 1)
        self._keys, self._parts, self._samples_due = {}, [], 0

    def _begin(self, length: pmt.pmt_base) -> None:
        self.abandon()
        if pmt.is_integer(length) and 0 < (count := pmt.to_long(length)) <= MAX_PACKET_SAMPLES:
            self._samples_due = count
        else:
            cause = f"the {self._length_key} tag must be a long from 1 to {MAX_PACKET_SAMPLES}"
            self._reject(InputError(cause), 1)

    def _pdu(self, samples: np.ndarray) -> pmt.pmt_base:
        dictionary = pmt.PMT_NIL
        for key, value in self._keys.items():
            dictionary = pmt.acons(key, value, dictionary)
        return pmt.cons(dictionary, vector_of(samples))

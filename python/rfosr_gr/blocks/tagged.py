# SPDX-License-Identifier: GPL-3.0-or-later
"""Tagged streams to PDUs and back, with the tags that GNU Radio's own converters use.

Unlike those, these take packets of any length and lose none to a full queue.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
import pmt
from gnuradio import gr

from rfosr_gr.blocks import serial
from rfosr_gr.blocks.pdus import Batch
from rfosr_gr.blocks.vectors import vectors_of
from rfosr_gr.core.errors import InputError

LENGTH_TAG = "packet_len"
MAX_PACKET_SAMPLES = 1 << 24


class PacketWriter:
    """Holds bursts until a block's output has room for them."""

    def __init__(self, length_tag: str) -> None:
        self._length_key = pmt.intern(length_tag)
        self._packets: deque[tuple[pmt.pmt_base, np.ndarray]] = deque()

    def __len__(self) -> int:
        return len(self._packets)

    def add(self, batch: Batch) -> None:
        for index, dictionary in enumerate(batch.to_dictionaries()):
            samples = batch.bursts.row(index)
            tags = pmt.acons(self._length_key, pmt.from_long(len(samples)), dictionary)
            self._packets.append((tags, samples))

    def write(self, block: gr.basic_block, output: np.ndarray) -> int:
        first, add_tag, written = block.nitems_written(0), block.add_item_tag, 0
        while self._packets and written < len(output):
            tags, samples = self._packets.popleft()
            for key, value in serial.items_of(tags):
                add_tag(0, first + written, key, value)
            count = min(len(samples), len(output) - written)
            output[written : written + count] = samples[:count]
            written += count
            if count < len(samples):
                self._packets.appendleft((pmt.PMT_NIL, samples[count:]))
        return written


class PacketReader:
    """Gathers packets across `work` calls. Every tag inside a packet becomes a key."""

    def __init__(self, length_tag: str, reject: Callable[[Exception, int], None]) -> None:
        self._length_key = pmt.intern(length_tag)
        self._reject = reject
        self._parts: list[np.ndarray] = []
        self._dictionary = pmt.make_dict()
        self._samples_due = 0

    def read(self, block: gr.basic_block, samples: np.ndarray) -> Iterator[pmt.pmt_base]:
        first = block.nitems_read(0)
        tags: dict[int, dict[pmt.pmt_base, pmt.pmt_base]] = {0: {}}
        for tag in block.get_tags_in_range(0, first, first + len(samples)):
            tags.setdefault(tag.offset - first, {})[tag.key] = tag.value
        starts = sorted(tags)
        for start, end in zip(starts, [*starts[1:], len(samples)], strict=True):
            self._take_tags(tags[start])
            part = samples[start:end][: self._samples_due]
            if len(part):
                self._parts.append(part.copy())
                self._samples_due -= len(part)
                if not self._samples_due:
                    packet = np.concatenate(self._parts)
                    yield pmt.cons(self._dictionary, *vectors_of(packet, [0, len(packet)]))
            if len(part) < end - start:
                self._reject(InputError(f"samples came with no {self._length_key} tag"), 0)

    def abandon(self) -> None:
        """Count the packet in hand, if there is one, as lost."""
        if self._samples_due:
            self._reject(InputError(f"a packet is shorter than its {self._length_key} tag"), 1)
        self._parts, self._dictionary, self._samples_due = [], pmt.make_dict(), 0

    def _take_tags(self, tags: dict[pmt.pmt_base, pmt.pmt_base]) -> None:
        length = tags.pop(self._length_key, None)
        add = pmt.dict_add
        if length is not None:
            self.abandon()
            add = _prepend
            if pmt.is_integer(length) and 0 < pmt.to_long(length) <= MAX_PACKET_SAMPLES:
                self._samples_due = pmt.to_long(length)
            else:
                cause = f"the {self._length_key} tag must be a long from 1 to {MAX_PACKET_SAMPLES}"
                self._reject(InputError(cause), 1)
        if self._samples_due:
            for key, value in tags.items():
                self._dictionary = add(self._dictionary, key, value)


def _prepend(dictionary: pmt.pmt_base, key: pmt.pmt_base, value: pmt.pmt_base) -> pmt.pmt_base:
    """`dict_add` without its search, for a key that is known to be new."""
    return pmt.acons(key, value, dictionary)

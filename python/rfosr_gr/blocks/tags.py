# SPDX-License-Identifier: GPL-3.0-or-later
"""The stream tags that anchor a clock: `rx_time`, `rx_rate` and `rx_freq`."""

from collections import defaultdict
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from rfosr_gr.core.clock import Anchor, Chunk, Timestamp
from rfosr_gr.core.errors import InputError

_ANCHOR_FIELDS = {"rx_time": "time", "rx_rate": "sample_rate", "rx_freq": "frequency"}


def chunks_of(block: gr.basic_block, samples: np.ndarray) -> list[Chunk]:
    """Split the samples of one `work` call so that each anchor belongs to a chunk's first."""
    first = block.nitems_read(0)
    fields: dict[int, dict[str, Any]] = defaultdict(dict)
    for tag in block.get_tags_in_range(0, first, first + len(samples)):
        name = str(tag.key)
        if name in _ANCHOR_FIELDS:
            fields[tag.offset - first][_ANCHOR_FIELDS[name]] = _tag_value(name, tag.value)
    starts = sorted({0, *fields})
    return [
        Chunk(samples[start:end], Anchor(**fields[start]) if start in fields else None)
        for start, end in zip(starts, [*starts[1:], len(samples)], strict=True)
    ]


def add_anchor(block: gr.basic_block, offset: int, anchor: Anchor) -> None:
    """Tag one output sample, as a radio does after a gap."""
    for name, field in _ANCHOR_FIELDS.items():
        value = getattr(anchor, field)
        if isinstance(value, Timestamp):
            time = pmt.make_tuple(pmt.from_uint64(value.seconds), pmt.from_double(value.fraction))
            block.add_item_tag(0, offset, pmt.intern(name), time)
        elif value is not None:
            block.add_item_tag(0, offset, pmt.intern(name), pmt.from_double(value))


def _tag_value(name: str, value: pmt.pmt_base) -> Timestamp | float:
    try:
        if name != "rx_time":
            return float(pmt.to_python(value))
        seconds, fraction = pmt.to_python(value)
        return Timestamp(int(seconds), float(fraction))
    except (TypeError, ValueError) as error:
        expected = "a tuple of seconds and fraction" if name == "rx_time" else "a number of hertz"
        raise InputError(f"the {name} tag must be {expected}, not {value}") from error

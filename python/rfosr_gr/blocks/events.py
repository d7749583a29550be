# SPDX-License-Identifier: GPL-3.0-or-later
"""Events in a flowgraph: as messages, and riding on the bursts that raised them."""

import json
from collections import defaultdict

import numpy as np
import pmt

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.keys import Event
from rfosr_gr.io.events import to_json

ALARMS = pmt.intern("alarms")

_SUMMARY_KEYS = ("event", "kind", "t", "onset", "incident")  # their text has a small vocabulary


def message_of(event: Event) -> pmt.pmt_base:
    """A PDU whose payload is the event as a line of JSON, with its main facts as keys."""
    keys = pmt.to_pmt({name: event[name] for name in _SUMMARY_KEYS if name in event})
    line = f"{to_json(event)}\n".encode()
    return pmt.cons(keys, pmt.init_u8vector(len(line), list(line)))


def event_of(message: pmt.pmt_base) -> Event:
    """The event in a message from an `alarms` port."""
    return json.loads(bytes(pmt.u8vector_elements(pmt.cdr(message))))


def attach_events(bursts: Bursts, events: list[Event]) -> None:
    """Order holds only within a port, so a log needs the events to travel with the bursts."""
    raised: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        raised[min(int(np.searchsorted(bursts["t"], event["t"])), len(bursts) - 1)].append(event)
    column = np.full(len(bursts), b"", object)
    for index, its_events in raised.items():
        column[index] = to_json(its_events).encode()
    bursts["events"] = column


def attached_events(bursts: Bursts) -> list[Event]:
    return [event for text in bursts["events"] if text for event in json.loads(text)]

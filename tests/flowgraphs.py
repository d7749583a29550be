# SPDX-License-Identifier: GPL-3.0-or-later
"""Helpers for tests that run flowgraphs."""

import threading
from itertools import pairwise

import numpy as np
import pmt
from gnuradio import blocks, gr

from waiting import TIMEOUT_S

PDUS = pmt.intern("pdus")


def pdu(samples=(1j, 2, 3), **keys):
    """A PDU made the slow, standard way."""
    dictionary = pmt.make_dict()
    for name, value in keys.items():
        value = value if isinstance(value, pmt.pmt_base) else pmt.to_pmt(value)
        dictionary = pmt.dict_add(dictionary, pmt.intern(name), value)
    return pmt.cons(dictionary, pmt.to_pmt(np.asarray(samples, np.complex64)))


def u8(data):
    return pmt.init_u8vector(len(data), list(data))


def keys_of(message):
    """A PDU's keys as plain values that compare with `==`."""
    keys = pmt.to_python(pmt.car(message)) or {}
    return {name: _plain(value) for name, value in keys.items()}


def _plain(value):
    if isinstance(value, np.ndarray):
        return value.tobytes() if value.dtype == np.uint8 else value.tolist()
    return None if value != value else value


def samples_of(message):
    return pmt.to_python(pmt.cdr(message))


def tag(offset, key, value):
    made = gr.tag_t()
    made.offset, made.key, made.value = offset, pmt.intern(key), pmt.to_pmt(value)
    return made


class Flowgraph(gr.top_block):
    """Keeps the tests' own Python blocks alive, and fails a test that would hang."""

    def __init__(self):
        super().__init__()
        self._kept = []

    def chain(self, *links):
        self._kept += links
        for source, sink in pairwise(links):
            self.msg_connect(source, "pdus", sink, "pdus")

    def stream(self, *links):
        self._kept += links
        self.connect(*links)

    def tap(self, block, port="pdus"):
        """A function that lists what the port has published."""
        store = blocks.message_debug()
        self._kept.append(block)
        self.msg_connect(block, port, store, "store")
        return lambda: [store.get_message(index) for index in range(store.num_messages())]

    def feed(self, block, messages):
        """Queue messages, then the end of the stream."""
        for message in messages:
            block._post(PDUS, message)
        block.end()

    def finish(self):
        waiter = threading.Thread(target=self.wait, daemon=True)
        waiter.start()
        waiter.join(TIMEOUT_S)
        if waiter.is_alive():
            self.stop()
            raise AssertionError("the flowgraph did not end by itself")

    def run(self, max_noutput_items=10_000_000):
        self.start(max_noutput_items)
        self.finish()

# SPDX-License-Identifier: GPL-3.0-or-later
"""Batching, queues and errors, on blocks that do next to nothing."""

import threading

import numpy as np
import pmt
import pytest

from flowgraphs import PDUS, Flowgraph, keys_of, pdu
from rfosr_gr.blocks.burst_block import QUEUE_BURSTS, BurstBlock
from rfosr_gr.core.errors import ModelError
from waiting import TIMEOUT_S


class Marker(BurstBlock):
    """Sets one key to `t`."""

    def __init__(self, key):
        super().__init__()
        self.key, self.sizes, self.backlogs, self.closed = key, [], [], 0
        self.has_processed = threading.Event()

    def process(self, bursts):
        self.sizes.append(len(bursts))
        self.backlogs.append(self.backlog)
        self.has_processed.set()
        if (bursts["t"] < 0).any():
            raise ModelError("it is too early")
        bursts[self.key] = bursts["t"].copy()

    def close(self):
        self.closed += 1


def numbered(count):
    return [pdu(t=float(index), mine=index) for index in range(count)]


@pytest.mark.parametrize("is_tapped", [False, True])
def test_a_chain_batches_what_waits_and_loses_nothing(is_tapped):
    graph, first, second = Flowgraph(), Marker("distance"), Marker("evidence")
    graph.chain(first, second)
    first.max_queue = 10  # which spares what was queued before the start
    between = graph.tap(first) if is_tapped else list
    output = graph.tap(second)
    graph.feed(first, numbered(700))
    graph.run()
    expected = [{"t": i, "mine": i, "distance": i, "evidence": i} for i in range(700)]
    assert list(map(keys_of, output())) == expected
    assert len(between()) == 700 * is_tapped
    assert len(first.sizes) < 10
    assert (first.closed, second.closed) == (1, 1)


def test_branches_do_not_see_each_others_keys():
    graph, trunk = Flowgraph(), Marker("spread")
    left, right = Marker("distance"), Marker("evidence")
    graph.chain(trunk, left)
    graph.chain(trunk, right)
    outputs = graph.tap(left), graph.tap(right)
    graph.feed(trunk, numbered(1))
    graph.run()
    added = [keys_of(output()[0]).keys() - {"t", "mine", "spread"} for output in outputs]
    assert added == [{"distance"}, {"evidence"}]


def test_errors_are_counted_and_logged_once(capfd):
    graph, block = Flowgraph(), Marker("distance")
    output = graph.tap(block)
    bad = [pmt.PMT_T, pdu(t=-1.0, a=1), pdu(t=0.5), pdu(t=-1.0, a=1)]
    graph.feed(block, [*bad, pdu(t=1.0)])
    graph.run()
    assert [keys_of(message)["t"] for message in output()] == [0.5, 1.0]
    assert (block.dropped, block.processed) == (3, 2)
    log = "".join(capfd.readouterr())
    assert log.count("it is too early") == log.count("not a PDU") == 1


def test_a_slow_block_holds_back_the_one_before():
    class Slow(Marker):
        def process(self, bursts):
            np.sort(np.random.default_rng(0).random(300_000))
            super().process(bursts)

    graph, first, second = Flowgraph(), Marker("distance"), Slow("evidence")
    graph.chain(first, second)
    graph.feed(first, numbered(1) * 10 * QUEUE_BURSTS)
    graph.run()
    assert second.processed == 10 * QUEUE_BURSTS
    assert max(second.backlogs) < 2 * QUEUE_BURSTS


def test_a_flood_from_a_block_that_cannot_be_held_back_is_shed():
    class Flooded(Marker):
        def process(self, bursts):
            if not self.sizes:
                graph.feed(self, numbered(1) * 3000)
            super().process(bursts)

    graph, block = Flowgraph(), Flooded("distance")
    block.max_queue = 500
    output = graph.tap(block)
    block._post(PDUS, pdu(t=0.0))
    graph.run()
    assert 500 <= len(output()) < 1000
    assert block.dropped == 3001 - len(output())
    assert "max_queue" in str(block.error)


def test_locking_the_flowgraph_does_not_close_a_block():
    graph, block = Flowgraph(), Marker("distance")
    output = graph.tap(block)
    graph.start()
    block._post(PDUS, pdu(t=0.0))
    assert block.has_processed.wait(TIMEOUT_S)
    graph.lock()
    graph.unlock()
    assert block.closed == 0
    graph.feed(block, numbered(1))
    graph.finish()
    assert (len(output()), block.closed) == (2, 1)

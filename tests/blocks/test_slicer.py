# SPDX-License-Identifier: GPL-3.0-or-later
import gc
import threading

import numpy as np
import pytest
from gnuradio import blocks, gr, pdu

import rfosr_gr
from flowgraphs import Flowgraph, keys_of, samples_of, tag
from rfosr_gr.blocks.burst_block import QUEUE_BURSTS, BurstBlock
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.wifi import wifi_preamble
from waiting import TIMEOUT_S, wait_until

RATE = 1e6


def noise_with(burst, starts, length):
    samples = 1e-3 * np.random.default_rng(0).standard_normal(2 * length).view(complex)
    for start in starts:
        samples[start : start + len(burst)] += burst[: length - start]
    return samples.astype(np.complex64)


def sliced(samples, slicer, tags=()):
    graph = Flowgraph()
    graph.stream(blocks.vector_source_c(samples, False, 1, tags), slicer)
    output = graph.tap(slicer)
    graph.run()
    return output()


def test_a_burst_that_the_end_of_the_stream_cuts_is_kept():
    samples = noise_with(np.ones(1000), [30_000, 60_000, 99_500], 100_003)
    found = sliced(samples, rfosr_gr.burst_slicer(RATE, "energy"))
    assert [keys_of(message)["t"] for message in found] == pytest.approx(
        [0.03, 0.06, 0.0995], abs=1e-4
    )
    for message in found:
        start = keys_of(message)["start_offset"]
        np.testing.assert_array_equal(samples_of(message)[:400], samples[start : start + 400])


@pytest.mark.parametrize("mode", ["preamble", "wifi"])
def test_preambles_are_found(mode):
    template = wifi_preamble(20e6)
    options = {"template": template} if mode == "preamble" else {}
    samples = noise_with(template, [5_000, 9_000], 20_000)
    found = sliced(samples, rfosr_gr.burst_slicer(20e6, mode, **options))
    assert [round(keys_of(message)["t"] * 20e6) for message in found] == [5_000, 9_000]


def test_tags_set_the_clock_and_the_rate():
    samples = noise_with(np.ones(1000), [30_000, 80_000], 100_000)
    tags = [
        tag(0, "rx_time", (1_700_000_000, 0.5)),
        tag(0, "rx_rate", RATE),
        tag(50_000, "rx_time", (1_700_000_010, 0.5)),
    ]
    slicer = rfosr_gr.burst_slicer(2 * RATE, "energy")
    first, second = map(keys_of, sliced(samples, slicer, tags))
    assert (first["t"], second["t"]) == pytest.approx((0.03, 10.03), abs=1e-4)
    assert second["rx_time"] == (1_700_000_010, pytest.approx(0.53, abs=1e-4))
    assert (second["sample_rate"], slicer.gaps) == (RATE, 1)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [("rx_time", "noon", "rx_time tag must be"), ("rx_rate", 1e3, "2 to 64 MS/s")],
)
def test_a_tag_that_cannot_be_used_ends_an_endless_stream(key, value, cause):
    graph, slicer = Flowgraph(), rfosr_gr.burst_slicer(2e6)
    graph.stream(blocks.vector_source_c([0] * 1000, True, 1, [tag(0, key, value)]), slicer)
    graph.tap(slicer)
    graph.run()
    assert cause in str(slicer.error)


def test_bad_settings_raise_at_once():
    with pytest.raises(InputError, match="2 to 64"):
        rfosr_gr.burst_slicer(1e6)
    with pytest.raises(InputError, match="template"):
        rfosr_gr.burst_slicer(1e6, "preamble")


def test_a_slicer_with_no_outputs_connected_runs():
    graph, slicer = Flowgraph(), rfosr_gr.burst_slicer(RATE, "energy")
    graph.stream(blocks.vector_source_c(noise_with(np.ones(500), [30_000], 50_000)), slicer)
    graph.run()
    assert slicer.bursts_found == 1


def test_the_tagged_stream_equals_the_pdus_through_gnu_radios_converter():
    samples = noise_with(np.ones(9000), range(30_000, 300_000, 20_000), 300_000)
    graph, slicer = Flowgraph(), rfosr_gr.burst_slicer(RATE, "energy", tagged_stream=True)
    converter = pdu.tagged_stream_to_pdu(gr.types.complex_t, "packet_len")
    graph.stream(blocks.vector_source_c(samples), slicer, converter)
    direct, converted = graph.tap(slicer), graph.tap(converter)
    graph.run()
    assert len(direct()) == 14
    for one, other in zip(direct(), converted(), strict=True):
        assert keys_of(one) == keys_of(other)
        np.testing.assert_array_equal(samples_of(one), samples_of(other))


def test_the_slicer_ends_when_its_tagged_stream_is_no_longer_read():
    graph, slicer = Flowgraph(), rfosr_gr.burst_slicer(RATE, "energy", tagged_stream=True)
    endless = blocks.vector_source_c(noise_with(np.ones(500), [30_000], 50_000), True)
    sink = blocks.vector_sink_c()
    graph.stream(endless, slicer, blocks.head(gr.sizeof_gr_complex, 2000), sink)
    graph.run()
    assert len(sink.data()) == 2000


class Stalled(BurstBlock):
    has_output = False

    def __init__(self):
        super().__init__()
        self.may_go = threading.Event()

    def process(self, bursts):
        self.may_go.wait(TIMEOUT_S)


class Watched(gr.sync_block):
    """Sets an event at the end of the stream."""

    def __init__(self, event):
        super().__init__("watched", [np.complex64], None)
        self.event = event

    def work(self, input_items, output_items):
        return len(input_items[0])

    def stop(self):
        self.event.set()
        return True


def many_bursts(count):
    source = blocks.vector_source_c(noise_with(np.ones(100), [1500], 2000), True)
    return source, blocks.head(gr.sizeof_gr_complex, 2000 * count)


def test_a_live_source_is_never_held_back():
    count = 8 * QUEUE_BURSTS
    graph, sink = Flowgraph(), Stalled()
    slicer = rfosr_gr.burst_slicer(RATE, "energy", live=True, max_gap=2e-4)
    source, head = many_bursts(count)
    graph.stream(source, head, slicer)
    graph.stream(head, Watched(sink.may_go))
    graph.chain(slicer, sink)
    graph.run()
    assert slicer.bursts_found == slicer.dropped + sink.processed == pytest.approx(count, abs=5)
    assert slicer.dropped > count / 3


def test_a_file_waits():
    class Slow(BurstBlock):
        has_output, longest_queue = False, 0

        def process(self, bursts):
            np.sort(np.random.default_rng(0).random(5000 * len(bursts)))
            self.longest_queue = max(self.longest_queue, self.backlog)

    graph, sink = Flowgraph(), Slow()
    slicer = rfosr_gr.burst_slicer(RATE, "energy", max_gap=2e-4)
    graph.stream(*many_bursts(10 * QUEUE_BURSTS), slicer)
    graph.chain(slicer, sink)
    graph.run()
    assert (slicer.dropped, sink.processed) == (0, slicer.bursts_found)
    assert sink.longest_queue < 3 * QUEUE_BURSTS < slicer.bursts_found


def test_stop_ends_a_flowgraph_whose_source_is_waiting():
    graph, sink = Flowgraph(), Stalled()
    slicer = rfosr_gr.burst_slicer(RATE, "energy", max_gap=2e-4)
    graph.stream(many_bursts(1)[0], slicer)
    graph.chain(slicer, sink)
    graph.start()
    wait_until(lambda: sink.backlog >= QUEUE_BURSTS)
    graph.stop()
    sink.may_go.set()
    graph.finish()
    assert slicer.dropped == 0


def test_blocks_that_the_user_keeps_no_reference_to_stay_alive():
    graph, store = Flowgraph(), blocks.message_debug()
    slicer = rfosr_gr.burst_slicer(RATE, "energy")
    graph.connect(blocks.vector_source_c(noise_with(np.ones(500), [30_000], 50_000)), slicer)
    graph.msg_connect(slicer, "pdus", store, "store")
    del slicer
    gc.collect()
    graph.run()
    assert store.num_messages() == 1

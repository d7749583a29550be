# SPDX-License-Identifier: GPL-3.0-or-later
"""The blocks together, against the plain stages."""

import json
import shutil

import numpy as np
import pmt
import pytest
from gnuradio import blocks

import rfosr_gr
from flowgraphs import PDUS, Flowgraph, keys_of, pdu, samples_of, tag
from rfosr_gr.blocks.burst_block import BurstBlock
from rfosr_gr.blocks.pdus import Batch
from rfosr_gr.core.errors import ModelError, StorageError
from rfosr_gr.io.recording.annotations import read_bursts
from waiting import wait_until


def logged(path):
    return list(map(json.loads, path.read_text().splitlines()))


def assert_same_events(got, expected):
    """Rounding in the network depends a little on the size of a batch."""
    assert len(got) == len(expected)
    for one, other in zip(got, expected, strict=True):
        assert one.keys() == other.keys()
        for name, value in other.items():
            is_numeric = isinstance(value, float | dict)
            assert one[name] == (pytest.approx(value, 1e-3, 0.02) if is_numeric else value)


def message_blocks(**options):
    classifier = rfosr_gr.fingerprint_classifier(**options)
    return classifier, rfosr_gr.abnormality_detector(), rfosr_gr.cusum_detector()


@pytest.mark.parametrize("chunk", [10_000_000, 4099])
def test_the_hierarchical_block_gives_the_stages_events_however_chunked(sky, tmp_path, chunk):
    graph, surveillance = Flowgraph(), rfosr_gr.adsb_surveillance(sky.rate)
    graph.stream(rfosr_gr.recording_source(sky.path), surveillance)
    graph.chain(surveillance, rfosr_gr.event_sink(tmp_path / "log"))
    alarms = graph.tap(surveillance, "alarms")
    graph.run(chunk)

    *events, summary = logged(tmp_path / "log")
    assert_same_events(events, sky.events)
    assert summary == {
        "event": "summary",
        "bursts": len(sky.column("t")),
        "alarms": 1,
        "dropped": 0,
    }
    assert list(map(rfosr_gr.event_of, alarms())) == [e for e in events if e["event"] != "burst"]
    alarm = alarms()[0]
    assert rfosr_gr.event_of(alarm)["ids"] == sky.victims
    assert keys_of(alarm)["kind"] == "takeover"
    assert keys_of(alarm)["onset"] == pytest.approx(4, abs=1)


@pytest.mark.parametrize("route", ["pdus", "tagged stream"])
def test_every_route_gives_the_stages_events(sky, tmp_path, route):
    is_tagged = route == "tagged stream"
    graph, slicer = Flowgraph(), rfosr_gr.burst_slicer(sky.rate, tagged_stream=is_tagged)
    links = message_blocks(tagged_stream=is_tagged)
    graph.stream(rfosr_gr.recording_source(sky.path), slicer)
    (graph.stream if is_tagged else graph.chain)(slicer, links[0])
    graph.chain(*links, rfosr_gr.event_sink(tmp_path / "log"))
    *_, output = [graph.tap(block) for block in (slicer, *links)]  # so each must publish PDUs
    graph.run()

    assert_same_events(logged(tmp_path / "log")[:-1], sky.events)
    rows = [bursts.row(index) for bursts in sky.batches for index in range(len(bursts))]
    for message, row in zip(output(), rows, strict=True):
        np.testing.assert_array_equal(samples_of(message), row)


def test_a_users_pdus_need_only_samples_an_identity_and_a_time(sky):
    messages = [
        pdu(bursts.row(index), identity=int(identity, 16), t=t, mine="kept")
        for bursts in sky.batches
        for index, (identity, t) in enumerate(
            zip(bursts["identity"], bursts["t"].tolist(), strict=True)
        )
    ]
    graph, links = Flowgraph(), message_blocks(sample_rate=sky.rate)
    graph.chain(*links)
    output, alarms = graph.tap(links[-1]), graph.tap(links[-1], "alarms")
    graph.feed(links[0], messages)
    graph.run()
    assert [keys_of(message)["mine"] for message in output()] == ["kept"] * len(messages)
    assert [rfosr_gr.event_of(message)["ids"] for message in alarms()] == [sky.victims]


def test_useless_bursts_never_hang_the_chain_or_raise_an_alarm(sky):
    odd = [
        [],
        [0],
        np.zeros(500),
        np.full(500, np.nan),
        np.full(500, np.inf),
        np.full(90_000, 1e38),
    ]
    messages = [pdu(row, sample_rate=sky.rate, identity="A") for row in odd] * 20
    messages += [pdu(), pdu(sample_rate=1.0), pmt.cons(pmt.PMT_NIL, pmt.make_u8vector(3, 0))]
    good = Batch(sky.batches[0]).to_pdus()
    graph, links = Flowgraph(), message_blocks()
    graph.chain(*links)
    output, alarms = graph.tap(links[-1]), graph.tap(links[-1], "alarms")
    graph.feed(links[0], messages + good)
    graph.run()
    assert len(output()) + sum(block.dropped for block in links) == len(messages + good)
    assert keys_of(output()[-1])["t"] == sky.batches[0]["t"][-1]
    assert not alarms()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (rfosr_gr.fingerprint_classifier, "no sample_rate"),
        (rfosr_gr.abnormality_detector, "put the fingerprint classifier first"),
        (rfosr_gr.cusum_detector, "put the abnormality detector first"),
    ],
)
def test_a_block_says_what_its_pdus_lack(make, cause):
    graph, block = Flowgraph(), make()
    graph.tap(block)
    graph.feed(block, [pdu()])
    graph.run()
    assert cause in str(block.error)


def test_a_broken_tagged_stream_loses_only_its_broken_packets(sky):
    row = sky.batches[0].row(0)
    lengths = {0: len(row), 1: 10 * len(row), 2: len(row), 4: "long", 5: len(row), 6: 2 * len(row)}
    tags = [tag(place * len(row), "packet_len", length) for place, length in lengths.items()]
    graph = Flowgraph()
    classifier = rfosr_gr.fingerprint_classifier(tagged_stream=True, sample_rate=sky.rate)
    graph.stream(blocks.vector_source_c(np.tile(row, 7), False, 1, tags), classifier)
    output = graph.tap(classifier)
    graph.run(100)
    assert (len(output()), classifier.dropped) == (3, 3)
    for message in output():
        np.testing.assert_array_equal(samples_of(message), row)


def test_a_damaged_model_raises_from_the_constructor(tmp_path):
    (tmp_path / "model").write_bytes(b"PK")
    with pytest.raises(ModelError, match="damaged"):
        rfosr_gr.adsb_surveillance(model=tmp_path / "model")


@pytest.mark.parametrize("way", ["set_model", "replaced file"])
def test_running_blocks_take_a_new_model(fleet, tmp_path, way):
    path = shutil.copy(fleet.model, tmp_path / "model")
    classifier, detector = (
        rfosr_gr.fingerprint_classifier(path),
        rfosr_gr.abnormality_detector(path),
    )
    graph = Flowgraph()
    graph.chain(classifier, detector)
    output = graph.tap(detector)
    graph.start()

    def judged():
        before = len(output())
        for message in Batch(fleet.strangers).to_pdus():
            classifier._post(PDUS, message)
        wait_until(lambda: len(output()) == before + len(fleet.strangers))
        return [(keys["label"], keys["verdict"]) for keys in map(keys_of, output()[before:])]

    enrolled = fleet.strangers["identity"][0], "consistent"
    assert enrolled not in judged()
    path.write_bytes(b"half written")
    assert enrolled not in judged()
    if way == "set_model":
        classifier.set_model(fleet.extended_model)
    else:
        shutil.copy(fleet.extended_model, path)
    assert judged().count(enrolled) > 0.7 * len(fleet.strangers)
    classifier.end()
    graph.finish()


def test_the_gallery_is_saved_at_the_end_of_the_stream(sky, tmp_path):
    def learning():
        graph = Flowgraph()
        classifier = rfosr_gr.fingerprint_classifier()
        detector = rfosr_gr.abnormality_detector(gallery=tmp_path / "gallery")
        graph.chain(classifier, detector)
        output = graph.tap(detector)
        honest = [bursts for bursts in sky.batches if bursts["t"][-1] < 4]
        graph.feed(classifier, [m for bursts in honest for m in Batch(bursts).to_pdus()])
        graph.run()
        return [keys_of(message)["verdict"] for message in output()].count("learning")

    assert learning() > 2 * learning()


def test_the_recorder_writes_what_the_slicer_finds(sky, tmp_path):
    graph, slicer = Flowgraph(), rfosr_gr.burst_slicer(sky.rate)
    graph.stream(rfosr_gr.recording_source(sky.path), slicer)
    graph.chain(slicer, rfosr_gr.burst_recorder(tmp_path / "bursts", per_identity=3))
    graph.run()
    [bursts] = read_bursts(tmp_path / "bursts.sigmf-meta")
    assert sorted(bursts["identity"]) == sorted(3 * list(set(sky.column("identity"))))
    np.testing.assert_array_equal(bursts.row(0), sky.batches[0].row(0))
    with pytest.raises(StorageError, match="exists"):
        rfosr_gr.burst_recorder(tmp_path / "bursts")


def test_the_summary_counts_bursts_lost_on_the_way(tmp_path):
    graph, sink = Flowgraph(), rfosr_gr.event_sink(tmp_path / "log", log_bursts=False)
    graph.chain(relay := BurstBlock(), sink)
    graph.feed(relay, [pdu(pdu_num=number) for number in (7, 8, 12)])
    graph.run()
    assert logged(tmp_path / "log") == [
        {"event": "summary", "bursts": 3, "alarms": 0, "dropped": 3}
    ]

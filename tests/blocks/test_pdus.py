# SPDX-License-Identifier: GPL-3.0-or-later
"""The bulk conversions, against the `pmt` module's own slow ones."""

import numpy as np
import pmt
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowgraphs import keys_of, pdu, samples_of, u8
from rfosr_gr.blocks.pdus import Batch, PduReader
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.clock import Timestamp
from rfosr_gr.core.keys import KEYS


def read(messages, sample_rate=0):
    errors = []
    reader = PduReader(lambda error, count: errors.extend([str(error)] * count), sample_rate)
    return list(reader.read(messages)), errors


def bursts_with_every_key():
    rng = np.random.default_rng(0)
    rows = [rng.standard_normal(2 * length, np.float32).view(np.complex64) for length in (5, 1, 9)]
    bursts = Bursts.from_rows(rows, 2.4e6)
    for name, key in KEYS.items():
        if key.is_vector:
            bursts[name] = rng.standard_normal((3, 4))
        elif key.dtype is object:
            bursts[name] = [b"\0\xff\0", b"a", b"bc"] if key.missing == b"" else ["A", "é<", "CCC"]
        else:
            bursts[name] = [0, 2.5, 2**40]
    bursts["t"], bursts["model_id"] = [0.25, 0.5, 1.75], [2**59] * 3
    bursts.epoch = Timestamp(1_700_000_000, 0.5)
    return bursts


def test_every_key_and_sample_survives_a_round_trip():
    sent = bursts_with_every_key()
    [batch], errors = read(Batch(sent).to_pdus())
    batch.load_samples()
    got = batch.bursts
    assert not errors
    assert (got.sample_rate, got.epoch) == (sent.sample_rate, sent.epoch)
    np.testing.assert_array_equal(got.samples, sent.samples)
    np.testing.assert_array_equal(got.bounds, sent.bounds)
    for name in KEYS:
        np.testing.assert_array_equal(got[name], sent[name], name)
        assert got[name].dtype == sent[name].dtype


def test_pdus_are_standard():
    sent = bursts_with_every_key()
    message = Batch(sent).to_pdus()[2]
    keys = keys_of(message)
    assert pmt.is_pdu(message)
    np.testing.assert_array_equal(samples_of(message), sent.row(2))
    assert keys["rx_time"] == (1_700_000_002, 0.25)
    assert (keys["sample_rate"], keys["identity"], keys["verdict"]) == (2.4e6, b"CCC", "CCC")
    assert keys["embedding"] == sent["embedding"][2].tolist()
    assert pmt.is_uint64(pmt.dict_ref(pmt.car(message), pmt.intern("pdu_num"), pmt.PMT_NIL))


@pytest.mark.parametrize("identity", ["00A1B2", 0xA1B2, pmt.from_uint64(0xA1B2), u8(b"00A1B2")])
def test_identity_may_be_a_symbol_an_integer_or_bytes(identity):
    [batch], _ = read([pdu(identity=identity)])
    assert batch.bursts["identity"].tolist() == ["00A1B2"]


def test_identities_that_are_not_text_stay_apart():
    [batch], _ = read([pdu(identity=u8(b"\xff\x01")), pdu(identity=u8(b"\xfe\x01"))])
    assert len(set(batch.bursts["identity"])) == 2


values = st.recursive(
    st.booleans() | st.integers(-(2**62), 2**62) | st.floats(allow_nan=False) | st.just("word"),
    lambda inner: st.tuples(inner, inner) | st.dictionaries(st.just("t"), inner, min_size=1),
)


@given(st.lists(st.dictionaries(st.sampled_from(["a", "b", "cc"]), values), min_size=1))
def test_unknown_keys_and_the_payload_pass_through(extras):
    sent = [pdu(snr_db=index, **extra, t=1.5) for index, extra in enumerate(extras)]
    batches, errors = read(sent)
    for batch in batches:
        batch.bursts["distance"] = 2 * batch.bursts["snr_db"]
    got = [message for batch in batches for message in batch.to_pdus()]
    assert not errors
    for index, (before, after) in enumerate(zip(sent, got, strict=True)):
        assert keys_of(after) == {**keys_of(before), "distance": 2 * index}
        assert pmt.eq(pmt.cdr(before), pmt.cdr(after))
        assert "distance" not in keys_of(before)


def test_a_key_that_is_set_again_appears_once():
    [batch], _ = read([pdu(t=0.0, verdict="abnormal")])
    batch.bursts["verdict"] = ["consistent"]
    [message] = batch.to_pdus()
    assert pmt.length(pmt.dict_keys(pmt.car(message))) == 2
    assert keys_of(message)["verdict"] == "consistent"


def test_only_a_burst_that_raised_events_has_the_key():
    [batch], _ = read([pdu(t=float(index)) for index in range(3)])
    batch.bursts["events"] = [b"", b"[{}]", b""]
    assert [keys_of(each).get("events") for each in batch.to_pdus()] == [None, b"[{}]", None]


def test_time_comes_from_whichever_key_has_it():
    def times(messages):
        return [t for batch in read(messages, 1e6)[0] for t in batch.bursts["t"]]

    assert times([pdu(rx_time=(1_700_000_000, 0.75)), pdu(rx_time=(1_700_000_002, 0.0))]) == [
        0,
        1.25,
    ]
    assert times([pdu(start_offset=500_000)]) == [0.5]
    assert 0 <= times([pdu()])[0] < 60


def test_a_change_of_rate_or_of_keys_starts_a_new_batch():
    messages = [pdu(sample_rate=2e6), pdu(sample_rate=2e6), pdu(sample_rate=4e6), pdu()]
    batches, _ = read(messages, 1e6)
    assert [(len(b), b.bursts.sample_rate) for b in batches] == [(2, 2e6), (1, 4e6), (1, 1e6)]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (pmt.intern("hello"), "not a PDU"),
        (pmt.PMT_NIL, "not a PDU"),
        (pmt.car(pdu(t=1.0)), "not a PDU"),
        (pmt.cons(pmt.dcons(pmt.cons(pmt.PMT_T, pmt.PMT_T), pmt.PMT_NIL), pmt.PMT_T), "not a PDU"),
        (pdu(snr_db="loud"), "snr_db must be a number"),
        (pdu(identity=1.5), "identity must be"),
        (pdu(embedding=3), "embedding must be"),
        (pdu(rx_time=1.5), "rx_time must be"),
        (pdu(rx_time=(1, float("nan"))), "cannot be used"),
        (pdu(sample_rate=-1.0), "sample_rate is -1"),
        (pdu(t=float("inf")), "t is not"),
        (pdu(pdu_num=pmt.from_uint64(2**64 - 1), corrected=float("nan")), "cannot be used"),
    ],
)
def test_a_malformed_message_is_named_and_its_neighbours_are_kept(message, cause):
    batches, [error] = read([pdu(snr_db=1.0), message, pdu(snr_db=2.0)])
    assert cause in error
    assert [snr for batch in batches for snr in batch.bursts["snr_db"]] == [1, 2]


def test_a_flood_of_identities_makes_no_symbols():
    def symbols_in(message):
        keys = pmt.to_python(pmt.car(message))
        return {*keys, *(value for value in keys.values() if isinstance(value, str))}

    bursts = Bursts.from_rows(np.ones((500, 2)), 1e6, t=np.zeros(500), verdict=["learning"] * 500)
    for name, key in KEYS.items():
        if key.dtype is object and name not in ("verdict", "label"):
            texts = [f"{number:06X}" for number in range(500)]
            bursts[name] = texts if key.missing == "" else [text.encode() for text in texts]
    first, *rest = map(symbols_in, Batch(bursts).to_pdus())
    assert first == set().union(*rest)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The default recipe learns the hardware, and not the channel, the level or the bits."""

import numpy as np
import pytest

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.preamble import PreambleModel
from rfosr_gr.core.wifi import wifi_preamble
from rfosr_gr.sim.devices import device_bursts, with_silence
from rfosr_gr.sim.fleet import fleet_bursts
from rfosr_gr.stages.classifier import Classifier
from rfosr_gr.stages.open_set import OpenSetDetector
from rfosr_gr.train.augment import with_rows
from rfosr_gr.train.corpus import class_indices
from rfosr_gr.train.evaluation import evaluate, judge
from rfosr_gr.train.fit import train_model
from rfosr_gr.train.leaks import leak_checks
from rfosr_gr.train.metrics import Judged
from rfosr_gr.train.mode_s import bit_cells
from rfosr_gr.train.recipe import Recipe


def figures(model, bursts):
    return judge(model, bursts).judged.figures(model.manifest.rule["threshold"])


def test_a_new_session_with_unknown_cards(card_model, cards):
    measured = figures(card_model, cards.test)
    assert measured["accuracy"] > 0.97 and measured["rejection_at_90"] > 0.9
    assert measured["false_positives"] < 0.15


def test_distortions_are_the_same_through_any_channel():
    preamble = wifi_preamble(20e6)
    sent = np.pad(preamble + (0.03 + 0.02j) * preamble.conj(), 20)
    channels = [1], [0.2j, 0, 0.1, -0.05j], [3, -2j]
    rows = np.array([np.convolve(sent, taps)[:360] for taps in channels])
    carriers = np.array([0, 0.02, -0.3])
    model = PreambleModel(preamble, reach=8)
    fit = model.fit((rows * np.exp(1j * np.outer(carriers, np.arange(360)))).astype(np.complex64))
    amounts, noise = model.distortions(fit)
    assert np.allclose(fit.carrier, carriers, atol=1e-4) and (noise < 1e-5).all()
    assert abs(amounts[0, 1]) > 0.02 and np.allclose(amounts, amounts[0], atol=3e-3)


def test_level_and_padding_change_nothing(card_model, cards):
    rows = with_silence(cards.test, gap=300)[: len(cards.test) * 940].reshape(-1, 940)
    altered = with_rows(cards.test, list(1000 * np.pad(rows, ((0, 0), (0, 77)))))
    before, after = (judge(card_model, bursts).judged for bursts in (cards.test, altered))
    assert np.mean((before.predicted == after.predicted)[before.classes >= 0]) > 0.97


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_what_is_no_burst_is_never_accepted(card_model):
    noise = np.random.default_rng(0).normal(size=1280).view(complex)
    rows = [noise, np.zeros(640), np.ones(3), [], np.full(640, np.nan), 1e30 * noise]
    bursts = Classifier(card_model).process(Bursts.from_rows(rows, 20e6))
    assert set(OpenSetDetector(card_model).process(bursts)["verdict"]) == {"abnormal"}


def test_false_finds_and_wrong_labels_in_training_do_little_harm(cards):
    bursts = cards.training.take(slice(None))
    rows = bursts.samples.reshape(len(bursts), -1)
    rows[::12] = np.random.default_rng(0).normal(size=(len(rows[::12]), 1280)).view(complex)
    bursts["identity"][5::30] = "device00"
    assert figures(train_model(bursts, Recipe()), cards.test)["rejection_at_90"] > 0.9


def test_bursts_with_no_preamble():
    bursts = device_bursts(6, 4, 20, seed=3, waveform="qpsk", length=1024, spread=3)
    is_late = bursts["group"] == "session3"
    model = train_model(bursts.take(~is_late), Recipe())
    assert "preamble" not in model.manifest.features
    assert figures(model, bursts.take(is_late))["accuracy"] > 0.9


def test_an_address_is_not_learnt():
    """Identical radios, told apart by their bits alone, must stay at chance."""
    random, labels = np.random.default_rng(0), np.arange(400) % 4
    bits = random.integers(2, size=(400, 96))
    bits[:, :16], bits[:, 16:48] = bits[0, :16], bits[labels, 16:48]
    rows = np.repeat(bits, 8, axis=1) + random.normal(0, 0.03, (400, 1536)).view(complex)
    bursts = Bursts.from_rows(rows, 1e6, identity=labels.astype(str))
    model = train_model(bursts.take(slice(200)), Recipe())
    assert not model.manifest.training["reads_bits"]
    assert figures(model, bursts.take(slice(200, None)))["accuracy"] < 0.4


@pytest.fixture(scope="module")
def flights():
    fleet = fleet_bursts(8, 5, 15, seed=11)
    del fleet.columns["frame"]  # as in the published sets
    return fleet.take(fleet["group"] < 3), fleet.take(fleet["group"] >= 3)


def test_on_mode_s_it_follows_the_transponder(flights):
    model = train_model(flights[0], Recipe())
    ours = evaluate(model, flights[1])
    assert model.manifest.features == {"name": "mode_s"} and ours["accuracy"] > 0.9
    assert ours["leaks"]["addresses_swapped"] > 0.7 and ours["leaks"]["follows_address"] < 0.1
    assert ours["leaks"]["bits_only"] > 0.9


def test_swapped_addresses_expose_a_model_that_reads_them(flights):
    def addresses(bursts):
        return [np.packbits(bits[8:32]).tobytes().hex().upper() for bits in bit_cells(bursts)[0]]

    def classify(bursts):
        return class_indices(addresses(bursts), sorted(set(flights[1]["identity"])))

    read = classify(flights[1])
    truth = np.unique(flights[1]["identity"], return_inverse=True)[1]
    leaks = leak_checks(flights[1], Judged(0 * read, read, truth), classify)
    assert min(leaks["model"], leaks["follows_address"]) > 0.9 and leaks["addresses_swapped"] < 0.05

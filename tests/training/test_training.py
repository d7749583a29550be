# SPDX-License-Identifier: GPL-3.0-or-later
import os
import socket
import subprocess
import sys
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
import torch

from rfosr_gr.core.errors import InputError, ModelError
from rfosr_gr.core.model import Model
from rfosr_gr.sim.devices import device_bursts
from rfosr_gr.stages.classifier import Classifier
from rfosr_gr.stages.features import extractor_for
from rfosr_gr.stages.open_set import OpenSetDetector
from rfosr_gr.train.bundle import Bundle
from rfosr_gr.train.descent import Workplace, joined
from rfosr_gr.train.enrolment import enrol
from rfosr_gr.train.evaluation import judge
from rfosr_gr.train.fit import train_model
from rfosr_gr.train.recipe import RECIPES, Loss, Recipe, RuleName, Strategy

PAIRS = [(f, n) for f in ("hardware", "liu", "iq") for n in ("mlp", "liu", "resnet", "linear")]
MIXTURES = {
    "-".join((*pair, loss, rule)): Recipe(*pair, loss, rule, consistency=0.1, smoothing="plain")
    for pair, loss, rule in zip(PAIRS, cycle(Loss), cycle(RuleName))
}
WANG = replace(RECIPES["wang"], epochs=4, batch_size=16, slice_length=64)


@pytest.mark.parametrize("name", [*RECIPES, *MIXTURES])
def test_every_model_runs_in_the_stages_as_it_does_in_torch(few_bursts, name, tmp_path):
    train_model(few_bursts, replace((RECIPES | MIXTURES)[name], epochs=1)).save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    bursts = Classifier(model).process(few_bursts.take(slice(None, None, 7)))
    with torch.no_grad():
        features = torch.from_numpy(extractor_for(model.manifest.features)(bursts))
        expected = Bundle.from_model(model).network(features)
    for column, values in zip(("embedding", "scores"), expected, strict=True):
        assert np.allclose(bursts[column], values, atol=1e-3 * values.abs().max().item())
    OpenSetDetector(model).process(bursts)
    assert set(bursts["verdict"]) <= {"consistent", "abnormal"}
    assert ((bursts["evidence"] > 0) == (bursts["verdict"] == "abnormal")).all()


def test_a_run_that_is_killed_resumes_to_the_same_weights(few_bursts, tmp_path):
    epochs = []

    def die_once(epoch, accuracy):
        epochs.append(epoch)
        if epochs == [1, 2]:
            raise KeyboardInterrupt

    def run(recipe):
        return train_model(
            few_bursts, recipe, Workplace("cpu", tmp_path / "m.checkpoint", die_once)
        )

    with pytest.raises(KeyboardInterrupt):
        run(WANG)
    resumed = run(WANG)
    assert epochs == [1, 2, 3, 4]
    assert resumed.weights == train_model(few_bursts, WANG).weights
    assert resumed.weights != run(replace(WANG, seed=1)).weights


def test_training_stops_when_it_stops_gaining(few_bursts):
    recipe = Recipe(network="mlp", loss="softmax", epochs=50, patience=2)
    accuracies = train_model(few_bursts, recipe).manifest.training["accuracies"]
    assert len(accuracies) == np.argmax(accuracies) + 3 < 50


def test_two_processes_under_torchrun(few_bursts, saved, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={port}"]
    command = ["-m", "rfosr_gr", "train", saved(few_bursts), "--out", tmp_path / "model"]
    options = ["--recipe=wang", "--epochs=2", "--batch-size=8"]
    result = subprocess.run(
        [sys.executable, *launcher, "--master-addr=127.0.0.1", *command, *options],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Epoch") == 2 and not list(tmp_path.glob("*.checkpoint"))
    assert len(Model.load(tmp_path / "model").manifest.labels) == 3


def test_converting_an_ordinary_classifier_keeps_its_accuracy(cards):
    dense = train_model(
        cards.training, Recipe(network="mlp", loss="softmax", epochs=15, batch_size=16)
    )
    converted = train_model(cards.training, replace(RECIPES["liu"], epochs=1), start=dense)
    before, after = (judge(model, cards.test) for model in (dense, converted))
    assert converted.manifest.features == dense.manifest.features
    assert abs(after.best_score).max() <= 1 < before.best_score.max()
    assert after.judged.figures(0)["accuracy"] > before.judged.figures(0)["accuracy"] - 0.05 > 2 / 6


@pytest.mark.parametrize(
    ("kept", "message"), [(slice(24), "one transmitter"), (slice(None, None, 8), "too few bursts")]
)
def test_too_little_to_learn_from(few_bursts, kept, message):
    with pytest.raises(InputError, match=message):
        train_model(few_bursts.take(kept), Recipe())


def test_the_least_that_will_do_trains_and_a_rare_transmitter_is_left_out():
    model = train_model(device_bursts(3, 1, 5).take(slice(12)), Recipe())
    assert model.manifest.labels == ["device00", "device01"]
    assert model.manifest.training["skipped"] == ["device02"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_an_absent_gpu_is_named():
    with pytest.raises(InputError, match="no cuda device"), joined("cuda"):
        pass


def test_enrolling_five_costs_the_old_ones_under_a_point(card_model, cards):
    enrolled = enrol(card_model, cards.others)
    before, after = (judge(model, cards.test).judged for model in (card_model, enrolled))
    is_old, threshold = before.classes >= 0, enrolled.manifest.rule["threshold"]
    assert len(enrolled.manifest.labels) == len(card_model.manifest.labels) + 5
    assert after.take(is_old).figures(0)["accuracy"] > before.figures(0)["accuracy"] - 0.01
    assert after.take(~is_old).figures(threshold)["known_accuracy"] > 0.85


@pytest.fixture(scope="module")
def zero_bias_model(cards):
    return train_model(cards.training, Recipe("hardware", "mlp", "zero_bias", "cutoff", epochs=5))


@pytest.mark.parametrize(
    ("strategy", "moves_body", "moves_old_fingerprints"),
    [
        (Strategy.MEAN, False, False),
        (Strategy.NEW_FINGERPRINTS, False, False),
        (Strategy.LAST_LAYER_EWC, False, True),
        (Strategy.PROTECT_OLD, True, False),
        (Strategy.GLOBAL_EWC, True, True),
    ],
)
def test_each_strategy_locks_what_it_should(
    zero_bias_model, cards, strategy, moves_body, moves_old_fingerprints
):
    model = enrol(zero_bias_model, cards.others, strategy, epochs=1)
    old, new = (Bundle.from_model(each).network for each in (zero_bias_model, model))
    assert old.projection.weight.equal(new.projection.weight) != moves_body
    assert old.head.fingerprints.equal(new.head.fingerprints[:6]) != moves_old_fingerprints
    assert len(model.manifest.rule["parts"]) == len(new.head.fingerprints) == 11


def test_stronger_consolidation_holds_the_weights_closer(zero_bias_model, cards):
    def moved(strength):
        model = enrol(zero_bias_model, cards.others, Strategy.GLOBAL_EWC, strength=strength)
        old, new = (Bundle.from_model(each).network for each in (zero_bias_model, model))
        return (old.projection.weight - new.projection.weight).norm()

    assert moved(100) < moved(0) / 5


def test_enrolment_refuses_what_it_cannot_use(card_model, cards):
    with pytest.raises(InputError, match="no transmitter new to the model"):
        enrol(card_model, cards.training)
    with pytest.raises(ModelError, match="trained at 20 MS/s, but the bursts are at 10"):
        enrol(card_model, replace(cards.others, sample_rate=10e6))
    with pytest.raises(ModelError, match="no classes"):
        enrol(Model.load(), cards.others)

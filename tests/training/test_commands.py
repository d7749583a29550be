# SPDX-License-Identifier: GPL-3.0-or-later
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rfosr_gr
from rfosr_gr.cli import main
from rfosr_gr.core.model import Model
from rfosr_gr.sim.devices import with_silence
from rfosr_gr.train.corpus import load_corpus
from rfosr_gr.train.evaluation import evaluate, judge
from rfosr_gr.train.fit import train_model
from rfosr_gr.train.recipe import RECIPES, Recipe
from rfosr_gr.train.report import report_page

MANUAL = Path(__file__).parents[2] / "docs" / "training.md"


def test_the_tutorial(tmp_path):
    pytest.importorskip("gnuradio")
    shells = {
        "python": lambda code: [sys.executable, "-c", code],
        "sh": lambda code: ["sh", "-ec", f'rfosr() {{ "$PYTHON" -m rfosr_gr "$@"; }}\n{code}'],
    }
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", MANUAL.read_text(), re.S):
        environment = {**os.environ, "PYTHON": sys.executable}
        subprocess.run(
            shells[language](code), cwd=tmp_path, env=environment, check=True, timeout=600
        )

    report = json.loads((tmp_path / "report.json").read_text())
    assert report["accuracy"] > 0.95 and report["auroc"] > 0.95 and not report["warnings"]
    events = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
    assert [e["kind"] for e in events if e["event"] == "alarm"] == ["unknown_transmitter"]
    assert Model.load(tmp_path / "fleet.rfosr").manifest.labels == [f"card{n}" for n in range(4)]


def test_a_model_of_real_wifi_runs_behind_the_wifi_slicer(real_data, tmp_path):
    blocks = pytest.importorskip("gnuradio.blocks")
    from flowgraphs import Flowgraph, keys_of

    path = [real_data / "bursts" / "wifi_two_devices_30msps.npz"]
    model = train_model(load_corpus(path, groups=["position1"]), Recipe())
    model.save(tmp_path / "model")
    elsewhere = load_corpus(path, groups=["position2"]).take(slice(None, None, 4))
    graph, slicer = Flowgraph(), rfosr_gr.burst_slicer(30e6, "wifi")
    detector = rfosr_gr.abnormality_detector(tmp_path / "model")
    graph.stream(blocks.vector_source_c(with_silence(elsewhere) / 1000), slicer)
    graph.chain(slicer, rfosr_gr.fingerprint_classifier(tmp_path / "model"), detector)
    published = graph.tap(detector)
    graph.start()
    graph.finish()

    bursts = [keys_of(message) for message in published()]
    offline = np.array(model.manifest.labels)[judge(model, elsewhere).judged.predicted]
    assert len(bursts) == len(elsewhere)
    assert np.mean(offline == [burst["label"] for burst in bursts]) > 0.8
    assert np.mean([burst["verdict"] == "consistent" for burst in bursts]) > 0.85


def test_the_report_is_whole_and_keeps_labels_as_text(few_bursts):
    bursts = few_bursts.take(slice(None))
    bursts["identity"] = [f"<script>$\\x{name}$ 机" for name in bursts["identity"]]
    bursts["group"] = [f"<script>{name}" for name in bursts["group"]]
    report = evaluate(train_model(bursts.take(slice(48)), Recipe()), bursts)
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert np.sum(report["confusion"]) == sum(part["bursts"] for part in report["by_snr"]) == 72
    assert set(report["delays"]) == {"CUSUM", "EWMA", "sliding window"}
    assert any("trained on" in warning for warning in report["warnings"])
    assert not report["model"]["reads_bits"]
    page = report_page(report, "<script>")
    assert "<script" not in page and "&lt;script&gt;session0" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 4


@pytest.mark.parametrize("recipe", ["liu", "wang"])
def test_a_recipe_that_can_read_the_address_says_so(few_bursts, recipe):
    model = train_model(few_bursts, replace(RECIPES[recipe], epochs=1))
    assert "can read the bits" in report_page(evaluate(model, few_bursts.take([0])), recipe)


@pytest.mark.parametrize(("kept", "given"), [([0], "accuracy"), ([-1], "unknowns_rejected")])
def test_a_report_on_one_burst(card_model, cards, kept, given):
    report = evaluate(card_model, cards.test.take(kept))
    assert report[given] is not None and report["auroc"] is None
    assert "Leak checks" in report_page(report, "one")


def test_the_leak_checks_find_a_level_that_gives_the_label_away(card_model, cards):
    bursts = cards.training.take(slice(None))
    gains = 100.0 ** np.unique(bursts["identity"], return_inverse=True)[1]
    bursts.samples *= np.repeat(gains, bursts.lengths)
    leaks = evaluate(card_model, bursts)["leaks"]
    assert leaks["level_only"] > 0.9 > leaks["bits_only"]
    assert leaks["level_changed"] == pytest.approx(leaks["model"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train bursts.npz --out model", "exists"),
        ("train bursts.npz --out absent/model", "folder does not exist"),
        ("train bursts.npz --out new --recipe best", "unknown recipe"),
        ("train bursts.npz --out new --false-positives 5", "at most 0.5"),
        ("train bursts.npz --out new --group never", "no labelled bursts of the chosen"),
        ("train bursts.npz --out new --network transponder", "only the mode_s features"),
        ("train simulated-adsb --out new --recipe liu", "recipe of its own"),
        ("enroll bursts.npz --model model --out model", "exists"),
        ("evaluate bursts.npz --model model --rate 8e6", "trained at 20 MS/s"),
        ("evaluate bursts.npz --model bursts.npz", "not a model"),
    ],
)
def test_mistakes_are_named(card_model, few_bursts, saved, monkeypatch, arguments, message):
    monkeypatch.chdir(saved(few_bursts).parent)
    card_model.save(Path("model"))
    with pytest.raises(SystemExit, match=message):
        main(arguments.split())
    assert sorted(path.name for path in Path().iterdir()) == ["bursts.npz", "model"]

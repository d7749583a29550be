# SPDX-License-Identifier: GPL-3.0-or-later
"""The Companion files: every example and every block's defaults compile and run."""

import inspect
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

import replay_radio
import rfosr_gr
from rfosr_gr.blocks.companion import blocks_folder, companion_environment, examples_folder
from waiting import TIMEOUT_S, wait_until

BLOCKS = {
    path.name.removeprefix("rfosr_").removesuffix(".block.yml"): yaml.safe_load(path.read_text())
    for path in sorted(blocks_folder().glob("rfosr_*.block.yml"))
}


class Workshop:
    """Compiles flowgraphs with `grcc` and runs them, in a folder that is also their home."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = replay_radio.environment() | companion_environment()
        self.environment |= {"HOME": str(folder), "QT_QPA_PLATFORM": "offscreen"}

    def grcc(self, *flowgraphs):
        grcc = shutil.which("grcc", path=f"{sys.base_prefix}/bin{os.pathsep}{os.environ['PATH']}")
        return self.run(grcc, "-o", self.folder, *flowgraphs, status=None)

    def run(self, *arguments, status=0):
        with self.started(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            output = process.communicate(timeout=TIMEOUT_S)[0]
        assert status is None or process.returncode == status, output
        return output

    @contextmanager
    def started(self, *arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        options |= {"cwd": self.folder, "env": self.environment, "text": True}
        with subprocess.Popen(command, **options) as process:
            try:
                yield process
            finally:
                process.kill()


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    workshop = Workshop(tmp_path_factory.mktemp("examples"))
    examples = sorted(examples_folder().glob("*.grc"))
    output = workshop.grcc(*examples)
    for example in examples:
        assert (workshop.folder / f"{example.stem}.py").is_file(), output
    return workshop


def events(path, kind):
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if event["event"] == kind]


def replayed(sky):
    return replay_radio.source("uhd", sky.path.with_suffix(".sigmf-data")).removeprefix("uhd:")


def test_the_recording_example(workshop, sky, tmp_path):
    workshop.run("recording.py", "--path", sky.path, "--events", tmp_path / "log")
    assert [alarm["ids"] for alarm in events(tmp_path / "log", "alarm")] == [sky.victims]


def test_the_own_demodulator_example(workshop, tmp_path):
    workshop.run("own_demodulator.py", "--duration", 16, "--events", tmp_path / "log")
    assert [alarm["kind"] for alarm in events(tmp_path / "log", "alarm")] == ["takeover"]


def test_the_closed_fleet_example(workshop, fleet, tmp_path):
    log = tmp_path / "log"
    workshop.run(
        "closed_fleet.py", "--path", fleet.recording, "--model", fleet.model, "--events", log
    )
    [alarm] = events(log, "alarm")
    assert alarm["kind"] == "unknown_transmitter"
    assert alarm["t"] > fleet.intrusion_t


def test_the_b210_example(workshop, sky, tmp_path):
    log, gallery = tmp_path / "log", tmp_path / "gallery"
    options = ["--device", replayed(sky), "--rate", sky.rate, "--events", log, "--gallery", gallery]
    with workshop.started("b210.py", *options) as station:
        wait_until(lambda: events(log, "alarm") or station.poll() is not None)
        station.send_signal(signal.SIGINT)
        assert station.wait(TIMEOUT_S) == 0
    assert [alarm["ids"] for alarm in events(log, "alarm")] == [sky.victims]
    assert events(log, "summary")[0]["alarms"] == 1


def test_the_mast_and_base_examples(workshop, sky, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"tcp://127.0.0.1:{spare.getsockname()[1]}"
    log = tmp_path / "log"
    with workshop.started("base.py", "--address", address, "--events", log) as base:
        wait_until(lambda: log.exists() or base.poll() is not None)
        options = ["--address", address, "--device", replayed(sky), "--rate", sky.rate]
        with workshop.started("mast.py", *options) as mast:
            wait_until(lambda: events(log, "alarm") or mast.poll() is not None)
    assert [alarm["ids"] for alarm in events(log, "alarm")] == [sky.victims]


def test_the_qt_example(workshop):
    shown = json.loads(workshop.run(Path(__file__).with_name("drive_qt.py")).splitlines()[-1])
    identity, state = shown["rows"][0][:2]
    assert state == "ALARM"
    assert "takeover" in shown["alarms"][-1] and identity in shown["alarms"][-1]
    assert [row[1] for row in shown["rows"][1:]] == [""] * 7


def flowgraph_of(path, blocks, connections):
    states = {"coordinate": [0, 0], "rotation": 0, "state": "enabled"}
    options = {"id": path.stem, "generate_options": "no_gui", "run_options": "run"}
    listed = [
        {"name": name, "id": kind, "parameters": parameters, "states": states}
        for name, (kind, parameters) in blocks.items()
    ]
    flowgraph = {
        "options": {"parameters": options, "states": states},
        "blocks": listed,
        "connections": [connection.split() for connection in connections],
        "metadata": {"file_format": 1},
    }
    path.write_text(yaml.safe_dump(flowgraph))
    return path


def test_the_blocks_run_with_their_defaults(tmp_path):
    names = ["fingerprint_classifier", "abnormality_detector", "cusum_detector", "event_sink"]
    names += ["burst_slicer", "adsb_surveillance", "burst_recorder"]
    blocks = {name: (f"rfosr_{name}", {}) for name in names}
    blocks["samp_rate"] = "variable", {"value": "8e6"}
    blocks["sky"] = "rfosr_sky_simulator", {"duration": "0.5"}
    connections = [
        "sky 0 burst_slicer 0",
        "burst_slicer pdus fingerprint_classifier pdus",
        "fingerprint_classifier pdus abnormality_detector pdus",
        "abnormality_detector pdus cusum_detector pdus",
        "cusum_detector pdus event_sink pdus",
        "sky 0 adsb_surveillance 0",
        "adsb_surveillance pdus burst_recorder pdus",
    ]
    workshop = Workshop(tmp_path)
    workshop.grcc(flowgraph_of(tmp_path / "defaults.grc", blocks, connections))
    summary = json.loads(workshop.run("defaults.py").splitlines()[-1])
    [recorded] = tmp_path.glob("bursts-*.sigmf-meta")
    assert summary["bursts"] == len(json.loads(recorded.read_text())["annotations"]) > 10


def test_companion_refuses_a_rate_that_mode_s_cannot_use(tmp_path):
    blocks = {
        "zeros": ("blocks_null_source", {}),
        "slicer": ("rfosr_burst_slicer", {"sample_rate": "32000"}),
    }
    output = Workshop(tmp_path).grcc(
        flowgraph_of(tmp_path / "slow.grc", blocks, ["zeros 0 slicer 0"])
    )
    assert "2e6 <= sample_rate" in output
    assert not (tmp_path / "slow.py").exists()


@pytest.mark.parametrize("name", BLOCKS)
def test_a_block_file_agrees_with_its_class(name):
    described, block = BLOCKS[name], getattr(rfosr_gr, name)
    parameters = {parameter["id"] for parameter in described["parameters"]}
    assert parameters - {"gui_hint", "template"} == inspect.signature(block).parameters.keys()
    callbacks = {call.partition("(")[0] for call in described["templates"].get("callbacks", [])}
    assert callbacks == {method for method in vars(block) if method.startswith("set_")}

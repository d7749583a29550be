# SPDX-License-Identifier: GPL-3.0-or-later
import json

import numpy as np
import pytest

from rfosr_gr.adsb.finder import ModeSFinder
from rfosr_gr.core.clock import Chunk
from rfosr_gr.core.wifi import wifi_finder
from rfosr_gr.io.events import EventWriter
from rfosr_gr.io.recording import open_recording
from rfosr_gr.io.sigmf_writer import write_stream
from rfosr_gr.sim.devices import SAMPLE_RATE, device_bursts
from rfosr_gr.sim.scene import Scene
from rfosr_gr.stages.slicer import Slicer
from rfosr_gr.stages.surveillance import Surveillance


class Sky:
    """A recording with one takeover, and the events that the plain stages give for it."""

    rate = 4e6

    def __init__(self, folder):
        scene = Scene(duration=8.0, aircraft=4, sample_rate=self.rate, seed=5, attack="sdr")
        self.path = write_stream(folder / "sky.sigmf-meta", scene.chunks(), self.rate, "ci16")
        self.victims = scene.truth()["attack"]["ids"]
        slicer, chain = Slicer(ModeSFinder, self.rate), Surveillance()
        writer = EventWriter(folder / "events.jsonl")
        chunks = open_recording(self.path).chunks()
        self.batches = [bursts for chunk in chunks for bursts in slicer.push(chunk)]
        self.batches += slicer.flush()
        for bursts in self.batches:
            writer.write(bursts, chain.process(bursts))
        writer.close()
        self.events = list(map(json.loads, (folder / "events.jsonl").read_text().splitlines()))

    def column(self, name):
        return np.concatenate([bursts[name] for bursts in self.batches])


@pytest.fixture(scope="session")
def sky(tmp_path_factory):
    return Sky(tmp_path_factory.mktemp("sky"))


class Fleet:
    """Models of WiFi devices without and with a stranger, and a recording in which it intrudes."""

    def __init__(self, folder):
        pytest.importorskip("torch")
        from rfosr_gr.train.enrolment import enrol
        from rfosr_gr.train.fit import train_model
        from rfosr_gr.train.recipe import Recipe

        sent = device_bursts(6, 9, 30, snr_db=(25, 30), spread=3, echo=0.1)
        is_stranger, is_later = sent["identity"] == "device05", sent["group"] == "session8"
        self.model, self.extended_model = folder / "fleet.rfosr", folder / "extended.rfosr"
        model = train_model(sliced(sent.take(~is_stranger & ~is_later)), Recipe())
        model.save(self.model)
        enrol(model, sliced(sent.take(is_stranger & ~is_later))).save(self.extended_model)

        self.strangers = sliced(sent.take(is_stranger & is_later))
        honest = np.random.default_rng(0).permutation(np.flatnonzero(is_later & ~is_stranger))
        later = on_air(sent.take([*honest, *np.flatnonzero(is_later & is_stranger)]))
        self.recording = write_stream(folder / "wifi.sigmf-meta", [Chunk(later)], SAMPLE_RATE)
        self.intrusion_t = len(honest) * SPACING / SAMPLE_RATE


SPACING = 1500


def on_air(bursts):
    noise = np.random.default_rng(0).standard_normal((len(bursts), 2 * SPACING), np.float32)
    slots = 1e-3 * noise.view(np.complex64)
    slots[:, 500:1140] += bursts.padded(640)
    return slots.ravel()


def sliced(bursts):
    """As the slicer would cut them from the air, with their labels."""
    found = wifi_finder(SAMPLE_RATE).push(np.pad(on_air(bursts), (0, 20_000)))
    for name in ("identity", "group"):
        found[name] = bursts[name][found["start_offset"] // SPACING]
    found["t"] = found["start_offset"] / SAMPLE_RATE
    return found


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    return Fleet(tmp_path_factory.mktemp("fleet"))

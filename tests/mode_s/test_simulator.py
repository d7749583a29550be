# SPDX-License-Identifier: GPL-3.0-or-later
import json

import numpy as np
import pyModeS
import pytest

from rfosr_gr.adsb.features import FEATURES, mode_s_features
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.sim.fleet import fleet_bursts
from rfosr_gr.sim.scene import Scene
from skies import find, joined


def test_frames_decode_to_the_flight():
    scene = Scene(6, 1, replies_per_s=10)
    flight = scene.voices[0].flight
    decoded = [pyModeS.decode(each["frame"], reference=(50, 8)) for each in scene.truth()["frames"]]

    def values(key):
        return [each[key] for each in decoded if each.get(key) is not None]

    assert set(values("df")) == {0, 4, 5, 11, 16, 17, 20, 21}
    assert set(values("icao")) == {f"{flight.address:06X}"}
    assert set(values("callsign")) == {flight.callsign}
    assert set(values("altitude")) == {flight.altitude_ft}
    assert np.median(values("latitude")) == pytest.approx(flight.latitude, abs=0.02)
    assert np.median(values("longitude")) == pytest.approx(flight.longitude, abs=0.03)
    speed = np.hypot(flight.east_kt, flight.north_kt)
    assert values("groundspeed")[0] == pytest.approx(speed, abs=1)


def test_samples_and_bursts_both_match_the_truth():
    scene = Scene(2.05, 8, 4e6, seed=4, snr_db=(20, 24))
    samples = np.concatenate([chunk.samples for chunk in scene.chunks()])
    sent = scene.truth()["frames"]
    assert len(samples) == 8_200_000
    for found in (find(samples, 4e6), joined(scene.bursts())):
        assert [frame.hex().upper() for frame in found["frame"]] == [each["frame"] for each in sent]
        assert found["t"] == pytest.approx([each["t"] for each in sent], abs=0.2e-6)
        assert np.median(found["snr_db"]) == pytest.approx(21, abs=2)


def test_real_bursts_lie_within_the_simulator(real_data):
    def statistics(bursts):
        features = mode_s_features(bursts).view(FEATURES)[:, 0]
        steps = np.abs(features["phase_steps"])
        return np.column_stack([bursts["measurements"][:, 1:8], steps[:, :2]])

    simulated = statistics(fleet_bursts(300, 1, 16, snr_db=(15, 22))).reshape(300, 16, -1)
    stored = np.load(real_data / "bursts" / "adsb_one_aircraft_8msps.npz")
    rows = [row[:length] for row, length in zip(stored["iq"], stored["length"], strict=True)]
    real = statistics(Bursts.from_rows(rows, 8e6))
    for summary in (np.median, np.std):
        low, high = np.percentile(summary(simulated, axis=1), [0, 100], axis=0)
        assert ((low < summary(real, axis=0)) & (summary(real, axis=0) < high)).all()


@pytest.mark.parametrize(
    "settings",
    [{"duration": 0}, {"sample_rate": 1e6}, {"attack": "sdr", "aircraft": 0}, {"aircraft": 10**7}],
)
def test_impossible_scenes_are_refused(settings):
    with pytest.raises(InputError):
        Scene(**settings)


def test_the_command_writes_a_recording_and_its_truth(rfosr, tmp_path):
    arguments = ["simulate", "--out", tmp_path / "sky", "--duration", 0.5, "--attack", "ghosts"]
    rfosr(*arguments)
    truth = json.loads((tmp_path / "sky.truth.json").read_text())
    lines = rfosr("decode", tmp_path / "sky.sigmf-meta", "--events", "-").stdout.splitlines()
    assert set(truth["attack"]["ids"]) & {json.loads(line).get("id") for line in lines}
    assert "exists" in rfosr(*arguments, status=1).stderr

# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest

import rfosr_gr
from rfosr_gr.adsb.features import FEATURES, MEASUREMENTS, mode_s_features, pulse_of
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.model import SHIPPED_ADSB_MODEL
from rfosr_gr.sim import fleet, transponders
from rfosr_gr.sim.air import Air
from rfosr_gr.sim.channel import Links, Receiver
from skies import noise, squitter, waveform


def bursts_of(count, rate=8e6, seed=0, short=False, **shape):
    rng = np.random.default_rng(seed)
    frames = [squitter(int(rng.integers(1 << 24)), rng)[: 7 if short else 14] for _ in range(count)]
    rows = [waveform(frame, rate, rng, rng.random() * 1e-6, **shape) for frame in frames]
    return np.array([row + noise(len(row), rng, 0.05) for row in rows], "c8")


def measured(rows, rate):
    bursts = Bursts.from_rows(rows, rate)
    features = mode_s_features(bursts).view(FEATURES)[:, 0]
    return features, dict(zip(MEASUREMENTS, np.median(bursts["measurements"], 0), strict=False))


@pytest.mark.parametrize("rate", [2.4e6, 8e6, 20e6, 50e6])
@pytest.mark.parametrize("short", [False, True])
def test_measurements_match_how_the_burst_was_made(rate, short):
    features, values = measured(bursts_of(9, rate, short=short, carrier=-123e3), rate)
    assert (features["is_long"] != short).all()
    assert values["carrier_khz"] == pytest.approx(-123, abs=0.3)
    assert values["in_pulse_khz"] == pytest.approx(-123, abs=90 if rate < 4e6 else 20)
    assert values["coherence"] > 0.98
    assert abs(values["droop_db"]) < (0.6 if rate < 4e6 else 0.2)
    assert abs(values["phase_bow_rad"]) < 0.05


def test_width_coherence_bow_and_droop_show():
    _, narrow = measured(bursts_of(9, width=0.42e-6, coherent=False), 8e6)
    rows = bursts_of(9)
    t = np.arange(rows.shape[1]) / 8 - 8.5
    _, bent = measured(rows * np.exp(1j * (t / 28 - 1) ** 2) * 10 ** (-t / 56 / 20), 8e6)
    assert 40 < bent["pulse_width_ns"] - narrow["pulse_width_ns"] < 100
    assert narrow["coherence"] < 0.3
    assert bent["phase_bow_rad"] == pytest.approx(1, abs=0.1)
    assert bent["droop_db"] == pytest.approx(1, abs=0.2)


def test_the_mean_pulse_can_be_drawn():
    bursts = Bursts.from_rows(bursts_of(1, carrier=400e3), 8e6)
    mode_s_features(bursts)
    time_us, envelope, phase = pulse_of(bursts["measurements"][0])
    is_on = (time_us > 0.1) & (time_us < 0.4)
    assert envelope[is_on] == pytest.approx(1.1, abs=0.15)
    assert np.diff(phase[is_on]) / 0.125 / (2 * np.pi) == pytest.approx(0.4, abs=0.06)


def test_level_and_phase_change_nothing():
    rows = bursts_of(5)
    assert rfosr_gr.embed(rows * 1e-3j, 8e6) == pytest.approx(rfosr_gr.embed(rows, 8e6), abs=2e-3)


def test_the_bits_move_a_fingerprint_about_as_little_as_noise_does():
    rng, count = np.random.default_rng(5), 60
    links = Links(rng, count)
    links.has_two_antennas[:] = False
    sky = Air(transponders.draw(rng, count), links, Receiver(8e6))
    senders, same = np.repeat(np.arange(count), 5), np.ones(5 * count)
    ours, others = (
        [squitter(n, rng) for n in rng.integers(1 << 24, size=300).tolist()] for _ in "ab"
    )
    first, again, other = (
        rfosr_gr.embed(fleet.received(rng, sky, senders, same, 20 * same, frames), 8e6)
        for frames in (ours, ours, others)
    )
    by_noise, by_bits, by_hardware = (
        np.median(1 - (first * rows).sum(axis=1)) for rows in (again, other, np.roll(again, 5, 0))
    )
    assert by_bits < 1.4 * by_noise
    assert by_hardware > 20 * by_bits


def test_a_burst_with_no_frame_matches_nothing():
    good = bursts_of(1)[0]
    rows = rfosr_gr.embed([good, good[:100], 0 * good, np.nan * good], 8e6)
    assert np.linalg.norm(rows, axis=1) == pytest.approx([1, 0, 0, 0], abs=1e-5)
    with pytest.raises(InputError, match="complex"):
        rfosr_gr.embed(np.ones((2, 960)), 8e6)


def test_the_command_equals_the_call(rfosr, tmp_path):
    rows, out = bursts_of(4), tmp_path / "e.npy"
    np.savez(tmp_path / "b.npz", iq=rows, sample_rate=8e6)
    rfosr("embed", tmp_path / "b.npz", "--out", out)
    assert np.array_equal(np.load(out), rfosr_gr.embed(rows, 8e6))
    assert "exists" in rfosr("embed", tmp_path / "b.npz", "--out", out, status=1).stderr


def test_four_real_aircraft_are_told_apart(real_data):
    stored = np.load(real_data / "bursts" / "adsb_four_aircraft_50msps.npz")
    rows, labels = rfosr_gr.embed(stored["iq"], 50e6), stored["label"]
    similarity = rows @ rows.T - 2 * np.eye(len(rows))
    assert (labels[similarity.argmax(axis=1)] == labels).mean() > 0.85


def test_the_shipped_model_is_small():
    assert SHIPPED_ADSB_MODEL.stat().st_size < 2e6


def test_a_rebuilt_model_agrees_with_torch(tmp_path):
    torch = pytest.importorskip("torch")
    import safetensors.torch

    from rfosr_gr.core.model import Model
    from rfosr_gr.train.transponder_network import TransponderNetwork
    from rfosr_gr.train.transponders import train_adsb_model

    train_adsb_model(tmp_path / "model.rfosr", sites=3, epochs=7)
    rows = bursts_of(7)
    features = torch.from_numpy(mode_s_features(Bursts.from_rows(rows, 8e6)))
    for path in (tmp_path / "model.rfosr", SHIPPED_ADSB_MODEL):
        network = TransponderNetwork(features).eval()
        network.load_state_dict(safetensors.torch.load(Model.load(path).weights))
        expected = network(features)[0].detach().numpy()
        assert rfosr_gr.embed(rows, 8e6, path) == pytest.approx(expected, abs=1e-4)

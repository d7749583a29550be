# SPDX-License-Identifier: GPL-3.0-or-later
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recording_files import noise, samples_in
from recordings.reference_finders import energy_bursts, preamble_places
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.finders import EnergyFinder, PreambleFinder
from rfosr_gr.core.wifi import wifi_finder, wifi_preamble
from rfosr_gr.stages.finders import finder_for

TEMPLATE = noise(128, seed=99)

# Start and length in seconds, as `rtl_433 -A` 22.11 gives them. For ec3k_2 it adds the length of
# the file to the start.
ISM_TRANSMISSIONS = {
    "dsc_1": [(0.1965, 0.0255)],
    "dsc_2": [(0.1956, 0.0264)],
    "ec3k_1": [(0.2526, 0.0278), (0.4567, 0.0276)],
    "ec3k_2": [(0.4567 - 0.2621, 0.0275)],
    "hyundai_remote_1": [(0.0694, 0.1175), (0.3054, 0.0635), (0.4209, 0.0634)],
    "hyundai_remote_2": [(0.2801, 0.2042)],
    "silvercrest_1": [(0.2526, 0.2317)],
    "silvercrest_2": [(0.2526, 0.2317)],
}


def find(finder, samples, size=65536):
    batches = [finder.push(samples[at : at + size]) for at in range(0, len(samples), size)]
    batches.append(finder.flush())
    names = ("t", "start_offset", "pwr_db", "snr_db", "cut_short")
    found = {name: np.concatenate([bursts[name] for bursts in batches]) for name in names}
    found["length"] = np.concatenate([bursts.lengths for bursts in batches])
    found["samples"] = np.concatenate([bursts.samples for bursts in batches])
    return found


def scene(waveform, starts, snr_db=20, count=40000, seed=0, turn=0.0):
    samples = noise(count, seed)
    shifted = waveform * np.exp(2j * np.pi * turn * np.arange(len(waveform)))
    for start, level in zip(starts, np.broadcast_to(snr_db, len(starts)), strict=True):
        samples[start : start + len(waveform)] += (10 ** (level / 20) * shifted)[: count - start]
    return samples


def tone(count):
    return np.exp(0.9j * np.arange(count))


def random_scene(waveform, seed, snr_db):
    random = np.random.default_rng(seed)
    starts = random.integers(0, 9000, 12)
    return scene(
        waveform, starts, random.uniform(*snr_db, 12), 10000, seed, random.normal(0, 0.005)
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_energy_kernel_agrees_with_the_reference(seed):
    samples = random_scene(tone(150), seed, (2, 25)) + np.complex64(seed % 3)
    expected = np.array(energy_bursts(samples, 10**0.7, 10**0.4, max_gap=100, min_length=64))
    found = find(EnergyFinder(1, max_gap=100, pad_before=0, pad_after=0), samples)
    assert len(expected) >= 3
    np.testing.assert_array_equal(found["start_offset"], expected[:, 0])
    np.testing.assert_array_equal(found["start_offset"] + found["length"], expected[:, 1])
    np.testing.assert_allclose(found["pwr_db"], 10 * np.log10(expected[:, 2]), atol=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_the_preamble_kernel_agrees_with_the_reference(seed):
    samples = random_scene(TEMPLATE, seed, (-8, 10))
    expected = preamble_places(samples, TEMPLATE, segment=32, threshold=0.3)
    assert len(expected) >= 3
    assert find(PreambleFinder(1, TEMPLATE, 0.3), samples)["start_offset"].tolist() == expected


@pytest.mark.parametrize(
    "make_finder",
    [
        finder_for("energy", max_gap=40, max_duration=200, pad_after=300),
        finder_for("preamble", template=TEMPLATE, duration=500, pad_before=50),
    ],
    ids=["energy", "preamble"],
)
@given(seed=st.integers(0, 100), size=st.integers(5, 5000))
def test_bursts_do_not_depend_on_the_chunks(make_finder, seed, size):
    samples, finder = random_scene(TEMPLATE, seed, (10, 30)), make_finder(1)
    whole = find(finder, samples)
    np.testing.assert_equal(find(finder, samples, size), whole)
    spans = zip(whole["start_offset"], whole["length"], strict=True)
    rows = [samples[start : start + length] for start, length in spans]
    np.testing.assert_array_equal(whole["samples"], np.concatenate(rows))


@pytest.mark.parametrize("scale", [1e-5, 1, 3e4])
def test_energy_gives_the_onset_padding_and_snr_at_any_level(scale):
    samples = scale * (scene(tone(1000), [300, 20007]) + 5)
    found = find(EnergyFinder(1e6, pad_before=100e-6, pad_after=200e-6), samples)
    np.testing.assert_allclose(found["t"], [300e-6, 20007e-6], atol=1.5e-6)
    np.testing.assert_allclose(found["start_offset"], [200, 19907], atol=1)
    np.testing.assert_allclose(found["length"], 1308, atol=9)
    np.testing.assert_allclose(found["snr_db"], 20, atol=0.7)


def test_hysteresis_holds_a_fading_burst_together():
    samples = np.tile(np.complex64([1, -1]), 10000)
    samples[8000:9600] *= np.repeat([3, 2, 3, 2], 400)  # 9.5 and 6 dB
    counts = [len(find(EnergyFinder(1, 7, drop, max_gap=0), samples)["t"]) for drop in (3, 0)]
    assert counts == [1, 2]


def test_length_limits_and_the_end_of_the_run():
    samples = scene(tone(20), [6000]) + scene(tone(9000), [10000, 39000], 30, seed=1)
    found = find(EnergyFinder(1, max_duration=5000, pad_before=0, pad_after=0), samples)
    assert found["start_offset"].tolist() == [10000, 39000]
    assert found["length"].tolist() == [5000, 1000]
    assert found["cut_short"].all()


@pytest.mark.parametrize("change_db", [30, -30])
def test_the_floor_follows_a_drift(change_db):
    gain = 10 ** np.linspace(0, change_db / 20, 600_000, dtype=np.float32)
    starts = [100_000, 300_000, 500_000]
    found = find(EnergyFinder(1), gain * scene(tone(1000), starts, 12, len(gain)))
    np.testing.assert_allclose(found["t"], starts, atol=8)


@pytest.mark.parametrize("change_db", [30, -30])
def test_the_floor_recovers_from_a_step_in_gain(change_db):
    samples = scene(tone(1000), [30000], 12)
    samples[8000:] *= 10 ** (change_db / 20)
    found = find(EnergyFinder(1, max_duration=8000), samples)
    np.testing.assert_allclose(found["t"][~found["cut_short"]], [30000], atol=8)


def test_a_noiseless_signal_is_found():
    samples = np.r_[np.zeros(5000), tone(800), np.zeros(5000), tone(800), np.zeros(5000)]
    found = find(EnergyFinder(1), samples)
    assert found["t"].tolist() == [5000, 10800]
    assert np.isfinite(found["snr_db"]).all()


@pytest.mark.parametrize("mode", ["energy", "wifi"])
def test_invalid_samples_neither_hide_nor_make_bursts(mode):
    samples = scene(wifi_preamble(20e6), [10000, 30000])
    samples[15000:25000] = np.nan
    samples[[5000, 6000, 30100]] = np.inf, 1e38, np.nan
    found = find(finder_for(mode)(20e6), samples)
    np.testing.assert_allclose(found["t"] * 20e6, [10000, 30000], atol=2)
    assert all(np.isfinite(column).all() for column in found.values())


@pytest.mark.parametrize(
    "finder",
    [EnergyFinder(1e6), wifi_finder(20e6), PreambleFinder(1, TEMPLATE[:12])],
    ids=["energy", "wifi", "short template"],
)
def test_noise_and_steady_carriers_give_nothing(finder):
    assert not len(find(finder, noise(3_000_000))["t"])
    assert not len(find(finder, scene(tone(40000), [0]))["t"])
    assert not len(find(finder, np.full(40000, 0.3 + 0.1j))["t"])


def test_a_preamble_burst_has_its_duration_and_hides_repeats_within_it():
    samples = scene(TEMPLATE, [0, 5000, 5300, 39800])
    found = find(PreambleFinder(1, TEMPLATE, duration=1000, pad_before=10), samples)
    assert found["t"].tolist() == [0, 5000, 39800]
    assert found["length"].tolist() == [1000, 1010, 210]
    assert found["cut_short"].tolist() == [False, False, True]


def test_a_template_may_be_keyed_on_and_off():
    template = np.repeat([0, 0, 1, 0, 1, 1, 0, 1, 0, 0, 0, 1], 20)
    samples = scene(template, [7000], turn=0.002) + scene(np.ones(3000), [20000], seed=1)
    assert find(PreambleFinder(1, template), samples)["t"].tolist() == [7000]


@pytest.mark.parametrize("rate", [20e6, 25e6, 61.44e6])
@pytest.mark.parametrize("offset", [0, 230e3, -230e3])
def test_wifi_through_an_echo_and_a_carrier_offset(rate, offset):
    packet = np.r_[wifi_preamble(rate), noise(3000, seed=5)]
    echoed = np.convolve(packet, np.r_[0.8, np.zeros(round(150e-9 * rate)), 0.5j])
    found = find(wifi_finder(rate), scene(echoed, [5000, 20001], 15, turn=offset / rate))
    assert found["start_offset"].tolist() == [5000, 20001]
    np.testing.assert_allclose(found["snr_db"], 15, atol=2)


def test_the_wifi_preamble_matches_the_standard_s_worked_example():
    preamble = wifi_preamble(20e6) * np.sqrt(52) / 64
    short, long = [0.046 + 0.046j, -0.132 + 0.002j], [0.156, -0.005 - 0.120j]
    np.testing.assert_allclose(preamble[[16, 17, 192, 193]], short + long, atol=1e-3)


@pytest.mark.parametrize("name", ISM_TRANSMISSIONS)
def test_energy_finds_real_remote_controls_and_sensors(real_data, name):
    found = find(EnergyFinder(250e3), samples_in(real_data / "ism" / f"{name}_250k.cu8", 250e3))
    spans = np.c_[found["t"], (found["length"] - 128) / 250e3]
    np.testing.assert_allclose(spans, ISM_TRANSMISSIONS[name], atol=2e-4)


def test_the_wifi_preset_finds_real_preambles_at_15_db(real_data):
    preambles = np.load(real_data / "bursts" / "wifi_two_devices_30msps.npz")["iq"]
    levels = np.sqrt(np.mean(abs(preambles) ** 2, axis=1, keepdims=True))
    slots = noise(2000 * len(preambles), seed=15).reshape(-1, 2000)
    slots[:, 1000:1480] += 10 ** (15 / 20) * preambles / levels
    starts = find(wifi_finder(30e6), slots.ravel())["start_offset"]
    is_right = abs(starts % 2000 - 1000) <= 2
    print(f"{is_right.sum()} of {len(preambles)} found, and {(~is_right).sum()} elsewhere")
    assert is_right.sum() >= 0.99 * len(preambles)
    assert len(starts) <= len(preambles)


@pytest.mark.parametrize(
    ("mode", "options", "cause"),
    [
        ("radar", {}, "choose from mode_s, energy"),
        ("mode_s", {"threshold": 0.5}, "threshold"),
        ("energy", {"threshold_db": np.nan}, "threshold_db"),
        ("energy", {"max_duration": 1e3}, "max_duration"),
        ("energy", {"min_duration": 2e-3, "max_duration": 1e-3}, "max_duration"),
        ("energy", {"pad_before": -1}, "pad_before"),
        ("preamble", {}, "template"),
        ("preamble", {"template": "a.npy"}, "array of complex samples"),
        ("preamble", {"template": [1, 2]}, "8 to 16,384"),
        ("preamble", {"template": np.zeros(20)}, "all zeros"),
        ("preamble", {"template": TEMPLATE, "threshold": 5}, "between 0 and 1"),
        ("preamble", {"template": TEMPLATE, "max_offset": 4e6}, "max_offset"),
        ("wifi", {}, "20 to 200 MS/s"),
    ],
)
def test_a_bad_setting_is_named(mode, options, cause):
    with pytest.raises(InputError, match=cause):
        finder_for(mode, **options)(8e6)


def test_a_mode_can_be_sent_to_another_process():
    make_finder = pickle.loads(pickle.dumps(finder_for("preamble", template=TEMPLATE)))
    assert find(make_finder(1), scene(TEMPLATE, [50]))["t"].tolist() == [50]

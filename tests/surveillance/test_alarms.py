# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest
from scipy.signal import resample_poly

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.sim.scene import Scene
from rfosr_gr.stages.surveillance import Surveillance
from skies import find, joined, read_cu8


def summary(events):
    return [(event["event"], event.get("kind"), event.get("ids")) for event in events]


def spoofed(scene, bursts):
    times = [each["t"] for each in scene.truth()["frames"] if each["spoofed"]]
    return np.abs(bursts["t"][:, None] - times).min(axis=1) < 1e-6


@pytest.mark.parametrize("rate", [2.4e6, 8e6, 20e6])
@pytest.mark.parametrize("alongside", [False, True])
@pytest.mark.parametrize("attack", ["sdr", "tuned_sdr", "transponder"])
def test_a_takeover_rings_once_for_its_address(watch, attack, alongside, rate):
    scene = Scene(16, 6, rate, seed=21, attack=attack, alongside=alongside)
    events = watch(scene.bursts())
    assert summary(events) == [("alarm", "takeover", scene.truth()["attack"]["ids"])]
    assert 7.5 < events[0]["onset"] < events[0]["t"] < 12


def test_the_alarm_says_what_moved(watch):
    scene = Scene(16, 1, seed=2, attack="sdr")
    victim, spoofer = scene.transmitters
    (alarm,) = watch(scene.bursts())
    assert victim.phase_jitter_rad < 1
    shift_khz = (spoofer.carrier_hz - victim.carrier_hz) / 1e3
    assert alarm["moved"]["carrier_khz"] == pytest.approx(shift_khz, abs=5)


def test_an_incident_clears_once_the_spoofer_stops_and_taught_nothing(watch):
    scene = Scene(70, 3, seed=22, attack="sdr", alongside=True, attack_at=8)
    bursts = joined(scene.bursts())
    is_spoofed = spoofed(scene, bursts)
    bursts = bursts.take(~is_spoofed | (bursts["t"] < 30) | (bursts["t"] > 60))
    events = watch([bursts])
    assert [(event["event"], event["incident"]) for event in events] == [
        ("alarm", 1),
        ("all_clear", 1),
        ("alarm", 2),
    ]
    assert "consistent" not in bursts["verdict"][spoofed(scene, bursts)]


def test_an_incident_clears_when_its_track_falls_silent(watch):
    scene = Scene(85, 2, seed=23, attack="sdr", attack_at=8)
    bursts = joined(scene.bursts())
    events = watch([bursts.take(~spoofed(scene, bursts) | (bursts["t"] < 15))])
    assert [event["event"] for event in events] == ["alarm", "all_clear"]
    assert events[1]["t"] == pytest.approx(75.5, abs=1.5)


@pytest.mark.parametrize("aircraft", [0, 40])
def test_ghosts_are_named_and_a_tis_b_station_is_not(watch, aircraft):
    scene = Scene(24, aircraft, seed=24, attack="ghosts", attack_at=4, relayed=6)
    ghosts = sorted(scene.truth()["attack"]["ids"])
    assert summary(watch(scene.bursts())) == [("alarm", "shared_transmitter", ghosts)]


@pytest.mark.parametrize("control_field", [0, 2, 6])
def test_df18_neither_speaks_for_nor_teaches_an_aircraft(watch, control_field):
    scene = Scene(20, 2, seed=25, attack="sdr", alongside=True, attack_at=0)
    scene.voices[-1].flight.header = 18 << 3 | control_field
    bursts = joined(scene.bursts())
    assert not watch([bursts])
    is_df18, (address,) = spoofed(scene, bursts), scene.truth()["attack"]["ids"]
    assert set(bursts["track"][is_df18]) == {"" if control_field else f"~{address}"}


@pytest.mark.parametrize("aircraft", [4, 30])
def test_a_retune_is_a_receiver_change_and_the_watch_goes_on(watch, aircraft):
    scene = Scene(30, aircraft, seed=26, retune_at=10, attack="sdr", attack_at=22)
    assert summary(watch(scene.bursts())) == [
        ("receiver_change", None, None),
        ("alarm", "takeover", scene.truth()["attack"]["ids"]),
    ]


def test_a_receiver_change_does_not_launder_a_spoofer(watch):
    scene = Scene(40, 10, seed=27, retune_at=18, attack="sdr", attack_at=8)
    assert [event["event"] for event in watch(scene.bursts())] == ["alarm", "receiver_change"]


def test_one_radio_on_every_track_is_no_receiver_change(watch):
    scene = Scene(16, 4, seed=28, attack="sdr", victims=4)
    scene._senders[4:] = 4
    assert [event["event"] for event in watch(scene.bursts())] == ["alarm"] * 4


def test_honest_traffic_is_quiet(watch):
    assert not watch(Scene(120, 20, seed=29, visit_s=60, replies_per_s=2).bursts())


@pytest.mark.parametrize("size", [1, 7, 300])
def test_batching_changes_nothing(watch, size):
    bursts = joined(Scene(12, 5, seed=30, attack="sdr").bursts())
    parts = [bursts.take(slice(at, at + size)) for at in range(0, len(bursts), size)]
    events = watch([bursts])
    assert events and summary(watch(parts)) == summary(events)
    assert list(joined(parts)["verdict"]) == list(bursts["verdict"])
    assert joined(parts)["statistic"] == pytest.approx(bursts["statistic"], abs=1e-2)


def test_a_smaller_budget_waits_longer(watch):
    scene = Scene(16, 3, seed=31, attack="sdr")
    (eager,), (careful,) = (watch(scene.bursts(), alarms_per_day=each) for each in (100, 1e-4))
    assert eager["t"] < careful["t"]


@pytest.mark.parametrize("flaw", ["overlapped", "clipped", "snr_db"])
def test_a_damaged_burst_is_no_evidence_either_way(watch, flaw):
    bursts = joined(Scene(16, 1, seed=32, attack="sdr").bursts())
    is_late = bursts["t"] > 8
    bursts[flaw][is_late] = 1
    assert not watch([bursts])
    assert set(bursts["verdict"][is_late]) == {"unreliable"}


def real_aircraft(real_data):
    stored = np.load(real_data / "bursts" / "adsb_one_aircraft_8msps.npz")
    order = np.argsort(stored["time"])
    rows = [stored["iq"][index, : stored["length"][index]] for index in order]
    times = stored["time"][order] - stored["time"].min()
    return Bursts.from_rows(rows, 8e6, t=times, identity=stored["label"][order])


def test_real_aircraft_raise_no_alarm(watch, real_data):
    for bursts in (real_aircraft(real_data), find(read_cu8(real_data / "air" / "modes1.bin"), 2e6)):
        assert not watch([bursts])
        assert (bursts["verdict"] == "consistent").mean() > 0.75


@pytest.mark.parametrize("other", [2, 3, 5, 8])
def test_another_real_aircraft_on_a_settled_track_rings(watch, real_data, other):
    stored = np.load(real_data / "bursts" / "adsb_four_aircraft_50msps.npz")
    rows = resample_poly(stored["iq"][stored["label"] == other], 4, 25, axis=1)
    times, claims = 100 + np.arange(len(rows)) / 2, ["780A9F"] * len(rows)
    events = watch(
        [real_aircraft(real_data), Bursts.from_rows(rows, 8e6, t=times, identity=claims)]
    )
    assert summary(events) == [("alarm", "takeover", ["780A9F"])]


def test_one_real_aircraft_after_another_s_few_bursts_mostly_rings(real_data):
    stored = np.load(real_data / "bursts" / "adsb_four_aircraft_50msps.npz")
    rang = {}
    for owner in (3, 5):  # those with the ten bursts that enrolment takes
        for other in {2, 3, 5, 8} - {owner}:
            rows = np.vstack([stored["iq"][stored["label"] == label] for label in (owner, other)])
            bursts = Bursts.from_rows(
                rows, 50e6, t=np.arange(len(rows)) / 2, identity=["A"] * len(rows)
            )
            rang[owner, other] = summary(Surveillance().process(bursts)) == [
                ("alarm", "takeover", ["A"])
            ]
    assert sum(rang.values()) >= 5, rang

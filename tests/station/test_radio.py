# SPDX-License-Identifier: GPL-3.0-or-later
"""GNU Radio's real UHD and Soapy sources, over a driver that replays a file."""

import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import replay_radio
from rfosr_gr.io.sigmf_writer import write_stream
from rfosr_gr.sim.scene import Scene
from rfosr_gr.station.tuning import analog_bandwidth, b200_clock, lo_offset, tuning_for

APP = (sys.executable, Path(__file__).parents[2] / "apps" / "adsb_surveillance.py")


@pytest.fixture
def environment(tmp_path):
    return {**replay_radio.environment(), "XDG_STATE_HOME": str(tmp_path)}


@pytest.fixture(scope="module")
def short_sky(tmp_path_factory):
    path = tmp_path_factory.mktemp("radio") / "short.ci16"
    write_stream(path, Scene(duration=1.5, aircraft=20, sample_rate=2.4e6).chunks(), 2.4e6)
    return path


def states(running):
    return [event["state"] for event in running.events("radio")]


def test_the_app_keeps_time_and_rings_once_through_overflows(start, sky, environment, tmp_path):
    overflows = {"overflow_every": 1.3, "overflow_for": 0.11, "clock": "uptime"}
    radio = replay_radio.source("uhd", sky.path, **overflows)
    running = start(radio, "--events", "-", program=APP, env=environment)
    running.says("the radio is silent")
    running.finish(signal.SIGINT)

    assert [(e["kind"], e["ids"]) for e in running.events("alarm")] == [("takeover", [sky.victim])]
    gaps = running.events("gap")
    assert [gap["seconds"] for gap in gaps] == pytest.approx([0.11] * 6)
    sent_t = np.array([sent["t"] for sent in sky.frames])
    bursts = running.events("burst")
    for burst in bursts:
        sent = sky.frames[np.abs(sent_t - burst["t"]).argmin()]
        assert (burst["frame"], burst["t"]) == (sent["frame"], pytest.approx(sent["t"], abs=5e-7))
    assert sum(burst["t"] > gaps[-1]["t"] for burst in bursts) > 20

    settings = running.events("radio")[0]["settings"]
    assert (settings["sample_rate"], settings["frequency"]) == (8e6, 1090e6)
    assert (settings["lo_offset"], settings["gain"]) == (6e6, 51)
    assert running.events("summary")[0]["gaps"] == 6
    (gallery,) = (tmp_path / "rfosr").glob("*.gallery")
    assert b"lo_offset" in gallery.read_bytes()


def test_a_soapy_radio_with_no_clock_reads_back_its_rate_and_counts_gaps(
    start, short_sky, environment
):
    radio = replay_radio.source("soapy", short_sky, clock="none", overflow_every=1, loop=1)
    running = start("decode", radio, "--rate", "2.42e6", "--events", "-", env=environment)
    gap = running.until(lambda: running.events("gap"))[0]
    running.until(lambda: running.events("burst")[-1]["t"] > gap["t"] + gap["seconds"])
    running.finish()
    assert running.events("radio")[0]["settings"]["sample_rate"] == 2.4e6
    assert gap["t"] == pytest.approx(1, abs=0.01)
    assert running.events("summary")[0]["bursts"] == len(running.events("burst"))


def test_the_station_carries_on_when_an_unplugged_radio_returns(
    start, short_sky, environment, tmp_path
):
    plug = tmp_path / "plug"
    plug.touch()
    radio = replay_radio.source("uhd", short_sky, loop=1, plug=plug)
    running = start("surveil", radio, "--rate", "2.4e6", "--events", "-", env=environment)
    running.until(lambda: len(running.output) > 50)
    plug.unlink()
    assert "unplugged" in running.says("the radio is absent: (.*)\n")[1]
    heard = len(running.output)
    plug.touch()
    running.until(lambda: len(running.output) > heard + 50)
    running.finish()

    assert states(running) == ["receiving", "absent", "receiving"]
    (gap,) = running.events("gap")
    times = np.array([burst["t"] for burst in running.events("burst")])
    assert gap["seconds"] > 2
    assert np.diff(times).min() >= 0
    assert np.diff(times).max() >= gap["seconds"]
    assert not running.events("alarm")


@pytest.mark.parametrize(
    ("library", "arguments", "options", "cause"),
    [
        ("uhd", {"plug": "/nonexistent"}, (), "UHD finds no device"),
        ("soapy", {"plug": "/nonexistent"}, (), "no replay radio is plugged in"),
        ("uhd", {}, ("--gain", "90"), "its gain runs from 0 to 76 dB"),
        ("uhd", {}, ("--frequency", "1090"), "it tuned to"),
        ("soapy", {}, ("--rate", "1e6"), "2 "),
    ],
)
def test_a_radio_that_cannot_start_says_why(
    rfosr, short_sky, environment, library, arguments, options, cause
):
    radio = replay_radio.source(library, short_sky, **arguments)
    result = rfosr("decode", radio, *options, "--events", "-", status=1, env=environment)
    assert cause in result.stderr.replace(str(short_sky), "")
    assert result.stdout == ""


def test_a_b210_gets_a_fixed_clock_deep_buffers_and_its_dc_spike_out_of_band():
    tuning = tuning_for("b210:serial=31")
    assert (tuning.sample_rate, tuning.frequency) == (8e6, 1090e6)
    assert tuning.address == "master_clock_rate=32000000,num_recv_frames=1024,type=b200,serial=31"
    assert tuning_for("rtlsdr").sample_rate == 2.4e6


@pytest.mark.parametrize("rate", [2e6, 2.4e6, 4e6, 8e6, 10e6, 12e6, 16e6, 20e6])
def test_the_offset_band_stays_within_the_clock_and_the_filter(rate):
    clock = b200_clock(rate)
    offset = lo_offset(rate, clock)
    assert 28e6 < clock <= 56e6
    assert np.log2(clock / rate).is_integer()
    assert offset > (rate / 2 if rate <= 12e6 else 4e6)
    assert offset + rate / 2 <= min(0.4 * clock, analog_bandwidth(rate, offset) / 2)

# SPDX-License-Identifier: GPL-3.0-or-later
import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest

from rfosr_gr.core.keys import ABNORMAL, CONSISTENT, LEARNING, UNRELIABLE
from rfosr_gr.sim.devices import device_bursts, with_silence


def events_of(result, kind):
    events = map(json.loads, result.stdout.splitlines())
    return [event for event in events if event["event"] == kind]


def test_real_frames_get_verdicts_and_no_alarm(rfosr, real_data):
    raw = real_data / "air" / "modes1.bin"
    result = rfosr("surveil", raw, "--rate", "2e6", "--format", "cu8", "--events", "-")
    bursts = [burst for burst in events_of(result, "burst") if burst["id"] == "4D2023"]
    assert len(bursts) >= 300
    assert {burst["verdict"] for burst in bursts} <= {LEARNING, CONSISTENT, ABNORMAL, UNRELIABLE}
    assert not events_of(result, "alarm")


def test_a_sigmf_recording_needs_no_options(rfosr, real_data):
    result = rfosr("surveil", real_data / "air" / "adsb_offair_2m.sigmf-meta")
    assert "0 alarms" in result.stderr
    assert result.stdout == ""


def test_a_takeover_rings_alike_from_a_file_and_from_a_pipe(rfosr, sky, tmp_path):
    environment = {**os.environ, "XDG_STATE_HOME": str(tmp_path)}
    result = rfosr("surveil", *sky.arguments, "--events", "-", env=environment)
    (alarm,) = events_of(result, "alarm")
    assert (alarm["kind"], alarm["ids"]) == ("takeover", [sky.victim])
    assert 4.5 < alarm["onset"] <= alarm["t"]
    assert f"ALARM takeover: {sky.victim}" in result.stderr
    summary = json.loads(result.stdout.splitlines()[-1])
    counts = summary["bursts"], summary["alarms"], summary["dropped"]
    assert counts == (len(events_of(result, "burst")), 1, 0)
    assert not list(tmp_path.iterdir()), "a replay keeps no gallery"

    with subprocess.Popen(["cat", sky.path], stdout=subprocess.PIPE) as cat:
        options = "--rate", "8e6", "--format", "ci16", "--events", "-"
        piped = rfosr("surveil", "-", *options, stdin=cat.stdout)
    assert piped.stdout == result.stdout


def test_decode_gives_true_frames_and_loads_neither_gnu_radio_nor_a_network(rfosr, sky):
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    result = rfosr("decode", *sky.arguments, "--events", "-", env=environment)
    bursts = events_of(result, "burst")
    assert len(bursts) > 0.95 * len(sky.frames)
    assert {burst["frame"] for burst in bursts} <= {sent["frame"] for sent in sky.frames}
    assert "verdict" not in bursts[0]
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"gnuradio", "onnxruntime", "pyModeS", "bottle"}


def test_a_gallery_knows_the_aircraft_on_the_next_run(rfosr, sky, tmp_path):
    arguments = "surveil", *sky.arguments, "--gallery", tmp_path / "gallery", "--events", "-"
    first, second = (
        [burst["verdict"] for burst in events_of(rfosr(*arguments), "burst")] for _ in range(2)
    )
    assert second.count(LEARNING) < first.count(LEARNING) / 2


def test_a_closed_fleet_rings_for_a_stranger(rfosr, tmp_path):
    from rfosr_gr.train.fit import train_model
    from rfosr_gr.train.recipe import Recipe

    bursts = device_bursts(5, 6, 40, length=320, snr_db=(25, 30))
    identities, groups = bursts["identity"], bursts["group"]
    is_stranger = identities == max(identities)
    is_later = np.isin(groups, [max(groups[identities == name]) for name in set(identities)])
    train_model(bursts.take(~is_stranger & ~is_later), Recipe()).save(tmp_path / "fleet.rfosr")
    known = np.random.default_rng(0).permutation(np.flatnonzero(~is_stranger & is_later))
    heard = bursts.take([*known, *np.flatnonzero(is_stranger)[:100]])
    with_silence(heard).tofile(tmp_path / "air.cf32")

    result = rfosr(
        *("surveil", tmp_path / "air.cf32", "--rate", "20e6", "--mode", "wifi", "--events", "-"),
        *("--model", tmp_path / "fleet.rfosr", "--evidence", tmp_path, "--write-json", tmp_path),
    )
    found = events_of(result, "burst")
    assert np.mean([burst["label"] for burst in found[: len(known)]] == identities[known]) > 0.8
    alarm = events_of(result, "alarm")[0]
    assert alarm["kind"] == "unknown_transmitter"
    assert alarm["t"] >= found[len(known)]["t"]
    assert "evidence" in alarm
    shown = json.loads((tmp_path / "aircraft.json").read_text())["aircraft"]
    assert [entry["hex"] for entry in shown if entry["rfosr"]["alarm"]] == ["unknown"]


def test_a_paced_replay_is_never_ahead_of_its_recording(start, sky):
    started = time.monotonic()
    running = start("decode", *sky.arguments, "--realtime", "--events", "-")
    running.until(lambda: len(running.output) > 50)
    running.finish()
    assert running.events("summary")[0]["t"] <= time.monotonic() - started


def test_a_closed_pipe_ends_quietly(sky):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "rfosr_gr", "decode", *sky.arguments, "--events", "-"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=120)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_stalled_pipe_with_a_summary(start, sky, number):
    options = "--rate", "8e6", "--format", "ci16", "--events", "-"
    running = start("decode", "-", *options, stdin=subprocess.PIPE)
    with sky.path.open("rb") as samples, running.process.stdin as pipe:
        pipe.write(samples.read(1 << 24))
        running.until(lambda: running.events("burst"))
        running.finish(number)
    assert running.events("summary")[0]["bursts"] == len(running.events("burst"))


def test_noise_alone_says_what_to_check(rfosr, tmp_path):
    np.random.default_rng(0).normal(127.5, 4, 4_000_000).astype("u1").tofile(tmp_path / "noise.cu8")
    result = rfosr("decode", tmp_path / "noise.cu8", "--rate", "2e6")
    assert "check that --rate and --format" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "name a SOURCE"),
        (("absent.cu8", "--rate", "2e6"), "No such file"),
        (("SKY",), "--rate"),
        (("SKY", "--rate", "8e6", "--model", "SKY"), "not a model"),
        (("SKY", "--rate", "8e6", "--location", "52"), "LAT,LON"),
        (("SKY", "--rate", "8e6", "--mqtt", "http://localhost"), "write the broker as"),
        (("SKY", "--rate", "8e6", "--alarms-per-day", "0"), "alarms"),
        (("soapy",), "name the SoapySDR driver"),
    ],
)
def test_a_mistake_names_its_cause(rfosr, sky, arguments, cause):
    arguments = [sky.path if argument == "SKY" else argument for argument in arguments]
    assert cause in rfosr("surveil", *arguments, status=1).stderr


def test_a_terminal_gets_the_table_and_a_progress_bar(sky):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "rfosr_gr", "surveil", *sky.arguments]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80", "LINES": "30"}
    with subprocess.Popen(command, stderr=theirs, env=environment) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # the terminal closes with the program
            while text := os.read(ours, 4096):
                screen += text
    os.close(ours)
    assert process.returncode == 0
    for expected in ("Verdict", "alarm", "100%", *{sent["id"] for sent in sky.frames}):
        assert expected in screen.decode()

# SPDX-License-Identifier: GPL-3.0-or-later
import json
import socket
import subprocess
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rfosr_gr.adsb.aircraft import Aircraft, has_icao_address
from rfosr_gr.io import feed_formats
from rfosr_gr.io.feed_server import MAX_BACKLOG_BYTES, FeedServer
from waiting import wait_until

# Worked examples from Sun, "The 1090 Megahertz Riddle".
ODD, EVEN = map(bytes.fromhex, ("8D40621D58C386435CC412692AD6", "8D40621D58C382D690C8AC2863A7"))
CALLSIGN = bytes.fromhex("8D4840D6202CC371C32CE0576098")
VELOCITY = bytes.fromhex("8D485020994409940838175B284F")
STAMP = feed_formats.sbs_time(1_700_000_000.25)


def test_beast_stamps_the_end_of_bit_56_and_doubles_its_escape():
    frame = bytes.fromhex("5D1A2B3C000000")
    assert feed_formats.beast(frame, t=1.0, pwr_db=-19.8).hex(" ") == (
        "1a 32 00 00 00 b7 1e 00 1a 1a 5d 1a 1a 2b 3c 00 00 00"
    )
    assert feed_formats.beast(EVEN, 0, 3)[:9].hex() == "1a33000000000300ff"


def test_sbs_lines_have_their_22_fields():
    aircraft = Aircraft()
    lines = [
        feed_formats.sbs("40621D", aircraft.update(frame, t), STAMP, STAMP).decode()
        for t, frame in enumerate((ODD, EVEN, CALLSIGN, VELOCITY))
    ]
    start = "1,1,40621D,1" + ",2023/11/14,22:13:20.250" * 2
    assert lines == [
        f"MSG,3,{start},,38000,,,,,,,,,,0\r\n",
        f"MSG,3,{start},,38000,,,52.257202,3.919373,,,,,,0\r\n",
        f"MSG,1,{start},KLM1023,,,,,,,,,,,\r\n",
        f"MSG,4,{start},,,159,183,,,-832,,,,,\r\n",
    ]
    assert {line.count(",") for line in lines} == {21}
    assert (aircraft.known["flight"], aircraft.known["category"]) == ("KLM1023 ", "A0")


@given(st.lists(st.binary(min_size=13, max_size=13), min_size=30, max_size=30))
def test_squitters_of_any_content_give_sound_lines_and_positions(contents):
    aircraft = Aircraft(site=(89.9, 179.9))
    for t, content in enumerate(contents):
        fields = aircraft.update(b"\x8d" + content, t)
        assert feed_formats.sbs("40621D", fields, STAMP, STAMP).count(b",") in (0, 21)
        latitude, longitude = fields.get("position", (0, 0))
        assert abs(latitude) <= 90
        assert abs(longitude) <= 180


def test_halves_far_apart_in_time_give_no_position():
    aircraft = Aircraft()
    aircraft.update(ODD, 0)
    aircraft.update(EVEN, 11)
    assert aircraft.position is None


@pytest.mark.parametrize(
    ("start", "is_icao"),
    [("8D0000005C", True), ("900000005C", True), ("910000005C", False), ("9200000059", False)],
)
def test_anonymous_addresses_are_told_from_icao_ones(start, is_icao):
    assert has_icao_address(bytes.fromhex(start).ljust(14, b"\0")) == is_icao


def test_a_client_that_never_reads_is_cut_off_and_the_others_lose_nothing():
    with closing(FeedServer("test", "127.0.0.1", 0, b"")) as server:
        address = "127.0.0.1", server.port
        with socket.create_connection(address), socket.create_connection(address) as reader:
            assert server.accept() == 2
            block = bytes(range(256)) * 64
            for _ in range(32 * MAX_BACKLOG_BYTES // len(block)):
                server.send(block)
                assert reader.recv(len(block), socket.MSG_WAITALL) == block
            assert server.accept() == 1


def test_a_port_in_use_is_named(rfosr, sky):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = rfosr("decode", *sky.arguments, "--avr-port", taken.getsockname()[1], status=1)
    assert "the AVR feed" in result.stderr
    assert "already in use" in result.stderr


def test_dump1090_shows_the_same_aircraft_from_our_beast_feed(start, sky, free_port, tmp_path):
    theirs, port = tmp_path / "theirs", free_port()
    theirs.mkdir()
    closed = [word for name in ("ri", "ro", "sbs", "bo") for word in (f"--net-{name}-port", 0)]
    start(
        *("--net-only", "--net-bind-address", "127.0.0.1", "--net-bi-port", port, *closed),
        *("--quiet", "--write-json", theirs, "--write-json-every", 0.1),
        program=["dump1090-mutability"],
    )
    ports = [word for name in ("beast", "avr", "sbs") for word in (f"--{name}-port", 0)]
    running = start(
        *("decode", "-", "--rate", "8e6", "--format", "ci16", *ports),
        *("--write-json", tmp_path / "ours"),
        stdin=subprocess.PIPE,
    )
    clients = [
        socket.create_connection(("127.0.0.1", int(running.says(rf"{name} feed.* (\d+)\n")[1])))
        for name in ("Beast", "AVR", "SBS-1")
    ]
    with running.process.stdin as pipe:
        subprocess.run(["cat", sky.path], stdout=pipe, check=True)
    beast, avr, sbs = (client.makefile("rb").read() for client in clients)
    running.finish(None)
    for client in clients:
        client.close()

    sent = {f"*{sent['frame']};" for sent in sky.frames}
    assert len(avr.split()) > 0.9 * len(sky.frames)
    assert set(avr.decode().split()) <= sent
    assert {line.split(",")[4] for line in sbs.decode().splitlines()} == {
        sent["id"] for sent in sky.frames
    }

    def their_picture():
        picture = json.loads((theirs / "aircraft.json").read_text())
        return picture["messages"] == len(avr.split()) and picture["aircraft"]

    with wait_until(lambda: socket.create_connection(("127.0.0.1", port))) as link:
        link.sendall(beast)
        shown = {aircraft["hex"]: aircraft for aircraft in wait_until(their_picture)}
    ours = json.loads((tmp_path / "ours" / "aircraft.json").read_text())["aircraft"]
    assert len(ours) == len(shown) == 8
    for aircraft in ours:
        other = shown[aircraft["hex"]]
        assert (aircraft["lat"], aircraft["lon"]) == pytest.approx(
            (other["lat"], other["lon"]), abs=2e-6
        )
        assert (aircraft["alt_baro"], aircraft["flight"]) == (other["altitude"], other["flight"])


def test_an_alarm_arrives_through_mosquitto(rfosr, start, sky, free_port, tmp_path):
    port = free_port()
    (tmp_path / "broker.conf").write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type all\n"
    )
    broker = start("-c", tmp_path / "broker.conf", program=["/usr/sbin/mosquitto"])
    broker.says("running")
    listener = start("-h", "127.0.0.1", "-p", port, "-t", "mast/alarm", program=["mosquitto_sub"])
    broker.says("SUBACK")
    rfosr("surveil", *sky.arguments, "--mqtt", f"mqtt://127.0.0.1:{port}/mast")
    (alarm,) = listener.until(lambda: listener.events("alarm"))
    assert (alarm["kind"], alarm["ids"]) == ("takeover", [sky.victim])


def test_a_dead_broker_is_named_and_stops_nothing(rfosr, sky):
    with socket.socket() as unanswering:
        unanswering.bind(("127.0.0.1", 0))
        url = f"mqtt://me:secret@127.0.0.1:{unanswering.getsockname()[1]}"
        result = rfosr("surveil", *sky.arguments, "--mqtt", url)
    assert "cannot be reached" in result.stderr
    assert "did not reach" in result.stderr
    assert "1 alarm" in result.stderr
    assert "secret" not in result.stderr

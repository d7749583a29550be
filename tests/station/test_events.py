# SPDX-License-Identifier: GPL-3.0-or-later
import json
import resource

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import StorageError
from rfosr_gr.io.events import EventWriter, burst_lines, to_json


def bursts_at(times, **columns):
    return Bursts.from_rows(np.zeros((len(times), 4)), 8e6, t=times, **columns)


def read(path):
    return [json.loads(line, parse_constant=pytest.fail) for line in path.read_text().splitlines()]


def test_a_burst_line_has_the_documented_form():
    bursts = bursts_at([1.25], frame=[b"\x8d\x48\x00"], identity=["4840D6"], verdict=["consistent"])
    assert burst_lines(bursts) == [
        '{"event": "burst", "t": 1.2500000, "frame": "8D4800", "id": "4840D6", '
        '"verdict": "consistent"}\n'
    ]


@given(st.text(), st.floats())
def test_any_label_and_number_give_one_line_of_strict_json(label, level):
    (line,) = burst_lines(bursts_at([0], identity=[label], pwr_db=[level]))
    event = json.loads(line, parse_constant=pytest.fail)
    assert len(line.splitlines()) == 1
    assert event["id"] == label
    assert event["pwr_db"] == (pytest.approx(level, abs=0.051) if np.isfinite(level) else None)


def test_numpy_values_become_plain_json():
    moved = {"a": np.float32(0.5), "b": np.nan, "c": np.arange(2)}
    assert to_json({"moved": moved}) == '{"moved": {"a": 0.5, "b": null, "c": [0, 1]}}'


def test_events_follow_the_burst_that_raised_them(tmp_path):
    writer = EventWriter(tmp_path / "log")
    events = [{"event": "summary"}, {"event": "alarm", "t": 2}, {"event": "notice", "t": 2}]
    writer.write(bursts_at([1, 2, 3]), events)
    writer.close()
    kinds = [event["event"] for event in read(tmp_path / "log")]
    assert kinds == ["burst", "burst", "alarm", "notice", "burst", "summary"]


def test_a_limited_log_keeps_two_files_of_whole_lines(tmp_path):
    writer = EventWriter(tmp_path / "log", limit_bytes=1000)
    for t in range(200):
        writer.write(bursts_at([t]))
    writer.close()
    times = [event["t"] for name in ("log.1", "log") for event in read(tmp_path / name)]
    assert times == list(range(200))[-len(times) :]
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 2100


def test_a_log_is_not_overwritten_unasked(tmp_path):
    (tmp_path / "log").write_text("kept")
    with pytest.raises(StorageError, match="--overwrite"):
        EventWriter(tmp_path / "log")
    assert (tmp_path / "log").read_text() == "kept"


def test_a_full_disk_is_named(rfosr, sky):
    result = rfosr("decode", *sky.arguments, "--events", "/dev/full", status=1)
    assert "/dev/full: No space left on device" in result.stderr


def test_a_failed_write_leaves_only_whole_lines(rfosr, sky, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    log = tmp_path / "log"
    result = rfosr("decode", *sky.arguments, "--events", log, status=1, preexec_fn=limit)
    assert "File too large" in result.stderr
    assert len(read(log)) > 50

# SPDX-License-Identifier: GPL-3.0-or-later
import json

import numpy as np
import sigmf

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.station.evidence import Evidence


def test_an_alarm_keeps_its_aircrafts_bursts_from_before_and_after(rfosr, sky, tmp_path):
    result = rfosr("surveil", *sky.arguments, "--evidence", tmp_path, "--events", "-")
    events = [json.loads(line) for line in result.stdout.splitlines()]
    (alarm,) = (event for event in events if event["event"] == "alarm")
    recording = sigmf.sigmffile.fromfile(alarm["evidence"])
    recording.validate()
    times = [annotation["rfosr:t"] for annotation in recording.get_annotations()]
    assert np.allclose(times, [event["t"] for event in events if event.get("id") == sky.victim])
    assert times[0] < alarm["onset"] < alarm["t"] < times[-1]
    (description,) = tmp_path.glob("*.json")
    assert json.loads(description.read_text())["ids"] == [sky.victim]


def test_a_storm_of_alarms_stays_within_the_cap_and_deletes_nothing(tmp_path):
    notices = []
    evidence = Evidence(tmp_path, 1_000_000, notices.append)
    alarms = []
    for second in range(100):
        times = second + np.arange(10) / 10
        bursts = Bursts.from_rows(np.ones((10, 1000)), 8e6, t=times, identity=[str(second)] * 10)
        alarms.append({"event": "alarm", "t": times[5], "ids": [str(second)], "incident": second})
        evidence.write(bursts, alarms[-1:])
    evidence.close()
    assert 500_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1_000_000
    assert len(sigmf.sigmffile.fromfile(alarms[0]["evidence"]).get_annotations()) == 10
    assert "evidence" not in alarms[-1]
    assert len(notices) <= 2
    assert "cap of 1 MB" in notices[0]

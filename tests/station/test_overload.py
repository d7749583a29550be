# SPDX-License-Identifier: GPL-3.0-or-later
"""More bursts, or more addresses, than the station can hold."""

import numpy as np

from rfosr_gr.adsb.finder import ModeSFinder
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.sim.scene import Scene
from rfosr_gr.stages.slicer import Slicer
from rfosr_gr.stages.surveillance import Surveillance
from rfosr_gr.station import intake
from rfosr_gr.station.health import Health
from rfosr_gr.station.station import Station
from rfosr_gr.station.status import Status
from rfosr_gr.station.tracks import MAX_TRACKS


def bursts_of(names, t, **columns):
    times = np.full(len(names), t)
    return Bursts.from_rows(np.zeros((len(names), 1)), 8e6, t=times, identity=names, **columns)


def test_a_late_station_sheds_whole_bursts_counts_them_and_rings_no_alarm(monkeypatch):
    monkeypatch.setattr(intake, "_SHEDDING_SAMPLES", 30_000)
    scene = Scene(duration=20, aircraft=30, sample_rate=2.4e6, seed=3)
    queue = intake.Intake(Slicer(ModeSFinder, scene.sample_rate), sheds=True)
    deliveries = []
    for tenth, chunk in enumerate(scene.chunks()):
        queue.push(chunk)
        if tenth % 20 == 19:
            deliveries.append(queue.take(0))
    queue.finish()
    deliveries.append(queue.take(0))

    surveillance = Surveillance()
    events = [event for sent in deliveries for event in surveillance.process(sent.bursts)]
    taken = sum(len(sent.bursts) for sent in deliveries)
    dropped = sum(sent.counts["dropped"] for sent in deliveries)
    assert deliveries[-1].is_last
    assert dropped > taken > 500
    assert dropped + taken == queue.slicer.bursts_found
    assert max(len(sent.bursts.samples) for sent in deliveries) <= 30_000
    assert not [event for event in events if event["event"] == "alarm"]


def test_a_flood_of_addresses_and_alarms_displaces_no_established_aircraft(scripted):
    def flood():
        for second in range(30):
            yield bursts_of(["HONEST"] * 5, second)
            invented = [f"{second}-{number}" for number in range(500)]
            yield bursts_of(invented * (1 if second % 2 else 5), second)

    station = Station(scripted(flood()))
    status = Status(station)
    station.run([status])
    for number in range(1000):
        alarm = {"event": "alarm", "t": 30, "incident": number, "ids": [f"0-{number}"]}
        status.write(bursts_of([], 30), [alarm, {"event": "notice", "t": 30, "text": "flood"}])
    assert len(status.tracks) == MAX_TRACKS
    assert status.tracks["HONEST"].bursts == 150
    assert (len(status.incidents), len(status.notices)) == (100, 20)


def test_a_radios_troubles_are_reported_once_each(scripted):
    source = scripted([])
    source.is_live, source.state = True, "receiving"
    health = Health(source)
    for second in range(1, 75):
        source.now = second
        count = 20 if second < 5 else 0
        source.counts.update(bursts=count, dropped=second == 30)
        health.observe(bursts_of(["A"] * count, second, clipped=[True] * count))
    assert [(event["trouble"], event["t"]) for event in source.take_events()] == [
        ("clipping", 1),
        ("overload", 30),
        ("quiet", 65),
    ]
    assert list(health.troubles()) == ["quiet"]

# SPDX-License-Identifier: GPL-3.0-or-later
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from rfosr_gr.core import gallery as gallery_module
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import StorageError
from rfosr_gr.core.gallery_store import GalleryStore
from rfosr_gr.core.model import Model
from rfosr_gr.sim.scene import Scene
from rfosr_gr.stages.abnormality import AbnormalityDetector
from rfosr_gr.stages.surveillance import Surveillance
from skies import joined

NAME = "ABC123"


def transmitter(seed, start=0, seconds=8):
    """Bursts of one of several unlike transmitters, all under the same name."""
    bursts = joined(Scene(start + seconds, 1, seed=seed).bursts())
    bursts = bursts.take(bursts["t"] >= start)
    bursts["t"], bursts["identity"] = bursts["t"] - start, [NAME] * len(bursts)
    return bursts


def kinds(events):
    return [event["event"] for event in events]


def points(embeddings, names, seconds_apart=0.1):
    count = len(embeddings)
    columns = {"embedding": embeddings, "identity": names, "spread": np.full(count, 0.01)}
    return Bursts.from_rows(
        np.zeros((count, 1)), 8e6, t=np.arange(count) * seconds_apart, **columns
    )


@pytest.fixture
def gallery(watch, tmp_path):
    path = tmp_path / "gallery.db"
    assert not watch([transmitter(1)], gallery=path)
    return path


@pytest.mark.parametrize("hour", [0.01, 24])
def test_an_aircraft_is_known_again(watch, gallery, hour):
    bursts = transmitter(1, start=60)
    assert not watch([bursts], hour, gallery=gallery)
    assert "learning" not in bursts["verdict"]


def test_a_stranger_after_a_restart_rings(watch, gallery):
    assert kinds(watch([transmitter(2)], 0.01, gallery=gallery)) == ["alarm"]


def test_a_later_visit_may_bring_a_second_transponder_but_no_third(watch, gallery):
    visits = [
        kinds(watch([transmitter(seed)], day * 24, gallery=gallery))
        for day, seed in enumerate((2, 1, 3, 2), 1)
    ]
    assert visits == [["notice"], [], ["alarm"], []]


def test_other_receiver_settings_are_no_attack(watch, gallery):
    events = watch([transmitter(2)], 0.01, gallery=gallery, receiver={"gain": 20})
    assert kinds(events) == ["receiver_change"]


def test_two_antennas_and_slow_drift_are_followed():
    rng, angles = np.random.default_rng(0), np.linspace(0, 1.5, 1500)
    embeddings = rng.normal(0, 0.03, (1500, 32))
    embeddings[:, 0] += np.cos(angles)
    embeddings[:, 1] += np.sin(angles)
    embeddings[::2, 2] += 1
    detector = AbnormalityDetector(Model.load())
    verdicts = detector.process(points(embeddings, [NAME] * 1500))["verdict"]
    assert set(verdicts[10:]) == {"consistent"}
    assert len(detector.enrolled(NAME)) == 2


def test_a_flood_of_addresses_displaces_only_itself(monkeypatch):
    monkeypatch.setattr(gallery_module, "MAX_TRACKS", 64)
    rng, detector = np.random.default_rng(0), AbnormalityDetector(Model.load())
    names = [NAME] * 60 + [f"{n // 12:06X}" for n in range(6000)]
    detector.process(points(np.eye(32)[0] + rng.normal(0, 0.02, (len(names), 32)), names, 0.001))
    assert sum(bool(detector.enrolled(name)) for name in set(names)) <= 64
    assert detector.enrolled(NAME)


def test_embeddings_of_another_size_are_refused():
    detector = AbnormalityDetector(Model.load())
    detector.process(points(np.ones((20, 32)), [NAME] * 20))
    with pytest.raises(ValueError, match="changed in size"):
        detector.process(points(np.ones((1, 16)), [NAME]))


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE tracks SET current = zeroblob(length(current))",
        "UPDATE tracks SET dimensions = 7",
        """UPDATE sites SET state = '{"calibration": {"corrections": [0], "cut_offs": []}}'""",
    ],
)
def test_damage_inside_a_row_is_named(watch, gallery, damage):
    with closing(sqlite3.connect(gallery)) as database, database:
        database.execute(damage)
    with pytest.raises(StorageError, match="damaged"):
        watch([transmitter(1)], 0.01, gallery=gallery)


def test_list_show_accept_and_forget(watch, rfosr, gallery):
    assert "none to accept" in rfosr("gallery", "accept", gallery, NAME, status=1).stderr
    watch([transmitter(2)], 0.01, gallery=gallery)
    assert "challenged" in rfosr("gallery", "list", gallery).stdout
    shown = rfosr("gallery", "show", gallery, NAME.lower()).stdout
    assert "carrier_khz" in shown and "challenger" in shown
    rfosr("gallery", "accept", gallery, NAME)
    assert not watch([transmitter(2, start=8)], 0.02, gallery=gallery)
    assert not watch([transmitter(1, start=8)], 0.03, gallery=gallery)
    rfosr("gallery", "forget", gallery, NAME)
    assert NAME not in rfosr("gallery", "list", gallery).stdout


def test_a_running_station_obeys_an_edit(rfosr, tmp_path):
    path, bursts = tmp_path / "gallery.db", transmitter(1, seconds=16)
    with closing(Surveillance(gallery=path)) as surveillance:
        surveillance.process(bursts.take(bursts["t"] < 8))
        rfosr("gallery", "forget", path, NAME)
        surveillance.process(later := bursts.take(bursts["t"] >= 8))
    assert list(later["verdict"]).count("learning") == 10


def test_a_full_disk_is_named_and_loses_nothing_stored(gallery):
    detector = AbnormalityDetector(Model.load(), gallery)
    detector._verifier.gallery._store._database.execute("PRAGMA max_page_count = 1")
    names = [f"{n // 10:06X}" for n in range(2000)]
    bursts = detector.process(points(np.random.default_rng(0).normal(size=(2000, 32)), names))
    assert "".join(bursts["findings"]).count("disk is full") == 1
    with pytest.raises(StorageError, match="disk is full"):
        detector.close()
    with closing(GalleryStore(gallery)) as store:
        assert len(store.tracks(NAME)) == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("PRAGMA user_version = 2", "upgrade"),
        ("PRAGMA application_id = 5", "another program"),
        (None, "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(gallery, damage, cause):
    if damage:
        with closing(sqlite3.connect(gallery)) as database:
            database.execute(damage)
    else:
        gallery.write_bytes(b"x" * 100 + gallery.read_bytes()[100:])
    before = gallery.read_bytes()
    with pytest.raises(StorageError, match=cause):
        Surveillance(gallery=gallery)
    assert gallery.read_bytes() == before

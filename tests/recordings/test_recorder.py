# SPDX-License-Identifier: GPL-3.0-or-later
import json
import resource
import signal
import subprocess
import sys
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
import sigmf

from recording_files import noise, write_sigmf
from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.clock import Timestamp
from rfosr_gr.core.errors import InputError, StorageError
from rfosr_gr.io import growing_json
from rfosr_gr.io.burst_recorder import BurstRecorder
from rfosr_gr.io.growing_json import GrowingJson
from rfosr_gr.io.recording.annotations import read_bursts

ENDLESS_WRITER = """
import itertools, sys
from recordings.test_recorder import BurstRecorder, numbered
recorder = BurstRecorder(sys.argv[1])
for first in itertools.count(0, 40):
    recorder.write(numbered(first, 40))
    print(first + 40, flush=True)
"""


def numbered(first, count, length=8):
    """Bursts whose samples, time and identity all tell their number."""
    numbers = np.arange(first, first + count)
    rows = np.repeat(numbers[:, None], length, axis=1)
    return Bursts.from_rows(rows, 8e6, t=numbers, identity=list(map(str, numbers)))


def count_whole(path):
    """How many numbered bursts are stored, none missing and none wrong."""
    count = 0
    for bursts in read_bursts(path):
        expected = numbered(count, len(bursts), bursts.lengths[0])
        np.testing.assert_equal(bursts.columns, expected.columns)
        np.testing.assert_array_equal(bursts.samples, expected.samples)
        count += len(bursts)
    assert count == len(json.loads(path.read_bytes())["annotations"])
    return count


def validated(path):
    recording = sigmf.sigmffile.fromfile(str(path))
    recording.validate()
    return recording


@contextmanager
def files_limited_to(size):
    """A write past the limit stores what fits and then fails, as on a full disk."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.filterwarnings("error::DeprecationWarning:sigmf")
def test_bursts_come_back_as_they_went_in(tmp_path):
    columns = {
        "t": [0.5, 2.25],
        "identity": ["4840D6", 'é"\n[/b]'],
        "frame": [b"\x8d\x00", b""],
        "snr_db": [21.5, np.nan],
        "clipped": [False, True],
        "start_offset": [4_000_000, 18_000_000],
    }
    bursts = Bursts.from_rows([noise(10), noise(25)], 8e6, embedding=np.ones((2, 4)), **columns)
    bursts.epoch = Timestamp(1_767_268_800, 0.125)
    with closing(BurstRecorder(tmp_path / "a", frequency=1090e6)) as recorder:
        recorder.write(bursts)
        assert len(validated(recorder.path).get_annotations()) == 2

    assert recorder.bytes_written == sum(path.stat().st_size for path in tmp_path.iterdir())
    theirs = validated(recorder.path)
    np.testing.assert_array_equal(theirs.read_samples(10, 25), noise(25))
    assert theirs.get_captures()[1] == {
        "core:sample_start": 10,
        "core:global_index": 18_000_000,
        "core:datetime": "2026-01-01T12:00:02.375000000Z",
        "core:frequency": 1090e6,
    }
    (ours,) = read_bursts(recorder.path)
    np.testing.assert_equal(
        {name: column.tolist() for name, column in ours.columns.items()}, columns
    )
    np.testing.assert_array_equal(ours.samples, bursts.samples)
    assert (ours.epoch, ours.lengths.tolist()) == (bursts.epoch, [10, 25])


def test_the_cap_holds_across_batches_and_for_the_default_label(tmp_path):
    with closing(BurstRecorder(tmp_path / "a", per_identity=3, label="mine")) as recorder:
        for identities in (["a", "a", "", "b"], ["a", "a", "", "", ""], ["a"], []):
            recorder.write(
                Bursts.from_rows(np.ones((len(identities), 4)), 1e6, identity=identities)
            )
    (bursts,) = read_bursts(recorder.path)
    assert Counter(bursts["identity"]) == recorder.counts == {"a": 3, "mine": 3, "b": 1}


def test_an_empty_recording_is_valid_and_is_not_overwritten_unasked(tmp_path):
    BurstRecorder(tmp_path / "a").close()
    sigmf.validate.validate(json.loads((tmp_path / "a.sigmf-meta").read_bytes()))
    with pytest.raises(StorageError, match="--overwrite"):
        BurstRecorder(tmp_path / "a.sigmf-data")
    with pytest.raises(StorageError, match="No such file"):
        BurstRecorder(tmp_path / "nowhere" / "a")


def test_a_second_rate_is_refused_and_harms_nothing(tmp_path):
    with closing(BurstRecorder(tmp_path / "a")) as recorder:
        recorder.write(numbered(0, 2))
        with pytest.raises(InputError, match="another recording"):
            recorder.write(Bursts.from_rows(np.ones((1, 4)), 2e6))
        recorder.write(numbered(2, 1))
    assert count_whole(recorder.path) == 3


@pytest.mark.parametrize("batches", [1, 8, 33, 120])
def test_a_kill_leaves_every_burst_that_was_written(tmp_path, batches):
    command = [sys.executable, "-c", ENDLESS_WRITER, tmp_path / "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]) as writer:
        written = [int(writer.stdout.readline()) for _ in range(batches)][-1]
        writer.kill()
    assert count_whole(tmp_path / "a.sigmf-meta") >= written


@pytest.mark.parametrize("length", [1, 1000], ids=["metadata", "samples"])
def test_a_full_disk_loses_nothing_stored(tmp_path, length):
    recorder = BurstRecorder(tmp_path / "a")
    with files_limited_to(100_001), pytest.raises(StorageError, match=r"too large.*are stored"):
        for first in range(0, 10000, 5):
            recorder.write(numbered(first, 5, length))
    assert count_whole(recorder.path) == recorder.bursts_written == first > 0
    assert len(list(tmp_path.iterdir())) == 2
    validated(recorder.path)


def test_json_stays_whole_if_a_write_ends_at_any_page(tmp_path):
    path = tmp_path / "a.json"
    document = GrowingJson(path, {"name": "a"}, ("items",), 1 << 20)
    document.extend(items=["x" * 90] * 300)
    before = path.read_bytes()
    document.extend(items=["y" * 90] * 200)
    after = path.read_bytes()
    torn = [after[:cut] + before[cut:] for cut in range(0, len(after), 4096)]
    counts = {len(json.loads(text)["items"]) for text in torn}
    assert (min(counts), max(counts), len(counts) > 4) == (300, 500, True)
    document.close()
    assert json.loads(path.read_bytes()) == {
        "name": "a",
        "items": ["x" * 90] * 300 + ["y" * 90] * 200,
    }


def test_json_is_copied_seldom_and_stops_at_its_limit(tmp_path, monkeypatch):
    copies, replacing = [], growing_json.replacing
    monkeypatch.setattr(growing_json, "replacing", lambda path: copies.append(0) or replacing(path))
    path = tmp_path / "a.json"
    with closing(GrowingJson(path, {"name": "a"}, ("first", "second"), 1 << 20)) as document:
        with pytest.raises(StorageError, match="limit of 1 MiB"):
            for count in range(100_000):
                document.extend(first=[count], second=["x" * (count % 200)])
        assert 1_000_000 < path.stat().st_size <= 1 << 20
    assert json.loads(path.read_bytes())["first"] == list(range(count))
    assert len(copies) < 30


@pytest.fixture
def remote_control(tmp_path):
    samples = noise(100_000, power=1e-4)
    for start in range(10_000, 100_000, 20_000):
        samples[start : start + 1000] += 0.3 * np.exp(0.9j * np.arange(1000))
    return write_sigmf(tmp_path / "remote", samples)


@pytest.mark.parametrize(
    ("limit", "count"), [((), 5), (("--per-identity", 3), 3), (("--seconds", 0.04), 2)]
)
def test_the_command_labels_bursts_that_claim_nothing(
    rfosr, remote_control, tmp_path, limit, count
):
    options = "--mode", "energy", "--label", "garage", "--out", tmp_path / "out", *limit
    assert f"kept {count} of" in rfosr("record", remote_control, *options).stderr
    (bursts,) = read_bursts(tmp_path / "out")
    assert bursts["identity"].tolist() == ["garage"] * count
    np.testing.assert_allclose(bursts["t"], 0.01 + 0.02 * np.arange(count), atol=2e-6)


def test_the_command_spares_its_source_and_says_what_to_check(rfosr, remote_control, tmp_path):
    result = rfosr("record", remote_control, "--out", tmp_path / "remote", "--overwrite", status=1)
    assert "is the source" in result.stderr
    result = rfosr("record", remote_control, "--rate", 8e6, cwd=tmp_path)
    assert "check that --rate" in result.stderr
    assert len(list(tmp_path.glob("bursts-*.sigmf-meta"))) == 1


def test_the_command_reads_standard_input_and_saves_on_sigterm(remote_control, tmp_path):
    options = ["-", "--rate", "1e6", "--format", "cf32", "--mode", "energy", "--out", "out"]
    command = [sys.executable, "-m", "rfosr_gr", "record", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path) as process:
        # More than a pipe holds, so the bursts have been read once this returns.
        process.stdin.write(remote_control.with_suffix(".sigmf-data").read_bytes() + bytes(1 << 22))
        process.stdin.flush()
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert len(validated(tmp_path / "out.sigmf-meta").get_annotations()) == 5


def test_the_command_labels_real_frames_by_address(rfosr, real_data, tmp_path):
    source = real_data / "air" / "modes1.bin", "--rate", "2e6", "--format", "cu8"
    rfosr("record", *source, "--per-identity", 50, "--out", tmp_path / "out")
    validated(tmp_path / "out.sigmf-meta")
    (bursts,) = read_bursts(tmp_path / "out")
    assert Counter(bursts["identity"])["4D2023"] == 50
    assert set(map(len, bursts["frame"])) <= {7, 14}


def test_the_command_keeps_each_burst_s_frequency_across_a_retune(rfosr, remote_control, tmp_path):
    metadata = json.loads(remote_control.read_text())
    metadata["captures"] = [
        {"core:sample_start": 0, "core:frequency": 433.92e6},
        {"core:sample_start": 40_000, "core:frequency": 868.3e6},
    ]
    remote_control.write_text(json.dumps(metadata))
    options = "--mode", "energy", "--threshold-db", 3, "--hysteresis-db", 1
    rfosr("record", remote_control, *options, "--out", tmp_path / "out")
    captures = validated(tmp_path / "out.sigmf-meta").get_captures()
    assert [each["core:frequency"] for each in captures] == [433.92e6] * 2 + [868.3e6] * 3

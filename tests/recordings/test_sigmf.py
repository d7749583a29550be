# SPDX-License-Identifier: GPL-3.0-or-later
import json
import shutil
from itertools import product

import numpy as np
import pytest
import sigmf

from recording_files import noise, samples_in, sigmf_metadata, write_sigmf
from rfosr_gr.core.clock import Anchor, Chunk, Timestamp
from rfosr_gr.core.errors import InputError, StorageError
from rfosr_gr.io.recording import open_recording
from rfosr_gr.io.recording.annotations import read_bursts
from rfosr_gr.io.sigmf_writer import write_stream

SAMPLES = noise(3000, power=0.02)
NOON = 1_767_268_800  # 2026-01-01T12:00:00Z
WIDE_TYPES = product(("f32", "f64", "i32", "i16", "u32", "u16"), ("_le", "_be"))


@pytest.fixture
def pair(tmp_path):
    return write_sigmf(tmp_path / "a", SAMPLES)


def anchors_in(path, *arguments):
    return [chunk.anchor for chunk in open_recording(path, *arguments).chunks()]


@pytest.mark.parametrize(("component", "order"), [*WIDE_TYPES, ("i8", ""), ("u8", "")])
def test_every_complex_datatype(tmp_path, component, order):
    kind, bits = component[0], int(component[1:])
    scale = 1 if kind == "f" else 2.0 ** (bits - 1)
    values = SAMPLES.view("f4").astype(float) * scale + (scale - 0.5) * (kind == "u")
    dtype = f"{'>' if order == '_be' else '<'}{kind}{bits // 8}"
    stored = (values if kind == "f" else values.round()).astype(dtype)
    path = write_sigmf(tmp_path / "a", stored, datatype=f"c{component}{order}")
    error = 1e-6 + 0.71 / scale * (kind != "f")
    np.testing.assert_allclose(samples_in(path), SAMPLES, rtol=0, atol=error)


@pytest.mark.parametrize("name", ["a", "a.sigmf-meta", "a.sigmf-data", "a.sigmf"])
def test_a_pair_opens_by_any_of_its_names(pair, name):
    np.testing.assert_array_equal(samples_in(pair.with_name(name)), SAMPLES)


def test_an_archive_from_the_sigmf_package(pair, tmp_path):
    sigmf.sigmffile.fromfile(str(pair)).archive(str(tmp_path / "b.sigmf"))
    np.testing.assert_array_equal(samples_in(tmp_path / "b.sigmf"), SAMPLES)


@pytest.mark.parametrize(("packing", "suffix"), [("gztar", "gz"), ("xztar", "xz"), ("zip", "zip")])
def test_compressed_archives(tmp_path, packing, suffix):
    (folder := tmp_path / "folder").mkdir()
    write_sigmf(folder / "a", SAMPLES)
    (folder / "._a.sigmf-meta").write_bytes(b"from macOS")

    def pack():
        made = shutil.make_archive(tmp_path / "packed", packing, tmp_path, "folder")
        return shutil.move(made, tmp_path / f"a.sigmf.{suffix}")

    archive = pack()
    np.testing.assert_array_equal(samples_in(archive), SAMPLES)
    archive.write_bytes(archive.read_bytes()[:9000])
    with pytest.raises(InputError, match="damaged or cut short"):
        samples_in(archive)
    write_sigmf(folder / "b", SAMPLES)
    with pytest.raises(InputError, match="holds 2 recordings"):
        open_recording(pack())


def test_captures_tell_of_gaps_and_retunes(tmp_path):
    captures = [
        {"sample_start": 0, "global_index": 70, "datetime": "2026-01-01T12:00:00.000000125Z"},
        {"sample_start": 1000, "global_index": 1570},
        {"sample_start": 2000, "datetime": "2026-01-01T13:00:05.5+01:00", "frequency": 1e9},
    ]
    anchors = anchors_in(write_sigmf(tmp_path / "a", SAMPLES, captures=captures))
    assert [anchor.time for anchor in anchors] == [(NOON, 125e-9), None, (NOON + 5, 0.5)]
    assert [anchor.lost_samples for anchor in anchors] == [0, 500, 0]
    assert (anchors[2].frequency, anchors[2].is_settled) == (1e9, True)


@pytest.mark.parametrize("times", [("00", "00"), ("00", "01"), ("00.000", "00.001")])
def test_a_rounded_time_is_no_gap(tmp_path, times):
    captures = [
        {"sample_start": start, "datetime": f"2026-01-01T12:00:{time}Z"}
        for start, time in zip((0, 1400), times, strict=True)
    ]
    _, second = anchors_in(write_sigmf(tmp_path / "a", SAMPLES, captures=captures))
    assert (second.time, second.lost_samples) == (None, 0)


def test_a_non_conforming_dataset(tmp_path):
    parts = (b"head", SAMPLES[:1000].tobytes(), b"!!", SAMPLES[1000:].tobytes(), b"a long trailer")
    (tmp_path / "other.dat").write_bytes(b"".join(parts))
    captures = [{"sample_start": 50, "header_bytes": 4}, {"sample_start": 1050, "header_bytes": 2}]
    annotations = [{"sample_start": 1040, "sample_count": 20}]
    fields = {"dataset": "other.dat", "trailing_bytes": 14, "offset": 50}
    meta = tmp_path / "a.sigmf-meta"
    meta.write_text(json.dumps(sigmf_metadata(captures, annotations, **fields)))
    np.testing.assert_array_equal(samples_in(meta), SAMPLES)
    np.testing.assert_array_equal(next(read_bursts(meta)).samples, SAMPLES[990:1010])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_metadata_as_people_write_it(pair, encoding):
    captures = [
        {"sample_start": 1000.0, "frequency": "1.09e9", "datetime": ""},
        {"sample_start": "0", "datetime": "2026-01-01 12:00:00", "frequency": None},
    ]
    metadata = sigmf_metadata(captures, datatype="CF32", sample_rate="2e6", author="Zoë")
    del metadata["annotations"]
    pair.write_text(json.dumps(metadata, indent="\t", ensure_ascii=False), encoding, newline="\r\n")
    assert open_recording(pair).sample_rate == 2e6
    assert [(a.time, a.frequency) for a in anchors_in(pair)] == [((NOON, 0), None), (None, 1.09e9)]


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (sigmf_metadata(datatype="ri16_le"), "real-valued"),
        (sigmf_metadata(datatype=None), "no core:datatype"),
        (sigmf_metadata(num_channels=2), "2 channels"),
        (sigmf_metadata(sample_rate=None), "give --rate"),
        (sigmf_metadata(sample_rate="2 MHz"), "core:sample_rate is '2 MHz'"),
        (sigmf_metadata(sample_rate=1e12), "outside the limits"),
        (sigmf_metadata([{"sample_start": -1}]), "not a count"),
        (sigmf_metadata([{"datetime": "01/02/2026"}]), "core:datetime is '01/02/2026'"),
        ([], "where an object"),
    ],
)
def test_a_refusal_names_the_cause(pair, metadata, cause):
    pair.write_text(json.dumps(metadata))
    with pytest.raises(InputError, match=cause):
        open_recording(pair)


def test_broken_and_oversized_metadata(pair):
    pair.write_text('{"global": {},\n}')
    with pytest.raises(InputError, match=r"not valid JSON: .*line"):
        open_recording(pair)
    with pair.open("wb") as file:
        file.truncate(600_000_000)
    with pytest.raises(InputError, match="limit of 512 MiB"):
        open_recording(pair)


def test_half_a_pair(pair):
    data = pair.with_suffix(".sigmf-data")
    lone = pair.rename(pair.with_name("b.sigmf-meta"))
    with pytest.raises(InputError, match=r"belong in 'b\.sigmf-data'"):
        open_recording(lone)
    with pytest.raises(InputError, match=r"a\.sigmf-meta, is missing"):
        open_recording(data)
    np.testing.assert_array_equal(samples_in(data, 1e6, "cf32"), SAMPLES)


def test_a_given_rate_outranks_the_metadata_and_says_so(pair):
    recording = open_recording(pair, 2e6)
    assert recording.sample_rate == 2e6
    assert "though it says 1,000,000 Hz" in recording.notes()[0]


def test_real_recordings(real_data):
    path = real_data / "air" / "adsb_offair_2m.sigmf-meta"
    expected = sigmf.sigmffile.fromfile(str(path)).read_samples()
    np.testing.assert_array_equal(samples_in(path), expected)
    with pytest.raises(InputError, match="real-valued"):
        open_recording(real_data / "formats" / "sigmf_logo.sigmf-meta")


def test_annotations_from_other_tools_become_bursts(tmp_path):
    annotations = [
        {"sample_start": 500, "label": 7},
        {"sample_start": 100, "sample_count": 50, "label": " phone "},
        {"sample_start": 2990, "sample_count": 50, "label": "past the end"},
    ]
    captures = [{"sample_start": 0}, {"sample_start": 800}]
    path = write_sigmf(tmp_path / "a", SAMPLES, captures=captures, annotations=annotations)
    (bursts,) = read_bursts(path)
    assert bursts["identity"].tolist() == ["phone", "7"]
    assert bursts["t"].tolist() == [100e-6, 500e-6]
    np.testing.assert_array_equal(bursts.samples, np.r_[SAMPLES[100:150], SAMPLES[500:800]])


@pytest.mark.parametrize(
    ("name", "error"), [("cu8", 6e-3), ("ci8", 6e-3), ("ci16", 3e-5), ("cf32", 0)]
)
def test_a_written_stream_is_valid_and_reads_back(tmp_path, name, error):
    chunks = [
        Chunk(SAMPLES[:1000], Anchor(Timestamp(NOON, 0.25))),
        Chunk(SAMPLES[1000:], Anchor(lost_samples=30)),
    ]
    path = write_stream(tmp_path / "v1.2", chunks, 8e6, name, frequency=1090e6)
    assert path.name == "v1.2.sigmf-meta"
    sigmf.sigmffile.fromfile(str(path)).validate()
    np.testing.assert_allclose(samples_in(path), SAMPLES, rtol=0, atol=error)
    assert [(a.time, a.lost_samples) for a in anchors_in(path)] == [((NOON, 0.25), 0), (None, 30)]


def test_raw_output_clips_and_overwrites_only_when_asked(tmp_path):
    path = write_stream(tmp_path / "a.cs8", [Chunk(np.array([2 - 2j, 0.5]))], 8e6)
    assert np.fromfile(path, "i1").tolist() == [127, -128, 64, 0]
    with pytest.raises(StorageError, match="--overwrite"):
        write_stream(path, [], 8e6)
    with pytest.raises(InputError, match="named as ci8"):
        write_stream(path, [], 8e6, "cf32", overwrite=True)
    assert list(tmp_path.iterdir()) == [path]

# SPDX-License-Identifier: GPL-3.0-or-later
"""Raw, WAV and File Meta recordings, and pipes."""

import gzip
import os
import struct
import tracemalloc
import wave
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.io import wavfile

from recording_files import noise, riff_chunk, samples_in, wav_bytes, write_file_meta
from rfosr_gr.core.clock import Timestamp
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.recording import open_recording
from rfosr_gr.io.recording.template import read_template

SHORTS = np.array([16384, -32768, 0, 8192], "<i2")
EXPECTED = [0.5 - 1j, 0.25j]


@pytest.mark.parametrize(
    ("name", "stored", "expected"),
    [
        (
            "a.cu8",
            np.array([255, 0, 127, 128], "u1"),
            np.array([127.5, 0.5]) / 128 * [1 - 1j, -1 + 1j],
        ),
        ("a.cs8", np.array([64, -128, 0, 32], "i1"), EXPECTED),
        ("a.SC16", SHORTS, EXPECTED),
        ("a.cfile", np.array(EXPECTED, "<c8"), EXPECTED),
    ],
)
def test_the_extension_gives_the_format(tmp_path, name, stored, expected):
    stored.tofile(tmp_path / name)
    np.testing.assert_array_equal(samples_in(tmp_path / name, 1e6), expected)


def test_a_given_format_outranks_the_extension(tmp_path):
    SHORTS.tofile(tmp_path / "a.cu8")
    np.testing.assert_array_equal(samples_in(tmp_path / "a.cu8", 1e6, "cs16"), EXPECTED)


def test_a_truncated_tail_loses_only_its_part_sample(tmp_path):
    (tmp_path / "a.cf32").write_bytes(noise(2500).tobytes()[:-3])
    recording = open_recording(tmp_path / "a.cf32", 1e6)
    samples = np.concatenate([chunk.samples.copy() for chunk in recording.chunks(1000)])
    np.testing.assert_array_equal(samples, noise(2500)[:-1])
    assert recording.total_samples == 2499
    assert "cut short" in recording.notes()[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["cf32", "cf64"])
def test_invalid_samples_become_zero_and_are_counted(tmp_path, dtype):
    stored = np.array([1, complex(1, np.nan), -np.inf, 1e30j, 30000 + 2j])
    stored.astype("c8" if dtype == "cf32" else "c16").tofile(tmp_path / "a")
    recording = open_recording(tmp_path / "a", 1e6, dtype)
    assert [chunk.samples.tolist() for chunk in recording.chunks()] == [[1, 0, 0, 0, 30000 + 2j]]
    assert "3 samples were NaN" in recording.notes()[0]


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.cu8", b"", {"rate": 1e6}, "empty"),
        ("a.cf32", b"abc", {"rate": 1e6}, "empty"),
        ("a.cu8", b"abcd", {}, "give --rate HZ$"),
        ("a.bin", b"abcd", {"rate": 1e6}, "give --format"),
        ("a.bin", b"abcd", {"rate": 1e6, "format": "f32"}, "unknown sample format"),
        ("a.bin", b"abcd", {"rate": 1e6, "format": "rf32_le"}, "real-valued"),
        *[("a.cu8", b"ab", {"rate": rate}, "outside the limits") for rate in (0, -1, np.nan, 1e11)],
        ("a.cu8.gz", gzip.compress(b"ab"), {"rate": 1e6, "format": "cu8"}, "compressed"),
        ("a.npz", b"PK", {"rate": 1e6, "format": "cu8"}, "data set"),
        ("a.wav", b"not sound", {}, "does not begin"),
        ("a.wav", wav_bytes(b"abcd", channels=1), {}, "1 channel"),
        ("a.wav", wav_bytes(b"abcd", code=7, bits=8), {}, "neither PCM nor float"),
        ("a.wav", wav_bytes(b"abcd")[:30], {}, "no data chunk"),
        ("a.wav", wav_bytes(b""), {}, "empty"),
        ("a.wav", wav_bytes(b"abcd"), {"format": "cu8"}, "holds ci16_le"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, name, content, options, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        open_recording(tmp_path / name, **options)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.cu8: .*No such file"):
        open_recording(tmp_path / "gone.cu8", 1e6)
    with pytest.raises(InputError, match="is a folder"):
        open_recording(tmp_path)


def test_a_pipe_gives_whole_samples_as_they_come(tmp_path):
    os.mkfifo(pipe := tmp_path / "live.ci16")
    chunks = open_recording(pipe, 1e6).chunks()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(next, chunks)
        with pipe.open("wb", buffering=0) as writer:
            writer.write(SHORTS.tobytes()[:7])
            assert first.result(30).samples.tolist() == EXPECTED[:1]
            writer.write(SHORTS.tobytes()[7:])
    assert [chunk.samples.tolist() for chunk in chunks] == [EXPECTED[1:]]


def test_a_large_file_streams_in_little_memory(tmp_path):
    with (tmp_path / "a.ci16").open("wb") as file:
        file.truncate(200_000_000)
    tracemalloc.start()
    count = sum(len(chunk.samples) for chunk in open_recording(file.name, 1e6).chunks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 50_000_000
    assert peak < 2_000_000


@pytest.mark.parametrize(
    ("dtype", "scale"), [("u1", 2**7), ("i2", 2**15), ("i4", 2**31), ("f4", 1), ("f8", 1)]
)
def test_wav_files_from_scipy(tmp_path, dtype, scale):
    stored = np.array([[0.5, -1], [0, 0.25]]) * scale + 128 * (dtype == "u1")
    wavfile.write(tmp_path / "a.wav", 2_400_000, stored.astype(dtype))
    assert open_recording(tmp_path / "a.wav").sample_rate == 2.4e6
    np.testing.assert_allclose(
        samples_in(tmp_path / "a.wav"), EXPECTED, atol=0.006 * (dtype == "u1")
    )


def test_a_24_bit_wav_keeps_every_bit(tmp_path):
    values = [1, -1, 2**23 - 1, -(2**23), 0x123456, -0x123456]
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 3, 48000, 0, "NONE", ""))
        file.writeframes(b"".join(value.to_bytes(3, "little", signed=True) for value in values))
    assert (samples_in(tmp_path / "a.wav").view("f4") * 2**23).tolist() == values


@pytest.mark.parametrize(
    "options",
    [
        {"before": riff_chunk(b"auxi", b"odd"), "after": riff_chunk(b"LIST", b"text")},
        {"size": 0},
        {"size": 0xFFFFFFFF},
        {"size": 4000},
        {
            "kind": b"RF64",
            "size": 0xFFFFFFFF,
            "before": riff_chunk(b"ds64", struct.pack("<QQQI", 0, 8, 2, 0)),
            "after": riff_chunk(b"LIST", b"text"),
        },
    ],
    ids=["other chunks", "never closed", "streamed", "cut short", "RF64"],
)
def test_wav_files_as_recorders_leave_them(tmp_path, options):
    (tmp_path / "a.iq").write_bytes(wav_bytes(SHORTS.tobytes(), **options))
    np.testing.assert_array_equal(samples_in(tmp_path / "a.iq"), EXPECTED)


def test_an_extensible_wav_names_its_encoding_further_on(tmp_path):
    fmt = struct.pack("<HHIIHHHHIH14x", 0xFFFE, 2, 48000, 384000, 8, 32, 22, 32, 3, 3)
    data = riff_chunk(b"data", np.array(EXPECTED, "<c8").tobytes())
    (tmp_path / "a.wav").write_bytes(riff_chunk(b"RIFF", b"WAVE" + riff_chunk(b"fmt ", fmt) + data))
    np.testing.assert_array_equal(samples_in(tmp_path / "a.wav"), EXPECTED)


@pytest.mark.parametrize("name", ["inline", "detached", "detached.hdr"])
def test_file_meta_gives_a_time_only_where_a_tag_set_one(tmp_path, name):
    tags = [
        (0, "rx_time", (1_700_000_000, 0.25)),
        (0, "rx_freq", 1090e6),
        (1300, "note", "any other tag"),
        (2700, "rx_time", (1_700_000_009, 0.5)),
    ]
    write_file_meta(tmp_path / name.removesuffix(".hdr"), noise(4000), tags, name != "inline")
    np.testing.assert_array_equal(samples_in(tmp_path / name), noise(4000))

    recording = open_recording(tmp_path / name)
    assert (recording.sample_rate, recording.total_samples) == (1e6, 4000)
    times, start = {}, 0
    for samples, anchor in recording.chunks():
        assert anchor.frequency == 1090e6
        times |= {start: anchor.time} if anchor.time else {}
        start += len(samples)
    assert times == {0: Timestamp(1_700_000_000, 0.25), 2700: Timestamp(1_700_000_009, 0.5)}


def test_file_meta_from_a_killed_flowgraph_is_read_to_its_end(tmp_path):
    path = write_file_meta(tmp_path / "a.dat", noise(1500))
    finished, unfinished = (b"bytes\x0b" + struct.pack(">Q", size) for size in (4000, 0))
    assert path.read_bytes().count(finished) == 1
    path.write_bytes(path.read_bytes().replace(finished, unfinished))
    np.testing.assert_array_equal(samples_in(path), noise(1500))


def test_file_meta_takes_pairs_of_shorts_and_refuses_real_samples(tmp_path):
    pairs = write_file_meta(tmp_path / "a", SHORTS, kind="short pairs")
    np.testing.assert_array_equal(samples_in(pairs), EXPECTED)
    with pytest.raises(InputError, match="real-valued"):
        open_recording(write_file_meta(tmp_path / "b", np.ones(8), kind="real"))


def test_a_header_from_an_older_gnu_radio(real_data, tmp_path):
    header = real_data / "formats" / "gnuradio_detached.hdr"
    with pytest.raises(InputError, match="only the header"):
        open_recording(header)
    (tmp_path / "a.hdr").write_bytes(header.read_bytes())
    noise(1_200_000).tofile(tmp_path / "a")
    recording = open_recording(tmp_path / "a")
    assert (recording.sample_rate, recording.total_samples) == (1e6, 1_200_000)
    assert sum(bool(chunk.anchor and chunk.anchor.time) for chunk in recording.chunks()) == 1


def test_a_template_comes_from_numpy_or_a_recording(tmp_path):
    np.save(tmp_path / "a.npy", noise(40))
    noise(40).tofile(tmp_path / "a.cf32")
    for name in ("a.npy", "a.cf32"):
        np.testing.assert_array_equal(read_template(tmp_path / name), noise(40))
    noise(20000).tofile(tmp_path / "long.cf32")
    with pytest.raises(InputError, match="at most 16,384"):
        read_template(tmp_path / "long.cf32")

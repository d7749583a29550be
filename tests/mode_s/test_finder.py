# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rfosr_gr import _kernels
from rfosr_gr.adsb.finder import ModeSFinder
from rfosr_gr.core.errors import InputError
from rfosr_gr.sim.scene import Scene
from skies import find, framed, lay, noise, read_cu8, remainder, squitter, waveform

ADDRESS = 0x4840D6
RATES = [2e6, 2.048e6, 2.4e6, 4e6, 6e6, 8e6, 10e6, 16e6, 20e6, 50e6]


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def spaced(frames, rate, rng, level=0.3, **shape):
    """One frame every 500 µs, each at its own fraction of a sample."""
    samples, times = noise(round((len(frames) + 1) * 500e-6 * rate), rng), []
    for index, frame in enumerate(frames):
        at, delay = round((index + 0.5) * 500e-6 * rate), 1e-6 + rng.random() / rate
        lay(samples, level * waveform(frame, rate, rng, delay, **shape), at)
        times.append(at / rate + delay)
    return samples, np.array(times)


def plain_decoder(samples):
    """Squitters at 8 MS/s, by chip energies at every sample."""
    chips, frames = np.convolve(np.abs(samples), np.ones(4))[3:], []
    for at in range(len(samples) - 960):
        levels = chips[at : at + 960 : 4]
        if min(levels[[0, 2, 7, 9]]) > 2 * max(levels[[4, 5, 11, 12, 13, 14]]):
            frame = np.packbits(levels[16::2] > levels[17::2]).tobytes()
            if remainder(frame) == 0 and frame not in frames:
                frames.append(frame)
    return frames


@given(st.binary(min_size=7, max_size=7) | st.binary(min_size=14, max_size=14))
def test_parity_agrees_with_long_division(frame):
    assert _kernels.mode_s_syndrome(frame) == remainder(frame)


def test_agrees_with_a_plain_decoder(rng):
    samples, _ = spaced([squitter(ADDRESS + n, rng) for n in range(12)], 8e6, rng)
    expected = plain_decoder(samples)
    assert len(expected) == 12
    assert list(find(samples, 8e6)["frame"]) == expected


@pytest.mark.parametrize("rate", RATES)
def test_every_rate_gives_frames_times_and_levels(rate, rng):
    frames = [squitter(ADDRESS + n, rng) for n in range(20)]
    samples, times = spaced(frames, rate, rng)
    found = find(samples, rate)
    assert list(found["frame"]) == frames
    assert list(found["identity"]) == [f"{ADDRESS + n:06X}" for n in range(20)]
    assert np.abs(found["t"] - times).max() < (0.3e-6 if rate < 4e6 else 0.04e-6)
    assert np.abs(found["pwr_db"] - 20 * np.log10(0.3)).max() < (4.5 if rate < 4e6 else 2)
    assert not (found["overlapped"].any() or found["clipped"].any())
    first = found["start_offset"][0]
    assert found.row(0) == pytest.approx(samples[first : first + found.lengths[0]], abs=2e-3)


@pytest.mark.parametrize("carrier", [-1e6, 3e5, 1e6])
@pytest.mark.parametrize("coherent", [True, False])
def test_carrier_offset_phase_and_dc_do_not_matter(carrier, coherent, rng):
    frames = [squitter(ADDRESS, rng) for _ in range(15)]
    samples, _ = spaced(frames, 8e6, rng, 0.05, carrier=carrier, coherent=coherent)
    assert list(find(samples + np.complex64(0.2 - 0.1j), 8e6)["frame"]) == frames


def test_replies_count_only_for_an_address_lately_heard(rng):
    bodies = [bytes([df << 3]) + rng.bytes(3 if df < 16 else 10) for df in (0, 4, 5, 16, 20, 21)]
    replies = [framed(body, ADDRESS) for body in bodies]
    all_calls = [framed(b"\x5d" + ADDRESS.to_bytes(3), code) for code in (0, 0x2C)]
    found = find(spaced(replies + all_calls + replies, 8e6, rng)[0], 8e6)
    assert list(found["frame"]) == all_calls + replies
    assert set(found["identity"]) == {"4840D6"}


def test_an_address_is_forgotten_after_a_minute(rng):
    finder, reply = ModeSFinder(2e6), framed(b"\x20\x00\x03\x97", ADDRESS)
    assert len(finder.push(spaced([squitter(ADDRESS, rng), reply, *[b""] * 9], 2e6, rng)[0])) == 2
    silence = noise(2_000_000, rng)
    assert not any(len(finder.push(silence)) for _ in range(62))
    assert not len(finder.push(spaced([reply, *[b""] * 9], 2e6, rng)[0]))


def test_weak_frames_are_mended_and_say_so(rng):
    frames = [squitter(ADDRESS, rng) for _ in range(100)]
    found = find(spaced(frames, 8e6, rng, level=0.0125)[0], 8e6)  # 7 dB in 2.4 MHz
    assert set(found["frame"]) <= set(frames)
    assert len(found) > 70
    assert (found["corrected"] > 0).sum() > 30


@pytest.mark.parametrize("lag", [-900, -402, 61, 330, 803])
def test_a_frame_under_a_stronger_one_is_recovered(lag, rng):
    strong, weak = squitter(ADDRESS, rng), squitter(ADDRESS + 9, rng)
    samples = noise(40_000, rng)
    lay(samples, 0.5 * waveform(strong, 8e6, rng, 1e-6, carrier=40e3), 16_300)  # at a block's edge
    lay(samples, 0.15 * waveform(weak, 8e6, rng, 1e-6, carrier=-90e3), 16_300 + lag)
    found = find(samples, 8e6)
    assert list(found["frame"]) == ([weak, strong] if lag < 0 else [strong, weak])
    assert found["overlapped"].all()


def test_clipped_frames_say_so(rng):
    samples, _ = spaced([squitter(ADDRESS, rng) for _ in range(5)], 8e6, rng, level=2.5)
    assert not find(samples, 8e6)["clipped"].any()  # floats may exceed 1
    found = find(np.clip(samples.view("f4"), -1, 1).view("c8"), 8e6)
    assert list(found["clipped"]) == [True] * 5


def test_the_floor_follows_the_noise(rng):
    frames = [squitter(ADDRESS, rng) for _ in range(80)]
    samples, _ = spaced(frames, 4e6, rng, level=0.06)
    assert list(find(samples * np.geomspace(1e-3, 10, len(samples)), 4e6)["frame"]) == frames


def test_noise_zeros_and_nan_give_nothing(rng):
    for samples in (noise(8_000_000, rng), np.zeros(99_999, "c8"), np.full(99_999, np.nan, "c8")):
        assert not len(find(samples, 8e6))


@pytest.fixture(scope="module")
def dense():
    scene = Scene(0.5, 190, 2.4e6, 11, (10, 24), replies_per_s=2, mode_ac_per_s=1000)
    samples = np.concatenate([chunk.samples for chunk in scene.chunks()])
    return samples, [bytes.fromhex(each["frame"]) for each in scene.truth()["frames"]]


def test_a_dense_sky_with_mode_ac_gives_most_frames_and_no_wrong_one(dense):
    samples, sent = dense
    found = find(samples, 2.4e6)
    assert set(found["frame"]) <= set(sent)
    assert len(found) > 0.65 * len(sent)
    assert (np.diff(found["t"]) >= 0).all()


@given(st.integers(500, 300_000))
def test_chunking_changes_nothing(dense, chunk):
    whole, cut = (find(dense[0][:400_000], 2.4e6, size) for size in (1 << 30, chunk))
    assert np.array_equal(whole.samples, cut.samples)
    assert all(np.array_equal(whole[name], cut[name]) for name in whole.columns)


@pytest.mark.parametrize("rate", [0, 1e6, 1e9, float("nan")])
def test_an_impossible_rate_is_refused(rate):
    with pytest.raises(InputError, match="2 to 64 MS/s"):
        ModeSFinder(rate)


@pytest.mark.parametrize(
    ("name", "rate", "others_get"),
    [
        ("modes1.bin", 2e6, 350),
        ("adsb_offair_2m.sigmf-data", 2e6, 14),
        ("test_00.iq", 2.4e6, 1),
        ("test_01.iq", 2.4e6, 5),
        ("test_02.iq", 2.4e6, 4),
    ],
)
def test_real_recordings(real_data, name, rate, others_get):
    path = real_data / "air" / name
    samples = np.fromfile(path, "c8") if "sigmf" in name else read_cu8(path)
    assert len(find(samples, rate)) >= others_get

# SPDX-License-Identifier: GPL-3.0-or-later
"""The public sets are not here: these files are made in their layouts."""

import os
import pickle
import tracemalloc

import h5py
import numpy as np
import pytest
import scipy.io

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.burst_recorder import BurstRecorder
from rfosr_gr.io.datasets import read_dataset
from rfosr_gr.sim.devices import with_silence
from rfosr_gr.train import corpus

IQ = np.random.default_rng(0).integers(-99, 99, (6, 40, 2)).astype(np.float32)
ROWS = IQ.view(np.complex64)[..., 0]
LABELS = ["1", "1", "2", "2", "3", "3"]


def load(path, rate=None):
    return corpus.load_corpus([path], rate)


@pytest.mark.parametrize(
    "iq",
    [ROWS, ROWS.astype(">c16"), np.asfortranarray(ROWS), IQ, IQ.swapaxes(1, 2).astype(np.int16)],
)
@pytest.mark.parametrize("kind", [int, float, str, bytes])
def test_npz_as_people_save_it(tmp_path, iq, kind):
    labels = np.array(LABELS).astype(kind)[:, None]
    np.savez_compressed(tmp_path / "a.npz", iq=iq, label=labels, sample_rate=[1e6])
    bursts = load(tmp_path / "a.npz")
    assert (bursts.padded(40) == ROWS).all()
    assert (list(bursts["identity"]), bursts.sample_rate) == (LABELS, 1e6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"iq": None}, "no array named iq"),
        ({"iq": ROWS.real}, "must be complex"),
        ({"sample_rate": None}, "give --rate"),
        ({"sample_rate": [1e6, 2e6] * 3}, "mixed sample rates"),
        ({"label": LABELS[1:]}, "6 bursts, but 5 values of label"),
        ({"label": np.array(LABELS, object)}, "pickled"),
        ({"label": None}, "no labelled bursts"),
    ],
)
def test_a_faulty_npz_names_its_fault(tmp_path, change, message):
    arrays = {"iq": ROWS, "label": LABELS, "sample_rate": 1e6} | change
    np.savez(
        tmp_path / "a.npz", **{name: part for name, part in arrays.items() if part is not None}
    )
    with pytest.raises(InputError, match=message):
        load(tmp_path / "a.npz")


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".mat", ".pkl", ".sigmf-meta"])
@pytest.mark.parametrize("content", [None, b"", b"not a data set" * 20])
def test_missing_and_damaged_files_are_named(tmp_path, suffix, content):
    path = tmp_path / f"broken{suffix}"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match="broken"):
        load(path, 1e6)


@pytest.mark.parametrize("version", ["5", "7.3"])
@pytest.mark.parametrize("shape", [(1, -1), (-1, 1)])
def test_dataport(tmp_path, version, shape):
    variables = {
        "rawIMatrix": ROWS.real,
        "rawQMatrix": ROWS.imag,
        "msgIdLst": np.arange(6.0),
        "icaoLst": np.repeat([0xA1B2C3, 0x00FF01], 3).astype(float),
        "timeStampLst": np.array([0, 1, 5000, 2, 3, 4.0]),
    }
    variables = {name: values.reshape(shape) for name, values in variables.items()}
    path = tmp_path / "adsb.mat"
    if version == "5":
        scipy.io.savemat(path, variables)
    else:
        with h5py.File(path, "w", userblock_size=512) as file:
            file.update(variables)
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    bursts = load(path)
    assert (bursts.padded(40) == ROWS).all()
    assert (list(bursts["identity"]), bursts.sample_rate) == (["A1B2C3"] * 3 + ["00FF01"] * 3, 8e6)
    assert list(corpus.sessions_of(bursts, np.repeat([0, 1], 3))) == [0, 0, 1, 0, 0, 0]


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_wisig(tmp_path, protocol):
    def days(signals):
        return [[[signals.astype(float), -signals], [np.zeros((0, 40, 2))] * 2]]

    subset = {
        "tx_list": ["14-10", np.str_("20-15")],
        "rx_list": np.array(["1-1"]),
        "capture_date_list": ["2021_03_01", "2021_03_08"],
        "equalized_list": [0, 1],
        "data": [days(IQ[:2]), days(IQ[2:])],
    }
    (tmp_path / "ManySig.pkl").write_bytes(pickle.dumps(subset, protocol))
    bursts = load(tmp_path / "ManySig.pkl")
    assert (bursts.padded(40) == ROWS).all()
    assert list(bursts["identity"]) == ["14-10"] * 2 + ["20-15"] * 4
    assert (set(bursts["group"]), bursts.sample_rate) == ({"1-1/2021_03_01"}, 25e6)


def test_a_pickle_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "trap.pkl").write_bytes(pickle.dumps({"data": Trap()}))
    with pytest.raises(InputError, match="refused"):
        load(tmp_path / "trap.pkl")
    assert not (tmp_path / "ran").exists()


def test_wideft(tmp_path):
    for index, row in enumerate(IQ):
        folder = tmp_path / "WiFi" / "Apple" / f"A{LABELS[index]}"
        folder.mkdir(parents=True, exist_ok=True)
        np.pad(row, ((5000, 5000), (0, 0))).astype("<i2").tofile(folder / f"{index}.sc16")
    bursts = load(tmp_path, 25e6)
    assert np.allclose(bursts.padded(40) * 32768, ROWS)
    assert list(bursts["identity"]) == [f"WiFi/Apple/A{label}" for label in LABELS]


def test_a_folder_for_each_device(tmp_path, few_bursts):
    for name in ("lone/monday", "long", "marked"):
        (tmp_path / name).mkdir(parents=True)
    ROWS[0].tofile(tmp_path / "lone/monday/0.cf32")
    (tmp_path / "lone/._0.cf32").write_bytes(b"macOS")
    (tmp_path / "lone/notes.txt").write_text("ignored")
    with_silence(few_bursts.take(slice(8)), gap=20000).tofile(tmp_path / "long/friday.cf32")
    recorder = BurstRecorder(tmp_path / "marked/sunday")
    recorder.write(Bursts.from_rows(ROWS[:2], 20e6, identity=["", "own"], t=[0, 1]))
    recorder.close()
    bursts = load(tmp_path, 20e6)
    assert list(zip(bursts["identity"], bursts["group"], strict=True)) == [
        ("lone", "monday"),
        *[("long", "friday")] * 8,
        ("marked", "sunday"),
        ("own", "marked/sunday"),
    ]


def test_mixed_rates_are_refused(tmp_path):
    for rate in (1, 2):
        np.savez(tmp_path / f"{rate}.npz", iq=ROWS, sample_rate=rate * 1e6)
    with pytest.raises(InputError, match="mixed sample rates, 1 and 2 MS/s"):
        list(read_dataset(tmp_path))


@pytest.mark.parametrize("name", ["sample_rate", "time", "length"])
def test_a_complex_column_is_refused(tmp_path, name):
    columns = {"sample_rate": 1e6, name: np.full(len(ROWS), 1e6j)}
    np.savez(tmp_path / "odd.npz", iq=ROWS, **columns)
    with pytest.raises(InputError, match=f"{name} holds complex numbers"):
        list(read_dataset(tmp_path / "odd.npz"))


def test_memory_does_not_grow_with_the_samples(tmp_path):
    def peak(count):
        iq = np.broadcast_to(np.complex64(1), (count, 1 << 14))
        np.savez(tmp_path / "big.npz", iq=iq, label=np.arange(count) % 2, sample_rate=1e6)
        tracemalloc.start()
        try:
            assert len(load(tmp_path / "big.npz")) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1024) < 1.1 * peak(384)


@pytest.mark.parametrize("sessions", [1, 2, 3, 7])
def test_folds_never_part_a_session_or_take_a_whole_class(sessions):
    classes, session, _ = np.indices((3, sessions, 8)).reshape(3, -1)
    folds = corpus.folds_of(classes, session)
    assert all(set(classes[folds != fold]) == {0, 1, 2} for fold in folds)
    assert sessions == 1 or np.ptp(folds.reshape(-1, 8), axis=1).max() == 0
    assert set(classes[corpus.held_out_of(classes, folds)]) == {0, 1, 2}

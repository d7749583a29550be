# SPDX-License-Identifier: GPL-3.0-or-later
"""Feeds bytes to each parser, which may refuse them with an `RfosrError` and in no other way.

Some cases take the bytes as a file. The rest take them as edits to a sound document, since random
bytes seldom get past JSON's syntax or an archive's checksums.
"""

import copy
import io
import json
import pickle
import tarfile
import zipfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pmt
import typer
from scipy.io import savemat

from recording_files import noise, riff_chunk, sigmf_metadata, wav_bytes, write_file_meta
from rfosr_gr.blocks.pdus import PduReader
from rfosr_gr.cli.settings import apply_settings
from rfosr_gr.cli.surveil import surveil
from rfosr_gr.core.errors import RfosrError
from rfosr_gr.core.finders import EnergyFinder, PreambleFinder
from rfosr_gr.core.keys import KEYS
from rfosr_gr.core.model import Manifest, Model
from rfosr_gr.io.datasets import read_dataset
from rfosr_gr.io.recording import open_recording
from rfosr_gr.io.recording.annotations import read_bursts
from rfosr_gr.io.recording.template import read_template
from rfosr_gr.stages.slicer import Slicer

ODD_VALUES = (
    *(None, True, False, 0, 1, 2, 3, -1, 7, 63, 64, 1000, 2**31, 2**53, 2**63 - 1, 2**64, 10**400),
    *(0.5, -0.0, 1e-300, 2.4e6, 1e18, 1e308, float("inf"), float("nan")),
    *("", " ", "2e6", "1,5", "nan", "é\0", "\ud800", "..", "x" * 300, "x.sigmf-meta", "8D4840"),
    *("cu8", "ci16_be", "cf64_le", "ci24", "rf32", "ci32", "cu16", "0001-01-01T00:00:00+23:00"),
    *("9999-12-31T23:59:59.999999999999Z", "2026-01-01", "1969-12-31 23:59:60.5z", "2026-W01-1.5"),
    *([], [1, 2], [[]], [{}], ["a"], {}, {"a": 1}),
)
SAMPLES = noise(64).tobytes()
METADATA = sigmf_metadata(
    [
        {"sample_start": 0, "datetime": "2026-01-01T00:00:00.5Z", "frequency": 1e9},
        {"sample_start": 20, "global_index": 90, "header_bytes": 8, "frequency": 2e9},
        {"sample_start": 40, "global_index": 200, "datetime": "2026-01-01T00:00:07Z"},
    ],
    [
        {"sample_start": 0, "sample_count": 30, "label": "a", "rfosr:t": 1.5, "rfosr:frame": "8D"},
        {"sample_start": 30, "rfosr:corrected": 1, "rfosr:clipped": True, "rfosr:verdict": "x"},
    ],
    **{"offset": 0, "num_channels": 1, "trailing_bytes": 0, "dataset": "x.sigmf-data"},
)
ROWS = noise(48).reshape(3, 16)
ODD_ARRAYS = (
    *(ROWS, ROWS.T, ROWS.real, ROWS[0], ROWS[:0], ROWS[:, :0], np.ones((3, 2, 4), np.int16)),
    *(np.arange(3), np.array([1.5, np.nan, np.inf]), np.array([b"a", b"\xff", b""]), ROWS[:, 0]),
    *(np.array(["a", "b", "c"]), np.zeros(3, "i4,f4"), np.zeros(3, "M8[s]"), np.ones(3, bool)),
    *(
        np.full((3, 16), 1e300 + 0j),
        np.ones((1, 48)),
        np.ones((2, 2, 2, 2)),
        np.array([-1, 0, 1e30]),
    ),
    *(0, -1.0, 8e6, 1e300, float("nan"), "text", 1j),
)
NPZ = {"iq": ROWS, "sample_rate": 8e6} | dict.fromkeys(
    ("label", "group", "time", "snr_db", "length"), np.arange(1, 4)
)
MAT = dict.fromkeys(("rawIMatrix", "rawQMatrix"), np.ones(48)) | dict.fromkeys(
    ("msgIdLst", "icaoLst", "timeStampLst"), np.arange(3.0)
)
WISIG = {"data": [[[[np.ones((2, 8, 2))]]]], "equalized_list": [0]} | {
    f"{name}_list": [name] for name in ("tx", "rx", "capture_date")
}
SETTINGS = b'version = 1\nsource = "~/a"\nrate = 8e6\nlocation = [5, 4]\ndashboard = true\n'
PDU_KEYS = (*KEYS, "rx_time", "sample_rate", "theirs")


def edited(document, edits, values=ODD_VALUES):
    """Each two bytes choose a place in the document, and what to put there or to remove it."""
    document = copy.deepcopy(document)
    for where, what in zip(edits[:16:2], edits[1:16:2], strict=False):
        if places := list(places_in(document)):
            holder, key = places[where % len(places)]
            if what % (len(values) + 1) == len(values):
                del holder[key]
            else:
                holder[key] = copy.deepcopy(values[what % (len(values) + 1)])
    return document


def places_in(holder):
    if isinstance(holder, dict | list):
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            yield from places_in(holder[key])


def saved(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def write_zip(file, members):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def write_tar(file, members, mode):
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def play(path):
    recording = open_recording(path)
    slicer = Slicer(EnergyFinder, recording.sample_rate)
    now = 0
    for chunk in recording.chunks(4096):
        assert np.isfinite(chunk.samples).all()
        slicer.push(chunk)
        assert now - 1e-9 * now <= slicer.now < np.inf
        now = slicer.now
    assert slicer.samples_seen == recording.total_samples or recording.notes()


def play_with_data(path):
    """The fuzzed file describes samples that lie beside it."""
    for name in ("x", "x.sigmf-data"):
        path.with_name(name).write_bytes(SAMPLES)
    play(path)
    check_batches(read_bursts(path))


def check_batches(batches):
    for bursts in batches:
        assert np.isfinite(bursts.samples).all()
        assert all(len(column) == len(bursts) for column in bursts.columns.values())


def load_dataset(path):
    check_batches(read_dataset(path, 8e6 if path.suffix == ".npy" else None))


def load_template(path):
    PreambleFinder(1e6, read_template(path))


def load_settings(path):
    apply_settings(typer.Context(SURVEIL), path)


def receive_pdus(path):
    """Each three bytes add a key or end a PDU. PMT's own deserialiser is not ours to fuzz."""
    data = path.read_bytes()
    messages, dictionary = [], pmt.make_dict()
    for key, kind, value in zip(data[::3], data[1::3], data[2::3], strict=False):
        if key < 192:
            name = PDU_KEYS[key % len(PDU_KEYS)]
            dictionary = pmt.acons(pmt.intern(name), any_pmt(kind, value), dictionary)
        else:
            payload = any_pmt(kind, value) if key % 2 else pmt.make_c32vector(value, 1j)
            messages.append(pmt.cons(dictionary, payload) if key < 250 else payload)
            dictionary = dictionary if key % 3 else pmt.make_dict()
    for batch in PduReader(lambda *_: None).read(messages):
        assert len(batch.to_pdus()) == len(batch)
        with suppress(RfosrError):
            batch.load_samples()
        assert all(len(column) == len(batch) for column in batch.bursts.columns.values())


def any_pmt(kind, value):
    real = (0.0, -1.0, 0.25, 8e6, 1e19, 1e308, float("inf"), float("nan"))[value % 8]
    makers = (
        lambda: pmt.from_double(real),
        lambda: pmt.from_long((-1) ** value * 2 ** (value % 63)),
        lambda: pmt.from_uint64(2 ** (value % 65) - 1),
        lambda: pmt.from_bool(bool(value % 2)),
        lambda: pmt.intern("é" * value),
        lambda: pmt.make_u8vector(value % 16, value),
        lambda: pmt.make_f32vector(value % 5, real),
        lambda: pmt.make_f64vector(value % 5, real),
        lambda: pmt.make_c32vector(value % 5, real),
        lambda: pmt.make_tuple(any_pmt(value % 4, value // 4), any_pmt(kind // 64, value // 32)),
        lambda: pmt.cons(pmt.from_double(real), pmt.PMT_NIL),
        lambda: pmt.from_complex(real),
        lambda: pmt.PMT_NIL,
        lambda: pmt.PMT_EOF,
    )
    return makers[kind % len(makers)]()


def file_meta_seed(detached):
    tags = [(0, "rx_freq", 1e9), (10, "rx_time", (5, 0.5)), (40, "rx_rate", 2e6)]
    with TemporaryDirectory() as folder:
        path = write_file_meta(Path(folder, "x"), noise(64), tags, detached, segment=25)
        return Path(f"{path}.hdr" if detached else path).read_bytes()


def model_members():
    with TemporaryDirectory() as folder:
        path = Path(folder, "model")
        Model(Manifest({"name": "iq"}, 8e6, ["a"], {"name": "b"}), b"net", b"weights").save(path)
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}


def edited_model(edits):
    manifest = json.dumps(edited(json.loads(MODEL["manifest.json"]), edits))
    return saved(write_zip, MODEL | {"manifest.json": manifest})


def edited_settings(edits):
    names = [parameter.name for parameter in SURVEIL.params]
    pairs = zip(edits[::2], edits[1::2], strict=False)
    values = {names[key % len(names)]: ODD_VALUES[value % len(ODD_VALUES)] for key, value in pairs}
    lines = (f"{name} = {json.dumps(value).lower()}\n" for name, value in values.items())
    return "".join(lines).replace("infinity", "inf").encode()


def surveil_command():
    application = typer.Typer(add_completion=False)
    application.command()(surveil)
    return typer.main.get_command(application)


MODEL, SURVEIL = model_members(), surveil_command()
PAIR = {"x/x.sigmf-meta": json.dumps(METADATA).encode(), "x/x.sigmf-data": SAMPLES}
RF64 = wav_bytes(
    SAMPLES, 24, before=riff_chunk(b"ds64", bytes(8) + b"\xff" + bytes(19)), kind=b"RF64"
)

# For each target, its cases: the file's name, what reads it, what makes it of the bytes, and bytes
# that make a sound one.
TARGETS = {
    "recordings": [
        ("x.wav", play, bytes, wav_bytes(SAMPLES, 32, 3, after=riff_chunk(b"LIST", b"odd"))),
        ("x.wav", play, bytes, RF64),
        ("x.dat", play, bytes, file_meta_seed(detached=False)),
        ("x.hdr", play_with_data, bytes, file_meta_seed(detached=True)),
        ("x.sigmf-meta", play_with_data, bytes, PAIR["x/x.sigmf-meta"]),
        ("x.sigmf-meta", play_with_data, lambda e: json.dumps(edited(METADATA, e)).encode(), b""),
        ("x.sigmf", play_with_data, bytes, saved(write_tar, PAIR, "w")[:3072]),
        ("x.sigmf.gz", play_with_data, bytes, saved(write_tar, PAIR, "w:gz")),
        ("x.sigmf.zip", play_with_data, bytes, saved(write_zip, PAIR)),
        ("x.npy", load_template, bytes, saved(np.save, ROWS[0])),
    ],
    "inputs": [
        ("x.npy", load_dataset, bytes, saved(np.save, ROWS)),
        ("x.npz", load_dataset, bytes, saved(np.savez, **NPZ)),
        ("x.npz", load_dataset, lambda e: saved(np.savez, **edited(NPZ, e, ODD_ARRAYS)), b""),
        ("x.mat", load_dataset, lambda e: saved(savemat, edited(MAT, e, ODD_ARRAYS[:13])), b""),
        ("x.pkl", load_dataset, bytes, pickle.dumps(WISIG)),
        ("x.pkl", load_dataset, lambda e: pickle.dumps(edited(WISIG, e, ODD_ARRAYS)), b""),
        ("x.rfosr", Model.load, bytes, saved(write_zip, MODEL)),
        ("x.rfosr", Model.load, edited_model, b""),
        ("x.toml", load_settings, bytes, SETTINGS),
        ("x.toml", load_settings, edited_settings, b""),
        ("pdus", receive_pdus, bytes, bytes([0, 0, 2, 3, 4, 1, 192, 0, 9, 194, 0, 9])),
    ],
}


def seeds(target):
    return [bytes([index]) + case[-1] for index, case in enumerate(TARGETS[target])]


def feed(target, folder, data):
    """The first byte picks the case. Returns the parser's refusal, if any."""
    name, read, make, _ = TARGETS[target][sum(data[:1]) % len(TARGETS[target])]
    path = folder / name
    path.write_bytes(make(data[1:]))
    try:
        read(path)
    except RfosrError as error:
        return error
    finally:
        path.unlink()
    return None

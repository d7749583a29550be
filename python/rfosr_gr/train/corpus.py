# SPDX-License-Identifier: GPL-3.0-or-later
"""Labelled bursts, gathered on disk, and the sessions by which they are split."""

import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError
from rfosr_gr.io.datasets import check_same_rate, read_dataset

LEAST_BURSTS = 5  # of one transmitter

_KEPT_COLUMNS = ("identity", "group", "t", "snr_db", "frame")
_SESSION_GAP_S = 600.0
_MOST_FOLDS = 4
_SAMPLE_BUDGET = 1 << 23
_BATCH_BURSTS, _BATCH_SAMPLES = 512, 1 << 22


def load_corpus(
    paths: Sequence[Path],
    rate: float | None = None,
    labels: Collection[str] = (),
    groups: Collection[str] = (),
) -> Bursts:
    """The sound, labelled bursts of the data sets, or those of the given labels and groups."""

    def chosen() -> Iterator[Bursts]:
        first_rate, count = None, 0
        for path in paths:
            for bursts in read_dataset(path, rate):
                first_rate = first_rate or bursts.sample_rate
                check_same_rate(path, first_rate, bursts.sample_rate)
                if "group" not in bursts:
                    bursts["group"] = np.full(len(bursts), str(path) * (len(paths) > 1), object)
                wanted = _wanted(bursts, labels, groups)
                count += wanted.sum()
                yield bursts.take(wanted)
        if not count:
            which = " of the chosen labels and groups" if labels or groups else ""
            raise InputError(f"{', '.join(map(str, paths))}: no labelled bursts{which}")

    return _spooled(chosen())


def _spooled(parts: Iterable[Bursts]) -> Bursts:
    """The samples are mapped from a temporary file, so they need not fit in memory."""
    lengths = [np.zeros(1, np.int64)]
    columns: dict[str, list[np.ndarray]] = {name: [] for name in _KEPT_COLUMNS}
    with tempfile.TemporaryFile() as spool:
        for bursts in parts:
            spool.write(bursts.samples.data)
            lengths.append(bursts.lengths)
            for name, column in columns.items():
                column.append(bursts[name])
        spool.flush()
        samples = np.asarray(np.memmap(spool, np.complex64, "r"))
    joined = {name: np.concatenate(column) for name, column in columns.items()}
    if not any(joined["frame"]):
        del joined["frame"]
    return Bursts(samples, np.concatenate(lengths).cumsum(), bursts.sample_rate, joined)


def only(bursts: Bursts, labels: Sequence[str]) -> tuple[Bursts, np.ndarray]:
    """The bursts of these transmitters, and the place of each among the labels."""
    classes = class_indices(bursts["identity"], labels)
    if (classes >= 0).all():
        return bursts, classes
    return _spooled(batches(bursts, np.flatnonzero(classes >= 0))), classes[classes >= 0]


def _wanted(bursts: Bursts, labels: Collection[str], groups: Collection[str]) -> np.ndarray:
    wanted = (bursts["identity"] != "") & (bursts.lengths > 0) & ~bursts["overlapped"]
    for name, chosen in (("identity", labels), ("group", groups)):
        if chosen:
            wanted &= np.array([value in chosen for value in bursts[name]], bool)
    return wanted


def batches(bursts: Bursts, indices: np.ndarray) -> Iterator[Bursts]:
    """The chosen bursts, few enough at a time to hold in memory."""
    step = int(np.clip(_BATCH_SAMPLES // bursts.lengths.max(), 1, _BATCH_BURSTS))
    for start in range(0, len(indices), step):
        yield bursts.take(indices[start : start + step])


def class_indices(identities: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """The place of each identity among the labels; -1 for an unknown one."""
    places = {label: index for index, label in enumerate(labels)}
    return np.array([places.get(identity, -1) for identity in identities], np.int64)


def members_of(classes: np.ndarray) -> list[np.ndarray]:
    """The indices of each class's bursts, for classes counted from 0."""
    return np.split(np.argsort(classes, kind="stable"), np.bincount(classes).cumsum()[:-1])


def labels_with_enough(bursts: Bursts) -> tuple[list[str], list[str]]:
    """The transmitters with enough bursts to learn, and the rest."""
    labels, counts = np.unique(bursts["identity"], return_counts=True)
    return labels[counts >= LEAST_BURSTS].tolist(), labels[counts < LEAST_BURSTS].tolist()


def sessions_of(bursts: Bursts, classes: np.ndarray) -> np.ndarray:
    """Number each transmitter's sessions from 0. A new group or a long silence starts one."""
    groups = np.unique(bursts["group"], return_inverse=True)[1]
    times = np.nan_to_num(bursts["t"])
    sessions = np.zeros(len(bursts), np.int64)
    for members in members_of(classes):
        members = members[np.lexsort((times[members], groups[members]))]
        starts = (np.diff(groups[members]) != 0) | (np.diff(times[members]) > _SESSION_GAP_S)
        sessions[members[1:]] = starts.cumsum()
    return sessions


def folds_of(classes: np.ndarray, sessions: np.ndarray) -> np.ndarray:
    """Split by session. A transmitter with one session is split into runs of adjacent bursts."""
    folds = np.zeros(len(classes), np.int64)
    for index, members in enumerate(members_of(classes)):
        own = np.unique(sessions[members], return_inverse=True)[1]
        count = own.max() + 1
        if count == 1:
            folds[members] = np.arange(len(members))[::-1] * _MOST_FOLDS // len(members)
        elif count == 2:  # staggered, so that every fold leaves some drift to learn from
            folds[members] = 1 - own + 2 * (index % 2)
        else:
            folds[members] = (count - 1 - own) % _MOST_FOLDS
    return folds


def held_out_of(classes: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """A mask of one fold of each transmitter: the one with its last bursts."""
    return folds == np.array([folds[members].min() for members in members_of(classes)])[classes]


def balanced_sample(classes: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Up to `count` indices that take the classes in turn: a few of each, if there are many."""
    members = [random.permutation(part) for part in members_of(classes)]
    chosen = [members[index] for index in random.permutation(len(members))[: max(count // 4, 2)]]
    turns = np.concatenate([np.arange(len(part)) for part in chosen])
    return np.concatenate(chosen)[np.argsort(turns, kind="stable")[:count]]


def affordable(bursts: Bursts, count: int) -> int:
    """`count`, or fewer if that many of these bursts would crowd the memory."""
    return int(np.clip(_SAMPLE_BUDGET // bursts.lengths.mean(), 64, count))


def checksums(bursts: Bursts) -> np.ndarray:
    """One for each burst, by which a training burst can be known again."""
    return np.array([zlib.crc32(bursts.row(index)[:256].data) for index in range(len(bursts))])

# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes labelled bursts as a SigMF pair that is valid at every instant."""

import math
import os
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.errors import InputError, StorageError
from rfosr_gr.core.files import refuse_existing
from rfosr_gr.io.growing_json import GrowingJson
from rfosr_gr.io.recording.annotations import EXTENSION, annotation_fields
from rfosr_gr.io.recording.samples import SampleFormat
from rfosr_gr.io.recording.sigmf import MAX_METADATA_BYTES, pair_of
from rfosr_gr.io.sigmf_writer import capture_fields, global_fields

_FORMAT = SampleFormat.named("cf32_le")


def timed_name() -> Path:
    """For a recording that the user has not named."""
    return Path(f"bursts-{datetime.now(UTC):%Y%m%dT%H%M%SZ}")


class BurstRecorder:
    """Lays bursts end to end, each with a capture that times it and an annotation that labels it.

    It keeps the first `per_identity` bursts of each identity, or all. `label` is the identity of
    bursts that claim none, and `frequency`, in Hz, that of those with none. After a failed write
    it is closed, with every earlier burst stored.
    """

    def __init__(
        self,
        path: str | Path,
        per_identity: int | None = None,
        overwrite: bool = False,
        label: str = "",
        frequency: float | None = None,
    ) -> None:
        if per_identity is not None and per_identity < 1:
            raise InputError(f"the cap per identity must be at least 1, not {per_identity}")
        self.path, self._data_path = pair_of(path)
        refuse_existing(self.path, overwrite)
        refuse_existing(self._data_path, overwrite)
        self._frequency = frequency
        self.counts: Counter[str] = Counter()
        self._per_identity, self._label = per_identity or math.inf, label
        self._sample_rate: float | None = None
        self.bursts_written = self._samples_written = 0
        lists = ("captures", "annotations")
        self._metadata = GrowingJson(self.path, self._members(), lists, MAX_METADATA_BYTES)
        try:
            self._data = self._data_path.open("wb", buffering=0)
        except OSError as error:
            self._metadata.close()
            raise StorageError(f"cannot write {self._data_path}: {error.strerror}") from error

    @property
    def bytes_written(self) -> int:
        """The size of both files."""
        return self._samples_written * _FORMAT.size + self._metadata.size

    def write(self, bursts: Bursts) -> None:
        if self._data.closed:
            raise StorageError(f"{self.path} is closed")
        if len(bursts) and self._sample_rate not in (None, bursts.sample_rate):
            raise InputError(
                f"{self.path} holds bursts at {self._sample_rate:,.0f} Hz, so those at"
                f" {bursts.sample_rate:,.0f} Hz need another recording"
            )
        identities = self._within_cap(bursts)
        if not identities:
            return
        kept = bursts if len(identities) == len(bursts) else bursts.take(list(identities))
        try:
            self._store(kept, list(identities.values()))
        except OSError as error:
            raise self._failure(f"cannot write {self._data_path}: {error.strerror}") from error
        except StorageError as error:
            raise self._failure(str(error)) from error
        self.counts.update(identities.values())
        self.bursts_written += len(identities)

    def close(self) -> None:
        if self._data.closed:
            return
        try:
            with self._data:
                os.fsync(self._data.fileno())
        finally:
            self._metadata.close()

    def _failure(self, cause: str) -> StorageError:
        with suppress(OSError):
            self.close()
        return StorageError(f"{cause} ({self.bursts_written:,} bursts are stored)")

    def _members(self) -> dict[str, Any]:
        fields = global_fields(_FORMAT, self._sample_rate)
        return {"global": {**fields, "core:extensions": [EXTENSION]}}

    def _within_cap(self, bursts: Bursts) -> dict[int, str]:
        """The identity of each burst to keep, by its index."""
        kept = {}
        added: Counter[str] = Counter()
        claimed = bursts["identity"]
        for index in np.flatnonzero(bursts.lengths).tolist():
            identity = str(claimed[index]) or self._label
            if self.counts[identity] + added[identity] < self._per_identity:
                kept[index] = identity
                added[identity] += 1
        return kept

    def _store(self, bursts: Bursts, identities: list[str]) -> None:
        """Samples go first, so that the metadata never speaks of any that are absent."""
        if self._sample_rate is None:
            self._sample_rate = bursts.sample_rate
            self._metadata.members = self._members()
        self._append_samples(bursts.samples[bursts.bounds[0] : bursts.bounds[-1]])

        captures, annotations = [], []
        start = self._samples_written
        frequencies = np.nan_to_num(bursts["center_frequency"], posinf=0, neginf=0).tolist()
        columns = (identities, bursts.lengths.tolist(), frequencies, annotation_fields(bursts))
        for identity, length, frequency, fields in zip(*columns, strict=True):
            t = fields.get("rfosr:t")
            time = None if t is None else bursts.epoch.plus(t)
            index = fields.get("rfosr:start_offset", 0)
            if "start_offset" not in bursts:
                index = start if t is None else round(t * bursts.sample_rate)
            captures.append(
                capture_fields(start, max(index, 0), time, frequency or self._frequency)
            )
            place = {"core:sample_start": start, "core:sample_count": length}
            annotations.append(place | ({"core:label": identity} if identity else {}) | fields)
            start += length
        self._metadata.extend(captures=captures, annotations=annotations)
        self._samples_written = start

    def _append_samples(self, samples: np.ndarray) -> None:
        pending = _FORMAT.encode(samples).view(np.uint8)
        try:
            while len(pending):
                pending = pending[self._data.write(pending.data) :]
        except OSError:
            self._data.truncate(self._samples_written * _FORMAT.size)
            raise

# SPDX-License-Identifier: GPL-3.0-or-later
"""The gallery's SQLite file. A write is one transaction, so a kill loses only the last seconds."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rfosr_gr._kernels import Fingerprints, SiteCalibration
from rfosr_gr.core.errors import StorageError
from rfosr_gr.core.track import Track

FORMAT_VERSION = 1
MAX_STORED_TRACKS = 100_000

# A track is worth its bursts, up to a limit, less one for each ten minutes since it was heard.
WORTH_BURSTS, WORTH_IDLE_S = 1000, 600

_APPLICATION_ID = int.from_bytes(b"RFSG")
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS tracks (
        model TEXT, name TEXT, first_seen REAL, last_seen REAL, era INTEGER, bursts INTEGER,
        log_scale REAL, typical_distance REAL, dimensions INTEGER,
        scatter BLOB, current BLOB, spare BLOB, challenger BLOB,
        PRIMARY KEY (model, name));
    CREATE TABLE IF NOT EXISTS sites (model TEXT PRIMARY KEY, state TEXT);
    CREATE TABLE IF NOT EXISTS edits (name TEXT PRIMARY KEY);
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_SCALARS = ("name", "first_seen", "last_seen", "era", "bursts", "log_scale", "typical_distance")
_FINGERPRINTS = ("current", "spare", "challenger")
_CALIBRATION = ("corrections", "cut_offs")
_FLOAT = np.dtype("<f4")


class GalleryStore:
    """Holds tracks apart for each model, since one model cannot read another's fingerprints."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._new_rows = MAX_STORED_TRACKS  # so that the first save checks the limit
        with self._naming_failures():
            self._database = sqlite3.connect(self.path, check_same_thread=False)
            application, version, pages = (
                self._database.execute(query).fetchone()[0]
                for query in ("PRAGMA application_id", "PRAGMA user_version", "PRAGMA page_count")
            )
            if pages and application != _APPLICATION_ID:
                raise StorageError(f"{self.path} is a database of another program, not a gallery")
            if version > FORMAT_VERSION:
                raise StorageError(f"{self.path} has gallery format {version}; upgrade gr-rfosr")
            if not pages:
                self._database.executescript(_SCHEMA)
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = NORMAL")

    def site(self, model: str) -> dict[str, Any]:
        with self._naming_failures():
            row = self._database.execute(
                "SELECT state FROM sites WHERE model = ?", [model]
            ).fetchone()
            if not row:
                return {}
            site, calibration = json.loads(row[0]), SiteCalibration()
            for name in _CALIBRATION:
                setattr(calibration, name, site["calibration"][name])
            return site | {"calibration": calibration}

    def track(self, model: str, name: str) -> Track | None:
        return next(
            (track for _, track in self._select("model = ? AND name = ?", model, name)), None
        )

    def tracks(self, name: str | None = None) -> list[tuple[str, Track]]:
        """Each track with its model, most lately heard first."""
        return self._select("name = coalesce(?, name) ORDER BY last_seen DESC", name)

    def save(self, model: str, tracks: Iterable[Track], site: dict[str, Any]) -> set[str]:
        """Returns the names that a person has edited meanwhile, whose edits are left standing."""
        calibration = {name: getattr(site["calibration"], name) for name in _CALIBRATION}
        state = json.dumps(site | {"calibration": calibration})
        with self._naming_failures(), self._database as database:
            database.execute("REPLACE INTO sites VALUES (?, ?)", [model, state])
            edited = {name for (name,) in database.execute("SELECT name FROM edits")}
            database.execute("DELETE FROM edits")
            self._new_rows += self._write(
                model, (each for each in tracks if each.name not in edited)
            )
            if self._new_rows > MAX_STORED_TRACKS // 10:
                self._trim()
        return edited

    def edit(self, model: str, name: str, replacement: Track | None) -> None:
        """Replace or forget a track, also under a station that is running."""
        with self._naming_failures(), self._database as database:
            database.execute("DELETE FROM tracks WHERE model = ? AND name = ?", [model, name])
            database.execute("REPLACE INTO edits VALUES (?)", [name])
            self._write(model, [replacement] if replacement else [])

    def close(self) -> None:
        self._database.close()

    def _write(self, model: str, tracks: Iterable[Track]) -> int:
        rows = [
            (
                model,
                *(getattr(track, name) for name in _SCALARS),
                track.current.dimensions,
                track.scatter.astype(_FLOAT).tobytes(),
                *(_packed(getattr(track, name)) for name in _FINGERPRINTS),
            )
            for track in tracks
            if track.current
        ]
        self._database.executemany(f"REPLACE INTO tracks VALUES ({', '.join('?' * 13)})", rows)
        return len(rows)

    def _trim(self) -> None:
        self._new_rows = 0
        if self._database.execute("SELECT count(*) FROM tracks").fetchone()[0] > MAX_STORED_TRACKS:
            self._database.execute(
                "DELETE FROM tracks WHERE rowid IN (SELECT rowid FROM tracks"
                " ORDER BY min(bursts, ?) + last_seen / ? DESC LIMIT -1 OFFSET ?)",
                [WORTH_BURSTS, WORTH_IDLE_S, MAX_STORED_TRACKS * 9 // 10],
            )

    def _select(self, condition: str, *values: str | None) -> list[tuple[str, Track]]:
        found = []
        with self._naming_failures():
            for row in self._database.execute(f"SELECT * FROM tracks WHERE {condition}", values):
                model, *scalars, dimensions, scatter = row[: -len(_FINGERPRINTS)]
                track = Track(*scalars[:2])
                track.finish_enrolling()
                for name, value in zip(_SCALARS, scalars, strict=True):
                    setattr(track, name, value)
                track.scatter = np.frombuffer(scatter, _FLOAT)
                for name, packed in zip(_FINGERPRINTS, row[-len(_FINGERPRINTS) :], strict=True):
                    setattr(track, name, _unpacked(packed, dimensions, len(track.scatter)))
                found.append((model, track))
        return found

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StorageError(f"cannot use the gallery {self.path}: {error}") from error
        except (sqlite3.Error, ValueError, TypeError, KeyError) as error:
            raise StorageError(
                f"the gallery {self.path} is damaged ({error}); move it aside to start a new one"
            ) from error


def _packed(fingerprints: Fingerprints | None) -> bytes | None:
    if fingerprints is None:
        return None
    return np.column_stack([fingerprints.weights, fingerprints.points]).astype(_FLOAT).tobytes()


def _unpacked(packed: bytes | None, dimensions: int, measurements: int) -> Fingerprints | None:
    if packed is None:
        return None
    rows = np.frombuffer(packed, _FLOAT).reshape(-1, 1 + dimensions + measurements)
    return Fingerprints(rows[:, 1:], rows[:, 0], dimensions)

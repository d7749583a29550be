# SPDX-License-Identifier: GPL-3.0-or-later
"""Writing files so that nothing is lost or overwritten unasked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rfosr_gr.core.errors import StorageError


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.is_file() and not overwrite:
        raise StorageError(f"{path} exists; choose another name or pass --overwrite")


def check_output(path: Path, overwrite: bool) -> None:
    """For a file that is written last: fail before the work, and not after it."""
    refuse_existing(path, overwrite)
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else "its folder does not exist"
        raise StorageError(f"cannot write {path}: {cause}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is whole and on disk."""
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}") from error
    finally:
        scratch.unlink(missing_ok=True)

# SPDX-License-Identifier: GPL-3.0-or-later
"""A JSON file whose lists grow in place, and which is whole at every instant.

Each list ends in blank space, and new items are written over it. A kill can end a write only
between pages, so no item straddles one. When the space runs out, a roomier copy takes the file's
place, which keeps the total work linear. The space is really written, so a full disk can fail
only that copy.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from rfosr_gr.core.errors import StorageError
from rfosr_gr.core.files import replacing

_PAGE = 4096
_BLOCK = 1 << 20


@dataclass
class _List:
    offset: int = 0
    used: int = 0
    capacity: int = 0


class GrowingJson:
    """An object of `members`, which may be replaced until the first item comes, and then lists."""

    def __init__(
        self, path: Path, members: dict[str, Any], list_names: tuple[str, ...], max_bytes: int
    ) -> None:
        self._path, self.members, self._max_bytes = path, members, max_bytes
        self._lists = {name: _List() for name in list_names}
        self._file: BinaryIO | None = None
        self.size = 0
        self._rewrite(dict.fromkeys(list_names, 0))

    def extend(self, **items: list[Any]) -> None:
        """Add to every list, in the order given."""
        texts = {name: _laid_out(items[name], self._lists[name].used) for name in items}
        needs = {name: self._lists[name].used + len(text) for name, text in texts.items()}
        if any(need > self._lists[name].capacity for name, need in needs.items()):
            room = self._max_bytes - _PAGE * 2 * (len(needs) + 1)  # less the members and alignment
            growth = min(2, room / sum(needs.values()))
            if growth < 1:
                raise StorageError(
                    f"{self._path} has reached the limit of {self._max_bytes >> 20} MiB;"
                    " go on under another name"
                )
            self._rewrite({name: int(need * growth) for name, need in needs.items()})
        assert self._file
        for name, text in texts.items():
            self._file.seek(self._lists[name].offset + self._lists[name].used)
            self._file.write(text)
            self._file.flush()
            self._lists[name].used = needs[name]

    def close(self) -> None:
        """Drop the blank space, if the disk has room for the copy."""
        assert self._file
        try:
            self._rewrite(None)
        except StorageError:
            os.fsync(self._file.fileno())
        finally:
            self._file.close()

    def _rewrite(self, capacities: dict[str, int] | None) -> None:
        lists = {}
        with replacing(self._path) as scratch, scratch.open("wb") as copy:
            copy.write(json.dumps(self.members, indent=2).removesuffix("\n}").encode())
            for name, old in self._lists.items():
                copy.write(f',\n  "{name}": ['.encode())
                if capacities:
                    copy.write(b" " * (-copy.tell() % _PAGE))
                capacity = capacities[name] if capacities else old.used
                lists[name] = _List(copy.tell(), old.used, capacity)
                for start in range(0, capacity, _BLOCK):
                    block = self._read(old.offset + start, min(_BLOCK, old.used - start))
                    copy.write(block.ljust(min(_BLOCK, capacity - start)))
                copy.write(b"\n  ]")
            copy.write(b"\n}\n")
            size = copy.tell()
        if self._file:
            self._file.close()
        self._file, self._lists, self.size = self._path.open("rb+"), lists, size

    def _read(self, offset: int, count: int) -> bytes:
        return os.pread(self._file.fileno(), count, offset) if self._file and count > 0 else b""


def _laid_out(items: list[Any], used: int) -> bytes:
    """The items' text, for a list that starts on a page and already holds `used` bytes."""
    text = bytearray()
    for item in items:
        separator = ",\n    " if used or text else "\n    "
        line = (separator + json.dumps(item)).encode()
        room = -(used + len(text)) % _PAGE
        text += b" " * room + line if len(line) > room else line
    return bytes(text)

# SPDX-License-Identifier: GPL-3.0-or-later
"""PMT dictionaries in bulk, through their serial form (`pmt_serial_tags.h`).

The `pmt` module crosses into C++ several times for each key. Serialising a whole dictionary crosses
once, and `struct` and NumPy do the rest.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from operator import itemgetter
from struct import Struct
from typing import Any, NamedTuple

import numpy as np
import pmt

from rfosr_gr.core.errors import InputError
from rfosr_gr.core.keys import KEYS, REAL

_TRUE, _FALSE, _SYMBOL, _NULL, _ENTRY = b"\x00", b"\x01", b"\x02", b"\x06", b"\x09\x07"
_INT32, _DOUBLE, _UINT64, _INT64 = b"\x03", b"\x04", b"\x0b", b"\x0d"
_PAIR_OF_NUMBERS = b"\x0c\x00\x00\x00\x02"
_U8, _F32, _F64 = b"\x0a\x00", b"\x0a\x08", b"\x0a\x09"
_VECTOR_HEADER = Struct(">2sI2s")
_NUMBER_CODES = {_INT32: "i", _INT64: "q", _UINT64: "Q", _DOUBLE: "d"}
_VECTOR_KINDS = {_U8: "bytes", _F32: ">f4", _F64: ">f8"}

TIME = np.dtype([("seconds", ">u8"), ("tag", "S1"), ("fraction", ">f8")])

# Symbols are never freed, so only text from a small vocabulary may be one. Other text is bytes.
_SYMBOL_KEYS = ("verdict", "label")
_UNSIGNED_KEYS = ("pdu_num", "start_offset")
_UNIFORM_KEYS = ("sample_rate", "model_id")  # all the bursts of a batch agree in these
_MAX_LAYOUT_SIZES, _LAYOUTS_A_SIZE = 256, 8


def dictionaries_of(columns: dict[str, np.ndarray]) -> list[pmt.pmt_base]:
    """One dictionary a row."""
    entries = [_encoded(_ENTRY + _symbol(name), name, column) for name, column in columns.items()]
    return list(map(pmt.deserialize_str, map(b"".join, zip(*entries, repeat(_NULL)))))


def values_of(name: str, column: np.ndarray) -> list[pmt.pmt_base]:
    return list(map(pmt.deserialize_str, _encoded(b"", name, column)))


def _encoded(prefix: bytes, name: str, column: np.ndarray) -> list[bytes]:
    """The serial form of each value, after the prefix."""
    if column.dtype == object:
        encode, values = _symbol if name in _SYMBOL_KEYS else _bytes, column.tolist()
        encoded = {value: prefix + encode(value) for value in set(values)}
        return list(map(encoded.__getitem__, values))
    if column.dtype == np.bool_:
        return list(map((prefix + _FALSE, prefix + _TRUE).__getitem__, column.tolist()))
    if column.dtype == TIME:
        prefix += _PAIR_OF_NUMBERS + _UINT64
        column = column.copy()
        column["tag"] = _DOUBLE
    elif column.ndim == 2:
        prefix += _vector_header(_F32, column.shape[1])
        column = column.astype(">f4", order="C")
    else:
        tag = _DOUBLE if column.dtype.kind == "f" else _UINT64 if name in _UNSIGNED_KEYS else _INT64
        prefix += tag
        column = column.astype(f">{_NUMBER_CODES[tag]}")
    rows = np.empty((len(column), len(prefix) + column[:1].nbytes), np.uint8)
    rows[:, : len(prefix)] = memoryview(prefix)
    rows[:, len(prefix) :] = column.reshape(len(column), -1).view(np.uint8)
    return rows.view(f"V{rows.shape[1]}").ravel().tolist()


def _items_of(dictionary: pmt.pmt_base) -> Iterator[tuple[pmt.pmt_base, pmt.pmt_base]]:
    while pmt.is_pair(dictionary):
        yield pmt.caar(dictionary), pmt.cdar(dictionary)
        dictionary = pmt.cdr(dictionary)


class Field(NamedTuple):
    """One value in a serial dictionary. Values that are not ours have no name."""

    name: str = ""
    kind: str = ""
    vector_bytes: int = 0  # so that vectors of unequal lengths never share a column

    def column(self, values: Sequence[Any]) -> Any:
        if self.kind in (">f4", ">f8"):
            return np.frombuffer(b"".join(values), self.kind).reshape(len(values), -1)
        if self.kind == "flag":
            return np.frombuffer(bytes(values), np.uint8) == _TRUE[0]
        if KEYS.get(self.name, REAL).missing != "":
            return values
        if self.kind == "integer":
            return [f"{value:06X}" for value in values]
        return [value.decode(errors="backslashreplace") for value in values]


class Layout:
    """Where the values lie in every dictionary that has the same keys, types and sizes."""

    def __init__(self, dictionary: pmt.pmt_base) -> None:
        codes = ">"
        fields: list[Field] = []
        for key, value in _items_of(dictionary):
            name = str(key) if pmt.is_symbol(key) else ""
            if any(field.name == name for field in fields):
                name = ""  # the first entry shadows the rest
            key_size = len(_ENTRY + pmt.serialize_str(key))
            for tag_size, code, field in _describe(name, value):
                codes += f"{key_size + tag_size}s{code}"
                key_size = 0
                fields.append(field)
        self.fields = tuple(fields)
        places = [place for place, field in enumerate(fields) if field.name in _UNIFORM_KEYS]
        self.uniform = itemgetter(*places) if places else lambda _: None
        # Unpacks to keys with their type tags, which never vary, and values, by turns.
        self.unpack = Struct(codes).unpack_from
        self.constants = self.unpack(pmt.serialize_str(dictionary))[::2]


class DictionaryReader:
    """Reads the values of dictionaries, and remembers a bounded number of their layouts."""

    def __init__(self) -> None:
        self._layouts: dict[int, deque[Layout]] = defaultdict(lambda: deque(maxlen=_LAYOUTS_A_SIZE))

    def read(self, dictionary: pmt.pmt_base) -> tuple[Layout, tuple[Any, ...]]:
        try:
            blob = pmt.serialize_str(dictionary)
        except (RuntimeError, ValueError):  # someone's value has no serial form; ours all have
            dictionary = _only_ours(dictionary)
            blob = pmt.serialize_str(dictionary)
        for layout in self._layouts[len(blob)]:
            unpacked = layout.unpack(blob)
            if unpacked[::2] == layout.constants:
                return layout, unpacked[1::2]
        if len(self._layouts) > _MAX_LAYOUT_SIZES:
            self._layouts.clear()
        layout = Layout(dictionary)
        self._layouts[len(blob)].appendleft(layout)
        return layout, layout.unpack(blob)[1::2]


def _is_ours(name: str) -> bool:
    return name in KEYS or name in ("sample_rate", "rx_time")


def _only_ours(dictionary: pmt.pmt_base) -> pmt.pmt_base:
    ours = pmt.make_dict()
    for key, value in reversed(list(_items_of(dictionary))):
        if _is_ours(str(key)):
            ours = pmt.acons(key, value, ours)
    return ours


def _describe(name: str, value: pmt.pmt_base) -> list[tuple[int, str, Field]]:
    """For each part of a value: the size of its type tag, its `struct` code and its field."""
    blob = pmt.serialize_str(value)
    if not _is_ours(name) or blob == _NULL:
        return [(1, f"{len(blob) - 1}s", Field())]
    if name == "rx_time":
        if blob.startswith(_PAIR_OF_NUMBERS):
            seconds, fraction = (pmt.serialize_str(pmt.tuple_ref(value, i))[:1] for i in (0, 1))
            if seconds in _NUMBER_CODES and fraction in _NUMBER_CODES:
                return [
                    (len(_PAIR_OF_NUMBERS) + 1, _NUMBER_CODES[seconds], Field(name, "real")),
                    (1, _NUMBER_CODES[fraction], Field("rx_fraction", "real")),
                ]
        raise InputError("the key rx_time must be a tuple of seconds and fraction")
    tag_size, code, kind = _type_of(blob)
    key = KEYS.get(name, REAL)
    if key.is_vector:
        kinds, expected = [">f4", ">f8"], "an f32vector"
    elif key.dtype is not object:
        kinds, expected = ["real", "integer", "flag"], "a number or a boolean"
    elif key.missing == "":
        kinds, expected = ["bytes", "integer"], "a symbol, an integer or a u8vector of text"
    else:
        kinds, expected = ["bytes"], "a u8vector"
    if kind not in kinds:
        raise InputError(f"the key {name} must be {expected}")
    return [(tag_size, code, Field(name, kind, key.is_vector * (len(blob) - tag_size)))]


def _type_of(blob: bytes) -> tuple[int, str, str]:
    """The size of a serial value's type tag, the `struct` code of the rest, and its kind."""
    tag = blob[:1]
    if tag in (_TRUE, _FALSE):
        return 0, "B", "flag"
    if tag in _NUMBER_CODES:
        return 1, _NUMBER_CODES[tag], "real" if tag == _DOUBLE else "integer"
    if tag == _SYMBOL:
        return 3, f"{len(blob) - 3}s", "bytes"
    return (
        _VECTOR_HEADER.size,
        f"{len(blob) - _VECTOR_HEADER.size}s",
        _VECTOR_KINDS.get(blob[:2], ""),
    )


@lru_cache(1024)
def _symbol(text: str) -> bytes:
    return pmt.serialize_str(pmt.intern(text))


def _bytes(value: str | bytes) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    return _vector_header(_U8, len(data)) + data


def _vector_header(kind: bytes, count: int) -> bytes:
    return _VECTOR_HEADER.pack(kind, count, b"\x01\x00")  # ends with one byte of padding

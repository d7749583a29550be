# SPDX-License-Identifier: GPL-3.0-or-later
"""How I/Q samples are stored as bytes. Full scale is 1 in every format."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rfosr_gr import _kernels
from rfosr_gr.core.errors import InputError

_EXTENSIONS = {
    "cu8": (".cu8", ".u8", ".complex16u"),
    "ci8": (".ci8", ".cs8", ".sc8", ".s8", ".complex16s"),
    "ci16": (".ci16", ".cs16", ".sc16", ".s16", ".complex32s"),
    "cf32": (".cf32", ".fc32", ".32fc", ".cfile", ".complex"),
}
_ALIASES = {suffix[1:]: name for name, suffixes in _EXTENSIONS.items() for suffix in suffixes}
_NAME = re.compile(r"([cr])(f32|f64|[iu](?:8|16|32)|i24)(_le|_be)?")


class SampleFormat(NamedTuple):
    """The type of I and of Q."""

    kind: str  # "f", "i" or "u", as in NumPy
    bits: int
    is_big_endian: bool = False

    @classmethod
    def named(cls, name: str) -> "SampleFormat":
        """From a SigMF datatype, with or without its byte order, or an alias such as cs16."""
        match = _NAME.fullmatch(_ALIASES.get(name.lower(), name.lower()))
        if not match or match[0].endswith("24_be"):
            raise InputError(f"unknown sample format {name!r}; try cu8, ci8, ci16 or cf32")
        if match[1] == "r":
            raise InputError(f"the samples are real-valued ({name}), and I/Q samples are needed")
        bits = int(match[2][1:])
        return cls(match[2][0], bits, match[3] == "_be" and bits > 8)

    @classmethod
    def of_extension(cls, path: Path) -> "SampleFormat | None":
        name = _ALIASES.get(path.suffix[1:].lower())
        return cls.named(name) if name else None

    @property
    def name(self) -> str:
        """The SigMF datatype."""
        order = "" if self.bits == 8 else "_be" if self.is_big_endian else "_le"
        return f"c{self.kind}{self.bits}{order}"

    @property
    def size(self) -> int:
        """Bytes in one complex sample."""
        return self.bits // 4

    def buffer_for(self, samples: np.ndarray) -> np.ndarray:
        """Bytes to read into and then decode to `samples`: their own, if that spares a copy."""
        if self.kind == "f" and np.dtype(self._dtype) == np.float32:
            return samples.view(np.uint8)
        return np.empty(len(samples) * self.size, np.uint8)

    @property
    def _dtype(self) -> str:
        return f"{'>' if self.is_big_endian else '<'}{self.kind}{self.bits // 8}"

    @property
    def _full_scale(self) -> float:
        return 2.0 ** (self.bits - 1)

    def decode(self, raw: np.ndarray, out: np.ndarray) -> int:
        """Convert bytes into the complex64 `out`, and return how many invalid samples became 0."""
        parts = out.view(np.float32)
        if self.kind == "f":
            with np.errstate(over="ignore", invalid="ignore"):
                np.copyto(parts, raw.view(self._dtype))
            return _kernels.zero_invalid(out)
        if self.bits == 24:
            triples = raw.reshape(-1, 3)
            np.add(triples[:, 1:].view("<i2")[:, 0] * np.float32(256), triples[:, 0], out=parts)
        else:
            np.copyto(parts, raw.view(self._dtype))
        if self.kind == "u":
            parts -= np.float32(self._full_scale - 0.5)
        parts *= np.float32(1 / self._full_scale)
        return 0

    def encode(self, samples: np.ndarray) -> np.ndarray:
        """The stored values of complex samples; integers are rounded and clip as an ADC does."""
        parts = np.ascontiguousarray(samples, np.complex64).view(np.float32)
        if self.kind == "f":
            return parts.astype(self._dtype, copy=False)
        if self.bits > 16:
            raise InputError(f"cannot write {self.name}; try cu8, ci8, ci16 or cf32")
        scaled = parts * np.float32(self._full_scale)
        if self.kind == "u":
            scaled += np.float32(self._full_scale - 0.5)
        limits = np.iinfo(self._dtype)
        np.clip(scaled, limits.min, limits.max, out=scaled)
        return np.rint(scaled, out=scaled).astype(self._dtype)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The model file: a zip archive of a JSON manifest, an ONNX network and safetensors weights."""

from __future__ import annotations

import hashlib
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rfosr_gr.core.errors import ModelError
from rfosr_gr.core.files import replacing

FORMAT_VERSION = 1
SHIPPED_ADSB_MODEL = Path(__file__).parent.parent / "models" / "adsb.rfosr"
MAX_MODEL_BYTES = 1 << 30

_MANIFEST, _NETWORK, _WEIGHTS = "manifest.json", "network.onnx", "weights.safetensors"


@dataclass
class Manifest:
    """All that is needed to feed the network and to judge its output."""

    features: dict[str, Any]  # `name`, and that extractor's parameters
    sample_rate: float | None  # None if the features take any rate
    labels: list[str] = field(default_factory=list)  # empty if the model only embeds
    rule: dict[str, Any] = field(default_factory=dict)  # `name`, and that rule's parameters
    calibration: dict[str, Any] = field(default_factory=dict)
    receiver: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)


@dataclass
class Model:
    """The network maps `features` to `embedding`, and may also give `scores` and `spread`."""

    manifest: Manifest
    network: bytes
    weights: bytes

    @property
    def digest(self) -> str:
        """Names the embedding space: fingerprints of different networks cannot be compared."""
        return _sha256(self.network)

    def save(self, path: Path) -> None:
        parts = {_NETWORK: self.network, _WEIGHTS: self.weights}
        manifest = {
            "format_version": FORMAT_VERSION,
            "sha256": {name: _sha256(part) for name, part in parts.items()},
            **asdict(self.manifest),
        }
        parts[_MANIFEST] = json.dumps(manifest, indent=1).encode()
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, part in parts.items():
                archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)

    @classmethod
    def load(cls, path: str | Path | None = None) -> Model:
        """Open a model file; with no path, the shipped ADS-B model."""
        path = Path(path or SHIPPED_ADSB_MODEL)
        try:
            with zipfile.ZipFile(path) as archive:
                return cls._read(archive, path)
        except OSError as error:
            raise ModelError(f"cannot open the model {path}: {error.strerror or error}") from error
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, *_MALFORMED) as error:
            raise ModelError(f"{path} is damaged or is not a model: {error}") from error

    @classmethod
    def _read(cls, archive: zipfile.ZipFile, path: Path) -> Model:
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise ModelError(f"{path} unpacks to more than the limit of 1 GiB")
        manifest = json.loads(archive.read(_MANIFEST))
        if (version := manifest.pop("format_version")) != FORMAT_VERSION:
            raise ModelError(f"{path} has model format {version}; upgrade gr-rfosr to open it")
        hashes = manifest.pop("sha256")
        parts = {name: archive.read(name) for name in (_NETWORK, _WEIGHTS)}
        for name, part in parts.items():
            if _sha256(part) != hashes[name]:
                raise ValueError(f"{name} does not match its hash")
        return cls(Manifest(**manifest), parts[_NETWORK], parts[_WEIGHTS])


_MALFORMED = (ValueError, KeyError, TypeError, AttributeError)


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

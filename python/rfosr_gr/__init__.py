# SPDX-License-Identifier: GPL-3.0-or-later
"""Recognise radio transmitters by their hardware, and raise an alarm when one changes."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that the package imports quickly and without GNU Radio.
_EXPORTS = {
    "embed": "stages.embedding",
    "open_recording": "io.recording",
    "Slicer": "stages.slicer",
    "ModeSFinder": "adsb.finder",
    "Surveillance": "stages.surveillance",
    "burst_slicer": "blocks.burst_slicer",
    "fingerprint_classifier": "blocks.fingerprint_classifier",
    "abnormality_detector": "blocks.abnormality_detector",
    "cusum_detector": "blocks.cusum_detector",
    "adsb_surveillance": "blocks.adsb_surveillance",
    "event_sink": "blocks.event_sink",
    "burst_recorder": "blocks.burst_recorder",
    "qt_tracks": "blocks.qt_tracks",
    "recording_source": "blocks.sources",
    "sky_simulator": "blocks.sources",
    "event_of": "blocks.events",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_EXPORTS)

# SPDX-License-Identifier: GPL-3.0-or-later
"""The slicer's modes, by name."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from rfosr_gr.adsb.finder import ModeSFinder
from rfosr_gr.core.errors import InputError
from rfosr_gr.core.finders import EnergyFinder, PreambleFinder
from rfosr_gr.core.wifi import wifi_finder
from rfosr_gr.stages.slicer import Finder

MODES: dict[str, Callable[..., Finder]] = {
    "mode_s": ModeSFinder,
    "energy": EnergyFinder,
    "preamble": PreambleFinder,
    "wifi": wifi_finder,
}


def finder_for(mode: str = "mode_s", **options: Any) -> Callable[[float], Finder]:
    """What makes the mode's finder for a sample rate. An option of None keeps its default."""
    if mode not in MODES:
        raise InputError(f"unknown mode {mode!r}; choose from {', '.join(MODES)}")
    given = {name: value for name, value in options.items() if value is not None}
    try:
        inspect.signature(MODES[mode]).bind(0.0, **given)
    except TypeError as error:
        raise InputError(f"the {mode} mode does not fit these options: {error}") from error
    return partial(MODES[mode], **given)

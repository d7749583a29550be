# SPDX-License-Identifier: GPL-3.0-or-later
"""Which track a burst speaks for."""

import numpy as np

from rfosr_gr.core.bursts import Bursts

_NON_TRANSPONDER_MARK = "~"
_DF18 = 18
_FIRST_RELAYED_CONTROL_FIELD = 2  # 0 and 1 are a device's own squitters; then TIS-B and ADS-R


def track_names(bursts: Bursts) -> np.ndarray:
    """A DF18 frame has a track apart from the aircraft of its address, or none if relayed."""
    names = bursts["identity"].copy()
    for index, frame in enumerate(bursts["frame"].tolist()):
        if len(frame) == 14 and frame[0] >> 3 == _DF18:
            names[index] = _df18_track(names[index], frame[0] & 7)
    return names


def identity_of(track_name: str) -> str:
    return track_name.removeprefix(_NON_TRANSPONDER_MARK)


def _df18_track(identity: str, control_field: int) -> str:
    is_relayed = control_field >= _FIRST_RELAYED_CONTROL_FIELD
    return "" if is_relayed or not identity else _NON_TRANSPONDER_MARK + identity

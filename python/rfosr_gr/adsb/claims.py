# SPDX-License-Identifier: GPL-3.0-or-later
"""Which track a burst speaks for."""

from rfosr_gr.core.bursts import Bursts

_NON_TRANSPONDER_MARK = "~"
_DF18 = 18
_FIRST_RELAYED_CONTROL_FIELD = 2  # 0 and 1 are a device's own squitters; then TIS-B and ADS-R


def track_names(bursts: Bursts) -> list[str]:
    """A DF18 frame has a track apart from the aircraft of its address, or none if relayed."""
    return [
        _df18_track(identity, frame[0] & 7)
        if len(frame) == 14 and frame[0] >> 3 == _DF18
        else identity
        for identity, frame in zip(
            bursts["identity"].tolist(), bursts["frame"].tolist(), strict=True
        )
    ]


def identity_of(track_name: str) -> str:
    return track_name.removeprefix(_NON_TRANSPONDER_MARK)


def _df18_track(identity: str, control_field: int) -> str:
    is_relayed = control_field >= _FIRST_RELAYED_CONTROL_FIELD
    return "" if is_relayed or not identity else _NON_TRANSPONDER_MARK + identity

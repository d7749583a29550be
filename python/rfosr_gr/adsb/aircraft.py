# SPDX-License-Identifier: GPL-3.0-or-later
"""What an aircraft says of itself, gathered frame by frame. pyModeS reads the fields."""

import math
from typing import Any

from pyModeS import Message, position

Position = tuple[float, float]  # latitude and longitude in degrees

_PAIR_S = 10.0  # the oldest that the other half of a position may be
_TRUST_S = 30.0  # how long a position from a pair serves as the reference for single frames
_SAME_PLACE_DEGREES = 0.01
_LONG_REPLIES = (16, 20, 21)
_DF18_TYPES = {
    0: "adsb_icao_nt",
    1: "adsb_other",
    2: "tisb_icao",
    5: "tisb_other",
    6: "adsr_icao",
}
_ON_GROUND = {0: False, 1: True, 2: False, 3: True}  # by flight status
_NAMES = {"groundspeed": "gs", "track": "track", "squawk": "squawk"}


def has_icao_address(frame: bytes) -> bool:
    """False for the DF18 frames whose address is anonymous or a ground station's track number."""
    if frame[0] >> 3 != 18:
        return True
    control, code = frame[0] & 7, frame[4] >> 3
    if control in (2, 6):  # rebroadcasts carry the IMF flag, in a place set by the type code
        bit = 21 if 5 <= code <= 8 else 9 if code == 19 else 8 if 9 <= code <= 22 else None
        return bit is None or not int.from_bytes(frame[4:11]) >> (56 - bit) & 1
    return control == 0


def read_frame(frame: bytes) -> dict[str, Any]:
    """The fields of a frame under pyModeS's names, Comm-B registers aside."""
    form = frame[0] >> 3
    if form in _LONG_REPLIES:
        # These begin like DF0, 4 and 5, and guessing their registers is slow.
        return Message(bytes([frame[0] & 0x7F]) + frame[1:7]).decode() | {"df": form}
    if form == 11 or (form == 18 and frame[0] & 7 not in _DF18_TYPES):
        return {"df": form}
    return Message(frame).decode()


def is_on_ground(fields: dict[str, Any]) -> bool | None:
    if "cpr_format" in fields:
        return fields["bds"] == "0,6"
    if "vertical_status" in fields:
        return fields["vertical_status"] == "on-ground"
    return _ON_GROUND.get(fields.get("flight_status", -1))


class Aircraft:
    """`known` holds the latest values under the names of `aircraft.json`."""

    def __init__(self, site: Position | None = None) -> None:
        self.known: dict[str, Any] = {"type": "mode_s"}
        self.position: Position | None = None
        self.position_t = -math.inf
        self._site = site
        self._paired_t = -math.inf
        self._halves: dict[int, tuple[float, int, int]] = {}

    def update(self, frame: bytes, t: float) -> dict[str, Any]:
        """Take a frame in, and give its fields, with `position` if it completes one."""
        fields = read_frame(frame)
        place = self._locate(fields, t) if "cpr_format" in fields else None
        if place and abs(place[0]) <= 90:
            fields["position"] = self.position = place[0], math.remainder(place[1], 360)
            self.position_t = t
        self._remember(frame, fields)
        return fields

    def _remember(self, frame: bytes, fields: dict[str, Any]) -> None:
        known = self.known
        if fields["df"] == 17:
            known["type"] = "adsb_icao"
        elif fields["df"] == 18:
            known["type"] = _DF18_TYPES.get(frame[0] & 7, "other")
        for field, name in _NAMES.items():
            if fields.get(field) is not None:
                known[name] = fields[field]
        if is_on_ground(fields):
            known["alt_baro"] = "ground"
        elif fields.get("altitude") is not None:
            is_gnss = fields.get("typecode", 0) >= 20
            known["alt_geom" if is_gnss else "alt_baro"] = fields["altitude"]
        if fields.get("vertical_rate") is not None:
            is_baro = fields["vr_source"] == "BARO"
            known["baro_rate" if is_baro else "geom_rate"] = fields["vertical_rate"]
        if fields.get("callsign"):
            known["flight"] = fields["callsign"].ljust(8)
            known["category"] = f"{'DCBA'[fields['typecode'] - 1]}{fields['category']}"

    def _locate(self, fields: dict[str, Any], t: float) -> Position | None:
        half = fields["cpr_format"], fields["cpr_lat"], fields["cpr_lon"]
        if is_on_ground(fields):
            reference = self.position or self._site
            return reference and position.surface_position_with_ref(*half, *reference)
        self._halves[half[0]] = (t, *half[1:])
        paired = self._pair(t, even_is_newer=half[0] == 0)
        if self.position is None or t - self._paired_t > _TRUST_S:
            nearby = paired
        else:
            # A pair may be two transmitters' halves, so it only confirms a position in use.
            nearby = position.airborne_position_with_ref(*half, *self.position)
        if paired and nearby and math.dist(paired, nearby) < _SAME_PLACE_DEGREES:
            self._paired_t = t
        return nearby

    def _pair(self, t: float, even_is_newer: bool) -> Position | None:
        if len(self._halves) < 2:
            return None
        (even_t, *even), (odd_t, *odd) = self._halves[0], self._halves[1]
        if t - min(even_t, odd_t) > _PAIR_S:
            return None
        return position.airborne_position_pair(*even, *odd, even_is_newer=even_is_newer)

# SPDX-License-Identifier: GPL-3.0-or-later
"""Aircraft on straight tracks, and the Mode S frames that describe them."""

from __future__ import annotations

import math
import string
from dataclasses import dataclass, replace

from numpy.random import Generator

from rfosr_gr import _kernels

POSITION, VELOCITY, IDENTIFICATION, STATUS, ALL_CALL, REPLY = range(6)
SQUITTER_PERIODS_S = {POSITION: 0.5, VELOCITY: 0.5, IDENTIFICATION: 5.0, STATUS: 2.5, ALL_CALL: 1.0}

OWN_HEADER = 17 << 3 | 5  # DF17, from an airborne transponder
TIS_B_HEADER = 18 << 3 | 2
_SITE_LATITUDE, _SITE_LONGITUDE = 50.0, 8.0
_LONGEST_LEG_S = 7200  # then a flight starts again, well short of the pole


def with_parity(body: int, bits: int, overlay: int = 0) -> bytes:
    """A frame of `bits` bits from all but its last 24; `overlay` is XORed into the parity."""
    parity = _kernels.mode_s_syndrome((body << 24).to_bytes(bits // 8))
    return (body << 24 | parity ^ overlay).to_bytes(bits // 8)


@dataclass
class Flight:
    address: int
    callsign: str
    latitude: float
    longitude: float
    altitude_ft: int
    east_kt: int
    north_kt: int
    header: int = OWN_HEADER

    @classmethod
    def draw(cls, rng: Generator, address: int) -> Flight:
        heading, speed_kt = rng.uniform(0, 2 * math.pi), rng.uniform(150, 500)
        airline = "".join(rng.choice(list(string.ascii_uppercase), 3))
        return cls(
            address,
            f"{airline}{rng.integers(10, 9999)}",
            _SITE_LATITUDE + rng.uniform(-1.2, 1.2),
            _SITE_LONGITUDE + rng.uniform(-1.9, 1.9),
            int(rng.integers(30, 410)) * 100,
            round(speed_kt * math.sin(heading)),
            round(speed_kt * math.cos(heading)),
        )

    def frame(self, kind: int, age_s: float, chance: int) -> bytes:
        """The frame of one kind at this age of the flight. `chance` is 63 random bits."""
        if kind == ALL_CALL:
            return with_parity((11 << 3 | 5) << 24 | self.address, 56)
        if kind == REPLY:
            return self._reply(chance)
        if kind == POSITION:
            message = self._position(age_s, is_odd=chance & 1)
        elif kind == VELOCITY:
            east, north = (
                (knots < 0) << 10 | abs(knots) + 1 for knots in (self.east_kt, self.north_kt)
            )
            message = 19 << 51 | 1 << 48 | 2 << 43 | east << 32 | north << 21 | 1 << 10 | 5
        elif kind == IDENTIFICATION:
            message = (4 << 3 | 3) << 48 | self._letters()
        else:
            message = 31 << 51 | 0x3000 << 32 | 0x0200 << 16 | 2 << 13 | 9 << 8 | 0xB8
        return with_parity((self.header << 24 | self.address) << 56 | message, 112)

    def after(self, age_s: float) -> Flight:
        latitude, longitude = self._place(age_s)
        return replace(self, latitude=latitude, longitude=longitude)

    def _place(self, age_s: float) -> tuple[float, float]:
        degrees_per_knot = age_s % _LONGEST_LEG_S / 3600 / 60
        east = self.east_kt * degrees_per_knot / math.cos(math.radians(self.latitude))
        return self.latitude + self.north_kt * degrees_per_knot, self.longitude + east

    def _letters(self) -> int:
        return sum(
            (ord(letter) & 63) << 42 - 6 * n for n, letter in enumerate(self.callsign.ljust(8))
        )

    def _position(self, age_s: float, is_odd: int) -> int:
        """Compact position reporting, as in RTCA DO-260B."""
        latitude, longitude = self._place(age_s)
        zone_height = 360 / (60 - is_odd)
        steps_north = round(latitude / zone_height * 2**17)
        sent_latitude = math.radians(steps_north * zone_height / 2**17)
        zones = int(
            2 * math.pi / math.acos(1 - (1 - math.cos(math.pi / 30)) / math.cos(sent_latitude) ** 2)
        )
        steps_east = round(longitude / 360 * max(zones - is_odd, 1) * 2**17)
        steps_up = (self.altitude_ft + 1000) // 25
        altitude = steps_up >> 4 << 5 | 1 << 4 | steps_up & 15
        return (
            11 << 51
            | altitude << 36
            | is_odd << 34
            | steps_north % 2**17 << 17
            | steps_east % 2**17
        )

    def _reply(self, chance: int) -> bytes:
        downlink_format = (0, 0, 4, 4, 5, 16, 20, 21)[chance & 7]
        steps_up = (self.altitude_ft + 1000) // 25
        altitude = steps_up >> 5 << 7 | (steps_up >> 4 & 1) << 5 | 1 << 4 | steps_up & 15
        squawk = self.address & 0b1_1101_1011_1110  # no digit is 7, so never an emergency
        body = downlink_format << 27 | (squawk if downlink_format in (5, 21) else altitude)
        if downlink_format < 16:
            return with_parity(body, 56, self.address)
        return with_parity(body << 56 | 0x20 << 48 | self._letters(), 112, self.address)

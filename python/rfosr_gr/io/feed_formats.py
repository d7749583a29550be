# SPDX-License-Identifier: GPL-3.0-or-later
"""Mode S frames in the forms that other decoders and map programs exchange."""

from datetime import UTC, datetime
from typing import Any

from rfosr_gr.adsb.aircraft import is_on_ground

BEAST_HEARTBEAT = b"\x1a1" + bytes(9)
AVR_HEARTBEAT = b"*0000;\n"
SBS_HEARTBEAT = b"\r\n"

_BEAST_CLOCK_HZ = 12e6
_BEAST_STAMP_S = 64e-6  # the end of bit 56, for long frames too
_SBS_TYPE_OF_FORMAT = {4: 5, 20: 5, 5: 6, 21: 6, 0: 7, 16: 7, 11: 8}
_SBS_TYPE_OF_CODE = dict(enumerate([1] * 4 + [2] * 4 + [3] * 10 + [4], start=1))
_EMERGENCY_SQUAWKS = ("7500", "7600", "7700")


def beast(frame: bytes, t: float, pwr_db: float) -> bytes:
    ticks = round((t + _BEAST_STAMP_S) * _BEAST_CLOCK_HZ) % (1 << 48)
    level = min(max(round(255 * 10 ** (pwr_db / 20)), 1), 255)
    body = ticks.to_bytes(6) + bytes([level]) + frame
    return (b"\x1a2" if len(frame) == 7 else b"\x1a3") + body.replace(b"\x1a", b"\x1a\x1a")


def avr(frame: bytes) -> bytes:
    return f"*{frame.hex().upper()};\n".encode()


def sbs_time(unix: float) -> str:
    return f"{datetime.fromtimestamp(unix, UTC):%Y/%m/%d,%H:%M:%S.%f}"[:-3]


def sbs(address: str, fields: dict[str, Any], received: str, sent: str) -> bytes:
    """The SBS-1 line for fields from `Aircraft.update`; empty for a frame that has none."""
    kind = _SBS_TYPE_OF_FORMAT.get(fields["df"]) or _SBS_TYPE_OF_CODE.get(fields.get("typecode", 0))
    if kind is None:
        return b""
    latitude, longitude = fields.get("position", (None, None))
    squawk, status = fields.get("squawk"), fields.get("flight_status")
    values = [
        fields.get("callsign", ""),
        *(_number(fields.get(name)) for name in ("altitude", "groundspeed", "track")),
        _number(latitude, 6),
        _number(longitude, 6),
        _number(fields.get("vertical_rate")),
        squawk or "",
        _flag(None if status is None else status in (2, 3, 4)),
        _flag(None if squawk is None else squawk in _EMERGENCY_SQUAWKS),
        _flag(None if status is None else status in (4, 5)),
        _flag(is_on_ground(fields)),
    ]
    return f"MSG,{kind},1,1,{address},1,{received},{sent},{','.join(values)}\r\n".encode()


def _number(value: float | None, decimals: int = 0) -> str:
    return "" if value is None else f"{value:.{decimals}f}"


def _flag(value: bool | None) -> str:
    return {True: "-1", False: "0", None: ""}[value]

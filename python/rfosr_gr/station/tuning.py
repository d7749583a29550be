# SPDX-License-Identifier: GPL-3.0-or-later
"""Which radio a name means, and settings for it that keep fingerprints steady."""

import math
from dataclasses import dataclass

from rfosr_gr.core.errors import InputError

MODE_S_HZ = 1090e6
UHD, SOAPY = "uhd", "soapy"

# UHD without a type, and SoapySDR without a driver, search the network.
_NAMES: dict[str, tuple[str, dict[str, str]]] = {
    "b210": (UHD, {"type": "b200"}),
    "uhd": (UHD, {"type": "b200"}),
    "rtlsdr": (SOAPY, {"driver": "rtlsdr"}),
    "airspy": (SOAPY, {"driver": "airspy"}),
    "hackrf": (SOAPY, {"driver": "hackrf"}),
    "soapy": (SOAPY, {}),
}
_USUAL_RATE = 8e6
_DRIVER_RATES = {"rtlsdr": 2.4e6, "airspy": 10e6}
_B200_MAX_CLOCK_HZ = _B200_MAX_BANDWIDTH_HZ = 56e6
_B200_USB_FRAMES = 1024  # 8 MB: half of Linux's usual limit, and a quarter second at 8 MS/s


@dataclass(frozen=True)
class Tuning:
    """What is asked of a radio. A setting left as None is the radio's own choice."""

    library: str
    arguments: dict[str, str]
    sample_rate: float
    frequency: float
    gain: float | None = None
    antenna: str | None = None

    @property
    def kind(self) -> str:
        return self.arguments["type" if self.library == UHD else "driver"]

    @property
    def address(self) -> str:
        arguments = self.arguments
        if self.kind == "b200":
            clock = f"{b200_clock(self.sample_rate):.0f}"
            arguments = {"master_clock_rate": clock, "num_recv_frames": str(_B200_USB_FRAMES)}
            arguments |= self.arguments
        return ",".join(f"{key}={value}" for key, value in arguments.items())


def is_radio(source: str) -> bool:
    return source.partition(":")[0].lower() in _NAMES


def tuning_for(
    source: str,
    rate: float | None = None,
    frequency: float | None = None,
    gain: float | None = None,
    antenna: str | None = None,
) -> Tuning:
    """`source` is a radio's name, then perhaps a colon and its device arguments."""
    name, _, written = source.partition(":")
    library, usual = _NAMES[name.lower()]
    pairs = [pair.partition("=") for pair in written.split(",") if pair.strip()]
    arguments = usual | {key.strip(): value.strip() for key, _, value in pairs}
    if not all(arguments.values()):
        raise InputError(f"write the radio as {name}:KEY=VALUE,KEY=VALUE, not as {source}")
    if library == SOAPY and "driver" not in arguments:
        raise InputError("name the SoapySDR driver, as in soapy:driver=rtlsdr")
    for option, value in (("--rate", rate), ("--frequency", frequency)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{option} must be a positive number of hertz, not {value:g}")
    rate = rate or _DRIVER_RATES.get(arguments.get("driver", ""), _USUAL_RATE)
    return Tuning(library, arguments, rate, frequency or MODE_S_HZ, gain, antenna)


def b200_clock(sample_rate: float) -> float:
    """The highest clock that is the rate times a power of two, which decimates without droop."""
    return sample_rate * 2 ** min(max(int(math.log2(_B200_MAX_CLOCK_HZ / sample_rate)), 0), 8)


def lo_offset(sample_rate: float, clock: float) -> float:
    """Moves the DC spike out of the band, or as far as the clock's flat four fifths allow."""
    return max(min(0.75 * sample_rate, 0.4 * clock - sample_rate / 2), 0.0)


def analog_bandwidth(sample_rate: float, offset: float) -> float:
    return min(sample_rate + 2 * offset, _B200_MAX_BANDWIDTH_HZ)

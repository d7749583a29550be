# SPDX-License-Identifier: GPL-3.0-or-later
"""Opening a radio's GNU Radio source, and reading back the settings that it took."""

import time
from typing import Any

from rfosr_gr.core.errors import RadioError
from rfosr_gr.station.tuning import UHD, Tuning, analog_bandwidth, lo_offset

_USUAL_GAIN_SHARE = 2 / 3  # of the radio's range: 51 dB on a B210
_LOCK_TIMEOUT_S = 1.0


def open_device(tuning: Tuning) -> tuple[Any, dict[str, Any]]:
    """The source block and its settings. Gain is always fixed: an AGC would move fingerprints."""
    device, settings = _open_uhd(tuning) if tuning.library == UHD else _open_soapy(tuning)
    if abs(settings["frequency"] - tuning.frequency) > settings["sample_rate"] / 100:
        raise RadioError(
            f"it tuned to {settings['frequency'] / 1e6:g} MHz, not {tuning.frequency / 1e6:g}"
        )
    return device, {"radio": tuning.kind, **settings}


def _open_uhd(tuning: Tuning) -> tuple[Any, dict[str, Any]]:
    from gnuradio import uhd

    stream = uhd.stream_args(cpu_format="fc32", otw_format="sc16", channels=[0])
    try:
        device = uhd.usrp_source(tuning.address, stream)
    except RuntimeError as error:
        if "No devices found" not in str(error):
            raise
        raise RadioError(f"UHD finds no device of type {tuning.kind}") from error
    device.set_samp_rate(tuning.sample_rate)
    rate, clock = device.get_samp_rate(), device.get_clock_rate()
    offset = lo_offset(rate, clock)
    if tuning.antenna:
        device.set_antenna(tuning.antenna, 0)
    if tuning.kind == "b200":
        device.set_rx_agc(False, 0)
        device.set_auto_dc_offset(True, 0)
        device.set_auto_iq_balance(True, 0)
    device.set_bandwidth(analog_bandwidth(rate, offset), 0)
    device.set_center_freq(uhd.tune_request(tuning.frequency, offset), 0)
    gains = device.get_gain_range(0)
    device.set_gain(_gain(tuning, gains.start(), gains.stop()), 0)
    deadline = time.monotonic() + _LOCK_TIMEOUT_S
    while (
        "lo_locked" in device.get_sensor_names(0) and not device.get_sensor("lo_locked").to_bool()
    ):
        if time.monotonic() > deadline:
            raise RadioError("its oscillator does not lock")
        time.sleep(0.01)
    return device, {
        "sample_rate": rate,
        "frequency": device.get_center_freq(0),
        "clock": clock,
        "lo_offset": offset,
        **_front_end(device),
    }


def _open_soapy(tuning: Tuning) -> tuple[Any, dict[str, Any]]:
    from gnuradio import soapy

    try:
        device = soapy.source(tuning.address, "fc32", 1, "", "", [""], [""])
    except RuntimeError as error:
        if "no match" not in str(error):
            raise
        raise RadioError(f"SoapySDR has no {tuning.kind} module, or finds no device") from error
    device.set_sample_rate(0, tuning.sample_rate)
    if tuning.antenna:
        device.set_antenna(0, tuning.antenna)
    if device.has_gain_mode(0):
        device.set_gain_mode(0, False)
    device.set_frequency(0, tuning.frequency)
    gains = device.get_gain_range(0)
    device.set_gain(0, _gain(tuning, gains.minimum(), gains.maximum()))
    return device, {
        "sample_rate": device.get_sample_rate(0),
        "frequency": device.get_frequency(0),
        **_front_end(device),
    }


def _front_end(device: Any) -> dict[str, Any]:
    return {
        "gain": device.get_gain(0),
        "bandwidth": device.get_bandwidth(0),
        "antenna": device.get_antenna(0),
    }


def _gain(tuning: Tuning, lowest: float, highest: float) -> float:
    if tuning.gain is None:
        return round(lowest + _USUAL_GAIN_SHARE * (highest - lowest))
    if not lowest <= tuning.gain <= highest:
        raise RadioError(f"its gain runs from {lowest:g} to {highest:g} dB, not {tuning.gain:g}")
    return tuning.gain

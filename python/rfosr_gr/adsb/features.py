# SPDX-License-Identifier: GPL-3.0-or-later
"""What a Mode S burst shows of its transmitter once the data are taken out."""

import numpy as np

from rfosr_gr import _kernels
from rfosr_gr.adsb.finder import check_rate
from rfosr_gr.core.bursts import Bursts

_HALF = [(name, "f4") for name in ("carrier_khz", "bow_rad", "wander_rad", "level", "level_slope")]

FEATURES = np.dtype(
    [
        *[(name, "f4") for name in ("is_measured", "is_long", "samples_per_chip")],
        *[(name, "f4") for name in ("sampling_phase", "noise", "unevenness", "in_pulse_khz")],
        ("coherence", "f4", 3),
        *[(f"{name}_scatter", "f4") for name in ("phase", "level", "timing", "width")],
        *[(name, "f4") for name in ("clock_slip", "preamble_level", "level_after_rest")],
        ("phase_steps", "c8", 4),
        ("step_excess", "c8", 2),
        ("halves", _HALF, 2),
        ("single_pulse", "c8", 12),
        ("double_pulse", "c8", 16),
    ]
)
"""One row of features: the layout of `Measurements` in pulse_meter.h, which explains each."""

MEASUREMENTS = (
    "carrier_khz",
    "in_pulse_khz",
    "coherence",
    "phase_bow_rad",
    "droop_db",
    "pulse_width_ns",
    "pulse_tilt",
    "edge_level",
)
"""The first values of the `measurements` column, which is for people. The mean pulse follows."""

_POINT_US = 0.125
_PULSE_TIMES_US = (np.arange(12) - 3.5) * _POINT_US


def mode_s_features(bursts: Bursts) -> np.ndarray:
    """The network's input. Also adds `measurements`, which are NaN for a burst with no frame."""
    check_rate(bursts.sample_rate)
    meter = _kernels.PulseMeter(bursts.sample_rate)
    features = meter.measure(bursts.samples, bursts.bounds, bursts["frame"].tolist())
    bursts["measurements"] = _measurements(features.view(FEATURES)[:, 0])
    return features


def pulse_of(measurements: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Time in µs from the leading edge, envelope and phase in radians of the mean lone pulse."""
    real, imaginary = np.reshape(measurements[len(MEASUREMENTS) :], (-1, 2)).T
    pulse = real + 1j * imaginary
    in_pulse_mhz = measurements[MEASUREMENTS.index("in_pulse_khz")] / 1e3
    rotation = 2 * np.pi * in_pulse_mhz * (_PULSE_TIMES_US - 0.25)
    return _PULSE_TIMES_US, np.abs(pulse), np.angle(pulse) + rotation


def _measurements(features: np.ndarray) -> np.ndarray:
    first_half = features["halves"][:, 0]
    pulse = features["single_pulse"]
    envelope = np.abs(pulse)
    top = envelope[:, 5] + envelope[:, 6] + 1e-9
    rows = np.empty((len(features), len(MEASUREMENTS) + 2 * pulse.shape[1]), np.float32)
    rows[:, : len(MEASUREMENTS)].T[:] = (
        first_half["carrier_khz"],
        features["in_pulse_khz"],
        features["coherence"][:, 1],
        first_half["bow_rad"],
        -20 / np.log(10) * first_half["level_slope"],
        2e3 * _POINT_US * envelope[:, 2:10].sum(axis=1) / top,
        2 * (envelope[:, 6] - envelope[:, 5]) / top,
        (envelope[:, 4] + envelope[:, 7]) / top,
    )
    rows[:, len(MEASUREMENTS) :] = pulse.view(np.float32)
    rows[features["is_measured"] == 0] = np.nan
    return rows

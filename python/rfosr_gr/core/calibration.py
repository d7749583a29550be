# SPDX-License-Identifier: GPL-3.0-or-later
"""From a burst's distance to graded evidence, calibrated on the site's own traffic.

Distances are compared as the log of their ratio to what is expected. The model gives each burst's
expected distance; the site corrects it by SNR, and each track corrects it for itself.
"""

import math
from dataclasses import dataclass, field

SNR_BINS = 12
SNR_BIN_DB = 4
SETTLED_BURSTS = 30  # learnt since a track was enrolled, or last silent

_LEAST_CUT_OFF = 1.3  # set on simulated tracks, so that echoes which last for seconds stay below
_MOST_CUT_OFF = 2.6
_ABNORMAL_SHARE = 0.005  # of honest bursts; where more are, the cut-off rises
_ROUGHER_SHARE = 0.25  # of the site's bursts lie further out than the corrected expectation
_CORRECTION_RANGE = (-1.0, 1.5)
_STEP = 0.01

# A spoofer may send only some of a track's bursts, so a sound burst says little against one; and
# any burst may be damaged unnoticed, so none says very much for one.
_SPOOFED_SHARE = 0.35
_LOG_ODDS_AT_CUT_OFF, _LOG_ODDS_SLOPE, _MOST_LOG_ODDS = 1.2, 5.0, 4.1


def evidence_for(excess: float) -> float:
    """The log-likelihood ratio of a burst whose log ratio lies `excess` above the cut-off."""
    log_odds = min(_LOG_ODDS_AT_CUT_OFF + _LOG_ODDS_SLOPE * excess, _MOST_LOG_ODDS)
    return math.log(1 - _SPOOFED_SHARE + _SPOOFED_SHARE * math.exp(log_odds))


@dataclass
class SiteCalibration:
    """Running quantiles, by SNR, of the log ratios of tracks that are not suspect."""

    corrections: list[float] = field(default_factory=lambda: [0.0] * SNR_BINS)
    cut_offs: list[float] = field(default_factory=lambda: [_LEAST_CUT_OFF] * SNR_BINS)

    def factor(self, snr_bin: int, experience: int) -> float:
        """On the model's expected distance, which allows for a new channel. A calm site may ask for
        less, but only of a track that has been followed for a while.
        """
        correction = self.corrections[snr_bin]
        return math.exp(max(correction, correction * min(experience / SETTLED_BURSTS, 1)))

    def observe(self, snr_bin: int, site_log_ratio: float, track_log_ratio: float) -> None:
        correction, cut_off = self.corrections[snr_bin], self.cut_offs[snr_bin]
        correction += _STEP * ((site_log_ratio > 0) - _ROUGHER_SHARE)
        if _CORRECTION_RANGE[0] < correction < _CORRECTION_RANGE[1]:
            self.corrections[snr_bin] = correction
        if track_log_ratio > cut_off:
            self.cut_offs[snr_bin] = min(cut_off + 2 * _STEP, _MOST_CUT_OFF)
        elif cut_off > _LEAST_CUT_OFF:
            self.cut_offs[snr_bin] = cut_off - 2 * _STEP * _ABNORMAL_SHARE

// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/calibration.h>

#include <algorithm>
#include <cmath>

namespace rfosr {
namespace {

constexpr double snr_bin_db = 4;
// The least is set on simulated tracks, so that echoes which last for seconds stay below it.
constexpr double least_cut_off = 1.3, most_cut_off = 2.6;
constexpr double abnormal_share = 0.005; // of honest bursts; where more are, the cut-off rises
constexpr double rougher_share = 0.25;   // of bursts lie beyond the corrected expectation
constexpr double least_correction = -1.0, most_correction = 1.5;
constexpr double step = 0.01;

// A spoofer may send only some of a track's bursts, so a sound burst says little against one; and
// any burst may be damaged unnoticed, so none says very much for one.
constexpr double spoofed_share = 0.35;
constexpr double log_odds_at_cut_off = 1.2, log_odds_slope = 5.0, most_log_odds = 4.1;

} // namespace

int snr_bin(double snr_db)
{
    return int(std::fmax(std::fmin(snr_db / snr_bin_db, snr_bins - 1), 0));
}

double evidence_for(double excess)
{
    const double log_odds = std::min(log_odds_at_cut_off + log_odds_slope * excess, most_log_odds);
    return std::log(1 - spoofed_share + spoofed_share * std::exp(log_odds));
}

SiteCalibration::SiteCalibration() { cut_offs.fill(least_cut_off); }

double SiteCalibration::factor(int bin, int experience) const
{
    const double settled = std::min(double(experience) / settled_bursts, 1.0);
    return std::exp(std::max(corrections[bin], corrections[bin] * settled));
}

void SiteCalibration::observe(int bin, double site_log_ratio, double track_log_ratio)
{
    const double correction = corrections[bin] + step * ((site_log_ratio > 0) - rougher_share);
    if (correction > least_correction && correction < most_correction)
        corrections[bin] = correction;
    if (track_log_ratio > cut_offs[bin])
        cut_offs[bin] = std::min(cut_offs[bin] + 2 * step, most_cut_off);
    else if (cut_offs[bin] > least_cut_off)
        cut_offs[bin] -= 2 * step * abnormal_share;
}

} // namespace rfosr

// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>

// From a burst's distance to graded evidence, calibrated on the site's own traffic.
//
// Distances are compared as the log of their ratio to what is expected. The model gives each
// burst's expected distance; the site corrects it by SNR, and each track corrects it for itself.
namespace rfosr {

constexpr int snr_bins = 12;
constexpr int settled_bursts = 30; // learnt since a track was enrolled, or last silent

// An SNR that is not known counts as the best.
int snr_bin(double snr_db);

// The log-likelihood ratio of a burst whose log ratio lies `excess` above the cut-off.
double evidence_for(double excess);

// Running quantiles, by SNR, of the log ratios of tracks that are not suspect.
struct SiteCalibration {
    SiteCalibration();

    // On the model's expected distance, which allows for a new channel. A calm site may ask for
    // less, but only of a track that has been followed for a while.
    double factor(int bin, int experience) const;

    void observe(int bin, double site_log_ratio, double track_log_ratio);

    std::array<double, snr_bins> corrections{}, cut_offs;
};

} // namespace rfosr

// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/mode_s.h>
#include <rfosr/simd.h>

#include <vector>

// Positions are in samples, and sample n covers the span from n to n + 1.
namespace rfosr::mode_s {

// Throws std::invalid_argument for a rate outside the supported range.
double samples_per_chip(double sample_rate);

// The matched filter of one chip, at any rate and any fractional position.
class ChipFilter {
public:
    // Removes `offset`, and then a rotation of `turn` radians a sample.
    void load(const Sample* samples, int count, Sample offset, float turn = 0);

    // The means of `count` adjoining spans. Samples that were not loaded count as zero.
    void read(double start, double width, int count, Sample* means) const;

private:
    std::vector<Sample> d_sums;
};

void magnitudes(const Sample* values, int count, float* out);

// The sum of values[n + lag] * conj(values[n]).
Sample autocorrelation(const Sample* values, int count, int lag);

// Removes a rotation of `turn` radians a value.
void derotate(Sample* values, int count, float turn);

// The carrier, in radians a chip, of chips that are zero where the transmitter is off.
float carrier_turn(const Sample* chips, int count);

// Each chip's phasor as the weighted chips of nearby bits predict it, at unit length.
void track_carrier(const PerChip<Sample>& weighted, int count, PerChip<Sample>& phasors);

// Chips by which the pulses lie later than assumed. `levels` is the matched filter's magnitude at
// every half chip from the start of the preamble, and is read one place beyond the frame.
float lateness(const float* levels, const Frame& frame);

// Decides each bit by its stronger chip, on the same half-chip levels.
Frame stronger_chips(const float* levels, int bits);

} // namespace rfosr::mode_s

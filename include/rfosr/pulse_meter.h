// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/chips.h>
#include <rfosr/resampler.h>

namespace rfosr::mode_s {

// Every burst is measured on the same grid, whatever rate it came at.
constexpr int points_per_chip = 4;
constexpr int skirt = points_per_chip; // points kept each side of a pulse
constexpr int single_points = points_per_chip + 2 * skirt,
              double_points = single_points + points_per_chip;

// One stretch of 56 bits. A short frame has only the first, and zeros for the second.
struct HalfFrame {
    // The bits fix it only to a multiple of 1 MHz. This is the one nearest to in_pulse_khz.
    float carrier_khz;
    float bow_rad;     // phase at the ends, over that at the middle
    float wander_rad;  // what a parabola leaves unexplained
    float level;       // relative to the first half
    float level_slope; // across the half
};

// A row of floats. Levels are relative to the mean pulse; nothing depends on the absolute level.
struct Measurements {
    float is_measured; // 0 if the burst held no frame, and then all else is 0 too
    float is_long;
    float samples_per_chip;
    float sampling_phase; // of the preamble, in samples
    float noise;          // root mean square, between pulses
    float unevenness;     // the worst eighth's misfit, over the typical one's
    float in_pulse_khz;
    std::array<float, 3> coherence; // with the next, the third and the eighth pulse
    float phase_scatter;            // from pulse to pulse, as are the next three
    float level_scatter;
    float timing_scatter;
    float width_scatter;
    float clock_slip;
    float preamble_level;
    float level_after_rest; // after a long gap, less that after a short one
    // The mean turn of phase to the next pulse: from a single one over a short and a long gap, then
    // from a double one. Many oscillators are pulled by each pulse, so that the four differ.
    std::array<Sample, 4> phase_steps;
    std::array<Sample, 2> step_excess; // between steps of equal duration, so free of the carrier
    std::array<HalfFrame, 2> halves;
    std::array<Sample, single_points> single_pulse; // the mean shape, less the in-pulse rotation
    std::array<Sample, double_points> double_pulse;
};

struct Alignment {
    Frame frame;
    double start; // of the preamble, in samples
    Sample offset;
};

// Measures what a burst shows of its transmitter. The bits only say where the pulses are.
class PulseMeter {
public:
    explicit PulseMeter(double sample_rate);

    // The preamble must start within 16 µs. If `frame` has no bits they are demodulated here,
    // with no regard to parity.
    Measurements measure(const Sample* samples, int count, const Frame& frame);

private:
    double d_chip_width;
    ChipFilter d_filter;
    Resampler d_resampler;
};

Alignment align(ChipFilter& filter, double chip_width, const Sample* samples, int count,
                const Frame& frame);

} // namespace rfosr::mode_s

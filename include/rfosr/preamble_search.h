// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/chips.h>

// The part of the Mode S slicer that touches every sample. It works at half-chip steps (4 MS/s)
// whatever the sample rate.
namespace rfosr::mode_s {

// The means of `count` adjoining spans of `width` samples, the first of which begins at `start`.
void span_means(const Sample* samples, double start, double width, int count, Sample* means);

struct Floor {
    Sample offset; // DC
    float noise;   // root mean square, after the chip's matched filter
};

// Measures the quieter stretches of half-chip means, so that busy air does not raise the result.
Floor measure_floor(const Sample* halves, int count);

// For a run so short that it may be all one frame, such as a recorded burst.
Floor measure_floor_between_pulses(const Sample* halves, int count);

// The matched filter's magnitude at each half chip. Reads `count` + 1 means.
void chip_levels(const Sample* halves, int count, Sample offset, float* levels);

// The first place in [begin, end) where a frame may start, or `end`. Reads a long frame ahead.
int next_preamble(const float* levels, int begin, int end, float noise);

// Whether every part of this stretch of bits holds pulses as strong as the preamble's.
bool carries_bits(const float* levels, int first_bit, int end_bit, float noise);

// The level by which the first five bits contradict the nearest format of this length.
float format_misfit(const float* levels, int bits);

inline float preamble_level(const float* levels)
{
    return (levels[0] + levels[4] + levels[14] + levels[18]) / 4;
}

// How far the preamble's pulses stand above its silences.
inline float preamble_contrast(const float* levels)
{
    float silence = 0;
    for (int chip : preamble_silences)
        silence += levels[2 * chip];
    return preamble_level(levels) - silence / preamble_silences.size();
}

} // namespace rfosr::mode_s

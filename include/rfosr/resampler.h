// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/simd.h>

#include <vector>

namespace rfosr {

// Windowed-sinc interpolation at a fixed step, from any fractional position.
class Resampler {
public:
    // `step` is input samples per output sample. Above 1, the filter narrows to match.
    explicit Resampler(double step);

    // Output k is the input, less `offset`, at sample `first` + k * step. Beyond the input is zero.
    void run(const Sample* input, int input_count, Sample offset, double first, int count,
             Sample* output);

private:
    double d_step;
    int d_taps;
    std::vector<float> d_table; // by phase, with each tap twice: once for I and once for Q
    std::vector<Sample> d_padded;
};

} // namespace rfosr

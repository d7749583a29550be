// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/chips.h>
#include <rfosr/parity.h>

namespace rfosr::mode_s {

// In samples. With so few, a chip can leak as much into its neighbour as it keeps.
constexpr double blurred_chip_width = 1.1;

// Soft bits from real chip levels, allowing for each chip's leak into its neighbours.
// The leak is learnt from the levels, starting from either the stronger chips or the preamble.
enum class FirstGuess { stronger_chips, preamble };
SoftBits equalise(const PerChip<float>& levels, int bits, FirstGuess guess);

struct Reception {
    Frame frame;
    double start;    // of the preamble, in samples
    float amplitude; // of a pulse
    bool is_uneven;  // part of the frame fits far worse than the rest: something overlaps it
};

// Turns the samples at a preamble into a frame. Cheap methods come first, so that only weak or
// damaged frames pay for the coherent detector.
class Demodulator {
public:
    explicit Demodulator(double sample_rate) : d_chip_width(samples_per_chip(sample_rate)) {}

    // `samples` must reach from two chips before `start` to two chips after the frame.
    std::optional<Reception> receive(const Sample* samples, Sample offset, double start, int bits,
                                     const HeardAddresses& heard);

private:
    std::optional<Frame> from_levels(double start, int bits, const HeardAddresses& heard);
    std::optional<Frame> from_phases(int bits, const HeardAddresses& heard);

    double d_chip_width;
    ChipFilter d_filter;
    PerChip<Sample> d_chips{};
    PerChip<float> d_levels{};
    SoftBits d_soft{};
};

// Subtracts a received frame from the samples, to uncover whatever lies beneath it.
void cancel(Sample* samples, Sample offset, double chip_width, const Reception& reception);

} // namespace rfosr::mode_s

// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/demodulator.h>
#include <rfosr/preamble_search.h>

namespace rfosr::mode_s {

constexpr int padding_chips = 2; // kept before and after each frame

struct Burst {
    Frame frame;
    double start;                // of the preamble, in samples from the start of the run
    std::int64_t first_sample;   // where `samples` begins
    std::vector<Sample> samples; // with the DC offset removed
    float amplitude, noise;      // after the chip's matched filter
    bool overlapped, clipped;
    double time; // of the preamble's leading edge, in seconds

    double power_db() const;
    double snr_db() const; // in 2.4 MHz, whatever the sample rate
};

// Finds Mode S frames in a stream. It works in fixed blocks counted from the start of the run, so
// the result does not depend on how the stream is cut into pushes.
class Finder {
public:
    explicit Finder(double sample_rate);

    // Appends the bursts that these samples complete, in time order.
    void push(const Sample* samples, std::size_t count, std::vector<Burst>& found);

    // Appends the rest and begins a new run. Addresses stay heard.
    void flush(std::vector<Burst>& found);

private:
    void restart();
    void process_block(std::vector<Burst>& found);
    void filter(int begin, int end);
    void search(int begin, int end, int depth);
    std::optional<Reception> receive(int place);
    bool is_found(double start) const;
    bool is_loud(int begin, int end, float amplitude) const;
    void keep(const Reception& reception);

    // Places count half chips from the start of the window, and positions count its samples.
    double position(double place) const;

    double d_chip_width;
    Demodulator d_demodulator;
    HeardAddresses d_heard;

    std::vector<Sample> d_window; // frames are cancelled in place
    std::size_t d_filled = 0;
    std::int64_t d_first_sample = 0, d_first_half_chip = 0; // of the window, within the run
    std::vector<Sample> d_halves;
    std::vector<float> d_levels;
    Floor d_floor{};
    int d_resume = 0; // the place where the search goes on
    int d_attempts_left = 0;
    std::vector<Burst> d_pending; // an earlier, hidden frame may yet be found
};

} // namespace rfosr::mode_s

// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/simd.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rfosr {

// Places count from the first sample of a run.
using Place = std::int64_t;

// What a finder knows of a burst. Powers are means, with full scale at 1.
struct Detection {
    Place start; // of the padded burst
    Place end;
    Place onset; // of the burst proper
    float power;
    float noise;
    bool cut_short;
};

struct FoundBursts {
    std::vector<Detection> detections;
    std::vector<Sample> samples; // those of each detection in turn
};

// A value that is NaN, infinite or large enough to overflow a sum of powers is copied as zero.
void copy_valid(const Sample* samples, std::size_t count, Sample* copy);

// Zeroes each sample that has such a value, and returns how many there were.
std::size_t zero_invalid(Sample* samples, std::size_t count);

// The recent valid samples of a run, from which a finder cuts its bursts.
class BurstBuffer {
public:
    void append(const Sample* samples, std::size_t count);
    void append_zeros(std::size_t count);

    const Sample* at(Place place) const { return d_samples.data() + (place - d_first); }
    Place end() const { return d_first + static_cast<Place>(d_size); }
    void forget_before(Place place);

    // Holds a burst until its last sample has come. Bursts must be marked in order.
    void mark(Detection detection);
    FoundBursts take_complete();
    // Gives every marked burst, up to `run_end`, and starts a new run.
    FoundBursts finish(Place run_end);

private:
    Sample* extend(std::size_t count);
    void cut(Detection detection, FoundBursts& found) const;

    std::vector<Sample> d_samples; // never shrinks, so that extending it seldom clears memory
    std::size_t d_size = 0;
    Place d_first = 0;
    std::vector<Detection> d_marked;
};

} // namespace rfosr

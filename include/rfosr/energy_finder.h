// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/burst_buffer.h>

#include <optional>

namespace rfosr {

// Finds bursts of any modulation by their power above a noise floor that it follows.
//
// Power is taken over blocks of samples. A pulse begins with a block above `on` times the floor and
// lasts while blocks stay above `off` times it. Pulses at most `max_gap` apart make one burst.
class EnergyFinder {
public:
    static constexpr Place block = 16;
    static constexpr Place floor_blocks = 256; // that give the first floor, and its time constant

    // Lengths are in samples.
    struct Settings {
        float on;
        float off;
        Place max_gap;
        Place min_length; // of a burst's pulses together
        Place max_length;
        Place pad_before;
        Place pad_after;
    };

    explicit EnergyFinder(Settings settings) : d_settings(settings) {}

    FoundBursts push(const Sample* samples, std::size_t count);
    FoundBursts flush();

private:
    struct Floor {
        float power;
        Sample dc;
    };
    struct Burst {
        Place onset;
        Place end; // of its latest pulse
        float noise;
        double power_sum;
        Place blocks;
    };

    void advance(Place blocks_for_floor);
    void step(float level, Sample mean);
    void follow_floor(float level, Sample mean);
    void measure_floor(Place from, Place to);
    Place find_onset(float level) const;
    void close_burst(bool cut_short);

    Settings d_settings;
    BurstBuffer d_buffer;
    Place d_place = 0; // of the next block
    std::optional<Floor> d_floor;
    std::optional<Burst> d_burst;
    Place d_last_end = 0;
    bool d_in_pulse = false;
};

} // namespace rfosr

// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/burst_buffer.h>

#include <optional>

namespace rfosr {

// Finds bursts that begin with a known waveform.
//
// A place's score, from 0 to 1, is the share of the power there that the template explains. Each
// segment of the template may have its own phase, which allows for a carrier offset. A place is
// given up as soon as its segments so far score less than half the threshold, so nearly all of a
// stream costs only the first segment.
class PreambleFinder {
public:
    // Lengths are in samples.
    struct Settings {
        Place segment;
        float threshold;
        Place length; // of a burst, from the preamble's first sample
        Place pad_before;
    };

    PreambleFinder(std::vector<Sample> preamble, Settings settings);

    FoundBursts push(const Sample* samples, std::size_t count);
    FoundBursts flush();

private:
    struct Match {
        Place place;
        float score;
    };

    void search_before(Place limit);
    void consider(Match match);
    void accept_best(bool cut_short);

    std::vector<Sample> d_preamble; // of unit energy
    Place d_size;
    Settings d_settings;
    BurstBuffer d_buffer;
    Place d_place = 0; // the next to be scored
    Place d_busy_until = 0;
    std::optional<Match> d_best;
};

} // namespace rfosr

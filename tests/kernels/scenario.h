// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/mode_s.h>
#include <rfosr/simd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

namespace rfosr::tests {

// Turns any bytes into settings and signals, so that random input reaches past the detectors.
// Once the bytes run out, it reads zeros.
class Scenario {
public:
    Scenario(const std::uint8_t* bytes, std::size_t size) : d_next(bytes), d_end(bytes + size) {}

    // Any bit pattern: for a float, NaN and infinity too.
    template <typename T>
    T any()
    {
        T value{};
        const std::size_t count = std::min<std::size_t>(sizeof value, d_end - d_next);
        if (count)
            std::memcpy(&value, d_next, count);
        d_next += count;
        return value;
    }

    bool is_spent() const { return d_next == d_end; }
    int below(int limit) { return any<std::uint16_t>() % limit; }
    double between(double low, double high) { return low + (high - low) * below(65536) / 65535.0; }
    // Small counts are as likely as large ones.
    int count(int most) { return static_cast<int>(std::pow(most + 1.0, between(0, 1))) - 1; }

    double mode_s_rate();
    mode_s::Frame frame();
    std::vector<Sample> noise(int count, float level);

    // Stretches of noise, silence and arbitrary floats, with tones, offsets, Mode S frames and
    // copies of `pattern` added anywhere.
    std::vector<Sample> signal(double sample_rate, const std::vector<Sample>& pattern = {});

private:
    float level();
    std::vector<Sample> waveform(double sample_rate, const std::vector<Sample>& pattern);

    const std::uint8_t* d_next;
    const std::uint8_t* d_end;
    std::minstd_rand d_random;
};

} // namespace rfosr::tests

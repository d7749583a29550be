// SPDX-License-Identifier: GPL-3.0-or-later
#include "scenario.h"

#include <rfosr/parity.h>

namespace rfosr::tests {
namespace {

constexpr int max_steps = 24, max_stretch = 6000;

} // namespace

double Scenario::mode_s_rate()
{
    constexpr double usual[] = { mode_s::min_sample_rate, 2.4e6, 8e6, 20e6,
                                 mode_s::max_sample_rate };
    const int choice = below(6);
    return choice < 5 ? usual[choice] : between(mode_s::min_sample_rate, mode_s::max_sample_rate);
}

// Mostly with sound parity, and from a few addresses so that replies are accepted too.
mode_s::Frame Scenario::frame()
{
    constexpr int formats[] = { 17, 11, 18, 0, 4, 5, 16, 20, 21, 24 };
    const int format = formats[below(10)];
    const bool is_squitter = format == 11 || format == 17 || format == 18;
    const std::uint32_t address = 0x4840D6 + below(3);
    mode_s::Frame frame;
    frame.bits = format < 16 ? mode_s::short_bits : mode_s::long_bits;
    const auto put = [&](int first, std::uint32_t value) {
        for (int index = 0; index < 3; ++index)
            frame.bytes[first + index] = static_cast<std::uint8_t>(value >> (16 - 8 * index));
    };
    const int parity = frame.bits / 8 - 3;
    for (int index = 0; index < parity; ++index)
        frame.bytes[index] = any<std::uint8_t>();
    frame.bytes[0] = static_cast<std::uint8_t>(format << 3 | (frame.bytes[0] & 7));
    if (is_squitter)
        put(1, address);
    put(parity, mode_s::syndrome(frame) ^ (is_squitter ? 0 : address));
    if (below(8) == 1)
        frame.flip(below(frame.bits));
    return frame;
}

std::vector<Sample> Scenario::noise(int count, float level)
{
    const auto part = [&] { return level * (static_cast<float>(d_random() % 2001) / 1000 - 1); };
    std::vector<Sample> samples(count);
    for (Sample& sample : samples)
        sample = { part(), part() };
    return samples;
}

// Mostly what a radio gives, and sometimes anything from denormal to overflowing.
float Scenario::level()
{
    return static_cast<float>(std::pow(10.0, below(12) == 1 ? between(-44, 38) : between(-2, 0)));
}

std::vector<Sample> Scenario::waveform(double sample_rate, const std::vector<Sample>& pattern)
{
    if (below(4) == 1)
        return std::vector<Sample>(count(max_stretch), 1.0f);
    if (!pattern.empty())
        return pattern;
    const auto chips = frame().chips();
    const double chip_width = sample_rate / mode_s::chip_rate;
    std::vector<Sample> samples(static_cast<std::size_t>(chips.size() * chip_width));
    for (std::size_t n = 0; n < samples.size(); ++n)
        samples[n] = chips[static_cast<std::size_t>(n / chip_width)];
    return samples;
}

std::vector<Sample> Scenario::signal(double sample_rate, const std::vector<Sample>& pattern)
{
    std::vector<Sample> samples;
    float floor = level() / 30;
    const auto extend_to = [&](std::size_t size) {
        if (size > samples.size()) {
            const auto more = noise(static_cast<int>(size - samples.size()), floor);
            samples.insert(samples.end(), more.begin(), more.end());
        }
    };
    for (int step = 0; step < max_steps && !is_spent(); ++step) {
        const int kind = below(12);
        if (kind == 0) {
            floor = below(4) ? level() / 30 : 0;
        } else if (kind == 1) {
            for (int left = count(16); left > 0; --left)
                samples.push_back({ any<float>(), any<float>() });
        } else if (kind < 6) {
            extend_to(samples.size() + below(max_stretch));
        } else {
            const auto added = waveform(sample_rate, pattern);
            const std::size_t start =
                samples.size() - std::min<std::size_t>(samples.size(), count(4000));
            extend_to(start + added.size());
            Sample carrier = level();
            const Sample turn =
                std::polar(1.0f, static_cast<float>(below(2) * std::pow(between(-1, 1), 5)));
            for (std::size_t n = 0; n < added.size(); ++n, carrier *= turn)
                samples[start + n] += carrier * added[n];
        }
    }
    return samples;
}

} // namespace rfosr::tests

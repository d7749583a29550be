// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <cstdint>

// The Mode S reply waveform, counted in chips of 0.5 µs. A bit is two chips, one of them on.
namespace rfosr::mode_s {

constexpr double chip_rate = 2e6;
constexpr double min_sample_rate = 2e6, max_sample_rate = 64e6;
constexpr int preamble_chips = 16;
constexpr int short_bits = 56, long_bits = 112;
constexpr std::array<int, 4> preamble_pulses{ 0, 2, 7, 9 };
// Those with no pulse beside them, which stay quiet even behind a narrow filter.
constexpr std::array<int, 6> preamble_silences{ 4, 5, 11, 12, 13, 14 };

constexpr int chips_in(int bits) { return preamble_chips + 2 * bits; }
constexpr int max_chips = chips_in(long_bits);

template <typename T>
using PerChip = std::array<T, max_chips>;

// Log-likelihood ratios in nats; positive means 1.
using SoftBits = std::array<float, long_bits>;

struct Frame {
    std::array<std::uint8_t, long_bits / 8> bytes{};
    int bits = 0;
    int corrected = 0;
    std::uint32_t address = 0;

    bool bit(int index) const { return bytes[index / 8] >> (7 - index % 8) & 1; }
    void flip(int index) { bytes[index / 8] ^= 0x80 >> (index % 8); }
    int format() const { return bytes[0] >> 3; }
    int on_chip(int index) const { return preamble_chips + 2 * index + !bit(index); }

    // 1 for each one and -1 for each zero, with which a loop over the bits needs no branch.
    SoftBits signs() const
    {
        SoftBits all;
        for (std::size_t byte = 0; byte < bytes.size(); ++byte)
#pragma omp simd
            for (int place = 0; place < 8; ++place)
                all[8 * byte + place] = bytes[byte] & 0x80 >> place ? 1.f : -1.f;
        return all;
    }

    PerChip<bool> chips() const
    {
        PerChip<bool> is_on{};
        for (int chip : preamble_pulses)
            is_on[chip] = true;
        for (int index = 0; index < bits; ++index)
            is_on[on_chip(index)] = true;
        return is_on;
    }
};

inline Frame hard_decisions(const SoftBits& soft, int bits)
{
    Frame frame;
    frame.bits = bits;
    for (int byte = 0; byte < bits / 8; ++byte) {
        unsigned value = 0;
        for (int index = 8 * byte; index < 8 * byte + 8; ++index)
            value = 2 * value + (soft[index] > 0);
        frame.bytes[byte] = std::uint8_t(value);
    }
    return frame;
}

} // namespace rfosr::mode_s

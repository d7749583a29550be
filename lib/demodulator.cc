// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/demodulator.h>

#include <algorithm>

namespace rfosr::mode_s {
namespace {

constexpr float hopeless_doubt = 0.13f;  // nats a bit: no further attempt gains enough
constexpr float wide_offset_turn = 0.8f; // radians a chip (250 kHz), which costs 0.2 dB

Reception measured(const Frame& frame, double start, const PerChip<float>& levels)
{
    constexpr int group_bits = 14;
    float amplitude = 0, least = HUGE_VALF, most = 0;
    for (int first = 0; first < frame.bits; first += group_bits) {
        float on = 0, on_power = 0, off_power = 0;
        for (int index = first; index < first + group_bits; ++index) {
            const float level = levels[frame.on_chip(index)],
                        other = levels[frame.on_chip(index) ^ 1];
            on += level;
            on_power += level * level;
            off_power += other * other;
        }
        const float misfit = (off_power + on_power - on * on / group_bits) / group_bits;
        least = std::min(least, misfit);
        most = std::max(most, misfit);
        amplitude += on / float(frame.bits);
    }
    return { frame, start, amplitude, most > 4 * least + 0.02f * amplitude * amplitude };
}

} // namespace

std::optional<Reception> Demodulator::receive(const Sample* samples, Sample offset, double start,
                                              int bits, const HeardAddresses& heard)
{
    const int first = int(start - d_chip_width), count = int((chips_in(bits) + 2) * d_chip_width);
    const double within = start - first;
    d_filter.load(samples + first, count, offset);
    auto frame = from_levels(within, bits, heard);

    const bool is_blurred = d_chip_width < blurred_chip_width;
    if (!frame && !is_blurred && doubt(d_soft, bits) > hopeless_doubt * float(bits))
        return std::nullopt;
    if (!frame && is_blurred) {
        // Interpolating between so few samples spreads each chip further, so try other cuts.
        for (double cut : { std::floor(within), std::floor(within) + 1, within })
            if ((frame = from_levels(cut, bits, heard)))
                break;
    } else if (!frame && d_chip_width >= 1.5) {
        const int lag = int(d_chip_width / 2 + 0.5);
        const Sample correlation = autocorrelation(samples + first, count, lag);
        const float turn = std::arg(correlation - power(offset) * float(count - lag)) / float(lag);
        if (std::abs(turn) * d_chip_width > wide_offset_turn) {
            d_filter.load(samples + first, count, offset, turn);
            frame = from_levels(within, bits, heard);
        }
    }
    if (!frame)
        frame = from_phases(bits, heard);
    if (!frame)
        return std::nullopt;
    return measured(*frame, start, d_levels);
}

std::optional<Frame> Demodulator::from_levels(double start, int bits, const HeardAddresses& heard)
{
    d_filter.read(start, d_chip_width, chips_in(bits), d_chips.data());
    magnitudes(d_chips.data(), chips_in(bits), d_levels.data());
    for (int index = 0; index < bits; ++index)
        d_soft[index] = d_levels[chips_in(index)] - d_levels[chips_in(index) + 1];
    if (auto frame = if_sound(hard_decisions(d_soft, bits)))
        return frame;
    d_soft = equalise(d_levels, bits, FirstGuess::stronger_chips);
    auto frame = check_parity(d_soft, bits, heard);
    if (!frame && d_chip_width < blurred_chip_width)
        frame = check_parity(equalise(d_levels, bits, FirstGuess::preamble), bits, heard);
    return frame;
}

// Where the transmitter keeps its phase, the noise in quadrature with it can be left out.
std::optional<Frame> Demodulator::from_phases(int bits, const HeardAddresses& heard)
{
    PerChip<Sample> weighted{}, phasors;
    for (int chip : preamble_pulses)
        weighted[chip] = d_chips[chip];
    for (int index = 0; index < bits; ++index) {
        const int chip = chips_in(index);
        const float one = std::clamp(0.5f + d_soft[index] / 6, 0.f, 1.f);
        weighted[chip] = one * d_chips[chip];
        weighted[chip + 1] = (1 - one) * d_chips[chip + 1];
    }
    track_carrier(weighted, chips_in(bits), phasors);
    PerChip<float> in_phase{};
    for (int chip = 0; chip < chips_in(bits); ++chip)
        in_phase[chip] = (d_chips[chip] * std::conj(phasors[chip])).real();
    return check_parity(equalise(in_phase, bits, FirstGuess::stronger_chips), bits, heard);
}

} // namespace rfosr::mode_s

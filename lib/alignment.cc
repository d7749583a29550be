// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/demodulator.h>
#include <rfosr/preamble_search.h>
#include <rfosr/pulse_meter.h>

#include <algorithm>

namespace rfosr::mode_s {
namespace {

constexpr int max_lead_chips = 32;
constexpr int span_chips = max_lead_chips + max_chips + 3;

// The matched filter's magnitude at every half chip from `start`.
using HalfChipLevels = std::array<float, 2 * span_chips>;

void read_levels(const ChipFilter& filter, double start, double chip_width, int chips,
                 HalfChipLevels& levels)
{
    std::array<Sample, 2 * span_chips> halves;
    filter.read(start, chip_width / 2, 2 * chips, halves.data());
    chip_levels(halves.data(), 2 * chips - 1, 0, levels.data());
}

// The preamble fixes the chip, and the contrast within bits fixes the half chip.
float fit(const float* levels, const Frame& known)
{
    float contrast = 0;
    for (int index = 0; index < short_bits; ++index) {
        const float one = levels[2 * chips_in(index)] - levels[2 * chips_in(index) + 2];
        contrast +=
            (known.bits == 0 ? std::abs(one) : one * float(2 * known.bit(index) - 1)) / short_bits;
    }
    return preamble_contrast(levels) + 2 * contrast;
}

bool has_second_half(const float* levels)
{
    const auto contrast = [&](int first) {
        float sum = 0;
        for (int index = first; index < first + short_bits; ++index)
            sum += std::abs(levels[2 * chips_in(index)] - levels[2 * chips_in(index) + 2]);
        return sum;
    };
    return contrast(short_bits) > 0.6f * contrast(0);
}

// A mean of the preamble's silences that their own noise cannot explain is the receiver's DC.
Sample dc_offset(const ChipFilter& filter, double start, double chip_width)
{
    std::array<Sample, preamble_chips> chips;
    filter.read(start, chip_width, preamble_chips, chips.data());
    Sample mean = 0;
    float mean_power = 0;
    for (int chip : preamble_silences) {
        mean += chips[chip] / float(preamble_silences.size());
        mean_power += power(chips[chip]) / preamble_silences.size();
    }
    return power(mean) > 0.7f * mean_power ? mean : 0;
}

} // namespace

Alignment align(ChipFilter& filter, double chip_width, const Sample* samples, int count,
                const Frame& known)
{
    count = std::min(count, int(span_chips * chip_width));
    const int chips = int(count / chip_width);
    const int spare_chips = chips - chips_in(known.bits ? known.bits : short_bits);
    if (spare_chips < -2)
        return {};
    const int lead_chips = std::clamp(spare_chips, 0, max_lead_chips);

    // The search begins a chip early, for a burst that was cut a little into its first pulse.
    HalfChipLevels levels{};
    filter.load(samples, count, 0);
    read_levels(filter, -chip_width, chip_width, std::min(chips + 4, span_chips), levels);
    int best = 0;
    float best_fit = 0;
    for (int place = 0; place <= 2 * lead_chips + 3; ++place)
        if (const float value = fit(&levels[place], known); value > best_fit) {
            best = place;
            best_fit = value;
        }
    if (!(best_fit > 0) || !std::isfinite(best_fit))
        return {};

    Alignment found{ known, (best / 2.0 - 1) * chip_width, 0 };
    if (known.bits == 0)
        found.frame =
            stronger_chips(&levels[best], has_second_half(&levels[best]) ? long_bits : short_bits);
    found.start += lateness(&levels[best], found.frame) * chip_width;
    found.offset = dc_offset(filter, found.start, chip_width);
    if (found.offset != Sample(0))
        filter.load(samples, count, found.offset);

    const int bits = found.frame.bits;
    read_levels(filter, found.start, chip_width, chips_in(bits) + 2, levels);
    if (known.bits == 0) {
        PerChip<float> on_time{};
        for (int chip = 0; chip < chips_in(bits); ++chip)
            on_time[chip] = levels[2 * chip];
        found.frame = hard_decisions(equalise(on_time, bits, FirstGuess::stronger_chips), bits);
    }
    found.start += lateness(levels.data(), found.frame) * chip_width;
    return found;
}

} // namespace rfosr::mode_s

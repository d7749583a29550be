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
// Returns -1 if nothing fits.
RFOSR_VECTORISED int best_place(const float* levels, int places, const Frame& known)
{
    const SoftBits signs = known.signs();
    const float blind = known.bits == 0;
    int best = -1;
    float best_fit = 0;
    for (int place = 0; place < places; ++place) {
        const float* data = levels + place + 2 * preamble_chips;
        const float contrast = sum_in_eights(short_bits, [&](int index) {
            const float one = data[4 * index] - data[4 * index + 2];
            return blind * std::abs(one) + (1 - blind) * one * signs[index];
        });
        const float fit = preamble_contrast(levels + place) + 2 * contrast / short_bits;
        if (fit > best_fit) {
            best = place;
            best_fit = fit;
        }
    }
    return std::isfinite(best_fit) ? best : -1;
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
    const int best = best_place(levels.data(), 2 * lead_chips + 4, known);
    if (best < 0)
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

// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/demodulator.h>

#include <algorithm>

namespace rfosr::mode_s {
namespace {

// A chip's own phase includes the hidden signal's; its neighbours' does not, but serves only for a
// coherent transmitter. Interference spreads level and phase alike, so whatever spread the phase
// has beyond the level's is the transmitter's own, and is followed.
PerChip<Sample> pulse_phasors(const PerChip<Sample>& chips, const PerChip<bool>& is_on, int count)
{
    PerChip<Sample> pulses{}, phasors;
    float level = 0, level_power = 0, seen = 0;
    for (int chip = 0; chip < count; ++chip)
        if (is_on[chip]) {
            pulses[chip] = chips[chip];
            level += magnitude(chips[chip]);
            level_power += power(chips[chip]);
            seen += 1;
        }
    track_carrier(pulses, count, phasors);
    float phase_spread = 1e-9f;
    for (int chip = 0; chip < count; ++chip)
        phase_spread += is_on[chip] ? power(unit(chips[chip]) - phasors[chip]) / seen : 0;
    const float level_spread = level_power * seen / (level * level + 1e-30f) - 1;
    const float own = std::clamp(1 - 1.3f * level_spread / phase_spread, 0.f, 1.f);
    for (int chip = 0; chip < count; ++chip)
        phasors[chip] = unit(phasors[chip] + own * (unit(chips[chip]) - phasors[chip]));
    return phasors;
}

} // namespace

void cancel(Sample* samples, Sample offset, double chip_width, const Reception& reception)
{
    const int count = chips_in(reception.frame.bits), first = int(reception.start - chip_width);
    ChipFilter filter;
    filter.load(samples + first, int((count + 2) * chip_width), offset);
    PerChip<Sample> chips{};
    filter.read(reception.start - first, chip_width, count, chips.data());
    const auto is_on = reception.frame.chips();
    const auto phasors = pulse_phasors(chips, is_on, count);

    // The pulse shape is learnt from the frame itself, in bins of time within the chip, apart for a
    // lone chip and for each half of a double pulse. Six bins hold every phase of 2.4 MS/s.
    const double bins_per_chip = std::max(6.0, chip_width);
    const int bins = int(2 * bins_per_chip) + 1;
    const auto for_each_sample = [&](auto&& visit) {
        for (int chip = 0; chip < count; ++chip) {
            if (!is_on[chip])
                continue;
            const bool follows = chip > 0 && is_on[chip - 1],
                       leads = chip + 1 < count && is_on[chip + 1];
            const double edge = reception.start + chip * chip_width - 0.5;
            const int begin = int(std::ceil(edge - (follows ? 0 : chip_width / 2)));
            const int end = int(std::ceil(edge + chip_width * (leads ? 1 : 1.5)));
            for (int n = begin; n < end; ++n) {
                const int bin = int(((n - edge) / chip_width + 0.5) * bins_per_chip);
                visit(samples[n], phasors[chip],
                      (follows + 2 * leads) * bins + std::min(bin, bins - 1));
            }
        }
    };
    std::vector<Sample> shape(3 * bins);
    std::vector<float> seen(3 * bins, 1e-9f);
    for_each_sample([&](Sample sample, Sample phasor, int bin) {
        shape[bin] += (sample - offset) * std::conj(phasor);
        seen[bin] += 1;
    });
    for (int bin = 0; bin < 3 * bins; ++bin)
        shape[bin] /= seen[bin];
    for_each_sample([&](Sample& sample, Sample phasor, int bin) { sample -= shape[bin] * phasor; });
}

} // namespace rfosr::mode_s

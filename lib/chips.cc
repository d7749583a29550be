// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/chips.h>

#include <algorithm>
#include <stdexcept>

namespace rfosr::mode_s {

double samples_per_chip(double sample_rate)
{
    if (!(sample_rate >= min_sample_rate && sample_rate <= max_sample_rate))
        throw std::invalid_argument("Mode S needs a sample rate from 2 to 64 MS/s");
    return sample_rate / chip_rate;
}

void ChipFilter::load(const Sample* samples, int count, Sample offset, float turn)
{
    d_sums.resize(count + 2);
    Sample* sums = d_sums.data();
    for (int n = 0; n < count; ++n)
        sums[n + 1] = samples[n] - offset;
    if (turn != 0)
        derotate(sums + 1, count, turn);
    Sample sum = sums[0] = sums[count + 1] = 0;
    for (int n = 1; n < count + 2; ++n)
        sums[n] = sum += sums[n];
}

void ChipFilter::read(double start, double width, int count, Sample* means) const
{
    const float end = float(d_sums.size() - 2), first = float(start), step = float(width);
    const auto sum_to = [&](int edge) {
        const float position = std::clamp(first + float(edge) * step, 0.f, end);
        const Sample* sums = d_sums.data() + int(position);
        return sums[0] + (sums[1] - sums[0]) * (position - float(int(position)));
    };
    const float scale = 1 / step;
    Sample before = sum_to(0);
    for (int index = 0; index < count; ++index) {
        const Sample after = sum_to(index + 1);
        means[index] = (after - before) * scale;
        before = after;
    }
}

RFOSR_VECTORISED void magnitudes(const Sample* values, int count, float* out)
{
    const float* parts = reinterpret_cast<const float*>(values);
    for (int n = 0; n < count; ++n)
        out[n] = std::sqrt(parts[2 * n] * parts[2 * n] + parts[2 * n + 1] * parts[2 * n + 1]);
}

RFOSR_VECTORISED Sample autocorrelation(const Sample* values, int count, int lag)
{
    const float* early = reinterpret_cast<const float*>(values);
    const float* late = early + 2 * lag;
    float real = 0, imaginary = 0;
#pragma omp simd reduction(+ : real, imaginary)
    for (int n = 0; n < count - lag; ++n) {
        real += late[2 * n] * early[2 * n] + late[2 * n + 1] * early[2 * n + 1];
        imaginary += late[2 * n + 1] * early[2 * n] - late[2 * n] * early[2 * n + 1];
    }
    return { real, imaginary };
}

RFOSR_VECTORISED void derotate(Sample* values, int count, float turn)
{
    constexpr int lanes = 16; // a short table, so that no product waits for the one before
    std::array<Sample, lanes> table{ 1 };
    const Sample step = std::polar(1.f, -turn);
    for (int lane = 1; lane < lanes; ++lane)
        table[lane] = table[lane - 1] * step;
    const Sample stride = table.back() * step;
    Sample phasor = 1;
    for (int first = 0; first < count; first += lanes, phasor *= stride)
        for (int lane = 0; lane < std::min(lanes, count - first); ++lane)
            values[first + lane] *= phasor * table[lane];
}

float carrier_turn(const Sample* chips, int count)
{
    constexpr int max_lag = 14;
    std::array<Sample, max_lag + 1> correlations;
    for (int lag = 1; lag <= max_lag; ++lag)
        correlations[lag] = autocorrelation(chips, count, lag);
    const auto without = [&](float turn) {
        auto rest = correlations;
        derotate(rest.data(), max_lag + 1, turn);
        return rest;
    };

    // Pulses are most often two chips apart, which leaves half a turn for odd lags to settle.
    float turn = std::arg(correlations[2]) / 2;
    if (const auto rest = without(turn); (rest[1] + rest[3] + rest[5]).real() < 0)
        turn += pi;
    for (const auto& [first, last] : { std::pair{ 2, 4 }, { 4, 8 }, { 9, max_lag } }) {
        const auto rest = without(turn);
        Sample sum = 0;
        for (int lag = first; lag <= last; ++lag)
            sum += rest[lag];
        turn += std::arg(sum) / (float(first + last) / 2);
    }
    return std::remainder(turn, 2 * pi);
}

void track_carrier(const PerChip<Sample>& weighted, int count, PerChip<Sample>& phasors)
{
    constexpr int reach = 14; // chips each side: short enough to follow a chirp
    const float turn = carrier_turn(weighted.data(), count);
    std::array<Sample, max_chips + 1> sums{};
    std::copy_n(weighted.begin(), count, sums.begin() + 1);
    derotate(sums.data() + 1, count, turn);
    for (int chip = 0; chip < count; ++chip)
        sums[chip + 1] += sums[chip];
    for (int chip = 0; chip < count; chip += 2) {
        const Sample around = sums[std::min(chip + 2 + reach, count)] - sums[chip + 2] + sums[chip] -
                              sums[std::max(chip - reach, 0)];
        phasors[chip] = phasors[chip + 1] = unit(around);
    }
    derotate(phasors.data(), count, -turn);
}

float lateness(const float* levels, const Frame& frame)
{
    float late_minus_early = 0, contrast = 0;
    int pulses = 0;
    for (int index = 0; index < frame.bits; ++index) {
        const int chip = frame.on_chip(index);
        late_minus_early += levels[2 * chip + 1] - levels[2 * chip - 1];
        contrast += levels[2 * chip] - levels[2 * (chip ^ 1)];
        pulses += index == 0 || frame.on_chip(index - 1) != chip - 1;
    }
    if (!(contrast > 0))
        return 0;
    const float chips = late_minus_early * float(frame.bits) / (2 * float(pulses) * contrast);
    return std::isfinite(chips) ? std::clamp(chips, -0.35f, 0.35f) : 0;
}

Frame stronger_chips(const float* levels, int bits)
{
    SoftBits soft;
    for (int index = 0; index < bits; ++index)
        soft[index] = levels[2 * chips_in(index)] - levels[2 * chips_in(index) + 2];
    return hard_decisions(soft, bits);
}

} // namespace rfosr::mode_s

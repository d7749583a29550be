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

RFOSR_VECTORISED void ChipFilter::load(const Sample* samples, int count, Sample offset, float turn)
{
    d_sums.resize(count + 2);
    Sample* sums = d_sums.data();
    if (turn != 0) {
        std::transform(samples, samples + count, sums + 1,
                       [&](Sample sample) { return sample - offset; });
        derotate(sums + 1, count, turn);
        samples = sums + 1;
        offset = 0;
    }
    // Taking samples in fours keeps the chain of dependent additions short.
    Sample sum = sums[0] = 0;
    int n = 0;
    for (; n + 4 <= count; n += 4) {
        const Sample one = samples[n] - offset, two = one + (samples[n + 1] - offset);
        const Sample three = two + (samples[n + 2] - offset),
                     four = three + (samples[n + 3] - offset);
        sums[n + 1] = sum + one;
        sums[n + 2] = sum + two;
        sums[n + 3] = sum + three;
        sums[n + 4] = sum += four;
    }
    for (; n < count; ++n)
        sums[n + 1] = sum += samples[n] - offset;
    sums[count + 1] = sum;
}

RFOSR_VECTORISED void ChipFilter::read(double start, double width, int count, Sample* means) const
{
    const float end = float(d_sums.size() - 2), step = float(width), scale = 1 / step;
    const float* __restrict sums = reinterpret_cast<const float*>(d_sums.data());
    constexpr int lanes = 64;
    for (int done = 0; done < count; done += lanes) {
        const float first = float(start + done * width);
        const int spans = std::min(lanes, count - done);
        std::array<int, lanes + 1> wholes;
        std::array<float, lanes + 1> fractions;
#pragma omp simd
        for (int edge = 0; edge <= spans; ++edge) {
            const float position = first + float(edge) * step;
            const float within = position > 0 ? (position < end ? position : end) : 0;
            wholes[edge] = int(within);
            fractions[edge] = within - float(wholes[edge]);
        }
        std::array<float, 2 * lanes + 2> edges;
        for (int edge = 0; edge <= spans; ++edge)
            for (int part = 0; part < 2; ++part) {
                const float* at = sums + 2 * wholes[edge] + part;
                edges[2 * edge + part] = at[0] + (at[2] - at[0]) * fractions[edge];
            }
        float* out = reinterpret_cast<float*>(means + done);
        for (int n = 0; n < 2 * spans; ++n)
            out[n] = (edges[n + 2] - edges[n]) * scale;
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
    // Pulses mostly lie whole bits apart, so even lags give the carrier to within half a turn.
    constexpr int lags = 10, trials = 32;
    static const auto twiddles = [] {
        std::array<Sample, trials> table;
        for (int index = 0; index < trials; ++index)
            table[index] = std::polar(1.f, -2 * pi * float(index) / trials);
        return table;
    }();
    std::array<Sample, lags + 1> by_bits{};
    for (int lag = 1; lag <= lags; ++lag)
        by_bits[lag] = autocorrelation(chips, count, 2 * lag);
    std::array<float, trials> spectrum{};
    for (int trial = 0; trial < trials; ++trial)
        for (int lag = 1; lag <= lags; ++lag)
            spectrum[trial] += (by_bits[lag] * twiddles[trial * lag % trials]).real();
    float turn =
        pi * float(std::max_element(spectrum.begin(), spectrum.end()) - spectrum.begin()) / trials;

    derotate(by_bits.data(), lags + 1, 2 * turn);
    float slope = 0, weight = 1e-30f;
    for (int lag = 1; lag <= lags; ++lag) {
        slope += float(lag) * by_bits[lag].imag();
        weight += float(lag * lag) * magnitude(by_bits[lag]);
    }
    turn += slope / weight / 2;

    float odd_lags = 0;
    for (int lag : { 1, 3, 5 })
        odd_lags +=
            (autocorrelation(chips, count, lag) * std::polar(1.f, -turn * float(lag))).real();
    return std::remainder(odd_lags < 0 ? turn + pi : turn, 2 * pi);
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
        const Sample around = sums[std::min(chip + 2 + reach, count)] - sums[chip + 2] +
                              sums[chip] - sums[std::max(chip - reach, 0)];
        phasors[chip] = phasors[chip + 1] = unit(around);
    }
    derotate(phasors.data(), count, -turn);
}

RFOSR_VECTORISED float lateness(const float* levels, const Frame& frame)
{
    const SoftBits signs = frame.signs();
    const float* data = levels + 2 * preamble_chips;
    const float late_minus_early = sum_in_eights(frame.bits, [&](int index) {
        const float of_one = data[4 * index + 1] - data[4 * index - 1];
        const float of_zero = data[4 * index + 3] - data[4 * index + 1];
        return signs[index] > 0 ? of_one : of_zero;
    });
    const float contrast = sum_in_eights(frame.bits, [&](int index) {
        return signs[index] * (data[4 * index] - data[4 * index + 2]);
    });
    int pulses = frame.bits;
    for (int index = 1; index < frame.bits; ++index) // a zero and then a one share a pulse
        pulses -= signs[index] > signs[index - 1];
    if (!(contrast > 0))
        return 0;
    // Being late by d chips also costs each pulse 2d of its contrast.
    const float full_contrast = contrast + std::abs(late_minus_early);
    const float chips = late_minus_early * float(frame.bits) / (2 * float(pulses) * full_contrast);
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

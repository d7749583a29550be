// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/preamble_search.h>

#include <algorithm>

namespace rfosr::mode_s {
namespace {

// In units of the noise's root mean square. Noise alone averages 0.89 on a chip, and 1.15 on the
// stronger chip of a bit.
constexpr float min_preamble_level = 1.55f, min_bit_level = 1.5f;

template <int width>
inline void whole_span_means(const float* __restrict parts, int count, float* __restrict means)
{
    for (int index = 0; index < count; ++index) {
        float real = 0, imaginary = 0;
        for (int n = 0; n < width; ++n) {
            real += parts[2 * (width * index + n)];
            imaginary += parts[2 * (width * index + n) + 1];
        }
        means[2 * index] = real * (1.f / width);
        means[2 * index + 1] = imaginary * (1.f / width);
    }
}

inline bool is_preamble(const float* at, float noise)
{
    const float level = preamble_level(at);
    const float weakest = std::min(std::min(at[0], at[4]), std::min(at[14], at[18]));
    const float loudest_silence =
        std::max(std::max(std::max(at[8], at[10]), std::max(at[22], at[24])), std::max(at[26], at[28]));
    return (level > min_preamble_level * noise) & (weakest > 0.45f * level - 0.2f * noise) &
           (loudest_silence < 0.62f * level + 1.1f * noise);
}

} // namespace

float preamble_level(const float* levels)
{
    return (levels[0] + levels[4] + levels[14] + levels[18]) / 4;
}

RFOSR_VECTORISED void
span_means(const Sample* samples, double start, double width, int count, Sample* means)
{
    const float* parts = reinterpret_cast<const float*>(samples + int(start));
    float* out = reinterpret_cast<float*>(means);
    if (width == 1)
        return whole_span_means<1>(parts, count, out);
    if (width == 2)
        return whole_span_means<2>(parts, count, out);
    if (width == 4)
        return whole_span_means<4>(parts, count, out);
    if (width == 5)
        return whole_span_means<5>(parts, count, out);

    const float scale = float(1 / width);
    int next = int(start);
    Sample used = samples[next] * float(start - next); // the part of a sample in the span before
    for (int index = 0; index < count; ++index) {
        const double end = start + (index + 1) * width;
        const int last = int(end);
        Sample sum = last > next ? samples[next] - used : -used;
        for (++next; next < last; ++next)
            sum += samples[next];
        next = last;
        used = samples[last] * float(end - last);
        means[index] = (sum + used) * scale;
    }
}

RFOSR_VECTORISED Floor measure_floor(const Sample* halves, int count)
{
    constexpr int length = 64; // 16 µs
    struct Stretch {
        float variance;
        Sample mean;
    };
    std::vector<Stretch> stretches;
    stretches.reserve(count / length);
    for (int first = 0; first + length < count; first += length) {
        const float* parts = reinterpret_cast<const float*>(halves + first);
        std::array<float, 8> sums{}, squares{}; // even lanes are real, odd ones imaginary
        for (int n = 0; n < 2 * length; n += 8)
#pragma omp simd
            for (int lane = 0; lane < 8; ++lane) {
                const float chip = parts[n + lane] + parts[n + lane + 2];
                sums[lane] += chip;
                squares[lane] += chip * chip;
            }
        Sample mean = 0;
        float mean_power = 0;
        for (int lane = 0; lane < 8; lane += 2) {
            mean += Sample(sums[lane], sums[lane + 1]) / (2.f * length);
            mean_power += (squares[lane] + squares[lane + 1]) / (4.f * length);
        }
        if (std::isfinite(mean_power))
            stretches.push_back({ std::max(mean_power - power(mean), 0.f), mean });
    }
    if (stretches.empty())
        return { 0, 0 };

    const auto quiet = stretches.begin() + stretches.size() / 8;
    std::nth_element(stretches.begin(), quiet, stretches.end(), [](const auto& left, const auto& right) {
        return left.variance < right.variance;
    });
    Stretch total{ 0, 0 };
    float seen = 0, loudest = 0;
    for (const Stretch& stretch : stretches) {
        loudest = std::max(loudest, stretch.variance);
        if (stretch.variance <= 1.8f * quiet->variance) {
            total = { total.variance + stretch.variance, total.mean + stretch.mean };
            seen += 1;
        }
    }
    // Taking out a stretch's mean takes a 32nd of its variance too. Noiseless input gets -70 dB.
    const float variance = std::max(total.variance / seen * 32 / 31, 1e-7f * loudest);
    return { total.mean / seen, std::sqrt(variance) };
}

RFOSR_VECTORISED void chip_levels(const Sample* halves, int count, Sample offset, float* levels)
{
    const float* parts = reinterpret_cast<const float*>(halves);
    for (int n = 0; n < count; ++n) {
        const float real = (parts[2 * n] + parts[2 * n + 2]) / 2 - offset.real();
        const float imaginary = (parts[2 * n + 1] + parts[2 * n + 3]) / 2 - offset.imag();
        levels[n] = std::sqrt(real * real + imaginary * imaginary);
    }
}

RFOSR_VECTORISED int next_preamble(const float* levels, int begin, int end, float noise)
{
    constexpr int lanes = 32;
    for (int first = begin; first < end; first += lanes) {
        std::array<int, lanes> passes;
        int any = 0;
        for (int lane = 0; lane < lanes; ++lane)
            any |= passes[lane] = is_preamble(levels + first + lane, noise);
        for (int lane = 0; any && lane < std::min(lanes, end - first); ++lane) {
            const float* at = levels + first + lane;
            if (!passes[lane])
                continue;
            // Of neighbours that both pass, the stronger is the better start.
            const float level = preamble_level(at);
            if ((level < preamble_level(at - 1) && is_preamble(at - 1, noise)) ||
                (level < preamble_level(at + 1) && is_preamble(at + 1, noise)))
                continue;
            if (carries_bits(at, 0, short_bits, noise))
                return first + lane;
        }
    }
    return end;
}

bool carries_bits(const float* levels, int first_bit, int end_bit, float noise)
{
    constexpr int group_bits = 14;
    const float needed = std::max(min_bit_level * noise, 0.55f * preamble_level(levels));
    for (int first = first_bit; first < end_bit; first += group_bits) {
        float sum = 0;
        for (int index = first; index < first + group_bits; ++index)
            sum += std::max(levels[2 * chips_in(index)], levels[2 * chips_in(index) + 2]);
        if (!(sum > needed * group_bits))
            return false;
    }
    return true;
}

} // namespace rfosr::mode_s

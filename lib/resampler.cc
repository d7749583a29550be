// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/resampler.h>

#include <algorithm>
#include <array>

namespace rfosr {
namespace {

constexpr int phases = 128, lobes = 4;

double sinc(double x) { return x == 0 ? 1 : std::sin(pi * x) / (pi * x); }

RFOSR_VECTORISED void interpolate(const float* input, const float* table, int taps, double first,
                                  double step, int count, Sample* output)
{
    if (step == 1) { // one phase serves throughout, so whole runs of output vectorise
        const float* weights = table + int(first * phases + 0.5) * 2 * taps;
        float* parts = reinterpret_cast<float*>(output);
#pragma omp simd
        for (int n = 0; n < 2 * count; ++n) {
            float sum = 0;
            for (int tap = 0; tap < 4 * lobes; tap += 2)
                sum += input[n + tap] * weights[tap];
            parts[n] = sum;
        }
        return;
    }
    for (int index = 0; index < count; ++index) {
        const int position = int((first + index * step) * phases + 0.5);
        const float* parts = input + position / phases * 2;
        const float* weights = table + position % phases * 2 * taps;
        std::array<float, 8> sums{};
        for (int tap = 0; tap < 2 * taps; tap += 8)
#pragma omp simd
            for (int lane = 0; lane < 8; ++lane)
                sums[lane] += parts[tap + lane] * weights[tap + lane];
        output[index] = { (sums[0] + sums[4]) + (sums[2] + sums[6]),
                          (sums[1] + sums[5]) + (sums[3] + sums[7]) };
    }
}

} // namespace

Resampler::Resampler(double step) : d_step(step)
{
    const double stretch = std::max(step, 1.0);
    d_taps = 4 * int(std::ceil(lobes * stretch / 2));
    for (int phase = 0; phase <= phases; ++phase) {
        double sum = 0;
        for (int tap = 0; tap < d_taps; ++tap) {
            const double x = (tap + 1 - d_taps / 2 - double(phase) / phases) / stretch;
            const double weight = std::abs(x) < lobes ? sinc(x) * sinc(x / lobes) : 0;
            d_table.insert(d_table.end(), 2, float(weight));
            sum += weight;
        }
        std::for_each(d_table.end() - 2 * d_taps, d_table.end(),
                      [&](float& weight) { weight /= float(sum); });
    }
}

void Resampler::run(const Sample* input, int input_count, Sample offset, double first, int count,
                    Sample* output)
{
    const int origin = int(std::floor(first)) + 1 - d_taps / 2;
    const int size = int(count * d_step) + d_taps + 3;
    d_padded.resize(std::max<std::size_t>(d_padded.size(), size));
    const int begin = std::clamp(-origin, 0, size),
              end = std::clamp(input_count - origin, begin, size);
    std::fill_n(d_padded.begin(), begin, 0);
    for (int n = begin; n < end; ++n)
        d_padded[n] = input[origin + n] - offset;
    std::fill_n(d_padded.begin() + end, size - end, 0);
    const float* parts = reinterpret_cast<const float*>(d_padded.data());
    interpolate(parts, d_table.data(), d_taps, first - std::floor(first), d_step, count, output);
}

} // namespace rfosr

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

// A span narrower than a sample touches at most two.
RFOSR_VECTORISED void narrow_span_means(const Sample* samples, double start, double width,
                                        int count, Sample* means)
{
    constexpr int lanes = 64;
    const float step = float(width), scale = 1 / step;
    for (int done = 0; done < count; done += lanes) {
        const double first = start + done * width;
        const Sample* from = samples + int(first);
        const float within = float(first - int(first));
        std::array<int, lanes> wholes;
        std::array<float, lanes> shares;
#pragma omp simd
        for (int lane = 0; lane < lanes; ++lane) {
            const float position = within + float(lane) * step;
            wholes[lane] = int(position);
            const float beyond = position - float(wholes[lane]) + step - 1;
            shares[lane] = (beyond + std::abs(beyond)) * scale / 2;
        }
        for (int lane = 0; lane < std::min(lanes, count - done); ++lane) {
            const Sample* at = from + wholes[lane];
            means[done + lane] = at[0] + (at[1] - at[0]) * shares[lane];
        }
    }
}

// Where a whole number of spans fills a whole number of samples, the shares repeat.
// `start` must be a whole number of spans from the edge of a sample.
template <int period_samples, int period_spans>
inline void periodic_span_means(const Sample* samples, double start, int count, Sample* means)
{
    constexpr double width = double(period_samples) / period_spans;
    const auto is_on_edge = [&](int span) {
        return std::abs(std::remainder(start + span * width, 1.0)) < 0.5 / period_spans;
    };
    int done = 0;
    while (done < count && !is_on_edge(done))
        ++done;
    narrow_span_means(samples, start, width, done, means);
    const Sample* from = samples + std::lround(start + done * width);
    for (; done + period_spans <= count; done += period_spans, from += period_samples)
#pragma GCC unroll 5
        for (int span = 0; span < period_spans; ++span) {
            const int begin = span * period_samples; // in parts of a sample
            const int beyond = begin % period_spans + period_samples - period_spans;
            const Sample* at = from + begin / period_spans;
            means[done + span] =
                beyond > 0 ? at[0] + (at[1] - at[0]) * (float(beyond) / period_samples) : at[0];
        }
    narrow_span_means(samples, start + done * width, width, count - done, means + done);
}

inline bool is_preamble(const float* at, float noise)
{
    const float level = preamble_level(at), later = std::min(at[14], at[18]);
    const float weakest = std::min(std::min(at[0], at[4]), later);
    const float late_silence = std::max(std::max(at[22], at[24]), std::max(at[26], at[28]));
    const float silence = std::max(std::max(at[8], at[10]), late_silence);
    const bool is_whole =
        (weakest > 0.45f * level - 0.2f * noise) & (silence < 0.62f * level + 1.1f * noise);
    // A squelch, or another transmission, can take the first two pulses of a strong frame.
    const bool is_headless = (later > 4 * noise) & (late_silence < 0.35f * later);
    return (level > min_preamble_level * noise) & (is_whole | is_headless);
}

} // namespace

RFOSR_VECTORISED void span_means(const Sample* samples, double start, double width, int count,
                                 Sample* means)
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
    if (width == 0.5)
        return periodic_span_means<1, 2>(samples, start, count, means);
    if (width == 0.6)
        return periodic_span_means<3, 5>(samples, start, count, means);
    if (width < 1)
        return narrow_span_means(samples, start, width, count, means);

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
    constexpr int length = 32, max_stretches = 512; // of 8 µs
    std::array<float, max_stretches> variances, reals, imaginaries;
    const int stretches = std::min((count - 1) / length, max_stretches);
    for (int index = 0; index < stretches; ++index) {
        const float* parts = reinterpret_cast<const float*>(halves + index * length);
        std::array<float, 8> sums{}, squares{}; // even lanes are real, odd ones imaginary
        for (int n = 0; n < 2 * length; n += 8)
#pragma omp simd
            for (int lane = 0; lane < 8; ++lane) {
                const float chip = parts[n + lane] + parts[n + lane + 2];
                sums[lane] += chip;
                squares[lane] += chip * chip;
            }
        const auto mean = [](const std::array<float, 8>& lanes, int part) {
            return ((lanes[part] + lanes[part + 4]) + (lanes[part + 2] + lanes[part + 6])) /
                   (2 * length);
        };
        reals[index] = mean(sums, 0);
        imaginaries[index] = mean(sums, 1);
        variances[index] =
            (mean(squares, 0) + mean(squares, 1)) / 2 - power({ reals[index], imaginaries[index] });
    }

    // From the quietest stretch, the mean of those not much louder climbs to the noise's own level.
    float variance = HUGE_VALF, loudest = 0;
    for (int index = 0; index < stretches; ++index) {
        variance = variances[index] < variance ? variances[index] : variance;
        loudest =
            variances[index] > loudest && variances[index] < HUGE_VALF ? variances[index] : loudest;
    }
    Sample offset = 0;
    for (int pass = 0; pass < 4; ++pass) {
        const float limit =
            1.9f * std::max(variance, 1e-7f * loudest); // noiseless input gets -70 dB
        float sum = 0, real = 0, imaginary = 0, seen = 1e-9f;
#pragma omp simd reduction(+ : sum, real, imaginary, seen)
        for (int index = 0; index < stretches; ++index) {
            const float its_variance = variances[index], its_real = reals[index],
                        its_imaginary = imaginaries[index];
            const bool is_quiet = its_variance < limit;
            sum += is_quiet ? its_variance : 0;
            real += is_quiet ? its_real : 0;
            imaginary += is_quiet ? its_imaginary : 0;
            seen += is_quiet ? 1 : 0;
        }
        variance = std::max(sum / seen, 1e-7f * loudest);
        offset = Sample(real, imaginary) / seen;
    }
    // Taking out a stretch's mean takes a 16th of its variance too.
    return { offset, std::sqrt(variance * 16 / 15) };
}

Floor measure_floor_between_pulses(const Sample* halves, int count)
{
    std::vector<float> levels(std::max(count, 1));
    chip_levels(halves, count - 1, 0, levels.data());
    std::replace_if(
        levels.begin(), levels.end(), [](float level) { return std::isnan(level); }, 0.f);
    const auto low = levels.begin() + count / 8;
    std::nth_element(levels.begin(), low, levels.end());
    return { 0, *low };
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
        int any = 0;
#pragma omp simd reduction(| : any)
        for (int lane = 0; lane < lanes; ++lane)
            any |= preamble_level(levels + first + lane) > min_preamble_level * noise;
        if (!any)
            continue;
        std::array<int, lanes> passes;
        any = 0;
#pragma omp simd reduction(| : any)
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

float format_misfit(const float* levels, int bits)
{
    const auto misfit = [&](int format) {
        float sum = 0;
        for (int index = 0; index < 5; ++index) {
            const float one = levels[2 * chips_in(index)] - levels[2 * chips_in(index) + 2];
            sum += std::max(format >> (4 - index) & 1 ? -one : one, 0.f);
        }
        return sum;
    };
    if (bits == short_bits)
        return std::min({ misfit(0), misfit(4), misfit(5), misfit(11) });
    return std::min({ misfit(16), misfit(17), misfit(18), misfit(20), misfit(21) });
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

// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/pulse_meter.h>

#include <algorithm>
#include <cstring>

namespace rfosr::mode_s {
namespace {

constexpr float khz_per_turn = float(chip_rate / 1e3) / (2 * pi); // a turn is radians a chip
constexpr int half_chips = 2 * short_bits;

// Only the data are measured pulse by pulse: recordings often cut or splice the preamble.
struct Pulse {
    const Sample* points;          // from its leading edge
    int chip;                      // from the first bit
    bool is_double, rested, rests; // the last two: a long gap lies before, after
    Sample phasor;                 // of the first chip
    float level = 0;
    Sample phase = 0; // the phasor at unit length, carrier and all

    int length() const { return points_per_chip * (1 + is_double); }
    int context() const { return is_double + 2 * rested + 4 * rests; }
};

using Pulses = std::vector<Pulse>;
using Rotation = std::array<Sample, double_points>;

class Mean {
public:
    void add(float value) { d_sum += value, d_count += 1; }
    float value() const { return d_sum / std::max(d_count, 1.f); }

private:
    float d_sum = 0, d_count = 0;
};

Pulses list_pulses(const Frame& frame, const Sample* data_points)
{
    std::array<bool, max_chips + 4> all_chips{}; // with silence after the frame
    const auto sent = frame.chips();
    std::copy(sent.begin(), sent.end(), all_chips.begin());
    const auto is_on = [&](int chip) { return all_chips[preamble_chips + chip]; };
    Pulses pulses(frame.bits);
    std::size_t count = 0;
    // The first bit is left out for the same reason as the preamble.
    for (int index = 1; index < frame.bits; ++index) {
        const int chip = frame.on_chip(index) - preamble_chips;
        const bool is_double = is_on(chip + 1);
        pulses[count] = { data_points + points_per_chip * chip, chip, is_double, !is_on(chip - 2),
                          !is_on(chip + 2 + is_double),         0 };
        count += !is_on(chip - 1); // a branch on the bits would be mispredicted half the time
    }
    pulses.resize(count);
    return pulses;
}

// Finds the rotation inside pulses and each pulse's phasor, scaled to a mean level of 1.
float measure_phasors(Pulses& pulses, Rotation& rotation, Measurements& result)
{
    Sample correlation = 0;
    for (const Pulse& pulse : pulses)
        for (int point = 0; point < 2; ++point)
            correlation += pulse.points[point + 2] * std::conj(pulse.points[point]);
    const float turn = std::arg(correlation) / 2;
    result.in_pulse_khz = turn * points_per_chip * khz_per_turn;
    rotation.fill(std::polar(1.f, turn * (skirt + 1.5f)));
    derotate(rotation.data(), double_points, turn);

    Mean level;
    for (Pulse& pulse : pulses) {
        for (int point = 0; point < points_per_chip; ++point)
            pulse.phasor += pulse.points[point] * rotation[skirt + point] / float(points_per_chip);
        level.add(pulse.level = magnitude(pulse.phasor));
        pulse.phase = pulse.phasor * (1 / (pulse.level + 1e-30f));
    }
    const float scale = 1 / level.value();
    for (Pulse& pulse : pulses) {
        pulse.phasor *= scale;
        pulse.level *= scale;
    }
    return scale;
}

// Every arrangement of neighbours counts about equally, however often the bits bring it up.
RFOSR_VECTORISED void measure_shapes(const Pulses& pulses, const Rotation& rotation, float scale,
                                     Measurements& result)
{
    // Each part of the phase has a sum of its own, so that the loop needs no complex product.
    std::array<std::array<Sample, double_points>, 8> by_cosine{}, by_sine{};
    std::array<float, 8> counts{};
    for (const Pulse& pulse : pulses) {
        const float* parts = reinterpret_cast<const float*>(pulse.points - skirt);
        float* cosines = reinterpret_cast<float*>(by_cosine[pulse.context()].data());
        float* sines = reinterpret_cast<float*>(by_sine[pulse.context()].data());
        const float cosine = pulse.phase.real(), sine = pulse.phase.imag();
#pragma omp simd
        for (int n = 0; n < 2 * double_points; ++n) {
            cosines[n] += parts[n] * cosine;
            sines[n] += parts[n] * sine;
        }
        counts[pulse.context()] += 1;
    }
    for (int is_double : { 0, 1 }) {
        Sample* shape = is_double ? result.double_pulse.data() : result.single_pulse.data();
        const int points = is_double ? double_points : single_points;
        for (int point = 0; point < points; ++point) {
            // The outer half of a skirt belongs to the neighbour unless the gap is long.
            const int needs = (point < skirt / 2 ? 2 : 0) | (point >= points - skirt / 2 ? 4 : 0);
            float weight = 1e-6f;
            for (int context = is_double; context < 8; context += 2)
                if ((context & needs) == needs) {
                    shape[point] +=
                        (by_cosine[context][point] - Sample(0, 1) * by_sine[context][point]) /
                        (counts[context] + 3);
                    weight += counts[context] / (counts[context] + 3);
                }
            shape[point] *= rotation[point] * (scale / weight);
        }
    }
}

void measure_scatter(const Pulses& pulses, float scale, int bits, Measurements& result)
{
    Mean level_steps, timing_steps, width_steps, slip;
    std::array<Mean, 2> level_by_rest, gaps_by_rest;
    std::array<Mean, 8> misfits;
    std::array<float, 2> last_timing{}, last_width{}, last_level{};
    std::array<bool, 2> has_last{};
    std::array<std::array<Mean, 2>, 2> timing_by_half;
    for (const Pulse& pulse : pulses) {
        const Sample* end = pulse.points + pulse.length();
        const float rise = (magnitude(pulse.points[-1]) + magnitude(pulse.points[0])) * scale;
        const float fall = (magnitude(end[-1]) + magnitude(end[0])) * scale;
        const float level = pulse.level, gap = power(pulse.points[-2]) * scale * scale;
        const auto squared = [](float value) { return value * value; };
        const int kind = pulse.is_double;
        if (has_last[kind]) {
            level_steps.add(squared(level - last_level[kind]));
            timing_steps.add(squared(fall - rise - last_timing[kind]));
            width_steps.add(squared(fall + rise - last_width[kind]));
            misfits[pulse.chip * 4 / bits].add(squared(level - last_level[kind]) + gap / 2);
        }
        has_last[kind] = true;
        last_level[kind] = level, last_timing[kind] = fall - rise, last_width[kind] = fall + rise;
        timing_by_half[kind][pulse.chip >= bits].add(fall - rise);
        level_by_rest[pulse.rested].add(level);
        gaps_by_rest[pulse.rested].add(
            (power(pulse.points[-skirt]) + power(pulse.points[1 - skirt])) / 2);
    }
    for (const auto& halves : timing_by_half)
        slip.add(halves[1].value() - halves[0].value());
    std::array<float, 8> eighths;
    std::transform(misfits.begin(), misfits.end(), eighths.begin(),
                   [](Mean misfit) { return std::isfinite(misfit.value()) ? misfit.value() : 0; });
    std::sort(eighths.begin(), eighths.end());
    result.unevenness = eighths[7] / (eighths[3] + 1e-4f);
    result.noise = std::sqrt(gaps_by_rest[1].value()) * scale;
    result.level_scatter = std::sqrt(level_steps.value());
    result.timing_scatter = std::sqrt(timing_steps.value());
    result.width_scatter = std::sqrt(width_steps.value());
    result.clock_slip = slip.value() * short_bits / float(bits);
    result.level_after_rest = level_by_rest[1].value() - level_by_rest[0].value();
}

void measure_steps(const Pulses& pulses, Measurements& result)
{
    auto& steps = result.phase_steps;
    std::array<float, 4> counts{};
    for (std::size_t index = 1; index < pulses.size(); ++index) {
        const Pulse &before = pulses[index - 1], &after = pulses[index];
        steps[2 * before.is_double + after.rested] += after.phase * std::conj(before.phase);
        counts[2 * before.is_double + after.rested] += 1;
    }
    for (int kind = 0; kind < 4; ++kind)
        steps[kind] /= std::max(counts[kind], 1.f);
    result.step_excess = { steps[2] * std::conj(steps[1]),
                           steps[3] * std::conj(steps[0] * steps[0]) };
}

// Takes the mean carrier out of the phasors, and returns it in radians a chip.
float remove_carrier(Pulses& pulses, int bits)
{
    PerChip<Sample> chips{};
    for (const Pulse& pulse : pulses)
        chips[pulse.chip] = pulse.phasor;
    const float turn = carrier_turn(chips.data(), 2 * bits);
    derotate(chips.data(), 2 * bits, turn);
    // Pulses that start mid-bit can stand at a phase of their own.
    Sample mid_bit = 0;
    for (std::size_t index = 1; index < pulses.size(); ++index) {
        const int before = pulses[index - 1].chip, after = pulses[index].chip;
        const Sample step = chips[after] * std::conj(chips[before]);
        const float direction = float(after % 2 - before % 2);
        mid_bit += Sample(step.real() * direction * direction, step.imag() * direction);
    }
    const Sample corrections[] = { 1, mid_bit == Sample(0) ? 1 : std::conj(unit(mid_bit)) };
    for (Pulse& pulse : pulses)
        pulse.phasor = chips[pulse.chip] * corrections[pulse.chip % 2];
    return turn;
}

void measure_coherence(const Pulses& pulses, Measurements& result)
{
    const int count = int(pulses.size());
    std::array<Sample, long_bits> phases;
    for (int index = 0; index < count; ++index)
        phases[index] = pulses[index].phasor * (1 / (pulses[index].level + 1e-30f));
    const std::array<int, 3> lags{ 1, 3, 8 };
    for (int place = 0; place < 3; ++place)
        result.coherence[place] = magnitude(autocorrelation(phases.data(), count, lags[place])) /
                                  float(count - lags[place]);
    result.phase_scatter = std::sqrt(2 * std::max(1 - result.coherence[0], 0.f));
}

// Fits a parabola to the phase, and a line to the level, over seven stretches of 8 µs.
HalfFrame measure_half(const Pulses& pulses, int half, float turn)
{
    constexpr int stretches = 7, stretch_chips = half_chips / stretches;
    std::array<Sample, stretches> sums{};
    std::array<Mean, stretches> levels;
    for (const Pulse& pulse : pulses)
        if (const unsigned chip = pulse.chip - half * half_chips; chip < half_chips) {
            sums[chip / stretch_chips] += pulse.phasor;
            levels[chip / stretch_chips].add(pulse.level);
        }
    HalfFrame result{};
    float phase = 0, mean = 0, slope = 0, curve = 0, squares = 0;
    for (int index = 0; index < stretches; ++index) {
        phase += index ? std::arg(sums[index] * std::conj(sums[index - 1])) : 0;
        // x and x² - 4 are orthogonal over -3 to 3, with squared norms of 28 and 84.
        const float x = float(index - stretches / 2);
        mean += phase / stretches;
        slope += phase * x / 28;
        curve += phase * (x * x - 4) / 84;
        squares += phase * phase;
        result.level += levels[index].value() / stretches;
        result.level_slope += levels[index].value() * x / 28 * stretches;
    }
    const float unexplained =
        squares - stretches * mean * mean - 28 * slope * slope - 84 * curve * curve;
    result.carrier_khz = (turn + slope / stretch_chips) * khz_per_turn;
    result.bow_rad = curve * stretches * stretches / 4;
    result.wander_rad = std::sqrt(std::max(unexplained, 0.f) / (stretches - 3));
    return result;
}

bool is_finite(const Measurements& result)
{
    std::array<float, sizeof(Measurements) / sizeof(float)> values;
    std::memcpy(values.data(), &result, sizeof result);
    return std::all_of(values.begin(), values.end(),
                       [](float value) { return std::abs(value) < 1e6f; });
}

} // namespace

PulseMeter::PulseMeter(double sample_rate)
    : d_chip_width(samples_per_chip(sample_rate)), d_resampler(d_chip_width / points_per_chip)
{
}

Measurements PulseMeter::measure(const Sample* samples, int count, const Frame& frame)
{
    const Alignment found = align(d_filter, d_chip_width, samples, count, frame);
    const int bits = found.frame.bits;
    if (bits == 0)
        return {};
    std::array<Sample, points_per_chip * max_chips + double_points> points;
    const double first = found.start - 0.5 + d_chip_width / (2 * points_per_chip);
    d_resampler.run(samples, count, found.offset, first,
                    points_per_chip * chips_in(bits) + double_points, points.data());

    Measurements result{};
    result.is_measured = 1;
    result.is_long = bits == long_bits;
    result.samples_per_chip = float(d_chip_width);
    result.sampling_phase = float(found.start - std::floor(found.start));

    Pulses pulses = list_pulses(found.frame, &points[points_per_chip * preamble_chips]);
    Rotation rotation;
    const float scale = measure_phasors(pulses, rotation, result);
    measure_shapes(pulses, rotation, scale, result);
    measure_scatter(pulses, scale, bits, result);
    measure_steps(pulses, result);
    const float in_pulse_turn = result.in_pulse_khz / khz_per_turn;
    const float turn =
        in_pulse_turn + std::remainder(remove_carrier(pulses, bits) - in_pulse_turn, pi);
    measure_coherence(pulses, result);
    for (int half = 0; half < bits / short_bits; ++half)
        result.halves[half] = measure_half(pulses, half, turn);

    for (int chip : { preamble_pulses[1], preamble_pulses[2], preamble_pulses[3] }) {
        Sample sum = 0;
        for (int point = 0; point < points_per_chip; ++point)
            sum += points[points_per_chip * chip + point] * rotation[skirt + point];
        result.preamble_level += magnitude(sum) * scale / (3 * points_per_chip);
    }
    const float first_level = result.halves[0].level;
    for (float* level :
         { &result.preamble_level, &result.halves[0].level, &result.halves[1].level })
        *level /= first_level;
    return is_finite(result) ? result : Measurements{};
}

} // namespace rfosr::mode_s

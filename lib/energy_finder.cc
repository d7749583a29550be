// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/energy_finder.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace rfosr {
namespace {

constexpr Place block = EnergyFinder::block;
constexpr Place batch_blocks = 256;
constexpr float least_floor = 1e-14f; // stands in for the noise of a noiseless simulation
constexpr float fast_fall = 1.0f / 8; // of the floor, and the pace at which it falls below that
constexpr Place onset_reach = 2 * block;

struct Moments {
    float power;
    Sample mean;
};

RFOSR_VECTORISED
void measure_blocks(const Sample* samples, Place count, Moments* moments)
{
    constexpr int lanes = 8;
    for (Place b = 0; b < count; ++b) {
        const float* parts = reinterpret_cast<const float*>(samples + b * block);
        float sum[lanes] = {}, squares[lanes] = {};
        for (int row = 0; row < 2 * block; row += lanes) {
#pragma omp simd
            for (int i = 0; i < lanes; ++i) {
                sum[i] += parts[row + i];
                squares[i] += parts[row + i] * parts[row + i];
            }
        }
        float energy = 0;
        Sample total = 0;
        for (int i = 0; i < lanes; i += 2) {
            energy += squares[i] + squares[i + 1];
            total += Sample(sum[i], sum[i + 1]);
        }
        moments[b] = { energy / block, total / static_cast<float>(block) };
    }
}

// The power without the receiver's DC offset. Taking away an offset that has gone must add none.
float level_of(const Moments& moments, Sample dc)
{
    const float centred = moments.power - power(moments.mean) + power(moments.mean - dc);
    // Below a part in 10^5 of the offset's power, the difference is rounding.
    return std::min(moments.power, std::max(centred, 1e-5f * power(dc)));
}

} // namespace

FoundBursts EnergyFinder::push(const Sample* samples, std::size_t count)
{
    d_buffer.append(samples, count);
    advance(floor_blocks);
    FoundBursts found = d_buffer.take_complete();
    const Place needed = d_burst ? d_burst->onset : d_place - onset_reach;
    d_buffer.forget_before(
        std::min(needed - d_settings.pad_before, d_place - floor_blocks * block));
    return found;
}

FoundBursts EnergyFinder::flush()
{
    advance(1);
    if (d_burst) {
        d_burst->end = d_in_pulse ? d_buffer.end() : d_burst->end;
        close_burst(d_in_pulse);
    }
    d_place = d_last_end = 0;
    d_floor.reset();
    d_in_pulse = false;
    return d_buffer.finish(d_buffer.end());
}

void EnergyFinder::advance(Place blocks_for_floor)
{
    if (!d_floor) {
        const Place blocks = std::min(d_buffer.end() / block, floor_blocks);
        if (blocks < blocks_for_floor)
            return;
        measure_floor(0, blocks * block);
    }
    std::array<Moments, batch_blocks> batch;
    while (const Place count = std::min((d_buffer.end() - d_place) / block, batch_blocks)) {
        measure_blocks(d_buffer.at(d_place), count, batch.data());
        for (Place b = 0; b < count; ++b)
            step(level_of(batch[b], d_floor->dc), batch[b].mean);
    }
}

void EnergyFinder::step(float level, Sample mean)
{
    d_in_pulse = level > d_floor->power * (d_in_pulse ? d_settings.off : d_settings.on);
    if (d_in_pulse && !d_burst)
        d_burst = Burst{ find_onset(level), 0, d_floor->power, 0, 0 };
    d_place += block;
    if (!d_in_pulse) {
        follow_floor(level, mean);
        if (d_burst && d_place - d_burst->end > d_settings.max_gap)
            close_burst(false);
        return;
    }
    d_burst->end = d_place;
    d_burst->power_sum += level;
    d_burst->blocks += 1;
    if (d_place - d_burst->onset >= d_settings.max_length) {
        d_burst->end = d_burst->onset + d_settings.max_length;
        close_burst(true);
        // So long a burst may be the floor itself, after a rise in gain or a steady carrier.
        measure_floor(std::max<Place>(d_place - floor_blocks * block, 0), d_place);
        d_in_pulse = false;
    }
}

void EnergyFinder::follow_floor(float level, Sample mean)
{
    if (level == 0) // filler for lost samples says nothing of the noise
        return;
    constexpr float slow = 1.0f / floor_blocks;
    const float pace = level < fast_fall * d_floor->power ? fast_fall : slow;
    d_floor->power = std::max(d_floor->power + pace * (level - d_floor->power), least_floor);
    d_floor->dc += pace * (mean - d_floor->dc);
}

// From the quieter blocks, since bursts may fill most of the span.
void EnergyFinder::measure_floor(Place from, Place to)
{
    std::vector<Moments> blocks(static_cast<std::size_t>((to - from) / block));
    measure_blocks(d_buffer.at(from), static_cast<Place>(blocks.size()), blocks.data());
    const auto sorted_values = [&](auto value_of) {
        std::vector<float> sorted(blocks.size());
        std::transform(blocks.begin(), blocks.end(), sorted.begin(), value_of);
        std::sort(sorted.begin(), sorted.end());
        return sorted;
    };
    const std::size_t tenth = blocks.size() / 10;

    const float quiet = sorted_values([](const Moments& moments) { return moments.power; })[tenth];
    Sample dc = 0;
    float count = 0;
    for (const Moments& moments : blocks)
        if (moments.power <= quiet)
            dc += (moments.mean - dc) / ++count;

    auto levels = sorted_values([&](const Moments& moments) { return level_of(moments, dc); });
    levels.erase(std::upper_bound(levels.begin(), levels.end(), 3 * levels[tenth]), levels.end());
    const float sum = std::accumulate(levels.begin(), levels.end(), 0.0f);
    d_floor = Floor{ std::max(sum / static_cast<float>(levels.size()), least_floor), dc };
}

// The sample, in the next block or just before it, from which most is to be gained by calling the
// rest of that block signal.
Place EnergyFinder::find_onset(float level) const
{
    // Bounded, so that a strong burst's ramp counts as signal and a lone spike counts for little.
    const float divide = std::min(std::sqrt(level) * std::sqrt(d_floor->power), 8 * d_floor->power);
    Place onset = d_place;
    float gain = 0, best = 0;
    for (Place place = d_place + block; place-- > std::max(d_place - onset_reach, d_last_end);) {
        gain += std::min(power(*d_buffer.at(place) - d_floor->dc), 4 * divide) - divide;
        if (gain > best) {
            best = gain;
            onset = place;
        }
    }
    return onset;
}

void EnergyFinder::close_burst(bool cut_short)
{
    const Burst& burst = *d_burst;
    if (burst.blocks * block >= d_settings.min_length) {
        const auto mean_power =
            static_cast<float>(burst.power_sum / static_cast<double>(burst.blocks));
        d_buffer.mark({ burst.onset - d_settings.pad_before, burst.end + d_settings.pad_after,
                        burst.onset, mean_power, burst.noise, cut_short });
    }
    d_last_end = burst.end;
    d_burst.reset();
}

} // namespace rfosr

// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/preamble_finder.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace rfosr {
namespace {

constexpr int tile = 16; // places scored together; their sums fill twelve AVX registers
constexpr float least_energy = 1e-30f;

using Scores = std::array<float, tile>;

// Scores `tile` places, with 0 for any that was given up. False if they all were.
RFOSR_VECTORISED
bool score_tile(const Sample* samples, const Sample* preamble, Place size, Place segment,
                float screen, Scores& scores)
{
    float amplitude[tile] = {}, energy[tile] = {}, preamble_energy = 0;
    scores.fill(1);
    for (Place first = 0; first < size; first += segment) {
        float by_real[2 * tile] = {}, by_imag[2 * tile] = {}, squares[2 * tile] = {};
        for (Place k = first; k < std::min(first + segment, size); ++k) {
            const float* parts = reinterpret_cast<const float*>(samples + k);
            const float real = preamble[k].real(), imag = preamble[k].imag();
            preamble_energy += power(preamble[k]);
            for (int i = 0; i < 2 * tile; ++i) {
                by_real[i] += real * parts[i];
                by_imag[i] += imag * parts[i];
                squares[i] += parts[i] * parts[i];
            }
        }
        float best = 0;
#pragma omp simd reduction(max : best)
        for (int i = 0; i < tile; ++i) {
            const float real = by_real[2 * i] + by_imag[2 * i + 1];
            const float imag = by_real[2 * i + 1] - by_imag[2 * i];
            amplitude[i] += std::sqrt(real * real + imag * imag);
            energy[i] += squares[2 * i] + squares[2 * i + 1];
            const float score =
                amplitude[i] * amplitude[i] / (energy[i] * preamble_energy + least_energy);
            // A template may begin with silence, which rules nothing out.
            const float so_far = preamble_energy > 0 ? score : 1;
            scores[i] = scores[i] > 0 && so_far >= screen ? so_far : 0;
            best = best > scores[i] ? best : scores[i];
        }
        if (best == 0)
            return false;
    }
    return true;
}

float mean_power(const Sample* from, const Sample* to)
{
    float sum = 0;
    for (const Sample* sample = from; sample != to; ++sample)
        sum += power(*sample);
    return sum / static_cast<float>(to - from);
}

} // namespace

PreambleFinder::PreambleFinder(std::vector<Sample> preamble, Settings settings)
    : d_preamble(std::move(preamble)), d_size(static_cast<Place>(d_preamble.size())),
      d_settings(settings)
{
    const float mean = mean_power(d_preamble.data(), d_preamble.data() + d_size);
    for (Sample& sample : d_preamble)
        sample /= std::sqrt(mean * static_cast<float>(d_size));
}

FoundBursts PreambleFinder::push(const Sample* samples, std::size_t count)
{
    d_buffer.append(samples, count);
    // Whole tiles only, so that a place is always scored in the same lane.
    search_before((d_buffer.end() - d_size + 1) / tile * tile);
    if (d_best && d_place >= d_best->place + d_size &&
        d_best->place + d_settings.length <= d_buffer.end())
        accept_best(false);
    FoundBursts found = d_buffer.take_complete();
    const Place needed = d_best ? d_best->place : d_place;
    d_buffer.forget_before(needed - std::max(d_settings.pad_before, d_size));
    return found;
}

FoundBursts PreambleFinder::flush()
{
    const Place run_end = d_buffer.end();
    d_buffer.append_zeros(tile);
    search_before(run_end - d_size + 1);
    if (d_best)
        accept_best(d_best->place + d_settings.length > run_end);
    d_place = d_busy_until = 0;
    return d_buffer.finish(run_end);
}

void PreambleFinder::search_before(Place limit)
{
    Scores scores;
    for (; d_place < limit; d_place += tile) {
        const float screen = d_settings.threshold / 2;
        if (!score_tile(d_buffer.at(d_place), d_preamble.data(), d_size, d_settings.segment, screen,
                        scores))
            continue;
        for (int i = 0; i < tile && d_place + i < limit; ++i)
            if (scores[i] >= d_settings.threshold)
                consider({ d_place + i, scores[i] });
    }
}

// Of matches that overlap, the best is the preamble and the others are its side lobes.
void PreambleFinder::consider(Match match)
{
    if (d_best && match.place >= d_best->place + d_size) {
        if (match.place < d_best->place + d_settings.length)
            return;
        accept_best(false);
    }
    if (match.place >= d_busy_until && (!d_best || match.score > d_best->score))
        d_best = match;
}

void PreambleFinder::accept_best(bool cut_short)
{
    const auto [place, score] = *d_best;
    const float level = mean_power(d_buffer.at(place), d_buffer.at(place + d_size));
    // Echoes and distortion are unexplained too, so quiet before the burst is the better measure.
    float noise = level * std::max(1 - score, 0.0f);
    if (place >= d_size)
        noise = std::min(noise,
                         mean_power(d_buffer.at(place - d_size), d_buffer.at(place - d_size / 8)));
    const Place end = place + d_settings.length;
    d_buffer.mark({ place - d_settings.pad_before, end, place, level, noise, cut_short });
    d_busy_until = place + std::max(d_size, d_settings.length);
    d_best.reset();
}

} // namespace rfosr

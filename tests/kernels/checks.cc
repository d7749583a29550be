// SPDX-License-Identifier: GPL-3.0-or-later
#include "checks.h"

#include <rfosr/cusum.h>
#include <rfosr/energy_finder.h>
#include <rfosr/follower.h>
#include <rfosr/mode_s_finder.h>
#include <rfosr/preamble_finder.h>
#include <rfosr/pulse_meter.h>
#include <rfosr/pulse_train.h>
#include <rfosr/resampler.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

// Unlike assert, it stays in release builds.
#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? void()                                                                                  \
         : (std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), std::abort()))

namespace rfosr::tests {
namespace {

using Samples = std::vector<Sample>;

bool is_finite(const Samples& samples)
{
    return std::all_of(samples.begin(), samples.end(), [](Sample sample) {
        return std::isfinite(sample.real()) && std::isfinite(sample.imag());
    });
}

// Each piece is a copy, so that the sanitiser sees a read past its end.
template <typename Push>
void in_pieces(const Samples& samples, std::size_t size, Push push)
{
    for (std::size_t start = 0; start < samples.size(); start += size) {
        const Samples piece(samples.data() + start,
                            samples.data() + std::min(start + size, samples.size()));
        push(piece.data(), piece.size());
    }
}

template <typename Finder>
FoundBursts find_all(Finder& finder, const Samples& samples, std::size_t piece_size)
{
    FoundBursts all;
    const auto keep = [&](const FoundBursts& found) {
        all.detections.insert(all.detections.end(), found.detections.begin(),
                              found.detections.end());
        all.samples.insert(all.samples.end(), found.samples.begin(), found.samples.end());
    };
    in_pieces(samples, piece_size,
              [&](const Sample* piece, std::size_t count) { keep(finder.push(piece, count)); });
    keep(finder.flush());
    return all;
}

template <typename Finder>
std::size_t check_finder(Finder finder, Scenario& scenario, const Samples& pattern)
{
    const int piece_size = 1 + scenario.count(10000);
    const Samples samples = scenario.signal(4e6, pattern);
    Samples valid = samples;
    zero_invalid(valid.data(), valid.size());
    REQUIRE(is_finite(valid));

    const FoundBursts whole = find_all(finder, samples, samples.size());
    const FoundBursts pieced = find_all(finder, samples, piece_size);
    REQUIRE(is_finite(whole.samples) && whole.samples == pieced.samples);
    REQUIRE(whole.detections.size() == pieced.detections.size());

    Place total = 0, last_onset = -1;
    for (std::size_t index = 0; index < whole.detections.size(); ++index) {
        const Detection &burst = whole.detections[index], &twin = pieced.detections[index];
        REQUIRE(0 <= burst.start && burst.start <= burst.onset && burst.onset < burst.end);
        REQUIRE(burst.end <= static_cast<Place>(samples.size()) && burst.onset > last_onset);
        REQUIRE(burst.power > 0 && std::isfinite(burst.power) && burst.noise >= 0);
        REQUIRE(burst.onset == twin.onset && burst.power == twin.power &&
                burst.noise == twin.noise);
        REQUIRE(burst.cut_short == twin.cut_short);
        total += burst.end - burst.start;
        last_onset = burst.onset;
    }
    REQUIRE(total == static_cast<Place>(whole.samples.size()));
    return whole.detections.size();
}

std::size_t check_energy(Scenario& scenario)
{
    EnergyFinder::Settings settings{};
    settings.on = static_cast<float>(scenario.between(1.01, 20));
    settings.off = static_cast<float>(scenario.between(1, settings.on));
    settings.max_gap = scenario.count(5000);
    settings.min_length = scenario.count(200);
    settings.max_length =
        std::max(settings.min_length, EnergyFinder::block) + scenario.count(60000);
    settings.pad_before = scenario.count(6000);
    settings.pad_after = scenario.count(6000);
    return check_finder(EnergyFinder(settings), scenario, {});
}

std::size_t check_preamble(Scenario& scenario)
{
    Samples preamble = scenario.noise(8 + scenario.count(80), 1);
    std::fill_n(preamble.begin(), scenario.count(7), 0);
    preamble.back() = 1;
    PreambleFinder::Settings settings{};
    settings.segment = 4 + scenario.below(60);
    settings.threshold = static_cast<float>(scenario.between(0.2, 0.99));
    settings.length = 1 + scenario.count(3000);
    settings.pad_before = scenario.count(500);
    return check_finder(PreambleFinder(preamble, settings), scenario, preamble);
}

void require_finite(const mode_s::Measurements& measurements)
{
    float values[sizeof measurements / sizeof(float)];
    std::memcpy(values, &measurements, sizeof values);
    for (float value : values)
        REQUIRE(std::isfinite(value));
}

std::size_t check_mode_s(Scenario& scenario)
{
    const double rate = scenario.mode_s_rate();
    const int piece_size = 1 + scenario.count(10000);
    const Samples samples = scenario.signal(rate);
    const auto find = [&](std::size_t size) {
        mode_s::Finder finder(rate);
        std::vector<mode_s::Burst> found;
        in_pieces(samples, size, [&](const Sample* piece, std::size_t count) {
            finder.push(piece, count, found);
        });
        finder.flush(found);
        return found;
    };
    const auto whole = find(samples.size()), pieced = find(piece_size);
    REQUIRE(whole.size() == pieced.size());
    for (std::size_t index = 0; index < whole.size(); ++index) {
        const mode_s::Burst &burst = whole[index], &twin = pieced[index];
        REQUIRE(burst.frame.bits == mode_s::short_bits || burst.frame.bits == mode_s::long_bits);
        REQUIRE(std::isfinite(burst.amplitude) && std::isfinite(burst.noise) &&
                is_finite(burst.samples));
        REQUIRE(burst.start < static_cast<double>(samples.size()));
        REQUIRE(index == 0 || burst.start >= whole[index - 1].start);
        REQUIRE(burst.frame.bytes == twin.frame.bytes && burst.start == twin.start);
        REQUIRE(burst.samples == twin.samples);
    }
    return whole.size();
}

std::size_t check_pulse_meter(Scenario& scenario)
{
    const double rate = scenario.mode_s_rate();
    const mode_s::Frame frame = scenario.below(2) ? scenario.frame() : mode_s::Frame{};
    const Samples samples = scenario.signal(rate);
    const auto measurements =
        mode_s::PulseMeter(rate).measure(samples.data(), static_cast<int>(samples.size()), frame);
    require_finite(measurements);
    return measurements.is_measured != 0;
}

std::size_t check_resampler(Scenario& scenario)
{
    Resampler resampler(scenario.between(0.25, 8));
    const Samples input = scenario.noise(scenario.count(2000), 1);
    Samples output(scenario.count(1000));
    const double first = scenario.between(-3000, 3000);
    resampler.run(input.data(), static_cast<int>(input.size()), 0.1f, first,
                  static_cast<int>(output.size()), output.data());
    for (Sample sample : output)
        REQUIRE(magnitude(sample) < 10);
    return output.size();
}

std::size_t check_pulse_train(Scenario& scenario)
{
    const Samples shape = scenario.noise(scenario.count(500), 1);
    Samples samples(scenario.count(500));
    const double entries_per_sample = std::pow(10.0, scenario.between(-3, 3));
    const double start = scenario.below(4) ? scenario.between(-50, 100) : scenario.any<double>();
    add_pulse(shape.data(), static_cast<int>(shape.size()), entries_per_sample, start, 1,
              samples.data(), static_cast<int>(samples.size()));
    for (Sample sample : samples)
        REQUIRE(magnitude(sample) < 1.5f);
    return std::count_if(samples.begin(), samples.end(),
                         [](Sample sample) { return power(sample) > 0; });
}

std::size_t check_cusum(Scenario& scenario)
{
    std::vector<CusumState> states(1 + scenario.count(8)), trace(scenario.count(60));
    std::vector<double> evidence, times, ceilings;
    std::vector<std::int64_t> streams;
    for (std::size_t index = 0; index < trace.size(); ++index) {
        evidence.push_back(scenario.below(4) ? scenario.between(-3, 3) : scenario.any<float>());
        times.push_back(static_cast<double>(index));
        ceilings.push_back(scenario.between(0, 50));
        streams.push_back(scenario.below(static_cast<int>(states.size())));
    }
    cusum(evidence.data(), times.data(), ceilings.data(), streams.data(), trace.size(),
          states.data(), trace.data());
    for (std::size_t index = 0; index < trace.size(); ++index) {
        REQUIRE(trace[index].statistic >= 0 && trace[index].onset <= times[index]);
        REQUIRE(trace[index].statistic <= ceilings[index] || std::isnan(evidence[index]));
    }
    return trace.size();
}

// Runs of alike bursts, so that tracks settle, with arbitrary numbers between them.
std::size_t check_follower(Scenario& scenario)
{
    const auto number = [&](double low, double high) {
        return scenario.below(16) == 1 ? scenario.any<float>() : float(scenario.between(low, high));
    };
    const int dimensions = 1 + scenario.count(8), width = dimensions + scenario.count(4);
    SiteCalibration site;
    Follower track;
    std::size_t judged = 0;
    for (double time = 0; !scenario.is_spent(); time += scenario.count(2000)) {
        std::vector<float> centre(width);
        std::generate(centre.begin(), centre.end(), [&] { return number(-1, 1); });
        const double spread = number(0, 0.2), snr_db = number(0, 60);
        const int era = scenario.below(16) == 1;
        for (int left = scenario.count(300); left > 0; --left) {
            Sighting seen{ centre, dimensions, time, spread, snr_db };
            const Samples noise = scenario.noise(width, 0.1f);
            for (int n = 0; n < width; ++n)
                seen.point[n] += noise[n].real();
            if (!seen.prepare())
                continue;
            const Judgement judgement = track.judge(seen, site, era);
            REQUIRE(std::isfinite(judgement.evidence) == !track.is_enrolling);
            REQUIRE(track.suspicion >= 0 && std::isfinite(track.typical_distance));
            judged += !track.is_enrolling;
            if (track.can_enrol()) {
                track.current = std::make_shared<Fingerprints>(
                    track.lessons.points, std::vector(enrolment_bursts, 1.f), dimensions);
                track.scatter.assign(width - dimensions, 0);
                track.era = era;
                track.finish_enrolling();
            }
        }
    }
    if (const auto& known = track.current) // throws if what was learnt could not be stored
        Fingerprints(known->points(), known->weights(), dimensions);
    return judged;
}

} // namespace

const std::array<Check, 8> checks{ {
    { "energy", check_energy },
    { "preamble", check_preamble },
    { "mode_s", check_mode_s },
    { "pulse_meter", check_pulse_meter },
    { "resampler", check_resampler },
    { "pulse_train", check_pulse_train },
    { "cusum", check_cusum },
    { "follower", check_follower },
} };

} // namespace rfosr::tests

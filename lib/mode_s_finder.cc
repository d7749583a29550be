// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/burst_buffer.h>
#include <rfosr/mode_s_finder.h>

#include <algorithm>

namespace rfosr::mode_s {
namespace {

// In half chips. A window is a block of 2 ms with room each side for a frame that overlaps it.
constexpr int frame_span = 2 * max_chips;
constexpr int block = 8192, margin = frame_span + 96;
constexpr int window = margin + block + margin;

constexpr double snr_bandwidth = 2.4e6;     // Hz
constexpr int max_depth = 3;                // frames lying on top of each other
constexpr int max_attempts_per_block = 256; // bounds the time that a jammer can cost
constexpr float harmful_overlap = 0.1f;     // relative amplitude

// A converter that saturates piles samples up at full scale, and leaves none beyond it.
RFOSR_VECTORISED bool is_clipped(const Sample* samples, std::size_t count)
{
    const float* parts = reinterpret_cast<const float*>(samples);
    int at_limit = 0, beyond = 0;
    for (std::size_t n = 0; n < 2 * count; ++n) {
        at_limit += std::abs(parts[n]) > 0.985f;
        beyond += std::abs(parts[n]) > 1.01f;
    }
    return beyond == 0 && std::size_t(at_limit) > count / 25;
}

} // namespace

double Burst::power_db() const
{
    // Noise lifts a mean magnitude.
    const double noise_power = double(noise) * noise + 1e-30;
    return 10 * std::log10(std::max(double(amplitude) * amplitude - noise_power / 2, noise_power));
}

double Burst::snr_db() const
{
    return power_db() -
           10 * std::log10((double(noise) * noise + 1e-30) * snr_bandwidth / chip_rate);
}

Finder::Finder(double sample_rate)
    : d_chip_width(samples_per_chip(sample_rate)), d_demodulator(sample_rate),
      d_window(std::size_t(window * d_chip_width / 2) + 3), d_halves(window), d_levels(window)
{
    restart();
}

void Finder::restart()
{
    d_first_half_chip = -margin;
    d_first_sample = std::int64_t(std::floor(-margin * d_chip_width / 2));
    d_filled = std::size_t(-d_first_sample);
    std::fill_n(d_window.begin(), d_filled, 0);
    d_resume = margin - 2;
}

double Finder::position(double place) const
{
    return (double(d_first_half_chip) + place) * d_chip_width / 2 - double(d_first_sample);
}

void Finder::push(const Sample* samples, std::size_t count, std::vector<Burst>& found)
{
    while (count > 0) {
        const std::size_t taken = std::min(count, d_window.size() - d_filled);
        copy_valid(samples, taken, d_window.data() + d_filled);
        d_filled += taken;
        samples += taken;
        count -= taken;
        if (d_filled == d_window.size())
            process_block(found);
    }
}

void Finder::flush(std::vector<Burst>& found)
{
    while (double(d_filled) > position(margin)) {
        std::fill(d_window.begin() + d_filled, d_window.end(), 0);
        process_block(found);
    }
    std::move(d_pending.begin(), d_pending.end(), std::back_inserter(found));
    d_pending.clear();
    restart();
}

void Finder::process_block(std::vector<Burst>& found)
{
    span_means(d_window.data(), position(0), d_chip_width / 2, window, d_halves.data());
    const int real_begin = d_first_half_chip < 0 ? margin : 0;
    const int real_end = std::min(window, int(double(d_filled) * 2 / d_chip_width));
    const bool is_one_burst = real_begin > 0 && real_end - real_begin < frame_span + 64;
    const auto measure = is_one_burst ? measure_floor_between_pulses : measure_floor;
    d_floor = measure(d_halves.data() + real_begin, real_end - real_begin);
    chip_levels(d_halves.data(), window - 1, d_floor.offset, d_levels.data());
    d_attempts_left = max_attempts_per_block;
    search(d_resume, margin + block, 1);
    d_resume = std::max(d_resume - block, margin);
    d_heard.advance(block / (2 * chip_rate));

    d_first_half_chip += block;
    const std::size_t used = std::size_t(position(0));
    d_filled -= std::min(used, d_filled);
    std::copy_n(d_window.data() + used, d_filled, d_window.data());
    d_first_sample += std::int64_t(used);

    const auto by_start = [](const Burst& left, const Burst& right) {
        return left.start < right.start;
    };
    std::sort(d_pending.begin(), d_pending.end(), by_start);
    const auto unsettled =
        std::find_if(d_pending.begin(), d_pending.end(),
                     [&](const Burst& burst) { return burst.start > double(d_first_sample); });
    std::move(d_pending.begin(), unsettled, std::back_inserter(found));
    d_pending.erase(d_pending.begin(), unsettled);
}

void Finder::filter(int begin, int end)
{
    span_means(d_window.data(), position(begin), d_chip_width / 2, end + 1 - begin,
               &d_halves[begin]);
    chip_levels(&d_halves[begin], end - begin, d_floor.offset, &d_levels[begin]);
}

void Finder::search(int begin, int end, int depth)
{
    int place = begin, failed_until = 0;
    float failed_contrast = 0;
    while (d_attempts_left > 0 &&
           (place = next_preamble(d_levels.data(), place, end, d_floor.noise)) < end) {
        // The data of an undecodable frame keep resembling a preamble, but less than its own did.
        const float contrast = preamble_contrast(&d_levels[place]);
        if (place < failed_until && contrast < 0.85f * failed_contrast) {
            ++place;
            continue;
        }
        const auto reception = receive(place);
        if (!reception) {
            if (place >= failed_until || contrast > failed_contrast) {
                const bool is_long =
                    carries_bits(&d_levels[place], short_bits, long_bits, d_floor.noise);
                failed_until = place + 2 * chips_in(is_long ? long_bits : short_bits) - 8;
                failed_contrast = contrast;
            }
            ++place;
            continue;
        }
        keep(*reception);
        failed_until = 0;
        const int after = place + 2 * chips_in(reception->frame.bits);
        const bool may_hide_another = reception->is_uneven ||
                                      is_loud(place - 36, place - 4, reception->amplitude) ||
                                      is_loud(after + 6, after + 38, reception->amplitude);
        if (may_hide_another && depth < max_depth) {
            cancel(d_window.data(), d_floor.offset, d_chip_width, *reception);
            filter(place - 4, after + 4);
            search(std::max(place - frame_span, margin - frame_span), place, depth + 1);
            ++place;
        } else {
            place = after - 2;
        }
        d_resume = std::max(d_resume, place);
    }
}

std::optional<Reception> Finder::receive(int place)
{
    const float* levels = &d_levels[place];
    // Neighbouring chips blur together at the lowest rates, where only the equaliser can judge.
    const float blur = d_chip_width < blurred_chip_width ? 2.f : 0.3f;
    const float allowed = blur * preamble_level(levels) + 0.4f * d_floor.noise;
    const bool may_be_short = format_misfit(levels, short_bits) < allowed;
    const bool may_be_long = format_misfit(levels, long_bits) < allowed &&
                             carries_bits(levels, short_bits, long_bits, d_floor.noise);
    if (!may_be_long && !may_be_short)
        return std::nullopt;
    const double start = position(place + 2 * lateness(levels, stronger_chips(levels, short_bits)));
    if (is_found(start))
        return std::nullopt;
    --d_attempts_left;

    const auto attempt = [&](int bits) -> std::optional<Reception> {
        if (start + (chips_in(bits) - 1) * d_chip_width > double(d_filled))
            return std::nullopt;
        return d_demodulator.receive(d_window.data(), d_floor.offset, start, bits, d_heard);
    };
    const auto reception = may_be_long ? attempt(long_bits) : std::nullopt;
    return reception || !may_be_short ? reception : attempt(short_bits);
}

// What cancelling leaves of a frame can pass for that frame again.
bool Finder::is_found(double start) const
{
    return std::any_of(d_pending.begin(), d_pending.end(), [&](const Burst& burst) {
        return std::abs(burst.start - double(d_first_sample) - start) < 1.5 * d_chip_width;
    });
}

bool Finder::is_loud(int begin, int end, float amplitude) const
{
    float sum = 0;
    for (int place = begin; place < end; ++place)
        sum += d_levels[place] * d_levels[place];
    return sum / float(end - begin) >
           2 * d_floor.noise * d_floor.noise + 1e-3f * amplitude * amplitude;
}

void Finder::keep(const Reception& reception)
{
    const Frame& frame = reception.frame;
    if (frame.format() == 11 || frame.format() == 17)
        d_heard.add(frame.address);

    const auto length = [&](const Frame& of) { return chips_in(of.bits) * d_chip_width; };
    const auto is_echo_of = [&](const Burst& other) {
        const double delay = reception.start + double(d_first_sample) - other.start;
        return other.frame.bytes == frame.bytes && std::abs(delay) < length(frame) / 2;
    };
    if (std::any_of(d_pending.begin(), d_pending.end(), is_echo_of))
        return;

    const std::int64_t first = std::max(
        std::int64_t(std::lround(reception.start - padding_chips * d_chip_width)), -d_first_sample);
    const Sample* samples = d_window.data() + first;
    const std::size_t count = std::size_t(length(frame) + 2 * padding_chips * d_chip_width);
    Burst burst{ frame,
                 reception.start + double(d_first_sample),
                 first + d_first_sample,
                 { samples, samples + count },
                 reception.amplitude,
                 d_floor.noise,
                 reception.is_uneven,
                 is_clipped(samples, count),
                 std::max(reception.start + double(d_first_sample) - 0.5, 0.0) /
                     (d_chip_width * chip_rate) };
    for (Sample& sample : burst.samples)
        sample -= d_floor.offset;

    for (Burst& other : d_pending)
        if (other.start < burst.start + length(frame) &&
            burst.start < other.start + length(other.frame)) {
            burst.overlapped |= other.amplitude > harmful_overlap * burst.amplitude;
            other.overlapped |= burst.amplitude > harmful_overlap * other.amplitude;
        }
    d_pending.push_back(std::move(burst));
}

} // namespace rfosr::mode_s

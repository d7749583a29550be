// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/burst_buffer.h>

#include <algorithm>
#include <cmath>

namespace rfosr {
namespace {

bool is_valid(float value) { return std::fabs(value) <= 1e9f; }

} // namespace

RFOSR_VECTORISED
void copy_valid(const Sample* __restrict samples, std::size_t count, Sample* __restrict copy)
{
    const float* from = reinterpret_cast<const float*>(samples);
    float* to = reinterpret_cast<float*>(copy);
    for (std::size_t i = 0; i < 2 * count; ++i)
        to[i] = is_valid(from[i]) ? from[i] : 0.0f;
}

RFOSR_VECTORISED
std::size_t zero_invalid(Sample* samples, std::size_t count)
{
    const float* parts = reinterpret_cast<const float*>(samples);
    int has_invalid = 0;
    for (std::size_t i = 0; i < 2 * count; ++i)
        has_invalid |= !is_valid(parts[i]);

    std::size_t zeroed = 0;
    for (std::size_t i = 0; has_invalid && i < count; ++i) {
        if (!is_valid(samples[i].real()) || !is_valid(samples[i].imag())) {
            samples[i] = 0;
            ++zeroed;
        }
    }
    return zeroed;
}

void BurstBuffer::append(const Sample* samples, std::size_t count)
{
    copy_valid(samples, count, extend(count));
}

void BurstBuffer::append_zeros(std::size_t count) { std::fill_n(extend(count), count, Sample{}); }

Sample* BurstBuffer::extend(std::size_t count)
{
    d_size += count;
    d_samples.resize(std::max(d_samples.size(), d_size));
    return d_samples.data() + (d_size - count);
}

void BurstBuffer::forget_before(Place place)
{
    if (!d_marked.empty())
        place = std::min(place, d_marked.front().start);
    // Waiting until half is stale keeps the copying linear.
    if (place <= d_first || place - d_first < end() - place)
        return;
    d_size = static_cast<std::size_t>(end() - place);
    std::copy_n(at(place), d_size, d_samples.begin());
    d_first = place;
}

void BurstBuffer::mark(Detection detection)
{
    detection.start = std::max<Place>(detection.start, 0);
    d_marked.push_back(detection);
}

FoundBursts BurstBuffer::take_complete()
{
    FoundBursts found;
    auto next = d_marked.begin();
    for (; next != d_marked.end() && next->end <= end(); ++next)
        cut(*next, found);
    d_marked.erase(d_marked.begin(), next);
    return found;
}

FoundBursts BurstBuffer::finish(Place run_end)
{
    FoundBursts found;
    for (Detection detection : d_marked) {
        detection.end = std::min(detection.end, run_end);
        cut(detection, found);
    }
    d_marked.clear();
    d_size = 0;
    d_first = 0;
    return found;
}

void BurstBuffer::cut(Detection detection, FoundBursts& found) const
{
    found.detections.push_back(detection);
    found.samples.insert(found.samples.end(), at(detection.start), at(detection.end));
}

} // namespace rfosr

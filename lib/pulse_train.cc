// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/pulse_train.h>

#include <algorithm>

namespace rfosr {

void add_pulse(const Sample* shape, int entries, double entries_per_sample, double start,
               Sample gain, Sample* samples, int count)
{
    if (!std::isfinite(start) || entries < 2)
        return;
    const auto bounded = [&](double n) {
        return int(std::clamp(std::ceil(n), 0.0, double(count)));
    };
    const int end = bounded(start + (entries - 2) / entries_per_sample);
    for (int n = bounded(start); n < end; ++n) {
        const double position = (n - start) * entries_per_sample;
        const Sample* entry = shape + int(position);
        samples[n] += gain * (entry[0] + (entry[1] - entry[0]) * float(position - int(position)));
    }
}

} // namespace rfosr

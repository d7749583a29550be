// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/simd.h>

namespace rfosr {

// Adds one copy of a finely tabulated pulse to `samples`, for the simulator. Entry k of `shape`
// falls at sample `start` + k / `entries_per_sample`; whatever falls outside `samples` is dropped.
void add_pulse(const Sample* shape, int entries, double entries_per_sample, double start,
               Sample gain, Sample* samples, int count);

} // namespace rfosr

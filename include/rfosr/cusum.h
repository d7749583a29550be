// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <cstdint>

namespace rfosr {

struct CusumState {
    double statistic;
    double onset; // when the statistic last left zero
};

// Page's recursion, for many streams at once: observation i belongs to states[streams[i]].
// A statistic stays at or below its observation's ceiling, so that it can fall again soon after an
// incident. NaN evidence is a missing observation and changes nothing.
void cusum(const double* evidence, const double* times, const double* ceilings,
           const std::int64_t* streams, std::size_t count, CusumState* states, CusumState* trace);

} // namespace rfosr

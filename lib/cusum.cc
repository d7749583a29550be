// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/cusum.h>

#include <algorithm>
#include <cmath>

namespace rfosr {

void cusum(const double* evidence, const double* times, const double* ceilings,
           const std::int64_t* streams, std::size_t count, CusumState* states, CusumState* trace)
{
    for (std::size_t index = 0; index < count; ++index) {
        CusumState& state = states[streams[index]];
        if (!std::isnan(evidence[index])) {
            if (state.statistic == 0)
                state.onset = times[index];
            state.statistic =
                std::max(std::min(state.statistic + evidence[index], ceilings[index]), 0.0);
        }
        trace[index] = state;
    }
}

} // namespace rfosr

// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"

#include <rfosr/cusum.h>

#include <algorithm>

namespace rfosr::bindings {

void bind_cusum(py::module_& module)
{
    module.def(
        "cusum",
        [](Array<double> evidence, Array<double> times, Array<double> ceilings,
           Array<std::int64_t> streams, py::array_t<double, py::array::c_style> states) {
            const py::ssize_t count = evidence.size(), state_count = states.size() / 2;
            const auto is_outside = [&](std::int64_t stream) {
                return stream < 0 || stream >= state_count;
            };
            if (times.size() != count || ceilings.size() != count || streams.size() != count ||
                std::any_of(streams.data(), streams.data() + count, is_outside))
                throw py::value_error("the observations do not match each other or the states");
            py::array_t<double> trace({ count, py::ssize_t(2) });
            cusum(evidence.data(), times.data(), ceilings.data(), streams.data(),
                  std::size_t(count), reinterpret_cast<CusumState*>(states.mutable_data()),
                  reinterpret_cast<CusumState*>(trace.mutable_data()));
            return trace;
        },
        "Updates rows of (statistic, onset) in place, and returns one such row an observation.",
        py::arg("evidence"), py::arg("times"), py::arg("ceilings"), py::arg("streams"),
        py::arg("states").noconvert());
}

} // namespace rfosr::bindings

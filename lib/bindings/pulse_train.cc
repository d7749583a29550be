// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"

#include <rfosr/pulse_train.h>

namespace rfosr::bindings {

void bind_pulse_train(py::module_& module)
{
    module.def(
        "pulse_trains",
        [](Array<Sample> shapes, double entries_per_sample, Array<std::int64_t> kinds,
           Array<double> starts, Array<Sample> gains, int length) {
            const auto shape = shapes.unchecked<3>();
            const auto kind = kinds.unchecked<2>();
            if (kinds.shape(0) != shapes.shape(0) || starts.size() != kinds.size() ||
                gains.size() != kinds.size() ||
                !(entries_per_sample > 1e-3 && entries_per_sample < 1e3))
                throw py::value_error("the pulses do not match each other or the shapes");
            py::array_t<Sample> rows({ kinds.shape(0), py::ssize_t(length) });
            std::fill_n(rows.mutable_data(), rows.size(), 0);
            for (py::ssize_t row = 0, pulse = 0; row < kinds.shape(0); ++row)
                for (py::ssize_t place = 0; place < kinds.shape(1); ++place, ++pulse)
                    if (const auto which = kind(row, place); which >= 0 && which < shapes.shape(1))
                        add_pulse(shape.data(row, which, 0), int(shapes.shape(2)),
                                  entries_per_sample, starts.data()[pulse], gains.data()[pulse],
                                  rows.mutable_data() + row * length, length);
            return rows;
        },
        "One row of samples for each row of pulses. A pulse picks its row's shape by kind; -1 is "
        "none.");
}

} // namespace rfosr::bindings

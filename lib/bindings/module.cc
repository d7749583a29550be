// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"

PYBIND11_MODULE(_kernels, module)
{
    module.doc() = "Numeric kernels. They take arrays and know nothing of GNU Radio.";
    rfosr::bindings::bind_mode_s(module);
    rfosr::bindings::bind_cusum(module);
    rfosr::bindings::bind_follower(module);
    rfosr::bindings::bind_pulse_train(module);
    rfosr::bindings::bind_finders(module);
}

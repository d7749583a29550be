// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"

void rfosr::bindings::bind_finders(py::module_&) {}

// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "scenario.h"

#include <array>

namespace rfosr::tests {

// Runs one kernel on a scenario, and aborts if it breaks a promise. Returns how many results the
// kernel gave, which shows that the input reached it.
struct Check {
    const char* name;
    std::size_t (*run)(Scenario&);
};

extern const std::array<Check, 8> checks;

} // namespace rfosr::tests

// SPDX-License-Identifier: GPL-3.0-or-later
#include "checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size)
{
    using namespace rfosr::tests;
    Scenario scenario(bytes, size);
    checks[scenario.any<std::uint8_t>() % checks.size()].run(scenario);
    return 0;
}

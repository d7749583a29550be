// SPDX-License-Identifier: GPL-3.0-or-later
// Usage: random_input KERNEL [SCENARIOS]. Runs the kernel's check on seeded random bytes.
#include "checks.h"

#include <cstdio>
#include <string>

int main(int argument_count, char** arguments)
{
    using namespace rfosr::tests;
    const std::string name = argument_count > 1 ? arguments[1] : "";
    const int scenarios = argument_count > 2 ? std::stoi(arguments[2]) : 300;
    std::size_t results = 0;
    for (const Check& check : checks) {
        for (int seed = 0; seed < scenarios && name == check.name; ++seed) {
            std::mt19937 random(seed);
            std::vector<std::uint8_t> bytes(random() % 600);
            for (std::uint8_t& byte : bytes)
                byte = static_cast<std::uint8_t>(random());
            Scenario scenario(bytes.data(), bytes.size());
            results += check.run(scenario);
        }
    }
    std::printf("%s: %zu results from %d scenarios\n", name.c_str(), results, scenarios);
    return results >= static_cast<std::size_t>(scenarios) / 10 ? 0 : 1;
}

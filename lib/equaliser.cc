// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/demodulator.h>

#include <algorithm>

namespace rfosr::mode_s {
namespace {

// The two chips that meet at the boundary of two bits depend on those bits alone, so the frame is a
// two-state trellis. Each branch, numbered 2 * earlier bit + later bit, expects a pair of levels.
struct Branches {
    std::array<float, 4> before, after;
    float variance;

    float peak() const { return std::max({ before[0], before[1], after[1], after[3] }); }
};

Branches learnt(const PerChip<float>& levels, const SoftBits& soft, int bits)
{
    // One imagined sighting of each branch covers any that this frame lacks.
    float on = 0, off = 0;
    for (int index = 0; index < bits; ++index) {
        on += levels[chips_in(index) + (soft[index] <= 0)];
        off += levels[chips_in(index) + (soft[index] > 0)];
    }
    on /= float(bits);
    off /= float(bits);
    Branches branches{ { on, on, off, off }, { off, on, off, on }, 0 };
    std::array<float, 4> counts{ 1, 1, 1, 1 };
    const auto branch_at = [&](int index) { return 2 * (soft[index - 1] > 0) + (soft[index] > 0); };
    for (int index = 1; index < bits; ++index) {
        const int branch = branch_at(index);
        branches.before[branch] += levels[chips_in(index) - 1];
        branches.after[branch] += levels[chips_in(index)];
        counts[branch] += 1;
    }
    for (int branch = 0; branch < 4; ++branch) {
        branches.before[branch] /= counts[branch];
        branches.after[branch] /= counts[branch];
    }
    for (int index = 1; index < bits; ++index) {
        const int branch = branch_at(index);
        branches.variance += power({ levels[chips_in(index) - 1] - branches.before[branch],
                                     levels[chips_in(index)] - branches.after[branch] });
    }
    branches.variance = branches.variance / float(2 * bits - 10) + 1e-4f * on * on + 1e-30f;
    return branches;
}

Branches from_preamble(const PerChip<float>& levels)
{
    const float on = std::max(levels[0] + levels[2], levels[7] + levels[9]) / 2;
    float off = 0;
    for (int chip : preamble_silences)
        off += levels[chip] / preamble_silences.size();
    const float trail = std::max(levels[10] - off, 0.f);
    const float lead = std::max(levels[6] + levels[8] - 2 * off - trail, 0.f) / 2;
    return { { on, on + lead, off + trail, off + trail + lead },
             { off + trail + lead, on + trail, off + lead, on },
             0.05f * on * on + 1e-30f };
}

SoftBits decode(const PerChip<float>& levels, int bits, const Branches& branches)
{
    // A chip that interference has raised says no more than one that is plainly on.
    const float ceiling = branches.peak() + std::sqrt(branches.variance);
    const float weight = 0.5f / branches.variance;
    const auto cost = [&](int chip, float expected) {
        const float error = std::min(levels[chip], ceiling) - expected;
        return weight * error * error;
    };
    std::array<std::array<float, 4>, long_bits> costs;
    for (int index = 1; index < bits; ++index)
        for (int branch = 0; branch < 4; ++branch)
            costs[index][branch] = cost(chips_in(index) - 1, branches.before[branch]) +
                                   cost(chips_in(index), branches.after[branch]);

    // Forward and backward passes, each carrying how much dearer a 0 is than a 1.
    SoftBits soft{};
    soft[0] = cost(chips_in(0), branches.after[2]) - cost(chips_in(0), branches.after[3]);
    for (int index = 1; index < bits; ++index) {
        const auto& step = costs[index];
        soft[index] = std::min(soft[index - 1] + step[0], step[2]) -
                      std::min(soft[index - 1] + step[1], step[3]);
    }
    const int last = chips_in(bits) - 1;
    float ahead = cost(last, branches.before[0]) - cost(last, branches.before[2]);
    for (int index = bits - 1; index > 0; --index) {
        const auto& step = costs[index];
        soft[index] += ahead;
        ahead = std::min(ahead + step[0], step[1]) - std::min(ahead + step[2], step[3]);
    }
    soft[0] += ahead;
    return soft;
}

} // namespace

SoftBits equalise(const PerChip<float>& levels, int bits, FirstGuess guess)
{
    SoftBits soft{};
    if (guess == FirstGuess::preamble) {
        soft = decode(levels, bits, from_preamble(levels));
        soft = decode(levels, bits, learnt(levels, soft, bits));
    } else {
        for (int index = 0; index < bits; ++index)
            soft[index] = levels[chips_in(index)] - levels[chips_in(index) + 1];
    }
    return decode(levels, bits, learnt(levels, soft, bits));
}

} // namespace rfosr::mode_s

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

// The chips at each bit's leading boundary, in rows of their own so that loops over them vectorise.
struct Boundaries {
    std::array<float, long_bits + 1> before; // the last is the frame's last chip
    std::array<float, long_bits> after;
    int bits;
};

RFOSR_VECTORISED Boundaries boundaries_of(const PerChip<float>& levels, int bits)
{
    Boundaries chips;
    chips.bits = bits;
    chips.before[0] = 0;
    for (int index = 0; index < bits; ++index) {
        chips.after[index] = levels[chips_in(index)];
        chips.before[index + 1] = levels[chips_in(index) + 1];
    }
    return chips;
}

RFOSR_VECTORISED Branches learnt(const Boundaries& chips, const SoftBits& soft)
{
    const int bits = chips.bits;
    const auto mean_level = [&](bool is_on) {
        return sum_in_eights(bits,
                             [&](int index) {
                                 const float first = chips.after[index],
                                             second = chips.before[index + 1];
                                 return (soft[index] > 0) == is_on ? first : second;
                             }) /
               float(bits);
    };
    const float on = mean_level(true), off = mean_level(false);

    std::array<int, long_bits> taken;
    taken[0] = -1;
    for (int index = 1; index < bits; ++index)
        taken[index] = 2 * (soft[index - 1] > 0) + (soft[index] > 0);
    // One imagined sighting of each branch covers any that this frame lacks.
    Branches branches{ { on, on, off, off }, { off, on, off, on }, 0 };
    float squares = 0;
    for (int branch = 0; branch < 4; ++branch) {
        const auto total = [&](auto term) {
            return sum_in_eights(bits, [&](int index) {
                const float value = term(chips.before[index], chips.after[index]);
                return taken[index] == branch ? value : 0;
            });
        };
        const float count = 1 + total([](float, float) { return 1.f; });
        float &before = branches.before[branch], &after = branches.after[branch];
        before = (before + total([](float early, float) { return early; })) / count;
        after = (after + total([](float, float late) { return late; })) / count;
        squares += total([=](float early, float late) {
            return (early - before) * (early - before) + (late - after) * (late - after);
        });
    }
    branches.variance = squares / float(2 * bits - 10) + 1e-4f * on * on + 1e-30f;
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

RFOSR_VECTORISED SoftBits decode(const Boundaries& chips, const Branches& branches)
{
    // A chip that interference has raised says no more than one that is plainly on.
    const float ceiling = branches.peak() + std::sqrt(branches.variance);
    const float weight = 0.5f / branches.variance;
    const auto cost = [&](float level, float expected) {
        const float error = (level < ceiling ? level : ceiling) - expected;
        return weight * error * error;
    };
    const int bits = chips.bits;
    std::array<SoftBits, 4> costs;
    for (int branch = 0; branch < 4; ++branch)
#pragma omp simd simdlen(8)
        for (int index = 0; index < bits; ++index)
            costs[branch][index] = cost(chips.before[index], branches.before[branch]) +
                                   cost(chips.after[index], branches.after[branch]);

    // Two passes, from either end, each carry how much dearer a 0 is than a 1. They share a loop
    // because each step must wait for the one before.
    SoftBits soft{}, from_end;
    float behind = soft[0] =
        cost(chips.after[0], branches.after[2]) - cost(chips.after[0], branches.after[3]);
    float ahead = from_end[bits - 1] =
        cost(chips.before[bits], branches.before[0]) - cost(chips.before[bits], branches.before[2]);
    for (int next = 1, last = bits - 1; next < bits; ++next, --last) {
        soft[next] = behind = std::min(behind + costs[0][next], costs[2][next]) -
                              std::min(behind + costs[1][next], costs[3][next]);
        from_end[last - 1] = ahead = std::min(ahead + costs[0][last], costs[1][last]) -
                                     std::min(ahead + costs[2][last], costs[3][last]);
    }
    for (int index = 0; index < bits; ++index)
        soft[index] += from_end[index];
    return soft;
}

} // namespace

SoftBits equalise(const PerChip<float>& levels, int bits, FirstGuess guess)
{
    const Boundaries chips = boundaries_of(levels, bits);
    SoftBits soft{};
    if (guess == FirstGuess::preamble) {
        soft = decode(chips, learnt(chips, decode(chips, from_preamble(levels))));
    } else {
        for (int index = 0; index < bits; ++index)
            soft[index] = chips.after[index] - chips.before[index + 1];
    }
    return decode(chips, learnt(chips, soft));
}

} // namespace rfosr::mode_s

// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/parity.h>
#include <rfosr/simd.h>

#include <algorithm>
#include <cmath>

namespace rfosr::mode_s {
namespace {

constexpr double heard_lifetime_s = 60;
constexpr std::size_t max_heard = 4096;

// Garbage passes 24 bits of parity with probability exp(-parity_nats). A frame is accepted when
// its own error pattern is likelier than that by one of these margins.
constexpr float parity_nats = 16.6f;
constexpr float margin_heard = 4.0f, margin_new = 9.0f, margin_reply = 5.5f;
constexpr float certain_nats = 8; // interference makes no bit surer than this
constexpr float sure_nats = 5;    // enough for a bit that the parity does not protect

constexpr float code_bit_nats = 2.5f;

constexpr int squitter_weak_bits = 16, all_call_weak_bits = 6, reply_weak_bits = 4;
constexpr int interrogator_bits = 7;
constexpr std::uint32_t interrogator_codes = 80;

constexpr std::uint32_t shifted(std::uint32_t remainder)
{
    return remainder & 0x800000 ? (remainder << 1) ^ 0x1FFF409 : remainder << 1;
}

// The syndrome of one wrong bit, by its distance from the end of the frame.
constexpr auto bit_syndromes = [] {
    std::array<std::uint32_t, long_bits> table{ 1 };
    for (int index = 1; index < long_bits; ++index)
        table[index] = shifted(table[index - 1]);
    return table;
}();

constexpr auto byte_remainders = [] {
    std::array<std::uint32_t, 256> table{};
    for (int byte = 0; byte < 256; ++byte)
        for (int bit = 0; bit < 8; ++bit)
            table[byte] ^= byte >> bit & 1 ? bit_syndromes[24 + bit] : 0;
    return table;
}();

inline float bounded(float soft)
{
    return std::abs(soft) < certain_nats ? std::abs(soft) : certain_nats;
}

std::uint32_t announced_address(const Frame& frame)
{
    return std::uint32_t(frame.bytes[1]) << 16 | std::uint32_t(frame.bytes[2]) << 8 |
           frame.bytes[3];
}

bool is_squitter(const Frame& frame)
{
    return frame.bits == long_bits && (frame.format() == 17 || frame.format() == 18);
}

bool is_all_call(const Frame& frame) { return frame.bits == short_bits && frame.format() == 11; }

bool is_reply(const Frame& frame)
{
    const int format = frame.format() - (frame.bits == long_bits ? 16 : 0);
    return format == 0 || format == 4 || format == 5;
}

RFOSR_VECTORISED std::array<int, long_bits>
order_of(const std::array<std::int16_t, long_bits>& keys)
{
    std::array<std::int16_t, long_bits> places{};
    for (const std::int16_t other : keys)
#pragma omp simd
        for (int index = 0; index < long_bits; ++index)
            places[index] += other < keys[index];
    std::array<int, long_bits> order;
    for (int index = 0; index < long_bits; ++index)
        order[places[index]] = index;
    return order;
}

// Searches the error patterns that the soft bits make likely.
class Mender {
public:
    struct Repair {
        Frame frame;
        float cost; // minus the log-probability of exactly these errors
    };

    Mender(const SoftBits& soft, const Frame& received)
        : d_soft(soft), d_received(received), d_syndrome(syndrome(received)),
          d_doubt(doubt(soft, received.bits))
    {
    }

    float clean_cost() const { return d_doubt; }

    // The cheapest way to a zero syndrome by flipping weak bits and at most one other.
    std::optional<Repair> to_zero(int weak_bits, float allowed)
    {
        rank();
        struct Row {
            std::uint32_t syndrome, flips;
        };
        std::array<Row, squitter_weak_bits> basis{};
        int rows = 0;
        const auto reduced = [&](Row row) {
            for (int index = 0; index < rows; ++index) {
                const Row& pivot = basis[index];
                const std::uint32_t mask =
                    -std::uint32_t((row.syndrome ^ pivot.syndrome) < row.syndrome);
                row = { row.syndrome ^ (pivot.syndrome & mask), row.flips ^ (pivot.flips & mask) };
            }
            return row;
        };
        for (int place = 0; place < weak_bits; ++place)
            if (const Row row = reduced({ syndrome_of(d_order[place]), 1u << place }); row.syndrome)
                basis[rows++] = row;

        if (const Row row = reduced({ d_syndrome, 0 }); !row.syndrome)
            return flipped(row.flips);
        if (d_doubt + certain_nats / 2 > allowed)
            return std::nullopt;
        std::optional<Repair> best;
        // Reduction is linear, so all the other bits can be reduced side by side.
        std::array<std::uint32_t, long_bits> rests{};
        for (int index = 0; index < d_received.bits; ++index)
            rests[index] = d_syndrome ^ syndrome_of(index);
        for (int row = 0; row < rows; ++row)
            for (std::uint32_t& rest : rests)
                rest = std::uint32_t(std::min(int(rest), int(rest ^ basis[row].syndrome)));
        for (int place = weak_bits; place < d_received.bits; ++place) {
            const int index = d_order[place];
            if (rests[index])
                continue;
            Repair repair = flipped(reduced({ d_syndrome ^ syndrome_of(index), 0 }).flips);
            flip(repair, index);
            if (!best || repair.cost < best->cost)
                best = repair;
        }
        return best;
    }

    // The cheapest way to the address of a known aircraft, unless another is nearly as cheap.
    std::optional<Repair> to_heard(const HeardAddresses& heard)
    {
        rank();
        std::optional<Repair> best;
        float runner_up = HUGE_VALF;
        for (std::uint32_t flips = 0; flips < 1u << reply_weak_bits; ++flips) {
            std::uint32_t address = d_syndrome;
            for (int place = 0; place < reply_weak_bits; ++place)
                address ^= flips >> place & 1 ? syndrome_of(d_order[place]) : 0;
            if (!heard.has(address))
                continue;
            Repair repair = flipped(flips);
            repair.frame.address = address;
            if (best)
                runner_up = std::min(runner_up, std::max(best->cost, repair.cost));
            if (!best || repair.cost < best->cost)
                best = repair;
        }
        return best && runner_up - best->cost > sure_nats ? best : std::nullopt;
    }

private:
    std::uint32_t syndrome_of(int index) const
    {
        return bit_syndromes[d_received.bits - 1 - index];
    }

    float cost_of(int index) const { return bounded(d_soft[index]); }

    // Puts the weakest bits first. Counting each bit's place vectorises, where a sort would branch.
    void rank()
    {
        std::array<std::int16_t, long_bits> keys;
        for (int index = 0; index < long_bits; ++index)
            keys[index] = std::int16_t(
                int((index < d_received.bits ? cost_of(index) : certain_nats) * 31) << 7 | index);
        d_order = order_of(keys);
    }

    void flip(Repair& repair, int index) const
    {
        repair.frame.flip(index);
        repair.frame.corrected += 1;
        repair.cost += cost_of(index);
    }

    Repair flipped(std::uint32_t flips) const
    {
        Repair repair{ d_received, d_doubt };
        for (int place = 0; flips >> place; ++place)
            if (flips >> place & 1)
                flip(repair, d_order[place]);
        return repair;
    }

    const SoftBits& d_soft;
    Frame d_received;
    std::uint32_t d_syndrome;
    std::array<int, long_bits> d_order{};
    float d_doubt;
};

// An all-call reply has its interrogator's code on the last parity bits, so those go unchecked:
// each must be fairly sure, and the code must be no mere error in a reply to nobody.
bool answers_interrogator(const Frame& frame, const SoftBits& soft)
{
    const std::uint32_t code = syndrome(frame);
    if (!is_all_call(frame) || code >= interrogator_codes)
        return false;
    float weakest = HUGE_VALF, against_zero = 0;
    for (int place = 0; place < interrogator_bits; ++place) {
        const float nats = std::abs(soft[short_bits - 1 - place]);
        weakest = std::min(weakest, nats);
        against_zero += code >> place & 1 ? std::min(nats / 2, certain_nats) : 0;
    }
    return weakest > code_bit_nats && against_zero >= certain_nats;
}

} // namespace

std::uint32_t syndrome(const Frame& frame)
{
    std::uint32_t remainder = 0;
    for (int index = 0; index < frame.bits / 8; ++index)
        remainder =
            ((remainder << 8 & 0xFFFFFF) | frame.bytes[index]) ^ byte_remainders[remainder >> 16];
    return remainder;
}

RFOSR_VECTORISED float doubt(const SoftBits& soft, int bits)
{
    return sum_in_eights(bits, [&](int index) {
        // Within 0.02 of log(1 + exp(-nats)).
        const float base = 1 - bounded(soft[index]) / 11, fourth = base * base * base * base;
        return 0.693f * fourth * fourth;
    });
}

void HeardAddresses::advance(double seconds)
{
    d_now += seconds;
    if (d_now < d_next_sweep)
        return;
    d_next_sweep = d_now + 1;
    for (auto entry = d_last_heard.begin(); entry != d_last_heard.end();)
        entry =
            d_now - entry->second > heard_lifetime_s ? d_last_heard.erase(entry) : std::next(entry);
}

void HeardAddresses::add(std::uint32_t address)
{
    if (address != 0 && (size() < max_heard || has(address)))
        d_last_heard[address] = d_now;
}

std::optional<Frame> if_sound(Frame frame)
{
    if (!(is_squitter(frame) || is_all_call(frame)) || syndrome(frame) != 0)
        return std::nullopt;
    frame.address = announced_address(frame);
    return frame;
}

std::optional<Frame> check_parity(const SoftBits& soft, int bits, const HeardAddresses& heard)
{
    Frame received = hard_decisions(soft, bits);
    if (auto frame = if_sound(received))
        return frame;
    received.address = announced_address(received);

    Mender mender(soft, received);
    if (mender.clean_cost() > parity_nats - margin_heard)
        return std::nullopt;
    if (answers_interrogator(received, soft) &&
        (heard.has(received.address) || mender.clean_cost() < 2))
        return received;
    if (is_reply(received) && heard.size()) {
        const float allowed = parity_nats - margin_reply - std::log(float(heard.size()));
        const auto repair = mender.to_heard(heard);
        if (repair && repair->cost < allowed && is_reply(repair->frame))
            return repair->frame;
    }

    const int weak_bits = bits == long_bits ? squitter_weak_bits : all_call_weak_bits;
    const float margin = bits == long_bits ? margin_heard : margin_new;
    // The format's leading bits must be near those of a squitter or an all-call reply.
    if (mender.clean_cost() > parity_nats - margin ||
        std::max(bits == long_bits ? soft[1] : -soft[1], soft[2]) > 12)
        return std::nullopt;
    auto repair = mender.to_zero(weak_bits, parity_nats - margin);
    if (!repair)
        return std::nullopt;
    Frame& frame = repair->frame;
    frame.address = announced_address(frame);
    const bool is_heard = heard.has(frame.address);
    const float allowed = parity_nats - (is_heard ? margin : margin_new);
    if (repair->cost < allowed && (is_squitter(frame) || (is_all_call(frame) && is_heard)))
        return frame;
    return std::nullopt;
}

} // namespace rfosr::mode_s

// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/mode_s.h>

#include <optional>
#include <unordered_map>

namespace rfosr::mode_s {

// The remainder of the whole frame: zero for a sound squitter, the address for a reply.
std::uint32_t syndrome(const Frame& frame);

// Minus the log-probability, in nats, that no bit is wrong.
float doubt(const SoftBits& soft, int bits);

// Addresses that a frame with checkable parity has lately vouched for.
class HeardAddresses {
public:
    void advance(double seconds);
    void add(std::uint32_t address);
    bool has(std::uint32_t address) const { return d_last_heard.count(address) != 0; }
    std::size_t size() const { return d_last_heard.size(); }

private:
    std::unordered_map<std::uint32_t, double> d_last_heard;
    double d_now = 0, d_next_sweep = 0;
};

// The frame with its address, if it announces one and its parity holds as it stands.
std::optional<Frame> if_sound(Frame frame);

// The frame that the soft bits stand for, mended if need be. Nothing is returned unless that frame
// is far likelier than a chance agreement of the parity.
std::optional<Frame> check_parity(const SoftBits& soft, int bits, const HeardAddresses& heard);

} // namespace rfosr::mode_s

// SPDX-License-Identifier: GPL-3.0-or-later
// A SoapySDR driver that plays a ci16 file in real time, so that GNU Radio's own UHD and Soapy
// sources can run without a radio. Its device arguments:
//   file=PATH         the samples; at their end it falls silent, unless loop=1
//   clock=KIND        unix (the default), uptime, or none, as on an RTL-SDR
//   overflow_every=S  each S seconds it overflows, and loses `overflow_for` seconds
//   slack=S           it also overflows when its reader is S seconds late, as hardware does
//   plug=PATH         it is plugged in while PATH exists; unplugged, it aborts, as drivers do
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <thread>

namespace {

using Clock = std::chrono::system_clock;
using Seconds = std::chrono::duration<double>;
using SoapySDR::Kwargs;
using SoapySDR::RangeList;
using std::string;

constexpr size_t packet_samples = 16384;

string text(const Kwargs& arguments, const string& key)
{
    return arguments.count(key) ? arguments.at(key) : "";
}

double number(const Kwargs& arguments, const string& key, double usual)
{
    return arguments.count(key) ? std::stod(arguments.at(key)) : usual;
}

bool is_plugged(const Kwargs& arguments)
{
    return !arguments.count("plug") || std::filesystem::exists(arguments.at("plug"));
}

class Replay : public SoapySDR::Device {
public:
    explicit Replay(const Kwargs& arguments)
        : d_arguments(arguments), d_file(text(arguments, "file"), std::ios::binary),
          d_length(std::filesystem::file_size(text(arguments, "file")) / 4),
          d_loops(number(arguments, "loop", 0)),
          d_every(number(arguments, "overflow_every", INFINITY)),
          d_lost(number(arguments, "overflow_for", 0.05)),
          d_slack(number(arguments, "slack", INFINITY)), d_next_overflow(d_every)
    {
    }

    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX; }
    std::vector<string> listAntennas(int, size_t) const override { return { "RX2" }; }
    string getAntenna(int, size_t) const override { return "RX2"; }
    double getMasterClockRate() const override { return 4 * d_rate; }

    std::vector<string> listGains(int, size_t) const override { return { "PGA" }; }
    SoapySDR::Range getGainRange(int, size_t, const string&) const override { return { 0, 76, 1 }; }
    void setGain(int, size_t, const string&, double gain) override { d_gain = gain; }
    double getGain(int, size_t, const string&) const override { return d_gain; }

    std::vector<string> listFrequencies(int, size_t) const override { return { "RF", "BB" }; }
    RangeList getFrequencyRange(int, size_t, const string& name) const override
    {
        return { name == "RF" ? SoapySDR::Range(70e6, 6e9) : SoapySDR::Range(-40e6, 40e6) };
    }
    void setFrequency(int, size_t, const string& name, double hertz, const Kwargs&) override
    {
        (name == "RF" ? d_rf : d_shift) = hertz;
    }
    double getFrequency(int, size_t, const string& name) const override
    {
        return name == "RF" ? d_rf : d_shift;
    }

    RangeList getSampleRateRange(int, size_t) const override { return { { 1e5, 56e6 } }; }
    // Like hardware, it has only certain rates.
    void setSampleRate(int, size_t, double rate) override { d_rate = std::round(rate / 1e5) * 1e5; }
    double getSampleRate(int, size_t) const override { return d_rate; }
    RangeList getBandwidthRange(int, size_t) const override { return { { 2e5, 56e6 } }; }
    void setBandwidth(int, size_t, double hertz) override { d_bandwidth = hertz; }
    double getBandwidth(int, size_t) const override { return d_bandwidth; }

    SoapySDR::Stream* setupStream(int, const string&, const std::vector<size_t>&,
                                  const Kwargs&) override
    {
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }
    size_t getStreamMTU(SoapySDR::Stream*) const override { return packet_samples; }
    int activateStream(SoapySDR::Stream*, int, long long, size_t) override
    {
        d_start = Clock::now();
        d_is_active = true;
        return 0;
    }
    int deactivateStream(SoapySDR::Stream*, int, long long) override
    {
        d_is_active = false;
        return 0;
    }

    int readStream(SoapySDR::Stream*, void* const* buffers, size_t wanted, int& flags,
                   long long& time_ns, long) override
    {
        if (!is_plugged(d_arguments))
            throw std::runtime_error("the replay radio is unplugged");
        if (!d_is_active || (!d_loops && d_position >= d_length)) {
            std::this_thread::sleep_for(Seconds(0.01));
            return SOAPY_SDR_TIMEOUT;
        }
        if (skips_ahead())
            return SOAPY_SDR_OVERFLOW;

        const size_t offset = d_position % d_length;
        const size_t count = std::min({ wanted, packet_samples, d_length - offset });
        d_file.seekg(offset * 4).read(reinterpret_cast<char*>(d_packet), count * 4);
        std::transform(d_packet, d_packet + 2 * count, static_cast<float*>(buffers[0]),
                       [](int16_t value) { return value / 32768.0f; });
        const string clock = text(d_arguments, "clock");
        const auto start = std::chrono::nanoseconds(d_start.time_since_epoch()).count();
        flags = clock == "none" ? 0 : SOAPY_SDR_HAS_TIME;
        time_ns =
            (clock == "uptime" ? 3'500'000'000 : start) + std::llround(d_position * 1e9 / d_rate);
        d_position += count;
        std::this_thread::sleep_for(Seconds(-lateness()));
        return count;
    }

private:
    double lateness() const
    {
        return Seconds(Clock::now() - d_start).count() - d_position / d_rate;
    }

    bool skips_ahead()
    {
        const bool is_forced = d_position / d_rate >= d_next_overflow;
        if (!is_forced && lateness() <= d_slack)
            return false;
        d_position += std::llround((is_forced ? d_lost : lateness()) * d_rate);
        d_next_overflow += is_forced ? d_every : 0;
        return true;
    }

    const Kwargs d_arguments;
    std::ifstream d_file;
    const size_t d_length;
    const bool d_loops;
    const double d_every, d_lost, d_slack;
    double d_next_overflow;
    double d_rate = 8e6, d_gain = 0, d_rf = 1090e6, d_shift = 0, d_bandwidth = 8e6;
    std::atomic<bool> d_is_active{ false };
    Clock::time_point d_start;
    size_t d_position = 0;
    int16_t d_packet[2 * packet_samples];
};

SoapySDR::KwargsList find(const Kwargs& arguments)
{
    if (text(arguments, "driver") != "replay" || !is_plugged(arguments))
        return {};
    return { arguments };
}

SoapySDR::Device* make(const Kwargs& arguments)
{
    if (!is_plugged(arguments))
        throw std::runtime_error("no replay radio is plugged in");
    return new Replay(arguments);
}

const SoapySDR::Registry registry("replay", &find, &make, SOAPY_SDR_ABI_VERSION);

} // namespace

// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"

#include <rfosr/mode_s_finder.h>
#include <rfosr/pulse_meter.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace rfosr::bindings {
namespace {

using namespace rfosr::mode_s;

template <typename Read>
auto column(const std::vector<Burst>& bursts, Read read)
{
    py::array_t<decltype(read(bursts[0]))> values(py::ssize_t(bursts.size()));
    std::transform(bursts.begin(), bursts.end(), values.mutable_data(), read);
    return values;
}

py::tuple to_columns(const std::vector<Burst>& bursts)
{
    std::vector<std::int64_t> bounds{ 0 };
    for (const Burst& burst : bursts)
        bounds.push_back(bounds.back() + std::int64_t(burst.samples.size()));
    py::array_t<Sample> samples(bounds.back());
    py::list frames, identities;
    Sample* next = samples.mutable_data();
    for (const Burst& burst : bursts) {
        next = std::copy(burst.samples.begin(), burst.samples.end(), next);
        frames.append(py::bytes(reinterpret_cast<const char*>(burst.frame.bytes.data()),
                                burst.frame.bits / 8));
        char address[9];
        std::snprintf(address, sizeof address, "%06X", unsigned(burst.frame.address));
        identities.append(address);
    }
    py::dict columns;
    const auto add = [&](const char* name, auto read) { columns[name] = column(bursts, read); };
    add("t", [](const Burst& burst) { return burst.time; });
    add("start_offset", [](const Burst& burst) { return burst.first_sample; });
    add("pwr_db", [](const Burst& burst) { return burst.power_db(); });
    add("snr_db", [](const Burst& burst) { return burst.snr_db(); });
    add("corrected", [](const Burst& burst) { return std::int64_t(burst.frame.corrected); });
    add("overlapped", [](const Burst& burst) { return burst.overlapped; });
    add("clipped", [](const Burst& burst) { return burst.clipped; });
    return py::make_tuple(samples, to_array(std::move(bounds)), columns, frames, identities);
}

// Anything but 7 or 14 bytes gives a frame with no bits.
Frame to_frame(std::string_view bytes)
{
    Frame frame;
    if (bytes.size() == short_bits / 8 || bytes.size() == long_bits / 8) {
        std::memcpy(frame.bytes.data(), bytes.data(), bytes.size());
        frame.bits = int(8 * bytes.size());
    }
    return frame;
}

py::array_t<float> measure_bursts(PulseMeter& meter, Array<Sample> samples,
                                  Array<std::int64_t> bounds, py::iterable known)
{
    std::vector<Frame> frames;
    for (py::handle frame : known)
        frames.push_back(to_frame(frame.cast<std::string_view>()));
    const py::ssize_t count = py::ssize_t(frames.size()),
                      width = sizeof(Measurements) / sizeof(float);
    const std::int64_t* edges = bounds.data();
    if (bounds.size() != count + 1 || edges[0] < 0 || edges[count] > samples.size() ||
        !std::is_sorted(edges, edges + count + 1))
        throw py::value_error("the bounds do not match the samples and frames");

    py::array_t<float> rows({ count, width });
    float* out = rows.mutable_data();
    // Winning the interpreter back can take longer than a small batch does.
    std::optional<py::gil_scoped_release> released;
    if (count >= 256)
        released.emplace();
    for (py::ssize_t index = 0; index < count; ++index) {
        const int length = int(std::min<std::int64_t>(edges[index + 1] - edges[index], 1 << 20));
        const Measurements row =
            meter.measure(samples.data() + edges[index], length, frames[index]);
        std::memcpy(out + index * width, &row, sizeof row);
    }
    released.reset();
    return rows;
}

} // namespace

void bind_mode_s(py::module_& module)
{
    py::class_<Finder>(module, "ModeSFinder")
        .def(py::init<double>())
        .def("push",
             [](Finder& finder, Array<Sample> samples) -> py::object {
                 std::vector<Burst> found;
                 {
                     py::gil_scoped_release released;
                     finder.push(samples.data(), std::size_t(samples.size()), found);
                 }
                 return found.empty() ? py::object(py::none()) : to_columns(found);
             })
        .def("flush", [](Finder& finder) {
            std::vector<Burst> found;
            finder.flush(found);
            return to_columns(found);
        });
    py::class_<PulseMeter>(module, "PulseMeter")
        .def(py::init<double>())
        .def("measure", &measure_bursts);
    module.def("mode_s_syndrome", [](std::string_view bytes) { return syndrome(to_frame(bytes)); });
}

} // namespace rfosr::bindings

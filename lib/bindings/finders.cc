// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"

#include <rfosr/energy_finder.h>
#include <rfosr/preamble_finder.h>

#include <optional>

namespace rfosr::bindings {
namespace {

// Taking the GIL back can cost milliseconds, which less work than this does not repay.
constexpr py::ssize_t samples_worth_releasing = 1 << 14;

// The samples end to end, and a record array of the detections.
py::tuple to_python(FoundBursts&& found)
{
    return py::make_tuple(to_array(std::move(found.samples)),
                          to_array(std::move(found.detections)));
}

template <typename Finder>
py::class_<Finder> bind_finder(py::module_& module, const char* name)
{
    const auto push = [](Finder& finder, const Array<Sample>& samples) {
        std::optional<py::gil_scoped_release> released;
        if (samples.size() >= samples_worth_releasing)
            released.emplace();
        FoundBursts found = finder.push(samples.data(), static_cast<std::size_t>(samples.size()));
        released.reset();
        return to_python(std::move(found));
    };
    return py::class_<Finder>(module, name).def("push", push).def("flush", [](Finder& finder) {
        return to_python(finder.flush());
    });
}

EnergyFinder make_energy_finder(float on, float off, Place max_gap, Place min_length,
                                Place max_length, Place before, Place after)
{
    return EnergyFinder({ on, off, max_gap, min_length, max_length, before, after });
}

PreambleFinder make_preamble_finder(const Array<Sample>& preamble, Place segment, float threshold,
                                    Place length, Place before)
{
    return PreambleFinder({ preamble.data(), preamble.data() + preamble.size() },
                          { segment, threshold, length, before });
}

} // namespace

void bind_finders(py::module_& module)
{
    using namespace py::literals;
    PYBIND11_NUMPY_DTYPE(Detection, start, end, onset, power, noise, cut_short);
    module.def(
        "zero_invalid",
        [](py::array_t<Sample, py::array::c_style> samples) {
            return zero_invalid(samples.mutable_data(), static_cast<std::size_t>(samples.size()));
        },
        "samples"_a.noconvert());
    bind_finder<EnergyFinder>(module, "EnergyFinder")
        .def(py::init(&make_energy_finder), "on"_a, "off"_a, "max_gap"_a, "min_length"_a,
             "max_length"_a, "pad_before"_a, "pad_after"_a);
    bind_finder<PreambleFinder>(module, "PreambleFinder")
        .def(py::init(&make_preamble_finder), "preamble"_a, "segment"_a, "threshold"_a, "length"_a,
             "pad_before"_a);
}

} // namespace rfosr::bindings

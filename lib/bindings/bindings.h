// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <vector>

namespace rfosr::bindings {

namespace py = pybind11;

template <typename T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Hands a vector's memory to NumPy without copying it.
template <typename T>
py::array_t<T> to_array(std::vector<T>&& values)
{
    auto* owned = new std::vector<T>(std::move(values));
    py::capsule owner(owned, [](void* held) { delete static_cast<std::vector<T>*>(held); });
    return py::array_t<T>(static_cast<py::ssize_t>(owned->size()), owned->data(), owner);
}

void bind_mode_s(py::module_& module);
void bind_cusum(py::module_& module);
void bind_follower(py::module_& module);
void bind_pulse_train(py::module_& module);
void bind_finders(py::module_& module);

} // namespace rfosr::bindings

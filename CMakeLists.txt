# SPDX-License-Identifier: GPL-3.0-or-later
cmake_minimum_required(VERSION 3.18)
project(gr-rfosr VERSION 0.1.0 LANGUAGES CXX)

option(RFOSR_WERROR "Treat compiler warnings as errors" OFF)
option(RFOSR_SANITIZE "Build with the address and undefined-behaviour sanitisers" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
    OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 CONFIG REQUIRED HINTS ${pybind11_hint})

add_subdirectory(lib)

if(SKBUILD)
    install(TARGETS _kernels DESTINATION rfosr_gr)
endif()

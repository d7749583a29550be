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

include(cmake/python.cmake)
add_subdirectory(lib)
include(cmake/install.cmake)

if(NOT SKBUILD)
    include(CTest)
    if(BUILD_TESTING)
        add_subdirectory(tests)
    endif()
endif()

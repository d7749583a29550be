# SPDX-License-Identifier: GPL-3.0-or-later
# Finds GNU Radio's Python, which is often not the first on PATH, and its pybind11.

function(ask_python result)
    execute_process(COMMAND ${Python_EXECUTABLE} ${ARGN}
        OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    set(${result} "${answer}" PARENT_SCOPE)
endfunction()

if(NOT Python_EXECUTABLE)
    execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/find-python
        OUTPUT_VARIABLE gnuradio_python OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(gnuradio_python)
        set(Python_EXECUTABLE ${gnuradio_python} CACHE FILEPATH "The Python to build for")
    else()
        message(WARNING "No Python here has GNU Radio 3.10.5.1 or later, which the blocks need. "
                        "Install it, or name its Python with -DPython_EXECUTABLE=...")
    endif()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

ask_python(pybind11_hint -m pybind11 --cmakedir)
find_package(pybind11 CONFIG REQUIRED HINTS ${pybind11_hint})

if(NOT SKBUILD)
    ask_python(numpy_version -c "import numpy\nprint(numpy.__version__)")
    if(numpy_version VERSION_GREATER_EQUAL 2 AND pybind11_VERSION VERSION_LESS 2.12)
        message(FATAL_ERROR "NumPy ${numpy_version} needs pybind11 2.12 or later, "
                            "not ${pybind11_VERSION}")
    endif()
    ask_python(missing_packages ${CMAKE_CURRENT_LIST_DIR}/missing_packages.py)
    if(missing_packages)
        message(WARNING "${Python_EXECUTABLE} lacks packages that gr-rfosr needs when it runs:\n"
                        "  ${missing_packages}\ndocs/install.md shows how to add them.")
    endif()
endif()

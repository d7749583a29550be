# SPDX-License-Identifier: GPL-3.0-or-later
add_subdirectory(kernels)

# The blocks are tested as installed, in a prefix inside the build folder.
if(NOT RFOSR_SANITIZE)
    set(staged ${PROJECT_BINARY_DIR}/staged)
    add_test(NAME install COMMAND ${CMAKE_COMMAND} -E env DESTDIR=${staged}
        ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR})
    add_test(NAME blocks WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND ${Python_EXECUTABLE} -m pytest -p no:cacheprovider tests/blocks)
    set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
    set_tests_properties(blocks PROPERTIES FIXTURES_REQUIRED installed
        ENVIRONMENT "PYTHONPATH=${staged}${python_dir}:$ENV{PYTHONPATH}")

    ask_python(has_pytest -c "import hypothesis, pytest\nprint(1)")
    if(missing_packages OR NOT has_pytest)
        message(STATUS "ctest leaves out the blocks: they need pytest, hypothesis and all packages")
        set_tests_properties(blocks PROPERTIES DISABLED TRUE)
    endif()
endif()

# SPDX-License-Identifier: GPL-3.0-or-later
add_library(kernel_checks OBJECT checks.cc scenario.cc)
target_link_libraries(kernel_checks PUBLIC rfosr_kernels)

add_executable(random_input random_input.cc)
target_link_libraries(random_input PRIVATE kernel_checks)
foreach(kernel energy preamble mode_s pulse_meter resampler pulse_train cusum follower)
    add_test(NAME ${kernel} COMMAND random_input ${kernel})
endforeach()

# tests/fuzz/run.py builds this, with Clang and the kernels instrumented for coverage.
add_executable(fuzz_kernels EXCLUDE_FROM_ALL fuzz_kernels.cc)
target_link_libraries(fuzz_kernels PRIVATE kernel_checks -fsanitize=fuzzer)

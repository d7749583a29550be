# SPDX-License-Identifier: GPL-3.0-or-later
include(CheckCXXCompilerFlag)

file(GLOB kernel_sources CONFIGURE_DEPENDS *.cc)
add_library(rfosr_kernels STATIC ${kernel_sources})
target_include_directories(rfosr_kernels PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_options(rfosr_kernels PUBLIC
    -Wall -Wextra -Wshadow -Wno-psabi -fno-math-errno -fno-trapping-math -fopenmp-simd
    -fno-semantic-interposition)

# Without this, every complex product calls a library routine that looks for infinities.
check_cxx_compiler_flag(-fcx-limited-range has_limited_range)
if(has_limited_range)
    target_compile_options(rfosr_kernels PUBLIC -fcx-limited-range)
endif()
if(RFOSR_WERROR)
    target_compile_options(rfosr_kernels PUBLIC -Werror)
endif()
if(RFOSR_SANITIZE)
    set(sanitisers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    target_compile_options(rfosr_kernels PUBLIC ${sanitisers} -g -D_GLIBCXX_ASSERTIONS)
    target_link_options(rfosr_kernels PUBLIC ${sanitisers})
endif()

file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cc)
pybind11_add_module(_kernels NO_EXTRAS ${binding_sources})
target_link_libraries(_kernels PRIVATE rfosr_kernels)
# An ordinary Python cannot load a sanitised module.
set_target_properties(_kernels PROPERTIES EXCLUDE_FROM_ALL ${RFOSR_SANITIZE})

# SPDX-License-Identifier: GPL-3.0-or-later
# The wheel and `cmake --install` put the same files in the same places under their prefixes.

if(SKBUILD)
    install(TARGETS _kernels DESTINATION rfosr_gr)
    set(share ${SKBUILD_DATA_DIR}/share)
else()
    set(share share)
    set(GR_PYTHON_DIR "" CACHE STRING "Where Python packages go; by default, found from the prefix")
    if(NOT GR_PYTHON_DIR)
        ask_python(GR_PYTHON_DIR ${CMAKE_CURRENT_LIST_DIR}/python_dir.py ${CMAKE_INSTALL_PREFIX})
    endif()
    get_filename_component(python_dir ${GR_PYTHON_DIR} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    message(STATUS "Installing rfosr_gr for ${Python_EXECUTABLE} in ${python_dir}")

    install(DIRECTORY python/rfosr_gr DESTINATION ${GR_PYTHON_DIR}
        PATTERN __pycache__ EXCLUDE PATTERN *.so EXCLUDE)
    install(TARGETS _kernels DESTINATION ${GR_PYTHON_DIR}/rfosr_gr)
    file(RELATIVE_PATH python_dir_from_bin ${CMAKE_INSTALL_PREFIX}/bin ${python_dir})
    configure_file(cmake/rfosr.in rfosr @ONLY)
    install(PROGRAMS ${PROJECT_BINARY_DIR}/rfosr DESTINATION bin)
endif()

install(DIRECTORY grc/ DESTINATION ${share}/gnuradio/grc/blocks)
install(DIRECTORY examples/ DESTINATION ${share}/gnuradio/examples/rfosr
    FILES_MATCHING PATTERN *.grc)
install(DIRECTORY apps/ DESTINATION ${share}/gr-rfosr USE_SOURCE_PERMISSIONS
    PATTERN __pycache__ EXCLUDE)

# libmpi_abi, which translates the standard ABI to libsinew's. Like MPICH's sonames it is in
# lib/sinew, where no loader looks unasked.

set(here ${CMAKE_CURRENT_BINARY_DIR})
set(headers ${PROJECT_BINARY_DIR}/include/sinew/mpi_abi_functions.h
            ${PROJECT_BINARY_DIR}/include/sinew/mpi_abi_constants.h)
file(GLOB generators CONFIGURE_DEPENDS ../api/*.py)
add_custom_command(OUTPUT generated.stamp
                   BYPRODUCTS ${headers} entries.c natives.h translations.h
                   COMMAND ${SINEW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/../api/standard.py
                           ${PROJECT_BINARY_DIR}/include/sinew
                           ${CMAKE_CURRENT_SOURCE_DIR}/adapters.h ${here} ${chapters}
                   COMMAND ${CMAKE_COMMAND} -E touch generated.stamp
                   DEPENDS ${generators} ${chapters} adapters.h
                   COMMENT "Generating the standard ABI's bindings")
add_custom_target(sinew_standard_sources DEPENDS generated.stamp)
install(FILES ${headers} DESTINATION include/sinew)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sinew_mpi_abi SHARED ${sources} ${here}/entries.c)
add_dependencies(sinew_mpi_abi sinew_standard_sources)
target_include_directories(sinew_mpi_abi PRIVATE ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_BINARY_DIR}/include ${PROJECT_BINARY_DIR}/src/mpi)
target_link_libraries(sinew_mpi_abi PRIVATE sinew_options sinew)
target_compile_options(sinew_mpi_abi PRIVATE -fno-plt)
set_source_files_properties(${here}/entries.c PROPERTIES COMPILE_OPTIONS "-O1;-g0")
target_link_options(sinew_mpi_abi PRIVATE LINKER:-z,nodelete)
set_target_properties(sinew_mpi_abi PROPERTIES OUTPUT_NAME mpi_abi SOVERSION 1
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/.."
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sinew)
sinew_export(sinew_mpi_abi mpi_abi lib/sinew /mpi_abi)

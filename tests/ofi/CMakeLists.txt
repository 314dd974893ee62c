# The job and the strict provider of fabrics_test.sh, and a slice of the suite over libfabric.
# tests/systems/ofi.sh runs the whole of it.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
pkg_check_modules(libfabric QUIET libfabric>=1.9)
if(NOT (SINEW_WITH_OFI AND libfabric_FOUND))
    return()
endif()

add_executable(ofi_memory memory.c)
target_include_directories(ofi_memory PRIVATE ${PROJECT_BINARY_DIR}/include ..)
target_compile_definitions(ofi_memory PRIVATE _GNU_SOURCE)
target_link_libraries(ofi_memory sinew)

add_library(ofi_strict MODULE strict.c)
set_target_properties(ofi_strict PROPERTIES OUTPUT_NAME fabric SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/strict)
target_include_directories(ofi_strict SYSTEM PRIVATE ${libfabric_INCLUDE_DIRS})
target_compile_definitions(ofi_strict PRIVATE REAL_LIBFABRIC="${libfabric_LIBDIR}/libfabric.so.1")
target_link_libraries(ofi_strict sinew_options ${CMAKE_DL_LIBS})

# ofi_test(NAME PROVIDER RANKS "LABEL;..." PROGRAM...)
function(ofi_test name provider ranks labels)
    list(TRANSFORM ARGN PREPEND ${PROJECT_BINARY_DIR}/tests/)
    add_test(NAME ofi/${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/paths/suite.sh
                                      ${PROJECT_BINARY_DIR} ofi ${ranks} 0 ${ARGN})
    set_tests_properties(ofi/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 180 LABELS "${labels}"
                         ENVIRONMENT FI_PROVIDER=${provider})
endfunction()

ofi_test(tcp tcp 3 "" paths/progress paths/threads windows/windows_passive mpi/sends_job
         mpi/collectives_job dsm/dsm_calls)
ofi_test(shm shm 2 sanitize paths/atomics paths/locks paths/progress paths/transfers)

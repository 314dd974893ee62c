# One program, `sinew`, which acts by the name that it is called: the other tools are links to it.

pkg_check_modules(sinew_hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)
pkg_check_modules(sinew_jansson REQUIRED IMPORTED_TARGET GLOBAL jansson>=2.11)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c bench/*.c doctor/*.c worth/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(sinew_cli STATIC ${cli_sources})
target_link_libraries(sinew_cli PUBLIC sinew_engine PkgConfig::sinew_hwloc PkgConfig::sinew_jansson)
set(auditor sinew-audit.so)
target_compile_definitions(sinew_cli PRIVATE SINEW_SANITIZE="${SINEW_SANITIZE}"
                           SINEW_AUDITOR="${auditor}")

# Reports carry their scripts, and so does the program that writes them.
function(sinew_embed symbol file)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    configure_file(embedded.c.in ${source} @ONLY)
    set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
    target_sources(sinew_cli PRIVATE ${source})
endfunction()

file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} pages/*)
foreach(page ${pages})
    string(MAKE_C_IDENTIFIER ${page} symbol)
    sinew_embed(${symbol} ${CMAKE_CURRENT_SOURCE_DIR}/${page})
endforeach()
find_file(SINEW_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js DOC "Chart.js 3"
          CMAKE_FIND_ROOT_PATH_BOTH)
if(SINEW_CHART_JS)
    sinew_embed(pages_chart_js ${SINEW_CHART_JS})
else()
    message(STATUS "Reports will have no plots: install libjs-chart.js 3, or set SINEW_CHART_JS")
    file(CONFIGURE OUTPUT no_chart.js CONTENT "\n")
    sinew_embed(pages_chart_js ${CMAKE_CURRENT_BINARY_DIR}/no_chart.js)
endif()

# What the generators read C with.
set(preprocessor ${CMAKE_C_COMPILER})
if(CMAKE_SYSROOT)
    list(APPEND preprocessor --sysroot=${CMAKE_SYSROOT})
endif()

set(standards ${CMAKE_CURRENT_BINARY_DIR}/standards.json)
file(GLOB tables CONFIGURE_DEPENDS ../mpi/api/* ${PROJECT_SOURCE_DIR}/include/sinew/shmem_*.h)
add_custom_command(OUTPUT ${standards} DEPENDS bench/standards.py ${tables} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/src/mpi/api
                           ${SINEW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/bench/standards.py
                           ${PROJECT_SOURCE_DIR} ${standards} ${preprocessor})
sinew_embed(standards_json ${standards})

add_executable(sinew_command main.c)
set_target_properties(sinew_command PROPERTIES OUTPUT_NAME sinew)
target_link_libraries(sinew_command PRIVATE sinew_cli)
if(TARGET sinew_helper)
    add_dependencies(sinew_command sinew_helper)
endif()
sinew_export(sinew_command launcher bin)

file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(tool oshcc oshc++ oshcxx oshrun mpicc mpicxx mpic++ mpicc_abi mpicxx_abi mpifort mpif90
             mpif77 mpiexec mpirun)
    file(CREATE_LINK sinew ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${tool} SYMBOLIC)
    install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${tool} DESTINATION bin)
endforeach()

foreach(module sinew mpi mpi-c mpi-cxx mpi-fort mpich)
    set(libraries -lsinew)
    if(module STREQUAL mpi-fort)
        set(libraries "-lsinew_fortran -lsinew")
    endif()
    configure_file(sinew.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/${module}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${module}.pc DESTINATION lib/pkgconfig)
endforeach()

add_subdirectory(doctor/trial)
add_subdirectory(loader)
add_subdirectory(manual)

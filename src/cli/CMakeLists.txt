# One program, `sinew`, which acts by the name that it is called: the other tools are links to it.

pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(sinew_cli STATIC ${cli_sources})
target_link_libraries(sinew_cli PUBLIC sinew_engine PkgConfig::hwloc)
set(auditor sinew-audit.so)
target_compile_definitions(sinew_cli PRIVATE SINEW_SANITIZE="${SINEW_SANITIZE}"
                           SINEW_AUDITOR="${auditor}")

add_executable(sinew_command main.c)
set_target_properties(sinew_command PROPERTIES OUTPUT_NAME sinew)
target_link_libraries(sinew_command sinew_cli)
install(TARGETS sinew_command DESTINATION bin)

file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(tool oshcc oshc++ oshcxx oshrun mpicc mpicxx mpic++ mpiexec mpirun)
    file(CREATE_LINK sinew ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${tool} SYMBOLIC)
    install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${tool} DESTINATION bin)
endforeach()

foreach(module sinew mpi mpi-c mpi-cxx mpich)
    configure_file(sinew.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/${module}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${module}.pc DESTINATION lib/pkgconfig)
endforeach()

add_subdirectory(loader)

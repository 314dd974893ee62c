set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(without_tcx without_tcx.c)

if(TARGET sinew_helper)
    sinew_test_program(guards guards.c)
    target_sources(guards PRIVATE guards_limits.c guards_packets.c guards_requests.c)
    target_link_libraries(guards PkgConfig::cmocka)
endif()

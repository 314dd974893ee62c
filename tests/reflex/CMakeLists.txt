set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(without_tcx without_tcx.c)

if(TARGET sinew_helper)
    sinew_test_program(guards guards.c)
    target_sources(guards PRIVATE guards_limits.c guards_packets.c guards_requests.c)
    target_link_libraries(guards PkgConfig::cmocka)
endif()

# The guards fill a limit that all users share, so these never run together.
function(helper_test name labels pattern)
    add_test(NAME reflex/${name}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/helper.sh ${PROJECT_BINARY_DIR} ${pattern})
    set_tests_properties(reflex/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 180
                         LABELS "${labels}" RESOURCE_LOCK helper)
endfunction()

helper_test(helper_guards sanitize "^case_guards")
helper_test(helper "" "^case_[^g]")

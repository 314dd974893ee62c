# Runs the programs of distributed shared memory on each path, with the helpers of tests/paths.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(name random_programs caching calls buffers)
    add_executable(dsm_${name} ${name}.c)
    target_include_directories(dsm_${name} PRIVATE ${PROJECT_BINARY_DIR}/include)
    target_compile_definitions(dsm_${name} PRIVATE _GNU_SOURCE)
    target_link_libraries(dsm_${name} sinew Threads::Threads m)
    set(${name} ${CMAKE_CURRENT_BINARY_DIR}/dsm_${name})
endforeach()

function(dsm_test name labels)
    add_test(NAME dsm/${name}
             COMMAND ${PROJECT_SOURCE_DIR}/tests/paths/suite.sh ${PROJECT_BINARY_DIR} ${ARGN})
    set_tests_properties(dsm/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 180 LABELS "${labels}")
endfunction()

dsm_test(shm_1 "" shm 1 0 ${calls} ${buffers})
dsm_test(shm_7 "" shm 7 0 ${random_programs} ${calls})
dsm_test(loopback_5 "" loopback 5 0 ${random_programs})
dsm_test(thread_2 sanitize thread 2 0 ${random_programs} ${caching} ${calls} ${buffers})
dsm_test(thread_3_lossy "" thread 3 1 ${random_programs})
dsm_test(reflex_2 "" reflex 2 0 ${random_programs} ${caching} ${buffers})
dsm_test(reflex_8_lossy "" reflex 8 1 ${random_programs})
dsm_test(ordinary_user_4 "" user 4 0 ${random_programs} ${calls} ${buffers})

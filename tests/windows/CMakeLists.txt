# Runs the window programs on each path, with the helpers of tests/paths.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(name transfers accumulates passive misuse)
    path_program(windows_${name} ${name}.c)
    list(APPEND programs ${CMAKE_CURRENT_BINARY_DIR}/windows_${name})
endforeach()

function(window_test name labels)
    add_test(NAME windows/${name}
             COMMAND ${PROJECT_SOURCE_DIR}/tests/paths/suite.sh ${PROJECT_BINARY_DIR} ${ARGN})
    set_tests_properties(windows/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 180
                         LABELS "${labels}")
endfunction()

window_test(shm_1 "" shm 1 0 ${programs})
window_test(shm_3 sanitize shm 3 0 ${programs})
window_test(thread_2 sanitize thread 2 0 ${programs})
window_test(reflex_4 "" reflex 4 0 ${programs})
window_test(reflex_2_lossy "" reflex 2 1 ${programs})

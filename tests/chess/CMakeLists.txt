# The chess example, driven as its users drive it.

set(example ${PROJECT_SOURCE_DIR}/examples/chess)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB sources CONFIGURE_DEPENDS ${example}/*.c)
add_executable(chess ${sources})
add_executable(chess_table_job table_job.c ${example}/table.c ${example}/tally.c)
foreach(target chess chess_table_job)
    target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/include ${example})
    target_link_libraries(${target} sinew)
endforeach()

set(launcher ${PROJECT_BINARY_DIR}/bin/sinew)
set(hosts ${PROJECT_SOURCE_DIR}/scripts/testhosts)
set(python python3 -B)

# chess_test(NAME TRANSPORT LABELS COMMAND...)
function(chess_test name transport labels)
    add_test(NAME chess/${name} COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set(environment SINEW=${launcher} CHESS=${CMAKE_CURRENT_BINARY_DIR}/chess
                    SINEW_TRANSPORT=${transport})
    set_tests_properties(chess/${name} PROPERTIES ENVIRONMENT "${environment}" LABELS "${labels}"
                                                  SKIP_RETURN_CODE 77 TIMEOUT 180)
endfunction()

chess_test(rules_auto auto "" ${python} rules.py)
chess_test(rules_udp udp "" ${python} rules.py)
chess_test(dialogue_auto auto "" ${python} dialogue.py)
chess_test(dialogue_udp udp sanitize ${python} dialogue.py Uci)
chess_test(search_auto auto "" ${python} search.py 2 3 8)
chess_test(search_udp udp sanitize ${python} search.py 3)
chess_test(search_lossy_hosts auto "" ${hosts} --loss 1 ${python} search.py 4)
foreach(transport auto udp)
    chess_test(table_${transport} ${transport} sanitize
               ${launcher} run -n 3 $<TARGET_FILE:chess_table_job>)
endforeach()

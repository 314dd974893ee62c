# Jobs of real processes that use the message layer and the collectives directly.

sinew_test_program(messages_job messages_job.c)
sinew_test_program(collectives_job collectives_job.c)

function(add_job_test program transport ranks mode labels)
    string(JOIN _ name coll/${program} ${transport} ${ranks} ${mode})
    add_test(NAME ${name} COMMAND ${PROJECT_BINARY_DIR}/bin/sinew run -n ${ranks}
                                  $<TARGET_FILE:${program}_job> ${mode})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT SINEW_TRANSPORT=${transport} TIMEOUT 120
                                            LABELS "${labels}")
endfunction()

add_job_test(messages auto 1 "" sanitize)
add_job_test(messages auto 3 no-attach "sanitize;threads")
add_job_test(messages auto 2 no-attach "")
add_job_test(messages auto 2 no-write "")
add_job_test(collectives auto 1 "" "")
add_job_test(collectives auto 17 "" "")
foreach(transport auto udp)
    add_job_test(messages ${transport} 2 "" "sanitize;threads")
    add_job_test(messages ${transport} 5 "" "")
    add_job_test(messages ${transport} 2 huge "")
    add_job_test(collectives ${transport} 2 "" "")
    add_job_test(collectives ${transport} 3 "" "sanitize;threads")
    add_job_test(collectives ${transport} 6 "" "")
endforeach()

add_job_test(collectives auto 2 mismatch "")
set_tests_properties(coll/collectives_auto_2_mismatch PROPERTIES PASS_REGULAR_EXPRESSION
                     "rank 0 sent 16 bytes in a collective where 8 were expected")

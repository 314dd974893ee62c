# Each NAME_job.c is a plain MPI program that checks its own results. It runs on shared memory and
# on UDP, at each size on its line "Ranks: N...", or else on 3 ranks. The last size also runs under
# the sanitizers, unless the name has "large" in it.
# Each NAME_tool.c is an MPI program for a script here to run.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# These are also built with the standard ABI.
set(with_standard_abi abi buffers collectives communicators datatypes errors file_errors file_views
    files objects reductions requests sends sessions tools topologies)

file(GLOB sources CONFIGURE_DEPENDS *_job.c *_tool.c)
foreach(source ${sources})
    get_filename_component(program ${source} NAME_WE)
    add_executable(mpi_${program} ${source})
    set_target_properties(mpi_${program} PROPERTIES OUTPUT_NAME ${program})
    target_include_directories(mpi_${program} PRIVATE ${PROJECT_BINARY_DIR}/include)
    target_compile_definitions(mpi_${program} PRIVATE _GNU_SOURCE)
    target_link_libraries(mpi_${program} sinew Threads::Threads m)
    if(NOT program MATCHES "(.*)_job$")
        continue()
    endif()
    set(name ${CMAKE_MATCH_1})

    file(STRINGS ${source} line REGEX "Ranks: " LIMIT_COUNT 1)
    string(REGEX REPLACE ".*Ranks: " "" line "${line}")
    string(REGEX MATCHALL "[0-9]+" sizes "${line}")
    if(NOT sizes)
        set(sizes 3)
    endif()
    list(GET sizes -1 last)
    if(name IN_LIST with_standard_abi)
        add_executable(mpi_abi_${program} ${source})
        target_compile_definitions(mpi_abi_${program} PRIVATE _GNU_SOURCE)
        target_compile_options(mpi_abi_${program} PRIVATE -O0 -g0)
        target_link_libraries(mpi_abi_${program} Sinew::mpi_abi Threads::Threads m)
        set_target_properties(mpi_abi_${program} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
        add_test(NAME mpi/${name}_standard_abi COMMAND ${PROJECT_BINARY_DIR}/bin/sinew run -n ${last}
                                                       $<TARGET_FILE:mpi_abi_${program}>)
        set_tests_properties(mpi/${name}_standard_abi PROPERTIES TIMEOUT 120 LABELS sanitize)
    endif()
    foreach(transport auto udp)
        foreach(ranks ${sizes})
            if(ranks EQUAL 1 AND transport STREQUAL udp)
                continue()
            endif()
            set(test mpi/${name}_${transport}_${ranks})
            add_test(NAME ${test} COMMAND ${PROJECT_BINARY_DIR}/bin/sinew run -n ${ranks}
                                          $<TARGET_FILE:mpi_${program}>)
            set_tests_properties(${test} PROPERTIES ENVIRONMENT SINEW_TRANSPORT=${transport}
                                                    TIMEOUT 120)
            if(ranks EQUAL last AND NOT name MATCHES large)
                set_property(TEST ${test} APPEND PROPERTY LABELS sanitize)
            endif()
            if(name MATCHES thread)
                set_property(TEST ${test} APPEND PROPERTY LABELS threads)
            endif()
        endforeach()
    endforeach()
endforeach()

add_test(NAME mpi/scattered_no_attach COMMAND ${PROJECT_BINARY_DIR}/bin/sinew run -n 2
                                              $<TARGET_FILE:mpi_scattered_job> no-attach)
set_tests_properties(mpi/scattered_no_attach PROPERTIES TIMEOUT 120 LABELS sanitize)

# The layout engine is part of the front end, which unit tests do not link.
file(GLOB layout_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/mpi/layout*.c)
target_sources(mpi_layout_test PRIVATE ${layout_sources})

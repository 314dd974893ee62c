# The jobs that the scripts of udp, reflex and core subject to faults.

function(fault_job name)
    add_executable(fault_${name} ${ARGN})
    set_target_properties(fault_${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(fault_${name} PRIVATE ${PROJECT_BINARY_DIR}/include ..)
    target_compile_definitions(fault_${name} PRIVATE _GNU_SOURCE)
    target_link_libraries(fault_${name} sinew Threads::Threads)
endfunction()

foreach(name bulk global_exit mixed one_put quiet)
    fault_job(${name} ${name}.c)
endforeach()
fault_job(mixed_in_usual_buffers mixed.c usual_buffers.c)
fault_job(large_memory ../reflex/large_memory.c)
fault_job(idler ../reflex/idler.c)
fault_job(both_libraries ../boot/both_libraries.c)

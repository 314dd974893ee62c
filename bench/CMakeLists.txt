# The programs of `sinew bench`: built with Sinew in lib/sinew/bench, and as sources for the peers
# in share/sinew/bench.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sinew/bench)
set(sources harness.c harness.h exports.c mpi/api.c mpi/api.h shmem/api.c shmem/api.h)

add_library(sinew_bench_harness STATIC harness.c)
target_include_directories(sinew_bench_harness PUBLIC ${PROJECT_BINARY_DIR}/include)
foreach(api mpi shmem)
    add_library(sinew_bench_${api} OBJECT ${api}/api.c)
    target_link_libraries(sinew_bench_${api} PUBLIC sinew_bench_harness)
endforeach()

function(sinew_bench_program name source)
    add_executable(sinew-bench-${name} ${source})
    set_target_properties(sinew-bench-${name} PROPERTIES OUTPUT_NAME ${name}
                          BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../..")
    target_link_options(sinew-bench-${name} PRIVATE LINKER:--no-as-needed)
    target_link_libraries(sinew-bench-${name} ${ARGN} sinew Threads::Threads)
    install(TARGETS sinew-bench-${name} DESTINATION lib/sinew/bench)
endfunction()

sinew_bench_program(exports exports.c ${CMAKE_DL_LIBS})
foreach(program mpi/link mpi/group mpi/point mpi/progress mpi/urgent shmem/point)
    get_filename_component(api ${program} DIRECTORY)
    string(REPLACE / - name ${program})
    sinew_bench_program(${name} ${program}.c sinew_bench_${api})
    list(APPEND sources ${program}.c)
endforeach()

foreach(source ${sources})
    configure_file(${source} ${PROJECT_BINARY_DIR}/share/sinew/bench/${source} COPYONLY)
    get_filename_component(directory share/sinew/bench/${source} DIRECTORY)
    install(FILES ${source} DESTINATION ${directory})
endforeach()

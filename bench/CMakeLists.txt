# The programs of `sinew bench`: built with Sinew in lib/sinew/bench, and as sources for the peers
# in share/sinew/bench.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sinew/bench)
set(sources harness.c harness.h exports.c mpi/api.c mpi/api.h shmem/api.c shmem/api.h)

add_library(bench_harness STATIC harness.c)
target_include_directories(bench_harness PUBLIC ${PROJECT_BINARY_DIR}/include)
foreach(api mpi shmem)
    add_library(bench_${api} OBJECT ${api}/api.c)
    target_link_libraries(bench_${api} PUBLIC bench_harness)
endforeach()

function(bench_program name source)
    add_executable(bench-${name} ${source})
    set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name} BUILD_WITH_INSTALL_RPATH ON
                          INSTALL_RPATH "$ORIGIN/../..")
    target_link_options(bench-${name} PRIVATE LINKER:--no-as-needed)
    target_link_libraries(bench-${name} ${ARGN} sinew Threads::Threads)
    install(TARGETS bench-${name} DESTINATION lib/sinew/bench)
endfunction()

bench_program(exports exports.c ${CMAKE_DL_LIBS})
foreach(program mpi/link mpi/group mpi/point mpi/progress mpi/urgent shmem/point)
    get_filename_component(api ${program} DIRECTORY)
    string(REPLACE / - name ${program})
    bench_program(${name} ${program}.c bench_${api})
    list(APPEND sources ${program}.c)
endforeach()

foreach(source ${sources})
    configure_file(${source} ${PROJECT_BINARY_DIR}/share/sinew/bench/${source} COPYONLY)
    get_filename_component(directory share/sinew/bench/${source} DIRECTORY)
    install(FILES ${source} DESTINATION ${directory})
endforeach()

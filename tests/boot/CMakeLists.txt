# Programs that the scripts here and in cli/ run.
sinew_test_program(pmi_rank pmi_rank.c)
sinew_test_program(show_routes show_routes.c)
foreach(tool confine tunnel)
    add_executable(${tool} ${tool}.c)
    target_compile_definitions(${tool} PRIVATE _GNU_SOURCE)
endforeach()

add_executable(launched launched.c)
target_include_directories(launched PRIVATE ${PROJECT_BINARY_DIR}/include)
target_link_libraries(launched sinew Threads::Threads)

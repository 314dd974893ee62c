set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(without_tcx without_tcx.c)

add_executable(idler idler.c)
target_include_directories(idler PRIVATE ${PROJECT_BINARY_DIR}/include ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(idler PRIVATE _GNU_SOURCE)
target_link_libraries(idler sinew)

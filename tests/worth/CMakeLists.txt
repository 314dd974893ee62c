# The programs that profile_test.sh records.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(worth_patterns patterns.c)
target_include_directories(worth_patterns PRIVATE ${PROJECT_BINARY_DIR}/include)
target_compile_definitions(worth_patterns PRIVATE _GNU_SOURCE)
target_link_libraries(worth_patterns sinew)

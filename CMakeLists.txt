cmake_minimum_required(VERSION 3.18)
project(sinew VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
option(SINEW_WERROR "Treat compiler warnings as errors" OFF)
set(SINEW_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(SINEW_FUZZ "Instrument the code for libFuzzer, which needs clang" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build tree has the layout of an installed one, so the tools run from either.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra $<$<BOOL:${SINEW_WERROR}>:-Werror>)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # Two of GCC's habits that slow small messages: `rep movs` for a copy whose size it can bound,
    # and wide loads of fields that have just been stored one by one.
    add_compile_options(-mstringop-strategy=libcall -fno-tree-slp-vectorize)
endif()
if(SINEW_SANITIZE)
    add_compile_options(-fsanitize=${SINEW_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
    add_link_options(-fsanitize=${SINEW_SANITIZE})
endif()
if(SINEW_SANITIZE MATCHES thread AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    # The sanitizer does not model fences. Ours order memory between processes, which it cannot see.
    add_compile_options(-Wno-tsan)
endif()
if(SINEW_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(src)
add_subdirectory(bench)

option(SINEW_TESTS "Build the tests" OFF)
if(SINEW_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

# Tests mirror the source tree, and are found by their names:
#
#   LAYER/NAME_test.c      a cmocka program, linked with the engine
#   LAYER/NAME_test.sh     a script, given the build directory
#   LAYER/NAME_fuzz.c      a libFuzzer target
#   LAYER/CMakeLists.txt   anything else
#
# A test that exits with 77 is skipped, and its last line says why. Sanitizer builds run the tests
# labelled `sanitize` and `threads`. Every unit test has the first label; a test gets more from a
# line of its own that holds "Labels: NAME...".

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(sinew_test_program target source)
    add_executable(${target} ${source})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${target} sinew_cli sinew_engine m)
endfunction()

function(sinew_register_test source labels)
    string(REGEX REPLACE "_test\\.[a-z]+$" "" name ${source})
    file(STRINGS ${source} line REGEX "^[ #/*]+Labels: " LIMIT_COUNT 1)
    string(REGEX REPLACE ".*Labels: " "" line "${line}")
    string(REGEX MATCHALL "[a-z]+" own_labels "${line}")
    list(APPEND labels ${own_labels})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 180 LABELS "${labels}")
endfunction()

macro(sinew_find_tests variable pattern)
    file(GLOB ${variable} CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */${pattern})
endmacro()

sinew_find_tests(unit_tests *_test.c)
foreach(source ${unit_tests})
    string(REGEX REPLACE "(.*)/(.*)\\.c$" "\\1_\\2" target ${source})
    sinew_test_program(${target} ${source})
    target_link_libraries(${target} PkgConfig::cmocka)
    sinew_register_test(${source} sanitize ${target})
endforeach()

sinew_find_tests(script_tests *_test.sh)
foreach(source ${script_tests})
    sinew_register_test(${source} "" ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR})
endforeach()

# Other builds only compile the fuzzers, which keeps them from rotting and shows them to the linter.
add_custom_target(fuzzers)
sinew_find_tests(fuzzers *_fuzz.c)
foreach(source ${fuzzers})
    string(REGEX REPLACE "(.*)/(.*)\\.c$" "\\1_\\2" target ${source})
    if(SINEW_FUZZ)
        sinew_test_program(${target} ${source})
        target_link_options(${target} PRIVATE -fsanitize=fuzzer)
        add_dependencies(fuzzers ${target})
    else()
        add_library(${target} OBJECT ${source})
        target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
        target_link_libraries(${target} sinew_cli)
    endif()
endforeach()

sinew_find_tests(lists CMakeLists.txt)
foreach(list ${lists})
    get_filename_component(directory ${list} DIRECTORY)
    add_subdirectory(${directory})
endforeach()

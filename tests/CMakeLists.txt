# Tests mirror the source tree. LAYER/NAME_test.c is a cmocka program linked with the engine.

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
foreach(source ${unit_tests})
    string(REGEX REPLACE "_test\\.c$" "" name ${source})
    string(REPLACE "/" "_" target ${name}_test)
    add_executable(${target} ${source})
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${target} sinew_engine PkgConfig::cmocka m)
    add_test(NAME ${name} COMMAND ${target})
endforeach()

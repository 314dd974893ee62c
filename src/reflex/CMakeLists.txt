# The reflex is compiled by clang for BPF and embedded in its loader. Without clang or libbpf a
# stand-in takes the loader's place, and the progress thread does the reflex's work.

option(SINEW_WITH_REFLEX "Build the reflex if clang and libbpf are present" ON)
find_program(SINEW_BPF_COMPILER clang)
pkg_check_modules(libbpf QUIET IMPORTED_TARGET libbpf>=1.0)
if(NOT (SINEW_WITH_REFLEX AND SINEW_BPF_COMPILER AND libbpf_FOUND))
    if(SINEW_WITH_REFLEX)
        set(cause ", which needs clang and libbpf 1.0 or later")
    endif()
    message(NOTICE "sinew: building without the reflex${cause}")
    target_sources(sinew_engine PRIVATE absent.c)
    return()
endif()

set(object ${CMAKE_CURRENT_BINARY_DIR}/reflex.bpf.o)
list(TRANSFORM libbpf_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE libbpf_flags)
set(flags -target bpf -mcpu=v3 -std=gnu11 -ffreestanding -fno-strict-aliasing -O2 -g -Wall -Wextra
    -I${PROJECT_SOURCE_DIR}/src ${libbpf_flags}
    -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
if(CMAKE_SYSROOT)
    list(APPEND flags --sysroot=${CMAKE_SYSROOT})
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    list(APPEND flags -DREFLEX_STORES_ARE_ORDERED)
endif()
if(SINEW_WERROR)
    list(APPEND flags -Werror)
endif()

# clang-tidy reads these flags, since the compilation database has no entry for a custom command.
list(JOIN flags "\n" flag_lines)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/compile_flags.txt "${flag_lines}\n")

file(GLOB headers CONFIGURE_DEPENDS bpf/*.h layout.h ../wire/*.h)
add_custom_command(
    OUTPUT ${object}
    COMMAND ${SINEW_BPF_COMPILER} ${flags} -c ${CMAKE_CURRENT_SOURCE_DIR}/bpf/reflex.bpf.c -o ${object}
    DEPENDS bpf/reflex.bpf.c ${headers})

add_library(sinew_loader OBJECT attach.c filters.c loader.c ${object})
set_source_files_properties(${object} PROPERTIES EXTERNAL_OBJECT OFF HEADER_FILE_ONLY ON)
set_source_files_properties(loader.c PROPERTIES OBJECT_DEPENDS ${object})
target_compile_definitions(sinew_loader PRIVATE REFLEX_OBJECT_PATH="${object}")
target_link_libraries(sinew_loader PRIVATE sinew_options PkgConfig::libbpf)
target_sources(sinew_engine PRIVATE $<TARGET_OBJECTS:sinew_loader>)
target_link_libraries(sinew_engine PUBLIC ${libbpf_LINK_LIBRARIES})

# The reflex is compiled by clang for BPF and embedded in its loader. Without clang or libbpf a
# stand-in takes the loader's place, and the progress thread does the reflex's work.

target_sources(sinew_engine PRIVATE stamp.c)

option(SINEW_WITH_REFLEX "Build the reflex if clang and libbpf are present" ON)
find_program(SINEW_BPF_COMPILER clang)
pkg_check_modules(sinew_libbpf QUIET IMPORTED_TARGET libbpf>=1.0)
if(NOT (SINEW_WITH_REFLEX AND SINEW_BPF_COMPILER AND sinew_libbpf_FOUND))
    if(SINEW_WITH_REFLEX)
        set(cause ", which needs clang and libbpf 1.0 or later")
    endif()
    message(NOTICE "sinew: building without the reflex${cause}")
    target_sources(sinew_engine PRIVATE absent.c)
    return()
endif()

set(object ${CMAKE_CURRENT_BINARY_DIR}/reflex.bpf.o)
list(TRANSFORM sinew_libbpf_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE libbpf_flags)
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

set(version ${CMAKE_CURRENT_BINARY_DIR}/include/reflex/version.h)
set(shared bpf/reflex.bpf.c ${headers} sighting.h plan.h reflex.h request.h)
add_custom_command(
    OUTPUT ${version}
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${shared}" -DVERSION=${PROJECT_VERSION} -DOUTPUT=${version}
            -DDIGITS=12 -DTEMPLATE=version.h.in -P ../base/digest.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ../base/digest.cmake version.h.in ${shared} VERBATIM)

# sinew_loader is what the library and the helper share, and sinew_reflex the library's own part.
add_library(sinew_loader OBJECT attach.c filters.c ipsec.c loader.c netlink.c plan.c proof.c
                                request.c ${object} ${version})
set_source_files_properties(${object} PROPERTIES EXTERNAL_OBJECT OFF HEADER_FILE_ONLY ON)
set_source_files_properties(loader.c PROPERTIES OBJECT_DEPENDS ${object})
target_compile_definitions(sinew_loader PRIVATE REFLEX_OBJECT_PATH="${object}")
target_include_directories(sinew_loader PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(sinew_loader PUBLIC sinew_options PkgConfig::sinew_libbpf)

add_library(sinew_reflex OBJECT client.c reflex.c)
target_link_libraries(sinew_reflex PRIVATE sinew_loader)
add_dependencies(sinew_reflex sinew_loader)
target_sources(sinew_engine PRIVATE $<TARGET_OBJECTS:sinew_loader> $<TARGET_OBJECTS:sinew_reflex>)
target_link_libraries(sinew_engine PUBLIC ${sinew_libbpf_LINK_LIBRARIES})

# The helper will be privileged, so it names no directory to find libraries in, and is hardened.
add_executable(sinew_helper helper/main.c helper/capabilities.c helper/quota.c ../base/error.c
                            ../base/keeper.c ../base/passing.c)
set_target_properties(sinew_helper PROPERTIES
    OUTPUT_NAME sinew-reflex RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/sinew
    SKIP_BUILD_RPATH ON INSTALL_RPATH "")
target_link_libraries(sinew_helper PRIVATE sinew_loader)
target_link_options(sinew_helper PRIVATE -pie LINKER:-z,relro LINKER:-z,now LINKER:-z,noexecstack)
foreach(target sinew_loader sinew_helper)
    target_compile_options(${target} PRIVATE -fstack-protector-strong)
endforeach()
install(TARGETS sinew_helper DESTINATION libexec/sinew)

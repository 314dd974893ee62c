# libsinew: the engine and the OpenSHMEM front end, with the public headers.

file(GLOB shmem_sources CONFIGURE_DEPENDS *.c)
add_library(sinew SHARED ${shmem_sources})
target_include_directories(sinew PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sinew PRIVATE sinew_engine)
target_compile_options(sinew PRIVATE -fno-semantic-interposition -fno-plt)
# A hang's report finds a call's name on the stack, from which a tail call would remove it.
# One-sided calls and quiets keep theirs, for speed.
set_source_files_properties(allocator.c collective.c reduce.c setup.c team.c
                            PROPERTIES COMPILE_OPTIONS -fno-optimize-sibling-calls)
# The library has a thread and an exit handler, so it must outlive dlclose.
target_link_options(sinew PRIVATE LINKER:-z,nodelete LINKER:-z,now LINKER:--exclude-libs,ALL)
if(NOT SINEW_SANITIZE)
    target_link_options(sinew PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(sinew PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/include/*.h)
foreach(header ${headers})
    configure_file(${PROJECT_SOURCE_DIR}/${header} ${PROJECT_BINARY_DIR}/${header} COPYONLY)
endforeach()

sinew_export(sinew sinew lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)

# sinew_engine is every layer below the front ends, as an archive that unit tests link too.
# libsinew is that archive and the front ends; it exports only their public API.

add_library(sinew_options INTERFACE)
target_include_directories(sinew_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(sinew_options INTERFACE _GNU_SOURCE SINEW_VERSION="${PROJECT_VERSION}")
target_link_libraries(sinew_options INTERFACE Threads::Threads)

file(GLOB engine_sources CONFIGURE_DEPENDS base/*.c boot/*.c wire/*.c shm/*.c udp/*.c core/*.c
     core/*/*.c coll/*.c)
list(FILTER engine_sources EXCLUDE REGEX "boot/pmix_[a-z]+\\.c$")
add_library(sinew_engine STATIC ${engine_sources})
target_link_libraries(sinew_engine PUBLIC sinew_options m ${CMAKE_DL_LIBS})

foreach(part boot reflex ofi shmem mpi dsm cli)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt)
        add_subdirectory(${part})
    endif()
endforeach()

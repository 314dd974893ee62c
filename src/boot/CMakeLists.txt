# The parts of this layer that depend on the build: the PMIx client, and the release's name.

option(SINEW_WITH_PMIX "Build the PMIx client if PMIx's headers are present" ON)
pkg_check_modules(sinew_pmix QUIET pmix>=3)
if(SINEW_WITH_PMIX AND sinew_pmix_FOUND)
    set(client pmix_client.c)
else()
    if(SINEW_WITH_PMIX)
        set(cause ", which needs its headers (libpmix-dev)")
    endif()
    message(NOTICE "sinew: building without PMIx${cause}")
    set(client pmix_absent.c)
endif()

# Cards, packets and shared memory are laid out in these.
set(patterns boot/network.h boot/usher.h core/job.c mpi/meeting.c wire/*.h reflex/*.h shm/*.h
    udp/*.h ofi/*.h core/*.h coll/*.h)
list(TRANSFORM patterns PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/../)
file(GLOB formats CONFIGURE_DEPENDS ${patterns})
set(release ${CMAKE_CURRENT_BINARY_DIR}/release.c)
add_custom_command(
    OUTPUT ${release}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${release} -DVERSION=${PROJECT_VERSION} "-DSOURCES=${formats}"
            -DDIGITS=8 -DTEMPLATE=release.c.in -P ../base/digest.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ../base/digest.cmake release.c.in ${formats}
    VERBATIM)

add_library(sinew_boot OBJECT ${client} ${release})
target_include_directories(sinew_boot SYSTEM PRIVATE ${sinew_pmix_INCLUDE_DIRS})
target_link_libraries(sinew_boot PRIVATE sinew_options)
target_sources(sinew_engine PRIVATE $<TARGET_OBJECTS:sinew_boot>)

# The front end for distributed shared memory, which is part of libsinew.

file(GLOB dsm_sources CONFIGURE_DEPENDS *.c)
add_library(sinew_dsm OBJECT ${dsm_sources})
target_include_directories(sinew_dsm PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sinew_dsm PUBLIC sinew_options)
target_sources(sinew PRIVATE $<TARGET_OBJECTS:sinew_dsm>)
# A hang's report finds a call's name on the stack, from which a tail call would remove it.
set_source_files_properties(api.c PROPERTIES COMPILE_OPTIONS -fno-optimize-sibling-calls)

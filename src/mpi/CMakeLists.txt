# The MPI front end, which is part of libsinew. Its bindings are generated while CMake configures,
# and a change to the table makes it configure again.

file(GLOB chapters CONFIGURE_DEPENDS api/*.api)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${chapters} api/generate.py api/table.py)

set(prototypes ${PROJECT_BINARY_DIR}/include/sinew/mpi_functions.h)
execute_process(COMMAND ${SINEW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/api/generate.py
                        ${prototypes} ${CMAKE_CURRENT_BINARY_DIR}/calls ${chapters}
                RESULT_VARIABLE failure)
if(failure)
    message(FATAL_ERROR "The MPI bindings could not be generated")
endif()
install(FILES ${prototypes} DESTINATION include/sinew)

file(GLOB mpi_sources CONFIGURE_DEPENDS *.c)
foreach(chapter ${chapters})
    get_filename_component(name ${chapter} NAME_WE)
    list(APPEND mpi_sources ${CMAKE_CURRENT_BINARY_DIR}/calls/${name}.c)
endforeach()

add_library(sinew_mpi OBJECT ${mpi_sources})
target_include_directories(sinew_mpi PUBLIC ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_BINARY_DIR}/include ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sinew_mpi PUBLIC sinew_options)
pkg_check_modules(sinew_hwloc_headers REQUIRED hwloc>=2.1) # The library is loaded at run time.
target_include_directories(sinew_mpi SYSTEM PRIVATE ${sinew_hwloc_headers_INCLUDE_DIRS})
target_compile_options(sinew_mpi PRIVATE -fno-semantic-interposition -fno-plt)
target_sources(sinew PRIVATE $<TARGET_OBJECTS:sinew_mpi>)

add_subdirectory(fortran)
add_subdirectory(standard)

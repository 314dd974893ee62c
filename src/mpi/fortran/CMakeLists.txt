# libsinew_fortran, mpif.h and the modules. The library is all C, so prebuilt Fortran programs run
# where there is no Fortran compiler. Only the modules, which hold no code, need gfortran.

set(include ${PROJECT_BINARY_DIR}/include)
set(here ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB generators CONFIGURE_DEPENDS ../api/*.py)
set(constants ${PROJECT_SOURCE_DIR}/include/mpi.h
              ${PROJECT_SOURCE_DIR}/include/sinew/mpi_constants.h)
add_custom_command(OUTPUT generated.stamp
                   BYPRODUCTS ${include}/mpif.h entries.c symbols.c modules.f90
                   COMMAND ${SINEW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/../api/fortran.py
                           ${PROJECT_SOURCE_DIR}/include ${include}/mpif.h ${here} ${chapters}
                   COMMAND ${CMAKE_COMMAND} -E touch generated.stamp
                   DEPENDS ${generators} ${chapters} ${constants}
                   COMMENT "Generating the Fortran bindings")
add_custom_target(sinew_fortran_sources DEPENDS generated.stamp)
install(FILES ${include}/mpif.h DESTINATION include)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sinew_fortran SHARED ${sources} ${here}/entries.c ${here}/symbols.c)
add_dependencies(sinew_fortran sinew_fortran_sources)
target_include_directories(sinew_fortran PRIVATE ${PROJECT_SOURCE_DIR}/include ${include}
                           ${PROJECT_BINARY_DIR}/src/mpi)
target_link_libraries(sinew_fortran PRIVATE sinew_options PUBLIC sinew)
target_compile_options(sinew_fortran PRIVATE -fno-plt)
# A thousand functions that only pass their arguments on: more care would only slow the build.
set_source_files_properties(${here}/entries.c ${here}/symbols.c PROPERTIES
                            COMPILE_OPTIONS "-Og;-g0;-fno-sanitize=all")
target_link_options(sinew_fortran PRIVATE LINKER:-z,nodelete)
set_target_properties(sinew_fortran PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN")
sinew_export(sinew_fortran fortran lib)

if(CMAKE_CROSSCOMPILING) # A module records the kinds of its processor.
    set(triplet ${CMAKE_LIBRARY_ARCHITECTURE}-)
endif()
find_program(SINEW_GFORTRAN ${triplet}gfortran DOC "The compiler of the modules mpi and mpi_f08")
if(NOT SINEW_GFORTRAN)
    message(NOTICE "sinew: building without the Fortran modules mpi and mpi_f08; install "
                   "${triplet}gfortran, or set SINEW_GFORTRAN")
    return()
endif()
set(modules ${include}/mpi.mod ${include}/mpi_f08.mod)
add_custom_command(OUTPUT ${modules}
                   COMMAND ${SINEW_GFORTRAN} -fsyntax-only -ffree-line-length-none modules.f90
                   COMMAND ${CMAKE_COMMAND} -E copy mpi.mod mpi_f08.mod ${include}
                   DEPENDS ${here}/modules.f90
                   COMMENT "Compiling the Fortran modules")
add_custom_target(sinew_fortran_modules ALL DEPENDS ${modules})
add_dependencies(sinew_fortran_modules sinew_fortran_sources)
if(NOT SINEW_INSTALL) # Then only what the parent links is built.
    add_dependencies(sinew_fortran sinew_fortran_modules)
endif()
install(FILES ${modules} DESTINATION include)

# What makes a program that was built for MPICH load Sinew. It is all in lib/sinew, which no loader
# searches unasked.

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sinew)
# No sanitizer's run time may come with these.
set_directory_properties(PROPERTIES LINK_OPTIONS "")
add_compile_options(-fno-sanitize=all)

add_library(sinew_auditor MODULE audit.c)
set_target_properties(sinew_auditor PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${auditor})
target_include_directories(sinew_auditor PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(sinew_auditor PRIVATE _GNU_SOURCE SINEW_AUDITOR="${auditor}")
target_compile_options(sinew_auditor PRIVATE -ffreestanding -fno-stack-protector)
target_link_options(sinew_auditor PRIVATE -nostdlib LINKER:--no-undefined)
install(TARGETS sinew_auditor LIBRARY DESTINATION lib/sinew)
add_dependencies(sinew_command sinew_auditor sinew_mpi_abi)

file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
foreach(name mpi mpich mpifort mpichfort)
    set(library sinew)
    if(name MATCHES fort)
        set(library sinew_fortran)
    endif()
    add_library(sinew_soname_${name} MODULE soname.c)
    set_target_properties(sinew_soname_${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.12
                          BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/..")
    target_link_options(sinew_soname_${name} PRIVATE LINKER:-soname,lib${name}.so.12
                        LINKER:--no-as-needed)
    target_link_libraries(sinew_soname_${name} PRIVATE ${library})
    install(TARGETS sinew_soname_${name} LIBRARY DESTINATION lib/sinew)
    add_dependencies(sinew_command sinew_soname_${name})

    # For a makefile that adds -lmpi to mpicc's own flags.
    file(CREATE_LINK ../lib${library}.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${name}.so SYMBOLIC)
    install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${name}.so DESTINATION lib/sinew)
endforeach()

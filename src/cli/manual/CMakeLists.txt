# The manual pages and the shell's completion, which come from the tables in the sources.

set(share ${PROJECT_BINARY_DIR}/share)
file(GLOB inputs CONFIGURE_DEPENDS *.py *.bash ../*.h ../*/*.h ../main.c ../../base/settings.c)
set(flags "-I$<JOIN:$<TARGET_PROPERTY:sinew_cli,INCLUDE_DIRECTORIES>,;-I>"
          "-D$<JOIN:$<TARGET_PROPERTY:sinew_cli,COMPILE_DEFINITIONS>,;-D>")
add_custom_command(OUTPUT ${share}/man/man1/sinew.1 DEPENDS ${inputs} ${cli_sources}
                   COMMAND ${SINEW_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/manual.py
                           ${PROJECT_SOURCE_DIR}/src ${share} ${PROJECT_VERSION}
                           ${preprocessor} "${flags}"
                   COMMENT "Generating the manual pages" COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(sinew_manual ALL DEPENDS ${share}/man/man1/sinew.1)
install(DIRECTORY ${share}/man ${share}/bash-completion DESTINATION share)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/sinew)

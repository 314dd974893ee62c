# The job that `sinew doctor` tries, as lib/sinew/trial.

add_executable(sinew-trial main.c)
set_target_properties(sinew-trial PROPERTIES OUTPUT_NAME trial
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sinew
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/..")
target_include_directories(sinew-trial PRIVATE ${PROJECT_BINARY_DIR}/include)
target_link_libraries(sinew-trial PRIVATE sinew)
add_dependencies(sinew_command sinew-trial)
install(TARGETS sinew-trial DESTINATION lib/sinew)

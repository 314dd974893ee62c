# What find_package(Sinew) reads, and what runs after an installation.

include(CMakePackageConfigHelpers)
write_basic_package_version_file(SinewConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/SinewConfigVersion.cmake DESTINATION lib/cmake/Sinew)
install(EXPORT Sinew NAMESPACE Sinew:: FILE SinewConfig.cmake DESTINATION lib/cmake/Sinew)
install(PROGRAMS enabled-helper DESTINATION libexec/sinew)

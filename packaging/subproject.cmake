# What differs when another project builds Sinew, with FetchContent or add_subdirectory.

# project() lends its version to a parent that has none.
if(NOT parent_version)
    foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
        unset(CMAKE_PROJECT_VERSION${part} CACHE)
    endforeach()
endif()

# The build type is the parent's to choose, but choosing none should not give a slow library.
add_compile_options($<$<CONFIG:>:-O2>)

# The parent may have set these for its own code.
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_DEBUG_POSTFIX "")

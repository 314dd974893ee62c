# libfabric is loaded at run time, so only its headers are needed. Without them a stand-in takes the
# place of the files that call it.

option(SINEW_WITH_OFI "Build the ofi path if libfabric's headers are present" ON)
pkg_check_modules(sinew_libfabric QUIET libfabric>=1.9)
target_sources(sinew_engine PRIVATE devices.c extents.c transfers.c)
if(SINEW_WITH_OFI AND sinew_libfabric_FOUND)
    target_sources(sinew_engine PRIVATE endpoint.c provider.c traffic.c)
    target_include_directories(sinew_engine SYSTEM PRIVATE ${sinew_libfabric_INCLUDE_DIRS})
    return()
endif()
if(SINEW_WITH_OFI)
    set(cause ", which needs the headers of libfabric 1.9 or later")
endif()
message(NOTICE "sinew: building without the ofi path${cause}")
target_sources(sinew_engine PRIVATE absent.c)

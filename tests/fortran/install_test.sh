#!/bin/bash
# Build systems find the Fortran bindings of an installed tree, after it has been moved.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

[[ -e $build/include/mpi_f08.mod ]] || skip "the modules were not built, for lack of gfortran"

test_cmake_and_pkg_config_pick_a_moved_tree() {
    expect 0 cmake --install "$build" --prefix "$PWD/first"
    mv first tree
    export PATH=$PWD/tree/bin:$PATH
    printf '%s\n' "use mpi_f08" "call MPI_Init()" "call MPI_Finalize()" end >user.f90
    printf '      %s\n' "subroutine old(i, x)" "include 'mpif.h'" \
        "call MPI_BCAST("{i,x}", 4, MPI_BYTE, 0, MPI_COMM_WORLD, ierr)" end >two_types.f
    cat >CMakeLists.txt <<'PROJECT'
cmake_minimum_required(VERSION 3.18)
project(user Fortran)
find_package(MPI REQUIRED)
add_executable(by_cmake user.f90 two_types.f)
target_link_libraries(by_cmake MPI::MPI_Fortran)
PROJECT
    expect 0 cmake .
    expect 0 cmake --build .
    # shellcheck disable=SC2046 # The flags are several words.
    expect 0 gfortran user.f90 -o by_pkg_config \
        $(PKG_CONFIG_PATH=$PWD/tree/lib/pkgconfig pkg-config --cflags --libs mpi-fort)
    for program in ./by_cmake ./by_pkg_config; do
        expect 0 ldd $program
        holds out "$PWD/tree/lib"
        lacks out libmpi
        expect 0 mpirun --own-mpi -np 2 $program
    done
}

run_tests

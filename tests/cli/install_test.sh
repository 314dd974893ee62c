#!/bin/bash
# An installed tree works after it is moved, and installing again spares running programs.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

test_a_moved_tree_builds_and_runs_programs() {
    local tree="$PWD/moved, with spaces"
    expect 0 cmake --install "$build" --prefix "$PWD/first"
    mv first "$tree"
    for tool in sinew oshcc oshc++ oshrun mpicc mpicxx mpifort mpiexec mpirun; do
        [[ $(realpath -e "$tree/bin/$tool") == "$tree"/* ]] || fail "$tool is not in the tree"
    done
    cat >root.c <<'PROGRAM'
#include <math.h>
#include <shmem.h>
#include <stdio.h>

int main(void)
{
    shmem_init();
    printf("%g\n", sqrt(shmem_n_pes()));
    shmem_finalize();
    return 0;
}
PROGRAM
    cp root.c root.cpp
    ln -s "$tree/bin/oshcc" oshcc
    expect 0 ./oshcc root.c -o from_c
    expect 0 "$tree/bin/oshc++" root.cpp -o from_cxx
    for program in ./from_c ./from_cxx; do
        expect 0 ldd $program
        holds out "$tree/lib/libsinew.so"
        expect 0 "$tree/bin/oshrun" -np 4 $program
        equal "$(xargs <out)" "2 2 2 2"
    done
}

build_with_cmake() {
    cp "$root/tests/cli/which_mpi.c" .
    cat >CMakeLists.txt <<'PROJECT'
cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(MPI REQUIRED)
add_executable(by_cmake which_mpi.c)
target_link_libraries(by_cmake MPI::MPI_C)
PROJECT
    expect 0 env -u PKG_CONFIG_PATH cmake .
    expect 0 cmake --build .
}

# Open MPI, where it is installed, is the system's default, which each of these must pass over.
test_build_systems_pick_a_moved_tree() {
    expect 0 cmake --install "$build" --prefix "$PWD/first"
    mv first tree
    cp "$root/tests/cli/which_mpi.c" .
    export PATH=$PWD/tree/bin:$PATH PKG_CONFIG_PATH=$PWD/tree/lib/pkgconfig

    expect 0 mpicc which_mpi.c -o by_wrapper -lmpi
    expect 0 mpicxx -x c++ which_mpi.c -o by_cxx
    # shellcheck disable=SC2046 # The flags are several words.
    expect 0 cc which_mpi.c -o by_pkg_config $(pkg-config --cflags --libs mpi)
    build_with_cmake
    for program in by_wrapper by_cxx by_pkg_config by_cmake; do
        expect 0 ldd $program
        holds out "$PWD/tree/lib"
        lacks out libmpi
        expect 0 mpirun --own-mpi -np 2 $program
        equal "$(xargs <out)" "Sinew 2 Sinew 2"
    done
    expect 0 sinew exec python3 -c 'import ctypes; ctypes.CDLL("libmpi.so.12")
print(open("/proc/self/maps").read())'
    holds out "$PWD/tree/lib/libsinew.so"
}

test_cmake_finds_a_tree_whose_path_has_spaces() {
    expect 0 cmake --install "$build" --prefix "$PWD/two words"
    PATH="$PWD/two words/bin:$PATH" build_with_cmake
    expect 0 ldd by_cmake
    holds out "$PWD/two words/lib/libsinew.so"
}

test_installing_again_replaces_files_instead_of_overwriting_them() {
    expect 0 cmake --install "$build" --prefix "$PWD/tree"
    for file in bin/sinew lib/libsinew.so; do
        ln -fL tree/$file in_use
        touch -d 2001-01-01 in_use
        expect 0 cmake --install "$build" --prefix "$PWD/tree"
        [[ ! in_use -ef tree/$file ]] || fail "$file was overwritten in place"
    done
}

run_tests

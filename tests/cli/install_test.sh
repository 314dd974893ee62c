#!/bin/bash
# An installed tree works after it is moved, and installing again spares running programs.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

test_a_moved_tree_builds_and_runs_programs() {
    local tree="$PWD/moved, with spaces"
    expect 0 cmake --install "$build" --prefix "$PWD/first"
    mv first "$tree"
    for tool in sinew oshcc oshc++ oshrun mpicc mpiexec; do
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

#!/bin/bash
# An installed tree works after it is moved, build systems find it, and installing again spares
# running programs.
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

test_find_package_gives_the_libraries_and_the_launcher() {
    expect 0 cmake --install "$build" --prefix "$PWD/first"
    mv first tree
    expect 0 cmake -S "$root/tests/cli/parent" -B . -DCMAKE_PREFIX_PATH="$PWD/tree"
    expect 0 cmake --build .
    expect 0 ctest --verbose
    holds out "$PWD/tree/bin/sinew"
    holds out "0 tests failed out of 3"
}

# tests/systems/clone.sh builds it too.
test_a_parent_project_keeps_its_settings() {
    expect 0 cmake -S "$root/tests/cli/parent" -B . -DFETCHCONTENT_SOURCE_DIR_SINEW="$root"
    grep -qx CMAKE_BUILD_TYPE:STRING= CMakeCache.txt || fail "the build type was chosen"
    lacks CMakeCache.txt CMAKE_PROJECT_VERSION
    [[ ! -e compile_commands.json ]] || fail "the parent did not ask for compile_commands.json"
    local cmake='_?CMAKE_|FETCHCONTENT_|FIND_PACKAGE_|PKG_CONFIG_|GIT_|THREADS_|parent_|prefix_res'
    equal "$(grep '^\w' CMakeCache.txt | grep -viE "^($cmake|\w*sinew_)")" ""
    expect 0 cmake --build . --target help
    equal "$(sed -n 's/^\.\.\. //p' out | grep -vE '/|^sinew|_cache|install' | xargs)" \
        "all (the default if no target is provided) clean depend test mpi mpi_abi shmem"
    equal "$(grep C_FLAGS CMakeFiles/mpi.dir/flags.make | grep -oE -- '-[WOfm][^ ]*')" ""
    expect 0 ctest -N
    holds out "Total Tests: 3"
}

install_tree() {
    expect 0 "$root/packaging/install" "$build" tree
}

# Makes the installed binaries differ from the build's, as those of an older version would.
install_older_tree() {
    install_tree
    for file in tree/bin/sinew tree/lib/*.so tree/lib/sinew/*.so*; do
        echo older >>"$file"
    done
}

test_jobs_outlive_an_installation() {
    install_older_tree
    expect 0 tree/bin/mpicc "$root/tests/cli/patient_job.c" -o job -ldl
    mkfifo first second
    exec 3<>first 4<>second
    timeout 60 tree/bin/sinew run ./job libmpifort.so.12 <&3 >launched &
    local launched=$!
    timeout 60 ./job "$PWD/tree/lib/libsinew_fortran.so" <&4 >alone &
    eventually grep -qs started launched
    eventually grep -qs started alone
    install_tree
    cmp tree/lib/libsinew.so "$build/lib/libsinew.so"
    echo >&3
    echo >&4
    wait $launched
    wait $!
    holds launched spawned
    holds alone spawned
    expect 0 tree/bin/sinew run ./job libmpi.so.12 <<<""
}

test_installing_again_keeps_what_is_unchanged_and_writes_nothing_in_place() {
    install_older_tree
    ln tree/include/mpi.h unchanged
    ln tree/bin/sinew in_use
    install_tree
    [[ unchanged -ef tree/include/mpi.h ]] || fail "a file was replaced for no reason"
    equal "$(tail -c 6 in_use)" older
    equal "$(find tree -maxdepth 1 -name '.*')" ""
}

test_installing_reports_on_the_enabled_helper_and_leaves_it_alone() {
    local helper=$build/libexec/sinew/sinew-reflex
    export SINEW_REFLEX_HELPER=$PWD/enabled
    install_tree
    lacks out "reflex's helper"
    [[ -e $helper ]] || return 0
    cp "$helper" enabled
    install_tree
    holds out "is up to date"
    echo rebuilt >>enabled
    install_tree
    holds out "suits this version, but is of another build"
    sed -i "s/\(sinew's helper\x00\)./\1X/" enabled
    cp enabled older
    install_tree
    holds out "$PWD/tree/bin/sinew reflex enable"
    cmp enabled older
}

test_the_checkout_is_refused_as_a_prefix() {
    mkdir checkout
    cp -r "$root/packaging" checkout
    expect 1 checkout/packaging/install "$build" checkout
    holds err "choose another PREFIX"
    equal "$(ls -A checkout)" packaging
}

test_an_installation_that_fails_leaves_the_old_one() {
    install_older_tree
    cp -a tree before
    (
        ulimit -c 0 -f 100
        ! "$root/packaging/install" "$build" tree 2>err || fail "large files were written"
    )
    diff -r before tree
}

run_tests

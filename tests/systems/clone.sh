#!/bin/bash
# A clone of the last commit works once it is installed and deleted, and through FetchContent.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
git -C "$root" rev-parse HEAD >/dev/null || skip "the sources are not in a git repository"

# Nothing may come from the build that is being tested.
PATH=${PATH#"$build/bin:"}
CMAKE_C_COMPILER_LAUNCHER=$(command -v ccache || true)
export CMAKE_C_COMPILER_LAUNCHER

test_an_installed_clone_needs_no_checkout() {
    git clone -q "file://$root" checkout
    CCACHE_BASEDIR=$PWD CFLAGS=-O1 make -C checkout install deb PREFIX="$PWD/tree" \
        CMAKE_FLAGS=-DCMAKE_BUILD_TYPE=None >out
    expect 0 dpkg-deb --contents checkout/build/sinew_*.deb
    holds out ./usr/bin/sinew
    cp checkout/{tests/cli/which_mpi.c,examples/random_updates.c} .
    rm -rf checkout
    PATH=$PWD/tree/bin:$PATH
    expect 0 oshcc random_updates.c -o shmem
    expect 0 sinew run -n 2 ./shmem
    expect 0 mpicc which_mpi.c -o mpi
    SINEW_TRANSPORT=udp expect 0 mpiexec -n 2 ./mpi
    equal "$(xargs <out)" "Sinew 2 Sinew 2"
}

test_a_parent_project_builds_and_tests_with_it() {
    expect 0 cmake -S "$root/tests/cli/parent" -B parent -DURL="file://$root" \
        -DCOMMIT="$(git -C "$root" rev-parse HEAD)" -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O1
    CCACHE_BASEDIR=$PWD cmake --build parent -j "$(nproc)" >out
    expect 0 ctest --test-dir parent --output-on-failure
    holds out "0 tests failed out of 3"
    expect 0 cmake --install parent --prefix "$PWD/tree"
    equal "$(find tree ! -type d)" tree/bin/mpi
}

run_tests

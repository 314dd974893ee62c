#!/bin/bash
# Programs built for MPICH load Sinew, and those built for Open MPI are refused, by every route.
# shellcheck disable=SC2016 # The inner shells expand their variables.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

pkg-config --exists mpich ompi || skip "libmpich-dev or libopenmpi-dev is not installed"
source=$root/tests/cli/which_mpi.c

# build_routes WRAPPER LIBRARY: makes a command for each way to reach that MPI, and lists them.
build_routes() {
    $1 "$source" -o direct
    $1 "$source" -o with_rpath -Wl,--disable-new-dtags,-rpath,"$(dirname "$2")"
    $1 "$source" -shared -fPIC -Dmain=work -o libwork.so
    echo 'int work(void); int main(void) { return work(); }' |
        cc -x c - -o indirect -L. -lwork -Wl,-rpath,"$PWD"
    cc -x c - -o opener <<'PROGRAM'
#include <dlfcn.h>

int main(int count, char **arguments)
{
    void *library = 0;
    for (int i = 1; i < count; i++)
        library = dlopen(arguments[i], RTLD_NOW | RTLD_GLOBAL);
    return ((int (*)(void))dlsym(library, "work"))();
}
PROGRAM
    ln -s "$2" libmpi.so
    printf '#!/bin/sh\nLD_LIBRARY_PATH=%s ./direct\n' "$(dirname "$2")" >script
    chmod +x script
    routes=(./direct ./with_rpath ./script ./indirect "./opener ./libwork.so"
        "./opener $2 ./libwork.so" "./opener ./libmpi.so ./libwork.so")
}

test_mpich_is_replaced() {
    build_routes mpicc.mpich "$(realpath "$(pkg-config --variable=libdir mpich)/libmpich.so")"
    for route in "${routes[@]}" "./opener libmpi.so.12 libmpi.so libmpich.so.12 ./libwork.so"; do
        # shellcheck disable=SC2086 # A route is several words.
        expect 0 sinew run -n 2 $route
        equal "$(xargs <out)" "Sinew 2 Sinew 2"
    done
    expect 0 mpiexec.hydra -n 2 sinew exec ./with_rpath
    equal "$(xargs <out)" "Sinew 2 Sinew 2"
    LD_LIBRARY_PATH=$build/lib/sinew expect 0 ./direct
    equal "$(<out)" "Sinew 1"
}

test_open_mpi_is_refused() {
    build_routes mpicc.openmpi "$(realpath "$(pkg-config --variable=libdir ompi)/libmpi.so")"
    for route in "${routes[@]}"; do
        # shellcheck disable=SC2086 # A route is several words.
        expect 126 sinew run -n 2 $route
        holds err "was built for Open MPI"
        holds err "rebuild it"
        equal "$(<out)" ""
    done
    expect 126 sinew exec ./indirect
    holds err "libwork.so was built for Open MPI"
}

test_other_programs_load_nothing_of_sinew_but_the_auditor() {
    expect 0 sinew run cat /proc/self/maps
    equal "$(grep -o "$build/.*" out | sort -u)" "$build/lib/sinew/sinew-audit.so"
    equal "$(grep -c ' r-xp .*/libc\.so' out)" 1
    equal "$(<err)" ""
}

test_other_auditors_stay_and_nested_launchers_add_none() {
    LD_AUDIT=other.so expect 0 sinew run sinew exec sh -c 'echo $LD_AUDIT'
    equal "$(<out)" "$build/lib/sinew/sinew-audit.so:other.so"
    expect 0 sinew exec sinew run --own-mpi sh -c 'echo ${LD_AUDIT-none}'
    equal "$(<out)" none
}

test_a_library_with_large_static_thread_storage_starts() {
    echo '__thread char big[100000]; int peek(void) { return big[9]; }' |
        cc -x c - -shared -fPIC -ftls-model=initial-exec -o libbig.so
    printf '%s\n' '#include <stdio.h>' 'int peek(void);' \
        'int main(int count, char **words) { puts(words[count - 1]); return peek(); }' |
        cc -x c - -o big -L. -lbig -Wl,-rpath,"$PWD"
    expect 0 sinew run ./big "two words"
    equal "$(<out)" "two words"
}

run_tests

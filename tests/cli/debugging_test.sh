#!/bin/bash
# Debuggers and sanitizers work as usual, and core files hold symmetric memory.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

command -v gdb valgrind mpicc.mpich | wc -l | grep -q 3 || skip "needs gdb, valgrind and MPICH"
source=$root/tests/cli/which_mpi.c

test_gdb_stops_in_a_substituted_program() {
    mpicc.mpich -g "$source" -o program
    expect 0 sinew run -n 2 gdb -nx -batch -ex 'break MPI_Finalize' -ex run -ex backtrace \
        -ex continue ./program
    equal "$(grep -c '^#1 .* in main ' out)" 2
    equal "$(grep -c 'Sinew 2' out)" 2
}

# Were the unused heap accessible, valgrind's search for leaks would commit all of it. Its size is
# set here so that such a fault could not exhaust the machine.
test_valgrind_reports_nothing() {
    export SHMEM_SYMMETRIC_SIZE=256M
    mpicc -g -fopenmp "$root/examples/hybrid.c" -o program
    for transport in auto udp; do
        OMP_NUM_THREADS=1 SINEW_TRANSPORT=$transport \
            expect 0 sinew run -n 2 valgrind -q --error-exitcode=9 ./program
        equal "$(<err)" ""
    done
}

test_valgrind_sees_all_of_a_large_message() {
    mpicc -g -x c - -o large <<'PROGRAM'
#include <mpi.h>
#include <stdlib.h>

int main(void)
{
    int rank, count = 1 << 20;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 4; round++) {
        int *data = rank == 0 ? calloc(count, sizeof *data) : malloc(count * sizeof *data);
        MPI_Bcast(data, count, MPI_INT, 0, MPI_COMM_WORLD);
        if (data[count - 1] != 0)
            abort();
        free(data);
    }
    return MPI_Finalize();
}
PROGRAM
    expect 0 sinew run -n 2 valgrind -q --error-exitcode=9 ./large
}

test_only_the_allocated_heap_is_accessible() {
    oshcc -x c - -o maps <<'PROGRAM'
#include <shmem.h>
#include <stdlib.h>

int main(void)
{
    shmem_init();
    shmem_malloc(3 << 20);
    int status = shmem_my_pe() == 0 ? system("grep ' rw-s ' /proc/$PPID/maps") : 0;
    shmem_finalize();
    return status != 0;
}
PROGRAM
    expect 0 sinew run -n 2 ./maps
    local total=0 start end
    while IFS=' -' read -r start end _; do
        total=$((total + 0x$end - 0x$start))
    done <out
    ((total >= 6 << 20 && total < 64 << 20)) || fail "$total bytes are shared and writable"
}

test_address_sanitizer_reports_nothing() {
    mpicc.mpich -g -fsanitize=address "$source" -o substituted
    mpicc -g -fsanitize=address -fopenmp "$root/examples/hybrid.c" -o hybrid
    for program in substituted hybrid; do
        expect 0 sinew run -n 2 $program
        equal "$(<err)" ""
    done
}

# With the reflex, where this user may load it, the memory is of a kind that the kernel never dumps.
test_a_core_file_holds_the_globals_and_the_heap() {
    if [[ $(</proc/sys/kernel/core_pattern) != core ]] || ! ulimit -c unlimited; then
        echo "not run: core files go elsewhere on this machine"
        return
    fi
    oshcc -g -x c - -o crash <<'PROGRAM'
#include <shmem.h>

long global;
long *heap;

int main(void)
{
    shmem_init();
    heap = shmem_malloc(sizeof *heap);
    global = 1234;
    *heap = 5678;
    shmem_barrier_all();
    if (shmem_my_pe() == 0)
        *(volatile int *)8 = 0;
    shmem_finalize();
}
PROGRAM
    for transport in auto udp; do
        SINEW_TRANSPORT=$transport expect 139 sinew run -n 2 ./crash
        # shellcheck disable=SC2016 # The variable is gdb's.
        expect 0 gdb -nx -batch -ex 'print global' -ex 'print *heap' -ex backtrace \
            -ex 'print $_siginfo._sifields._sigfault.si_addr' crash core*
        holds out '= 1234'
        holds out '= 5678'
        holds out '= (void *) 0x8'
        grep -q '^#0 .*main ' out || fail "the core does not show where the signal struck"
        rm core*
    done
}

run_tests

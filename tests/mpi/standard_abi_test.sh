#!/bin/bash
# mpicc_abi makes programs for any library of the standard ABI, and Sinew stands in for any such.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# It spells out the ABI's values, as a program built with another library's header has them.
write_program() {
    cat >sum.c <<'PROGRAM'
int MPI_Init(void *, void *), MPI_Finalize(void);
int MPI_Allreduce(const void *, void *, int, long, long, long);
int main(void)
{
    int sum = 21;
    MPI_Init(0, 0);
    MPI_Allreduce((void *)1, &sum, 1, 0x209, 0x21, 0x101);
    return MPI_Finalize() || sum != 42;
}
PROGRAM
}

test_a_program_needs_only_the_standard_library() {
    write_program
    mpicc_abi sum.c -o sum
    equal "$(readelf -d sum | grep -oP 'NEEDED.*\[\Klib(mpi|sinew)[^]]*')" libmpi_abi.so.1
    expect 0 sinew run -n 2 ./sum
}

test_sinew_is_loaded_in_place_of_another_library() {
    write_program
    printf 'int MPI_%s(void) { return 1; }\n' Init Allreduce Finalize >other.c
    cc -shared -fPIC other.c -Wl,-soname,libmpi_abi.so.1 -o libmpi_abi.so.1
    cc sum.c ./libmpi_abi.so.1 -Wl,--disable-new-dtags,-rpath,"$PWD" -o sum
    expect 1 ./sum
    expect 0 sinew run -n 2 ./sum
}

test_every_declared_function_is_exported() {
    mpicxx_abi -std=c++98 -Wall -Wextra -pedantic -Werror -fsyntax-only -x c++ - <<<'#include <mpi.h>'
    grep -oP '\bP?MPI_\w+(?=\()' "$build/include/sinew/mpi_abi_functions.h" | sort >declared
    holds declared PMPI_Send
    nm -D --defined-only --format=posix "$build/lib/sinew/libmpi_abi.so.1" | cut -d ' ' -f 1 |
        sort | diff declared -
}

run_tests

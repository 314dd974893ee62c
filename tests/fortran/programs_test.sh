#!/bin/bash
# Fortran programs that mpifort builds. Optimized code easily loses a buffer's changes.
# Labels: sanitize
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

[[ -e $build/include/mpi_f08.mod ]] || skip "the modules were not built, for lack of gfortran"
here=$root/tests/fortran

test_mpif_h() {
    mpicc -c "$here/mpif_partner.c"
    expect 0 mpif77 -O2 "$here/mpif.f" mpif_partner.o -o program
    expect 0 sinew run -n 3 ./program
}

test_mpif_h_suits_free_form_and_the_standard() {
    printf '%s\n' "implicit none" "include 'mpif.h'" end >free.f90
    expect 0 mpif90 -std=f2008 -Wall -Werror -fsyntax-only free.f90
}

test_the_module_mpi() {
    expect 0 mpif90 -O2 "$here/module.f90" -o program
    expect 0 sinew run -n 2 ./program
}

test_the_module_mpi_f08() {
    expect 0 mpifort -O2 -std=f2018 "$here/f08.f90" -o program
    expect 0 sinew run -n 3 ./program
    SINEW_TRANSPORT=${NETWORK_PATH:-udp} expect 0 sinew run -n 2 ./program
}

test_files_and_spawns() {
    expect 0 mpifort -O2 "$here/files_and_spawns.f90" -o program
    expect 0 sinew run -n 1 ./program
}

test_the_modules_check_arguments() {
    printf '%s\n' "use mpi" "call MPI_Barrier(MPI_COMM_WORLD)" end >wrong.f90
    expect 1 mpifort -fsyntax-only wrong.f90
    holds err ierror
    printf '%s\n' "use mpi_f08" "call MPI_Barrier(MPI_INTEGER)" end >wrong.f90
    expect 1 mpifort -fsyntax-only wrong.f90
    holds err mpi_barrier
}

run_tests

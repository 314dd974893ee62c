#!/bin/bash
# Fortran programs that were built for MPICH find all of its symbols and constants, and run.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

command -v gfortran >/dev/null || skip "gfortran is not installed"
pkg-config --exists mpich || skip "libmpich-dev is not installed"
here=$root/tests/fortran

# runs_on_sinew ARGUMENT...: builds a program with MPICH's compiler wrapper.
runs_on_sinew() {
    expect 0 mpif90.mpich -O0 "$@" -Wl,-z,now -o program
    SINEW_STATS=1 expect 0 sinew run -n 2 ./program
    holds err "sinew: rank 1"
}

# without SUBROUTINE SOURCE: copies the rest of it here.
without() {
    sed "/call $1()/d; /subroutine $1()/,/end subroutine/d" "$here/$2" >"$2"
}

test_mpif_h() {
    mpicc.mpich -c "$here/mpif_partner.c"
    runs_on_sinew "$here/mpif.f" mpif_partner.o
}

test_the_module_mpi() {
    without memory module.f90 # MPICH 4.0 does not overload MPI_Alloc_mem.
    runs_on_sinew -I"$here" module.f90 -no-pie
}

test_the_module_mpi_f08() {
    without detached_buffers f08.f90 # MPICH 4.0 has no MPI_BUFFER_AUTOMATIC.
    runs_on_sinew -I"$here" f08.f90
}

exports() {
    nm -D --defined-only "$@" | awk 'NF == 3 { print $3 }' | sort -u
}

test_every_symbol_that_a_program_may_import_exists() {
    local internal='^MPI[IR]_|^MPI_F_(ARGV|ERRCODES)|^mpirinit'
    internal+='|_c_interface_|_assign_|^_(init|fini)$'
    exports "$(cc -print-file-name=libmpich.so)" "$(cc -print-file-name=libmpichfort.so)" |
        grep -vE "$internal" >theirs
    holds theirs mpi_send_f08ts_
    equal "$(exports "$build"/lib/libsinew{,_fortran}.so | comm -13 - theirs)" ""
}

names_in() {
    grep -oiP 'PARAMETER *(\(|:: )\K\w+' "$1" | tr '[:lower:]' '[:upper:]' | sort -u
}

test_constants_agree() {
    local theirs
    theirs=$(pkg-config --variable=includedir mpich)
    # These differ between MPICH's own versions.
    names_in "$theirs/mpif.h" | grep -vxE 'MPI_(SUB)?VERSION|MPI_INTEGER16|MPIX_.*' >names
    (($(wc -l <names) > 200)) || fail "only $(wc -l <names) constants were found"
    { echo "include 'mpif.h'" && sed 's/.*/print *, "&", &/' names && echo end; } >show.f90
    gfortran -I"$theirs" show.f90 -o show
    ./show >expected
    gfortran -I"$build/include" show.f90 -o show
    ./show | diff expected -
}

run_tests

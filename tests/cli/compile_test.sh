#!/bin/bash
# The command lines that the wrappers give the compiler.
# Labels: sanitize
# shellcheck disable=SC2016 # A dollar sign must arrive as it is.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

test_links_only_when_the_compiler_will() {
    expect 0 oshcc -show program.c
    holds out "cc -I$build/include -L$build/lib "
    holds out "program.c -Xlinker -rpath -Xlinker $build/lib -lsinew -lm"
    for flag in -c -S -E -M -MM -fsyntax-only; do
        expect 0 oshcc -show $flag program.c
        holds out "-I$build/include"
        lacks out -lsinew
    done
    expect 0 oshcc -v
}

test_a_variable_replaces_the_compiler() {
    OSHMEM_CC="printf [%s]" expect 0 oshcc -c "two words.c" '-DX=$Y'
    holds out '[-c][two words.c][-DX=$Y]'
    OSHMEM_CXX="ccache g++" expect 0 oshc++ -show
    holds out "ccache g++ -I"
    OSHMEM_CC=absent expect 127 oshcc program.c
    holds err "cannot run the compiler absent"
    OSHMEM_CC=oshcc expect 0 oshcc --version
}

test_build_systems_get_their_answers() {
    MPICH_CC=clang MPICH_CXX=g++ expect 0 mpicc -show
    holds out "clang -I$build/include -L$build/lib "
    MPICH_CC=clang MPICH_CXX=g++ expect 0 mpicxx -compile-info
    holds out "g++ -I$build/include"
    lacks out -lsinew
    expect 0 mpicc --showme:compile
    [[ $(<out) == "-I$build/include"* ]] || fail "more than flags"
    lacks out -lsinew
    expect 0 mpicc -showme:link
    [[ $(<out) == "-L$build/lib "*" -lsinew -lm" ]] || fail "more than flags"
}

test_a_shell_reads_back_what_is_shown() {
    OSHMEM_CC="printf [%s]" expect 0 oshcc -show -c "it's here.c" '-DX=$Y' ""
    expect 0 sh -c "$(<out)"
    holds out "[-c][it's here.c][-DX=\$Y][]"
}

test_the_compilers_failure_is_passed_on() {
    expect 1 oshcc -c absent.c
    holds err absent.c
}

run_tests

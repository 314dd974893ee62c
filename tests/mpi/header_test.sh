#!/bin/bash
# mpi.h agrees with MPICH's installed header, compiles in every dialect, and matches the exports.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

ours=(-I"$build/include")
read -ra theirs < <(pkg-config --cflags-only-I mpich 2>/dev/null) || skip "MPICH is not installed"

preprocess() {
    cc "$@" -E -P -x c - <<<'#include <mpi.h>'
}

# Upper-case names, whether macros or enumerators, that stand for a number or a fixed address.
constants() {
    { preprocess "$@" -dM | grep -oP '^#define \KMPI_\w+(?= \S)' &&
        preprocess "$@" | tr -d '\n' | grep -oP '\benum(?! QMPI)[\w ]*\{[^}]*' |
        grep -oP '\bMPI_\w+'; } |
        grep -vE '[a-z]|_DUP_FN$|_FMT_|^MPI_(SUB)?VERSION$|^MPI_T_(VERBOSITY|BIND|SCOPE|PVAR_CLASS)_INVALID$' | sort -u
}

functions() {
    preprocess "$@" | grep -oP '\bP?MPI_[A-Z]\w*(?= ?\((?!QMPI))' | grep -E '[a-z]' |
        grep -vE '_function(_c)?$' | sort -u
}

# Prints the values of the constants in the file `names`, and the layout of each type.
measure() {
    {
        printf '#include <%s.h>\n' mpi stddef stdio
        echo '#define SHOW(x) printf("%ld %zu ", (long)(x), sizeof(x)); puts(#x);'
        echo 'int main(void) {'
        sed 's/.*/SHOW(&)/' names
        printf 'SHOW(sizeof(MPI_%s))\n' Aint Count Offset Fint Comm Datatype Errhandler File Group \
            Info Message Op Request Session Win Status F08_status T_enum T_cb_safety
        printf 'SHOW(offsetof(MPI_Status, %s))\n' count_lo count_hi_and_cancelled MPI_{SOURCE,TAG,ERROR}
        echo '}'
    } >measure.c
    cc "$@" measure.c -o measure
    ./measure
}

# Sinew's header has all that an MPICH of MPI 4.0 declares. Later ones add names of their own.
is_of_mpi_4_0() {
    [[ $(preprocess "${theirs[@]}" -dM | grep -cxE '#define MPI_(VERSION 4|SUBVERSION 0)') == 2 ]]
}

test_constants_and_layouts_agree() {
    constants "${ours[@]}" >our_names
    constants "${theirs[@]}" >their_names
    ! is_of_mpi_4_0 || equal "$(comm -13 our_names their_names)" ""
    # MPICH 4.0 has no 16-byte integer.
    comm -12 our_names their_names | grep -vx MPI_INTEGER16 >names
    (($(wc -l <names) > 300)) || fail "only $(wc -l <names) constants were found"
    measure "${ours[@]}" >ours
    measure "${theirs[@]}" >theirs
    diff ours theirs
}

test_prototypes_and_callback_types_agree() {
    is_of_mpi_4_0 || return 0
    functions "${ours[@]}" >our_names
    functions "${theirs[@]}" >their_names
    equal "$(comm -13 our_names their_names)" ""
    {
        echo '#include <mpi.h>'
        preprocess "${ours[@]}" | tr -d '\n' | grep -oP 'typedef [\w ]+_function(_c)?\b[^;]*;'
        # MPI 4.1 made the first's array const, and the others functions.
        grep -vE 'MPI_Pready_list|_(c2f|f2c)\(' "$build/include/sinew/mpi_functions.h"
    } | cc "${theirs[@]}" -std=c11 -fsyntax-only -x c -
}

test_every_function_is_exported_with_a_replaceable_name() {
    functions "${ours[@]}" >declared
    holds declared PMPI_Send
    nm -D --defined-only "$build/lib/libsinew.so" >symbols
    awk '$2 == "W" && $3 ~ /^MPI_/ || $2 == "T" && $3 ~ /^PMPI_/ { print $3 }' symbols | sort |
        diff declared -
}

test_a_tool_can_replace_a_call_in_every_dialect() {
    for dialect in c89 c11 c++98 c++20; do
        language=${dialect%??} wrapper=mpicc
        [[ $language == c ]] || wrapper=mpicxx
        $wrapper -std="$dialect" -Wall -Wextra -pedantic -Werror -x "$language" - -o profiled <<'PROGRAM'
#include <mpi.h>
static int calls;
int MPI_Comm_size(MPI_Comm comm, int *size)
{
    calls++;
    return PMPI_Comm_size(comm, size);
}
int main(void)
{
    int size = 0;
    MPI_Init(0, 0);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Finalize();
    return calls != 1 || size != 1;
}
PROGRAM
        expect 0 ./profiled
    done
}

run_tests

#!/bin/bash
# Programs built by oshcc and mpicc: the example solves its problem, and mistakes get messages.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
export SINEW_TRANSPORT=${NETWORK_PATH:-udp} SINEW_REFLEX=off SINEW_INTERFACE=lo

test_both_forms_of_the_solver_converge() {
    mpicc -O1 -Wall -Wextra -Werror "$root"/examples/cg/*.c -o cg -lm
    for form in shared messages; do
        expect 0 sinew run -n 3 ./cg $form 50
        holds out "converged"
    done
    SINEW_TRANSPORT=auto expect 0 sinew run -n 3 ./cg shared 3
    expect 2 sinew run -n 2 ./cg shared 5x
    holds err usage
}

test_a_mistake_ends_the_job_with_its_cause() {
    oshcc -Wall -Wextra -Werror "$root/tests/dsm/misuse.c" -o misuse
    expect 0 sinew run -n 2 ./misuse none
    expect 1 ./misuse early
    holds err "sinew_dsm_alloc: call this after shmem_init or MPI_Init"
    ./misuse >mistakes
    [[ -s mistakes ]] || fail "no mistakes are listed"
    while read -r name message; do
        ! timeout 60 sinew run -n 2 ./misuse "$name" </dev/null >out 2>err || fail "$name passed"
        grep -qE "^sinew: rank [01] on [^ ]+: $message" err || fail "$name should say '$message'"
    done <mistakes
}

run_tests

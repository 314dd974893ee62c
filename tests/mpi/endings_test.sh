#!/bin/bash
# MPI_Abort and fatal errors end every rank, and say why.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# ends STATUS WAY MESSAGE
ends() {
    for transport in auto "${NETWORK_PATH:-udp}"; do
        SINEW_TRANSPORT=$transport expect "$1" sinew run -n 3 "$build/tests/mpi/endings_tool" "$2"
        holds err "$3"
    done
}

test_abort_gives_its_code_and_loses_no_output() {
    ends 42 abort "MPI_Abort was called with code 42"
    holds out "last words"
}

test_abort_works_in_a_user_operation_and_an_exit_handler() {
    ends 0 operation "MPI_Abort was called with code 0"
    ends 0 twice "MPI_Abort was called with code 0"
}

test_a_fatal_error_names_the_call_and_the_cause() {
    ends 1 rank "MPI_Send: bad rank (MPI_ERR_RANK): dest is 3, but the ranks are 0 to 2"
    ends 1 truncate "MPI_Sendrecv: message truncated (MPI_ERR_TRUNCATE): a message of 4 bytes"
    ends 1 port "(MPI_ERR_PORT): \"port\" is no port that this process has open"
}

test_calls_outside_the_life_of_the_library_are_refused() {
    ends 1 early "called before MPI_Init"
    ends 1 late "called after MPI_Finalize"
}

run_tests

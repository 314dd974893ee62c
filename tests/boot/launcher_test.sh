#!/bin/bash
# The PMI client under `sinew run`, with no launcher, and under launchers that it cannot use.
# Labels: sanitize
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
rank=$build/tests/pmi_rank

test_runs_alone_without_a_launcher() {
    expect 0 "$rank"
    equal "$(<out)" "0 of 1"
    expect 0 env SLURM_STEP_NUM_TASKS=1 SLURM_NTASKS=8 "$rank"
}

test_exchanges_values_of_any_length() {
    for size in 1 2 17; do
        expect 0 sinew run -n "$size" "$rank"
        equal "$(sort -n out)" "$(seq -f "%g of $size" 0 $((size - 1)))"
    done
}

test_refuses_to_be_one_of_many_rank_zeros() {
    expect 1 env SLURM_STEP_NUM_TASKS=2 "$rank"
    holds err "srun --mpi=pmi2"
    expect 1 sinew run -n 2 env -u PMI_FD "$rank"
    holds err "neither PMI_FD nor PMI_PORT"
}

test_names_a_bad_variable() {
    for fd in 99 1 x ""; do
        expect 1 env PMI_FD="$fd" PMI_RANK=0 PMI_SIZE=1 "$rank"
        holds err "PMI_FD is \"$fd\", which is not an open socket"
    done
    expect 1 sinew run env PMI_RANK=1 "$rank"
    holds err 'PMI_RANK is "1" in a job of 1 ranks'
    expect 1 sinew run env PMI_SIZE=65537 "$rank"
    holds err "a job has 1 to 65536 ranks"
    expect 1 env PMI_PORT=nonsense "$rank"
    holds err "it takes HOST:PORT"
}

test_a_program_that_a_rank_starts_runs_alone() {
    expect 0 env SLURM_STEP_NUM_TASKS=2 sinew run -n 2 "$rank" child
    equal "$(sort out)" $'0 of 1\n0 of 2\n1 of 2'
}

test_a_second_connection_is_refused() {
    expect 1 sinew run "$rank" reopen
    holds err "already used its connection"
}

# As when another rank ends the job while this one is still starting.
test_nothing_is_asked_of_the_launcher_after_finalizing() {
    expect 0 sinew run "$rank" late
}

test_a_script_runs_programs_in_turn() {
    expect 0 sinew run -n 3 sh -c "'$rank' && '$rank'"
    equal "$(wc -l <out)" 6
}

run_tests

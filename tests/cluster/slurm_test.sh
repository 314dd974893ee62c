#!/bin/bash
# Programs that plain srun starts, through PMI-1 and through PMIx.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
# shellcheck source=../boot/launchers.sh
source "$root/tests/boot/launchers.sh"
# shellcheck source=slurm.sh
source "$root/tests/cluster/slurm.sh"
slurm_start "$@"

srun=(testhosts on 0 srun)
protocols=(pmi2)
if has_pmix && "${srun[@]}" --mpi=list 2>&1 | grep pmix_v >/dev/null; then
    protocols+=(pmix)
fi

test_runs_across_hosts() {
    for protocol in "${protocols[@]}"; do
        expect 0 "${srun[@]}" --mpi="$protocol" -N 2 -n 3 "$launched"
        placed host0 host0 host1
        holds out "universe 3"
    done
}

test_exchanges_any_length_and_a_ranks_child_runs_alone() {
    for protocol in "${protocols[@]}"; do
        expect 0 "${srun[@]}" --mpi="$protocol" -N 2 -n 3 "$build/tests/pmi_rank" child
        equal "$(sort out)" $'0 of 1\n0 of 3\n1 of 3\n2 of 3'
    done
}

test_several_tasks_need_pmi() {
    expect 1 "${srun[@]}" -N 2 "$launched"
    holds err "rank 1 on host1"
    holds err "srun --mpi=pmi2"
    expect 0 "${srun[@]}" -n 1 "$launched"
    holds out "0 of 1 on "
}

# Slurm gives its own status to ranks that it has had to kill.
test_an_abort_ends_the_job() {
    for protocol in "${protocols[@]}"; do
        expect_either '42|137' "${srun[@]}" --mpi="$protocol" -N 2 -n 3 "$launched" abort
        holds err "MPI_Abort was called with code 42"
        eventually no_rank_is_left
    done
}

test_a_death_ends_the_job_though_slurm_would_not() {
    expect 137 "${srun[@]}" --mpi=pmi2 -N 1 -n 2 "$launched" crash
    holds err "another rank on this host has died"
}

test_spawns_and_keeps_names() {
    SLURM_OVERLAP=1 expect 0 "${srun[@]}" --mpi=pmi2 -N 2 "$launched" spawn
    holds out "done"
    equal "$(grep -c "of 2 on" out)" 4
    expect 0 "${srun[@]}" --mpi=pmi2 -N 2 -n 3 "$build/tests/mpi/ports_job"
}

test_says_what_its_pmix_lacks() {
    [[ ${protocols[*]} == *pmix ]] || return 0
    expect 0 "${srun[@]}" --mpi=pmix -n 2 "$launched" spawn
    holds out "this launcher cannot spawn a job through PMIx"
    expect 0 "${srun[@]}" --mpi=pmix -n 2 "$launched" publish
    holds out "this launcher cannot publish names through PMIx"
}

test_another_release_is_named_with_its_host() {
    releases_are_told_apart '1|137' "${srun[@]}" --mpi=pmi2 -N 2 -n 3
}

has_printed() {
    (($(grep -c "$2" "$1") >= 2))
}

test_passes_on_the_signal_for_a_hangs_report() {
    : >out
    "${srun[@]}" --mpi=pmi2 -N 2 "$build/tests/mpi/hang_tool" finalize >out 2>err &
    eventually has_printed out ready
    kill -USR1 $!
    eventually has_printed err 'sinew: rank'
    touch go
    wait $!
    holds err 'rank 1 on host1: is not waiting in Sinew'
}

test_the_doctor_checks_an_allocation() {
    expect 0 testhosts on 0 salloc -N 2 sinew doctor
    holds out '1 of 1 are joined'
    holds out /srun
}

run_tests

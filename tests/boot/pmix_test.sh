#!/bin/bash
# The PMIx client under Open MPI's launcher: Debian's, or the one in $TESTHOSTS_MPIRUN.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
# shellcheck source=../boot/launchers.sh
source "$root/tests/boot/launchers.sh"
mpirun=${TESTHOSTS_MPIRUN:-mpirun.openmpi}
command -v "$mpirun" >/dev/null || skip "$mpirun is not installed"
has_pmix || skip "Sinew was built without PMIx"
[[ -n ${TESTHOSTS-} ]] || exec "$root/scripts/testhosts" "$0" "$@"

# Open MPI 4 would pause for seconds between the signals that end a job.
export OMPI_MCA_odls_base_sigkill_timeout=0
across=(testhosts oshrun -n 3 -ppn 2)
here=(testhosts on 0 "$mpirun" --allow-run-as-root --oversubscribe --bind-to none)

test_runs_across_hosts_and_leaves_signals_to_the_program() {
    expect 0 "${across[@]}" "$launched" signal
    placed host0 host0 host1
    holds out "universe 4"
}

# Globals are laid out before main, when only the environment can say that the reflex will be wanted.
test_the_reflex_serves_globals() {
    local status=0
    "${across[@]}" env SINEW_REFLEX=on SINEW_STATS=1 "$launched" >out 2>err || status=$?
    if grep -qE "not permitted|not supported|built without" err; then
        return
    fi
    equal $status 0
    grep -qE "rank 2 counters:.* reflex_puts=[1-9]" err || fail "the reflex stored nothing"
}

test_numbers_several_programs() {
    expect 0 "${here[@]}" -n 1 "$launched" : -n 2 "$launched"
    holds out "0 of 3 on host0, program 0"
    holds out "2 of 3 on host0, program 1"
}

test_exchanges_any_length_and_a_ranks_child_runs_alone() {
    expect 0 "${across[@]}" "$build/tests/pmi_rank" child
    equal "$(sort out)" $'0 of 1\n0 of 3\n1 of 3\n2 of 3'
}

test_the_inner_of_two_launchers_counts() {
    expect 0 "${here[@]}" -n 1 sinew run -n 2 "$build/tests/pmi_rank" child
    equal "$(sort out)" $'0 of 1\n0 of 2\n1 of 2'
    expect 0 sinew run "${here[@]}" -n 2 "$launched"
    placed host0 host0
}

test_spawns_and_keeps_names() {
    expect 0 testhosts oshrun -n 2 -ppn 4 "$build/tests/mpi/spawn_job"
    expect 0 "${across[@]}" "$build/tests/mpi/ports_job"
}

test_runs_sessions() {
    expect 0 "${across[@]}" "$build/tests/mpi/sessions_job"
}

test_runs_a_program_built_for_mpich() {
    command -v mpicc.mpich >/dev/null || return 0
    MPICH_CC=cc mpicc.mpich "$root/tests/cli/which_mpi.c" -o program
    expect 0 "${across[@]}" sinew exec ./program
    equal "$(grep -c Sinew out)" 3
}

# No test ends a job while a rank is in a fence: Open MPI 4.1's launcher then often crashes or hangs.
test_an_abort_sets_the_status() {
    expect 42 "${across[@]}" "$launched" abort
    eventually no_rank_is_left
}

test_ranks_end_when_the_launcher_dies() {
    # shellcheck disable=SC2016 # Each rank's shell expands this.
    "${here[@]}" -n 2 sh -c 'exec "$0" wait >>out 2>>err' "$launched" &
    eventually grep -qs waiting out
    kill -KILL $!
    wait $! 2>/dev/null || true
    eventually no_rank_is_left
    holds err "the launcher has gone"
}

test_another_release_is_named_with_its_host() {
    releases_are_told_apart 1 "${across[@]}"
}

test_bench_measures() {
    expect 0 testhosts oshrun sinew bench --quick --out results
    holds out "Half-bandwidth message size"
}

test_says_what_it_cannot_reach() {
    expect 1 env PMIX_NAMESPACE=gone PMIX_RANK=1 "$launched"
    holds err "rank 1 on"
    holds err "cannot join the job"
    : >libpmix.so.2
    expect 1 env LD_LIBRARY_PATH="$PWD" PMIX_NAMESPACE=gone PMIX_RANK=0 "$launched"
    holds err "install libpmix2"
}

test_the_library_is_not_linked() {
    expect 0 ldd "$build/lib/libsinew.so" "$build/bin/sinew"
    lacks out pmix
}

run_tests

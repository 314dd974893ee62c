#!/bin/bash
# Inside an allocation of a real Slurm, `sinew run` hands its job to srun.
# shellcheck disable=SC2016 # The ranks' shells expand what is quoted.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
slurm_hosts=3 slurm_cpus=2
# shellcheck source=slurm.sh
source "$root/tests/cluster/slurm.sh"
slurm_start "$@"
# All the tests share one allocation, and take the variables that it would give a script.
testhosts on 0 salloc --quiet -N 3 --ntasks-per-node 2 sh -c \
    'env >"$0.new" && mv "$0.new" "$0" && exec tail -f /dev/null' "$slurm/variables" &>/dev/null &
eventually test -f "$slurm/variables"
mapfile -t variables < <(grep ^SLURM_ "$slurm/variables")
export "${variables[@]}"
run=(testhosts on 0 sinew run)
# shellcheck source=handover.sh
source "$root/tests/cluster/handover.sh"

test_what_holds_for_every_launcher() {
    check_ranks_get_their_places_arguments_environment_and_input
    check_programs_communicate_and_an_abort_sets_the_status
    check_signals_reach_the_ranks
}

test_a_step_fills_the_allocation_or_outnumbers_it() {
    expect 0 "${run[@]}" sh -c 'echo $SLURM_PROCID $(hostname)'
    equal "$(sorted out)" "0 host0|1 host0|2 host1|3 host1|4 host2|5 host2"
    expect 0 "${run[@]}" -H host1.example:3 hostname
    equal "$(sorted out)" "host1|host1|host1"
}

test_a_host_outside_the_allocation_is_refused() {
    expect 1 "${run[@]}" -H host1,host7 true
    holds err "host7 is not among this Slurm job's nodes, host[0-2]"
}

run_tests

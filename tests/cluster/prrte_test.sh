#!/bin/bash
# `sinew run` on other hosts, through a real sshd and PRRTE; or else Open MPI 4's launcher.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
command -v prterun mpirun.openmpi >/dev/null || skip "neither PRRTE nor openmpi-bin is installed"
pkg-config --exists pmix || skip "libpmix-dev is not installed"
sshd_hosts=3
# shellcheck source=sshd.sh
source "$root/tests/cluster/sshd.sh"
sshd_start "$@"
run=(testhosts on 0 sinew run --launcher prrte)
# shellcheck source=handover.sh
source "$root/tests/cluster/handover.sh"

test_what_holds_for_every_launcher() {
    check_ranks_get_their_places_arguments_environment_and_input
    check_programs_communicate_and_an_abort_sets_the_status
    check_a_spawned_job_gets_the_variables
    check_signals_reach_the_ranks
}

test_a_failed_login_names_the_host_and_the_cause() {
    expect 1 "${run[@]}" -H host2,stranger sleep 100
    holds err "cannot log in to stranger: root@host1: Permission denied"
    eventually none_is_left
}

run_tests

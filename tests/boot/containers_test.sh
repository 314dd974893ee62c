#!/bin/bash
# Ranks work in containers: with a small /dev/shm, no capability, no cross-memory attach and no BPF.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/../udp/common.sh"
job_program=$programs/both_libraries
more_than_shm_mib=72
export LSAN_OPTIONS=detect_leaks=0 # The search for leaks needs ptrace.

# container COMMAND...: it keeps its host's network.
# shellcheck disable=SC2016 # The inner shell expands these.
container=(unshare --mount --ipc --uts --pid --fork --mount-proc --kill-child sh -ec '
    mount -t tmpfs -o size=64m shm /dev/shm
    hostname "container$PMI_RANK"
    ulimit -l 64
    exec setpriv --bounding-set -all --inh-caps -all "$0" "$@"' "$build/tests/confine")

a_job_in_one_container() {
    unset SINEW_REFLEX
    expect_success testhosts on 0 "${container[@]}" \
        "$build/bin/sinew" run -n 2 "$job_program" $more_than_shm_mib
    expect_paths 2 'shm=1 udp=0'
}

# Each is process 1, so a neighbour's number names the rank itself.
ranks_in_separate_process_namespaces() {
    expect_success testhosts on 0 "$build/bin/sinew" run -n 3 unshare --pid --fork --mount-proc \
        --kill-child "$job_program" 4
    expect_paths 3 'shm=2 udp=0'
}

a_container_for_each_rank() {
    unset SINEW_REFLEX
    expect_success testhosts hydra -ppn 2 "${container[@]}" "$job_program" 8
    expect_paths 4 'shm=1 udp=2 reflex=off'
}

# Each is root in its container. Only a real root has two users to give.
containers_of_different_users() {
    cp -P "$build"/lib/libsinew.so* "$job_program" .
    chmod -R a+rX .
    # shellcheck disable=SC2016 # The ranks' shells expand it.
    LD_LIBRARY_PATH=$PWD expect_success testhosts on 0 "$build/bin/sinew" run -n 2 sh -c \
        'exec setpriv --reuid $((65533 + PMI_RANK)) unshare --map-root-user ./both_libraries 1'
    expect_paths 2 'shm=0 udp=1'
}

asking_for_the_reflex_names_the_cause() {
    ! SINEW_REFLEX=on run_job testhosts hydra "${container[@]}" "$job_program" 1 ||
        fail_with_log "the job ran"
    expect_logged 'SINEW_REFLEX=on, but .*(not permitted|built without)'
}

scenario off "" a_job_in_one_container
scenario off "" ranks_in_separate_process_namespaces
scenario off "" a_container_for_each_rank
! setpriv --reuid 65534 unshare --map-root-user true 2>/dev/null ||
    scenario off "" containers_of_different_users
scenario off "" asking_for_the_reflex_names_the_cause
conclude

#!/bin/bash
# Jobs choose a fabric alike, meet the demands of hardware providers, and keep their promises there.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/../udp/common.sh"
memory=$build/tests/ofi/ofi_memory
strict=$build/tests/ofi/strict
[[ -e $memory ]] || { echo "Sinew was built without the ofi path" && exit 77; }
unset FI_PROVIDER SINEW_RDMA

# on_hardware PROVIDER [KIND]: sets `rank` to the words that give a program an RDMA device and the
# provider of strict.c. The variables that end in _ON_HOST1 make that host differ.
on_hardware() {
    cat >rank <<'END'
#!/bin/bash
set -e
if [[ $(hostname) == host1 ]]; then
    STRICT_KIND=${KIND_ON_HOST1-$STRICT_KIND} STRICT_NAME=${NAME_ON_HOST1-$STRICT_NAME}
    PORT_STATE=${STATE_ON_HOST1-}
fi
mount -t tmpfs devices /sys/class
mkdir -p /sys/class/infiniband/card0/ports/1
echo "${PORT_STATE:-4: ACTIVE}" >/sys/class/infiniband/card0/ports/1/state
echo "${NODE_TYPE:-1: CA}" >/sys/class/infiniband/card0/node_type
LD_LIBRARY_PATH=$STRICT_LIBRARY exec "$@"
END
    export STRICT_NAME=$1 STRICT_KIND=${2-} STRICT_LIBRARY=$strict
    rank=(unshare --mount bash "$PWD/rank")
}

# Each rank adds 50 times and signals 6 times, and the provider must do every one or none.
alone_on_each_host_ranks_use_its_atomics() {
    on_hardware verbs
    expect_success testhosts hydra "${rank[@]}" "$memory"
    expect_paths 2 "shm=0 ofi=1 provider=verbs device=eth0 rma=native atomics=native"
    expect_counter ofi_atomics -eq $((2 * (50 + 6)))
    expect_counter ofi_writes -gt 0
    expect_counter ofi_reads -gt 0
    expect_counter ofi_unregistered -eq 0
    expect_counter bytes_sent -lt 200000
}

# This provider has no descriptor to sleep on.
neighbours_keep_the_processors_atomics() {
    on_hardware efa
    expect_success testhosts hydra -n 3 -ppn 2 "${rank[@]}" "$programs/mixed" 2 light
    expect_paths 3 "shm=[01] ofi=[12] provider=efa device=eth0 rma=native atomics=messages"
    expect_counter ofi_atomics -eq 0
    expect_counter ofi_writes -gt 0
}

iwarp_completes_writes_early() {
    on_hardware 'verbs;ofi_rxm' iwarp
    NODE_TYPE='4: RNIC' expect_success testhosts hydra "${rank[@]}" "$memory"
    expect_paths 2 "shm=0 ofi=1 provider=verbs;ofi_rxm device=eth0 rma=native atomics=messages"
}

messages_stand_in_for_rma() {
    on_hardware psm2 messages
    expect_success testhosts hydra "${rank[@]}" "$programs/mixed" 2
    expect_paths 2 "shm=0 ofi=1 provider=psm2 device=eth0 rma=messages atomics=messages"
}

scattered_messages_are_written_in_segments() {
    on_hardware verbs
    expect_success testhosts hydra "${rank[@]}" "$build/tests/mpi/scattered_job"
    expect_counter ofi_writes -gt 200
}

locked_memory_runs_short() {
    on_hardware verbs stingy
    expect_success testhosts hydra "${rank[@]}" "$memory"
    expect_logged 'messages will stand in for RDMA on some memory.*ulimit -l'
    expect_counter ofi_unregistered -gt 0
}

# expect_udp NOTICES
expect_udp() {
    expect_success testhosts hydra "${rank[@]}" "$programs/mixed" 1 light
    expect_paths 2 "shm=0 udp=1"
    (($(grep -c 'using UDP' "$log") == $1)) || fail_with_log "there were not $1 notices"
}

# Here libfabric would abort, had it been asked.
hardware_is_not_everywhere_or_not_wanted() {
    on_hardware verbs
    unset STRICT_NAME
    STATE_ON_HOST1='1: DOWN' expect_udp 0
    SINEW_RDMA=0 expect_udp 0
}

one_host_fails() {
    on_hardware verbs
    export "$1=$2" SINEW_PEER_TIMEOUT=$3
    expect_udp 1
    expect_logged "using UDP, since RDMA did not come up: $4.*SINEW_RDMA=0"
}

one_device_does_not_open() {
    one_host_fails KIND_ON_HOST1 broken 10s "at rank 1 on host1, cannot open the domain"
}

the_providers_differ() {
    one_host_fails NAME_ON_HOST1 efa 10s "at rank 0 on host0, its provider is verbs, but rank 1 has efa"
}

the_fabric_carries_nothing() {
    one_host_fails KIND_ON_HOST1 mute 2s "at rank 0 on host0, rank 1.* did not answer over"
}

# Small messages still get through, so the heartbeats notice nothing.
the_provider_cannot_connect_for_streams() {
    on_hardware verbs lapsing
    ! SINEW_PEER_TIMEOUT=1s run_job testhosts hydra "${rank[@]}" "$memory" ||
        fail_with_log "the job ran"
    expect_logged 'lost rank [01] on host[01]: it is running, but the fabric does not reach it'
}

tcp_stands_in_for_udp() {
    export SINEW_PEER_TIMEOUT=2s SINEW_PORTS=50000-50019
    testhosts on 1 nft -f - <<END
table inet test { chain in { type filter hook input priority 0;
    ct state established accept; tcp dport $SINEW_PORTS accept; meta l4proto { tcp, udp } drop; }; }
END
    filter_on_switch 'meta l4proto udp drop'
    expect_success testhosts hydra -n 3 -ppn 2 "$programs/mixed" 2
    expect_paths 3 "shm=[01] ofi=[12] provider=tcp[^ ]* device=eth0 rma=native"
    expect_logged "using libfabric's TCP.*UDP does not get through"
}

there_is_no_such_provider() {
    ! SINEW_TRANSPORT=ofi FI_PROVIDER=nonesuch run_job testhosts hydra "$programs/mixed" 1 ||
        fail_with_log "the job ran"
    expect_logged 'SINEW_TRANSPORT=ofi, but .*no provider .* among FI_PROVIDER=nonesuch'
}

a_cut_link_ends_the_job() {
    export SINEW_TRANSPORT=ofi SINEW_PEER_TIMEOUT=2s
    ulimit -Sn 200
    start_mixed
    grep -qE '^Max open files +204 ' "/proc/$(process_of_rank 0)/limits" ||
        fail "connections count against the program's limit on files"
    testhosts cut 1 0
    expect_failure $((2 * slack_seconds)) \
        "lost rank [01] on host[01]: its host does not answer.*libfabric's tcp"
}

spawned_jobs_are_reached_by_udp() {
    SINEW_TRANSPORT=ofi expect_success testhosts on 0 "$build/bin/sinew" run -n 2 \
        "$build/tests/mpi/spawn_job"
    expect_logged 'paths: shm=0 ofi=1 '
}

side_by_side=3
scenario off "" alone_on_each_host_ranks_use_its_atomics
scenario off "" neighbours_keep_the_processors_atomics
scenario off "" iwarp_completes_writes_early
scenario off "" messages_stand_in_for_rma
scenario off "" scattered_messages_are_written_in_segments
scenario off "" locked_memory_runs_short
scenario off "" hardware_is_not_everywhere_or_not_wanted
scenario off "" one_device_does_not_open
scenario off "" the_providers_differ
scenario off "" the_fabric_carries_nothing
scenario off "" the_provider_cannot_connect_for_streams
scenario off --switch tcp_stands_in_for_udp
scenario off "" there_is_no_such_provider
scenario off --switch a_cut_link_ends_the_job
scenario off "--hosts 1" spawned_jobs_are_reached_by_udp
conclude

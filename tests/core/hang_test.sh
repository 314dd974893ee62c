#!/bin/bash
# On a signal each rank says what it waits for, and the job goes on.
# Labels: sanitize
# shellcheck source=tests/checks.sh
. "$(dirname "$0")/../checks.sh"
tool=$build/tests/mpi/hang_tool
waited='has waited [0-9]+\.[0-9] s'
address='0x[0-9a-f]+'

are_ready() {
    (($(grep -c '^ready' out) >= $1))
}

# start RANKS JOB [LAUNCHER...]
start() {
    local launch=("${@:3}")
    ((${#launch[@]})) || launch=(sinew run)
    : >out
    "${launch[@]}" -n "$1" "$tool" "$2" >out 2>err &
    launcher=$!
    trap 'kill "$launcher" 2>/dev/null; wait' EXIT
    eventually are_ready "$1"
}

process_of() {
    sed -n "s/^ready $1 is process //p" out
}

has_said() {
    local line
    for line; do
        grep -qE "^sinew: rank ${line%%:*} on [^:]+:${line#*:}" err || return
    done
}

# says "RANK: PATTERN"...: a rank may not have settled into its wait, so this asks again.
says() {
    local round tries
    for ((round = 0; round < 10; round++)); do
        kill "-${signal:-USR1}" "$launcher"
        for ((tries = 0; tries < 40; tries++)); do
            sleep 0.05
            ! has_said "$@" || return 0
        done
    done
    for round; do
        has_said "$round" || fail "never said: $round"$'\n'"$(sort -u err)"
    done
}

ends_well() {
    touch go
    trap - EXIT
    wait "$launcher" || fail "the job's status is $?"
}

test_messages_are_named_by_peer_tag_and_communicator() {
    start 6 messages
    local world='on MPI_COMM_WORLD'
    says "0: MPI_Recv $waited for a message from rank 5 with tag 7 $world; called from [a-z]+ \(" \
        "0: holds an unreceived message of 4 bytes from rank 5 with tag 8 $world$" \
        "0: holds 2 unreceived messages from rank 4 with tag 21 $world$" \
        '0: holds 90 more unreceived messages$' \
        "1: MPI_Send $waited for rank 5 to receive 1048576 bytes with tag 3 $world;" \
        "2: MPI_Waitall $waited for \[1\] a message from any rank with tag 1 $world; for \[2\] .*\[4\][^;]*; and for 2 more;" \
        "3: MPI_Test is polling for a message from rank 5 with any tag $world;" \
        "4: MPI_Probe $waited for a message from rank 5 with tag 5 on communicator \"back\?wards\", where that is rank 0;" \
        "5: is not waiting in Sinew: the program is " \
        "5: holds an unreceived message of 1048576 bytes from rank 1 with tag 3 $world$"
    local place
    place=$(sed -n 's/.*MPI_Recv .*hang_tool+\(0x[0-9a-f]*\)).*/\1/p' err | head -n 1)
    place=$(addr2line -e "$tool" "$place" | sed 's/.*hang_tool.c:\([0-9]*\).*/\1/')
    [[ $(sed -n "${place}p" "$root/tests/mpi/hang_tool.c") =~ MPI_Recv|receive ]] ||
        fail "the caller's address leads to line $place"
    ends_well
}

test_a_message_that_stops_halfway_is_named_by_its_sender() {
    start 2 halfway
    says "0: MPI_Wait $waited for the rest of a matched message, to or from rank 1;"
    ends_well
}

collectives_and_windows_are_named() {
    start 8 groups
    local pair='on communicator #[0-9a-f]{4} of ranks' table='window "table"'
    says "0: MPI_Allreduce $waited for rank 7 in collective 1 $pair 0, 7;" \
        "1: MPI_Wait $waited for rank 7 in nonblocking collective 1 $pair 1, 7;" \
        "2: MPI_Win_lock $waited for a shared lock on rank 7 in $table;" \
        "3: MPI_Win_complete $waited for rank 7 to call MPI_Win_post on $table;" \
        "4: MPI_Win_wait $waited for 1 more of rank 7 to call MPI_Win_complete on $table;" \
        "5: MPI_Win_fence $waited for ranks? [-0-9, ]+ in collective [0-9]+ on $table;" \
        "6: MPI_Comm_accept $waited for a process to connect$"
}

test_collectives_and_windows_are_named() {
    collectives_and_windows_are_named
}

test_collectives_and_windows_are_named_over_the_network() {
    SINEW_TRANSPORT=${NETWORK_PATH:-udp} collectives_and_windows_are_named
}

test_words_locks_and_teams_are_named() {
    start 8 words
    local word="the word at $address"
    says "0: shmem_long_wait_until $waited for $word \(flags\+8\), now -4, to be >= -2;" \
        "1: shmem_long_wait_until_all $waited for $word \(flags\), now 0, to be == -4; for $word \(flags\+16\).*; and for 1 more;" \
        "2: shmem_short_test is polling for $word \(heap\+[0-9]+\), now 0, to be != 0;" \
        "3: shmem_set_lock $waited for the lock at $address \(the_lock\), behind rank 7;" \
        "4: shmem_team_sync $waited for rank 7 in collective 1 on team $address;" \
        "5: sinew_dsm_lock $waited for the lock at $address, behind rank 7;" \
        "6: sinew_dsm_barrier $waited for ranks? [-0-9, ]+ in collective [0-9]+ among ranks 0-7;"
}

is_stopped() {
    [[ $(sed -n 's/^State:.\(.\).*/\1/p' "/proc/$1/task/"*/status | sort -u) == T ]]
}

test_a_stopped_rank_is_named_by_those_that_it_holds_up() {
    SINEW_TRANSPORT=${NETWORK_PATH:-udp} SINEW_REFLEX=off start 3 stopped
    kill -STOP "$(process_of 2)"
    eventually is_stopped "$(process_of 2)"
    touch go
    says "0: (shmem_quiet|a put, get, atomic or quiet) $waited for an answer over the network from rank 2;" \
        "1: thread [0-9]+: a page fault $waited for the page at $address, which needs .* from rank 2$"
    kill -CONT "$(process_of 2)"
    ends_well
}

test_each_thread_answers_within_bounds() {
    start 1 threads
    says "0: thread [0-9]+: MPI_Recv $waited for a message from rank 0 with tag [0-9]+ on MPI_COMM_SELF; called from receive_in_thread " \
        '0: 3 more threads are waiting$' \
        '0: threads that are not waiting in Sinew: (0 running, 1|1 running, 0) asleep$'
    ends_well
}

test_a_rank_that_has_not_started_survives() {
    start 2 init
    says "0: MPI_Init_thread $waited for every other rank to start$" \
        '1: is not waiting in Sinew: it has yet to call MPI_Init or shmem_init$'
    ends_well
}

test_hydra_passes_the_signal_on() {
    start 2 finalize mpiexec.hydra
    says "0: MPI_Finalize $waited for rank 1 in collective 1 on MPI_COMM_WORLD;" \
        '1: is not waiting in Sinew'
    ends_well
}

test_open_mpis_launcher_passes_the_signal_on() {
    command -v mpirun.openmpi >/dev/null || return 0
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 # libpmix leaks.
    start 2 finalize mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo
    says "0: MPI_Finalize $waited for rank 1" '1: is not waiting in Sinew'
    ends_well
}

test_a_program_keeps_the_signal_that_it_handles() {
    start 2 handles
    kill -USR1 "$(process_of 0)"
    eventually grep -q "the program's handler" out
    lacks err waited
    signal=URG says "0: MPI_Finalize $waited for rank 1"
    equal "$(grep -c "the program's handler" out)" 1
    ends_well
}

test_a_forked_child_has_the_default_action() {
    expect 0 sinew run "$tool" forks
    holds out "the child died of signal $(kill -l USR1)"
}

test_a_storm_of_signals_leaves_a_busy_job_right() {
    start 2 busy
    local ranks
    ranks=("$(process_of 0)" "$(process_of 1)")
    until (($(wc -l <err) >= 40)); do
        kill -USR1 "${ranks[@]}"
        sleep 0.002
    done
    ends_well
    equal "$(grep -cvE '^sinew: rank [01] on [^:]+: (MPI_|holds|is not waiting)' err)" 0
}

run_tests

#!/bin/bash
# A peer that is dead or cut off ends the job, and one that is only stopped or busy does not.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/../udp/common.sh"
export SINEW_PEER_TIMEOUT=1s
side_by_side=8 several_timeouts=3
lost_host='lost rank (1 on host1|0 on host0) \(10\.77\.0\.[12]\): its host does not answer'

a_lost_link_ends_a_busy_job() {
    start_mixed
    testhosts "$1" 1
    expect_failure $slack_seconds "$lost_host"
}

a_cut_link_ends_a_job_that_only_waits() {
    start_job testhosts hydra -ppn 2 "$programs/quiet" waiting
    testhosts cut 1
    expect_failure $slack_seconds 'lost rank (2 on host1|4 on host2)'
}

# The ranks of a dead host neither answer nor complain, and the launcher hears nothing.
a_dead_host_is_named() {
    start_job testhosts hydra "$programs/quiet" waiting
    kill -STOP "$(process_of_rank 1)"
    testhosts unplug 1
    expect_failure $slack_seconds '^sinew: rank 0 on host0: lost rank 1 on host1'
}

stop_rank_1() {
    start_mixed
    kill -STOP "$(process_of_rank 1)"
}

resume_and_finish() {
    expect_running
    kill -CONT "$(process_of_rank 1)"
    stop_job
}

a_stopped_rank_is_not_dead() {
    stop_rank_1
    sleep $several_timeouts
    resume_and_finish
}

# Stepping in a debugger lets the rank run for a moment, again and again.
a_stepped_rank_is_not_dead() {
    stop_rank_1
    sleep 0.7
    kill -CONT "$(process_of_rank 1)"
    sleep 0.05
    kill -STOP "$(process_of_rank 1)"
    sleep $several_timeouts
    resume_and_finish
}

a_stopped_rank_survives_one_of_its_links() {
    stop_rank_1
    sleep 1
    testhosts cut 1 0
    sleep $((several_timeouts + 1))
    resume_and_finish
}

a_stopped_rank_is_lost_with_its_link() {
    stop_rank_1
    sleep 1.5
    expect_running
    testhosts cut 1
    expect_failure $slack_seconds '^sinew: rank 0 on host0: lost rank 1 on host1'
}

# A batch system may suspend a job just when its network has a fault.
time_spent_stopped_is_not_silence() {
    SINEW_PEER_TIMEOUT=3s start_mixed
    eventually logged '^rank 0 is process'
    testhosts cut 1
    sleep 0.7
    kill -STOP "$(process_of_rank 0)" "$(process_of_rank 1)"
    sleep 3
    kill -CONT "$(process_of_rank 0)" "$(process_of_rank 1)"
    sleep 0.3
    testhosts restore 1
    stop_job
}

a_busy_rank_is_not_dead() {
    start_job testhosts hydra "$programs/quiet" "$1"
    sleep $several_timeouts
    stop_job
}

an_outage_of_five_seconds_loses_nothing() {
    unset SINEW_PEER_TIMEOUT
    start_mixed
    testhosts cut 1
    sleep 5
    testhosts restore 1
    stop_job
}

scenario "off on" --switch a_lost_link_ends_a_busy_job cut
scenario "off on" --switch a_lost_link_ends_a_busy_job unplug
scenario "off on" "--hosts 3" a_cut_link_ends_a_job_that_only_waits
scenario "off on" --switch a_dead_host_is_named
scenario "off on" "" a_stopped_rank_is_not_dead
scenario off "" a_stepped_rank_is_not_dead
scenario off "--switch --links 2" a_stopped_rank_survives_one_of_its_links
scenario "off on" --switch a_stopped_rank_is_lost_with_its_link
scenario off --switch time_spent_stopped_is_not_silence
scenario "off on" "" a_busy_rank_is_not_dead computing
scenario off "" a_busy_rank_is_not_dead handling
scenario "off on" --switch an_outage_of_five_seconds_loses_nothing
conclude

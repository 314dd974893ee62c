#!/bin/bash
# Packets that are not the job's, or no longer are, change nothing; other traffic is left alone.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/common.sh"
export SINEW_PORTS=50000-50099

# traffic HOST VERB [ARGUMENT...]
traffic() {
    testhosts on "$1" "$root/tests/udp/traffic.py" "${@:2}"
}

expect_nothing_dropped() {
    expect_counter dropped_key -eq 0
    expect_counter dropped_malformed -eq 0
}

two_jobs_share_an_interface() {
    start_mixed
    log=second exact_results 20
    log=second expect_nothing_dropped
    stop_job
    expect_served
    expect_nothing_dropped
}

# The switch holds back a put. Damaged copies go to its target instead, then a true one, which shows
# that only their damage stopped them, and then that one again.
only_the_first_true_copy_of_a_put_counts() {
    local name count
    filter_on_switch '@th,320,56 0x43415054555245 drop' # "CAPTURE", after the headers.
    SINEW_PEER_TIMEOUT=1h start_job testhosts hydra "$programs/one_put"
    touch go
    traffic switch capture port0-0 put
    traffic switch damage port1-0 put >expected
    traffic switch repeat port1-0 put 1
    eventually logged 'the put has arrived'
    traffic switch repeat port1-0 put 20
    stop_job
    while read -r name count; do
        [[ $name != reflex_* || $SINEW_REFLEX == on ]] || count=0
        expect_counter "$name" -eq "$count"
    done <expected
    expect_counter dropped_duplicate -ge 20
}

garbage_changes_no_result() {
    start_mixed
    traffic 0 garbage 1 {50000..50004}
    stop_job
    expect_counter dropped_key -gt 1000
    expect_counter dropped_short -gt 0
}

# Beside a running job, over UDP to another port, and over TCP to the number of one of its own.
foreign_traffic_passes() {
    start_mixed
    traffic 1 echo 40000 50001 >echoing &
    eventually test -s echoing
    traffic 0 converse 1 40000 50001
    stop_job
    expect_served
    expect_nothing_dropped
}

scenario "off on" "" two_jobs_share_an_interface
scenario "off on" --switch only_the_first_true_copy_of_a_put_counts
scenario on "--switch --ipv6" only_the_first_true_copy_of_a_put_counts
scenario "off on" "" garbage_changes_no_result
scenario on "" foreign_traffic_passes
conclude

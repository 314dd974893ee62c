#!/bin/bash
# A spinning wait polls the interface's queue where there is one, and only there.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/common.sh"

# A veth with GRO has a NAPI queue, which frames take if their sender has no TSO. After each
# packet the queue then raises no interrupt for a while, as a card's may not.
delay_interrupts() {
    local host
    for host in 0 1; do
        testhosts on $host ethtool -K eth0 gro on tso off >/dev/null
        testhosts on $host sh -ec 'cd /sys/class/net/eth0
            echo 2 >napi_defer_hard_irqs; echo 200000 >gro_flush_timeout' || exit 77
    done
}

has_polled_packets() {
    testhosts on "$1" nstat -asz TcpExtBusyPollRxPackets | grep -qE 'Packets +[1-9]'
}

run_mixed() {
    expect_success testhosts hydra "$programs/mixed" 1 light
    expect_served
}

both_hosts_poll_packets() {
    run_mixed
    expect_counter polled_queues -eq 2
    has_polled_packets 0 && has_polled_packets 1
}

waits_take_packets_from_the_queue() {
    delay_interrupts
    eventually both_hosts_poll_packets
}

the_setting_forbids_it() {
    delay_interrupts
    SINEW_BUSY_POLL=0 run_mixed
    expect_counter polled_queues -eq 0
}

an_interface_without_a_queue_is_left_alone() {
    run_mixed
    expect_counter polled_queues -eq 0
}

scenario "on off" "" waits_take_packets_from_the_queue
scenario off "" the_setting_forbids_it
scenario off "" an_interface_without_a_queue_is_left_alone
conclude

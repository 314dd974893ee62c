#!/bin/bash
# Every MTU from 576 to 9000 works, over IPv4 and IPv6, and so do a stock kernel's socket buffers.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/common.sh"

jumbo_frames_are_used() {
    exact_results 5
    expect_success testhosts hydra "$programs/bulk" unattended
    (($(counter bytes_sent "$log") / $(counter frames_sent "$log") > 1500)) ||
        fail_with_log "the frames were small"
}

too_small_an_mtu_is_refused() {
    ! run_job testhosts hydra "$programs/mixed" 1 || fail_with_log "the job ran"
    expect_logged 'has an MTU of 500, and the least is 576'
}

a_shrinking_mtu_is_named() {
    SINEW_PEER_TIMEOUT=1s start_mixed
    sleep 0.3
    testhosts on switch ip link set port1-0 mtu 1500
    expect_failure $slack_seconds "lost rank .* the path's MTU has shrunk"
}

usual_buffers_suffice() {
    start_job testhosts hydra -ppn 2 "$programs/mixed_in_usual_buffers"
    testhosts on 1 ss --udp --all --memory >sockets
    (($(grep -cE 'rb425984,.*tb425984,' sockets) == 10)) || fail "other buffers: $(cat sockets)"
    sleep 0.5
    stop_job
}

scenario "off on" "--mtu 1280" exact_results 5
scenario on "--mtu 576 --loss 1" exact_results 5
scenario "off on" "--mtu 9000" jumbo_frames_are_used
scenario "off on" "--mtu 9000,1280" exact_results 5
scenario "off on" "--mtu 9000 --switch-mtu 1500" exact_results 5
scenario "off on" "--ipv6 --mtu 1280,1500" exact_results 5
scenario on "--ipv6 --mtu 9000" jumbo_frames_are_used
scenario off "--mtu 500" too_small_an_mtu_is_refused
scenario on "--mtu 9000 --loss 0" a_shrinking_mtu_is_named
scenario "off on" "" usual_buffers_suffice
conclude

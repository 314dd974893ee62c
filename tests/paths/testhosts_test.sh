#!/bin/bash
# The test hosts do to frames what their options say, since other tests rely on that unseen.
set -euo pipefail
# shellcheck source=tests/paths/common.sh
. "$(dirname "$0")/common.sh"
testhosts=$root/scripts/testhosts
probe=$build/tests/paths/link_probe
make_scratch
"$testhosts" true || exit

# measure OPTION... -- SHELL_COMMAND DATAGRAM_BYTES: sets what link_probe reports.
measure() {
    local options=("${@:1:$#-3}") before=${*: -2:1} bytes=${*: -1} report status=0
    # shellcheck disable=SC2016 # The inner shell expands these.
    report=$("$testhosts" "${options[@]}" sh -ec "$before"'
        "$0" "$(testhosts address 1)" "$1"' "$probe" "$bytes") || status=$?
    ((status == 0)) || exit $status
    read -r received repeated reordered first_us last_us <<<"$report"
    echo "${options[*]} ($before): $report"
}

expect() {
    (($1)) || fail "expected $1"
}

measure --hosts 2 -- : 100
expect "$received == 2000 && $repeated == 0"
measure --hosts 20 --ipv6 --links 2 -- : 100
expect "$received == 2000"
measure --loss 10 -- : 100
expect "$received > 1700 && $received < 1900"
measure --loss 10 -- "testhosts loss 0" 100
expect "$received == 2000"
measure --switch -- "testhosts cut 1" 100
expect "$received == 0"
measure --switch -- "testhosts unplug 1; testhosts restore 1" 100
expect "$received == 2000"
measure --mtu 9000 -- : 8000
expect "$received == 2000"
measure --mtu 9000 --switch-mtu 1500 -- : 8000
expect "$received == 0"
measure --rate 10mbit -- : 1250
expect "$received > 0 && $last_us > ($received - 30) * 1000" # 1 ms each, after a burst

status=0
"$testhosts" sh -c 'exit 5' || status=$?
expect "$status == 5"
[[ $("$testhosts" --hosts 3 on 2 hostname) == host2 ]] || fail "host 2 has the wrong name"
! "$testhosts" --loss many true 2>"$log" || fail "a malformed option was accepted"
grep -q 'loss is "many"' "$log" || fail "the message names no cause: $(cat "$log")"

measure --delay 5000 --reorder 10 --duplicate 10 -- : 100
expect "$received == 2000 && $repeated > 100 && $reordered > 100 && $first_us >= 5000"

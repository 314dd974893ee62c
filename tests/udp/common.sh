# shellcheck shell=bash
# What the tests of faults share. A script sources this file, defines a function for each scenario,
# lists them with `scenario`, and ends with `conclude`.
#
#   NAME_test.sh BUILD_DIR [PATTERN]    runs the scenarios whose names match
set -euo pipefail
# shellcheck source=tests/paths/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../paths/common.sh"
programs=$build/tests/udp
chosen=${2-} runs=0 side_by_side=4
# shellcheck disable=SC2034
slack_seconds=8 # For an ending that is due within a second or two, on a loaded machine.
unset SINEW_PORTS SINEW_PEER_TIMEOUT SINEW_REFLEX_MEMORY
make_scratch

# scenario "REFLEX..." "HOST_OPTION..." FUNCTION [ARGUMENT...]
#
# Calls the function in an empty directory beside a new set of test hosts, once for each value of
# SINEW_REFLEX. It gets there by starting this script again with the scenario's name and that value.
scenario() {
    local name="${*:3}${2:+ $2}" reflex
    for reflex in $1; do
        if [[ ${TESTHOSTS-} ]]; then
            [[ "$name, reflex $reflex" != "$chosen" ]] || play "$reflex" "${@:3}"
        elif [[ "$name, reflex $reflex" =~ $chosen ]]; then
            [[ $reflex == off ]] || has_reflex || continue
            ((++runs <= side_by_side)) || wait -n || true
            run_beside_hosts "$name, reflex $reflex" "$2" "$scratch/$runs" &
        fi
    done
}

# Any failure but a refusal is left for the scenarios to show.
has_reflex() {
    if [[ -z ${reflex_status-} ]]; then
        reflex_status=0
        (require_reflex "$root/scripts/testhosts" hydra) >"$scratch/cause" || reflex_status=$?
    fi
    ((reflex_status != 77)) || { cp "$scratch/cause" "$scratch/skipped" && false; }
}

play() {
    cd "$scratch"
    export SINEW_REFLEX=$1
    "${@:2}"
    exit
}

# run_beside_hosts NAME "HOST_OPTION..." OUTPUT_FILE
run_beside_hosts() {
    local options status=0
    read -ra options <<<"$2"
    SECONDS=0
    "$root/scripts/testhosts" "${options[@]}" "$0" "$build" "$1" >"$3" 2>&1 || status=$?
    case $status in
    0) echo "ok $1 ($SECONDS s)" ;;
    77) echo "skipped $1" && tail -n 1 "$3" >"$scratch/skipped" ;;
    *) echo "FAILED $1" | cat - "$3" >>"$scratch/failed" ;;
    esac
}

conclude() {
    wait
    [[ ! -e $scratch/failed ]] || { cat "$scratch/failed" && exit 1; }
    [[ ! -e $scratch/skipped ]] || { cat "$scratch/skipped" && exit 77; }
    ((runs > 0)) || fail "there is no scenario \"$chosen\""
}

fail_with_log() {
    fail "$*"$'\n'"$(cat "$log")"
}

# eventually COMMAND...
eventually() {
    local deadline=$((SECONDS + 30 * ${SLOWDOWN:-1}))
    until "$@"; do
        ((SECONDS < deadline)) || fail_with_log "never came true: $*"
        sleep "$((2 * ${SLOWDOWN:-1}))e-2"
    done
}

logged() {
    grep -qE -- "$1" "$log"
}

expect_logged() {
    logged "$1" || fail_with_log "the job did not print: $1"
}

# start_job COMMAND...: starts it in the background, and returns once its ranks communicate.
start_job() {
    rm -f stop
    : >"$log"
    run_job "$@" &
    job=$!
    eventually logged '^rank 1 is process'
}

# The usual job: mixed operations between all hosts until stop_job.
start_mixed() {
    start_job testhosts hydra "$programs/mixed"
}

process_of_rank() {
    sed -n "s/^rank $1 is process //p" "$log"
}

# The BPF maps of the job's ranks.
note_held_maps() {
    local pid
    for pid in $(process_of_rank .); do
        sed -n 's/^map_id:\s*/map /p' "/proc/$pid"/fdinfo/*
    done | sort -u >held
    (($(wc -l <held) > 2)) || fail "the job holds only: $(cat held)"
}

# maps_remain COUNT: of those.
maps_remain() {
    "$build/tests/paths/bpf_objects" >existing || fail "cannot list BPF objects"
    (($(grep -cFxf held existing) == $1))
}

has_ended() {
    ! kill -0 "$job" 2>/dev/null
}

expect_running() {
    ! has_ended || fail_with_log "the job has ended"
}

# Asks the job to finish, and expects that its results were right.
stop_job() {
    expect_running
    touch stop
    wait "$job" || fail_with_log "the job's status is $?"
}

# expect_failure SECONDS PATTERN: the job ends within that time, badly, and prints the pattern.
expect_failure() {
    local deadline=$((SECONDS + $1))
    until has_ended; do
        ((SECONDS <= deadline)) || fail_with_log "the job outlasted $1 seconds"
        sleep 0.02
    done
    ! wait "$job" || fail_with_log "the job's status is 0"
    expect_logged "$2"
}

# Whichever was to serve the job did.
expect_served() {
    if [[ $SINEW_REFLEX == on ]]; then
        expect_counter reflex_frames -gt 0
    else
        expect_counter reflex_frames -eq 0
    fi
}

# exact_results ROUNDS [HYDRA_OPTION...]
exact_results() {
    expect_success testhosts hydra "${@:2}" "$programs/mixed" "$1"
    expect_served
}

# filter_on_switch RULE: applies an nftables rule to what host 0 sends on link 0.
filter_on_switch() {
    testhosts on switch nft -f - <<END
table netdev test {
    chain from_host0 { type filter hook ingress device "port0-0" priority 0; $1; }
}
END
}

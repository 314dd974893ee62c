# shellcheck shell=bash
# What the tests of the paths share: starting a job on a path, and reading its statistics.
# The script that sources this has the build directory as $1.

build=$(realpath "$1")
root=$(realpath "$(dirname "$0")/../..")
# shellcheck disable=SC2034
sample_job=$build/tests/paths/sample_job
# An emulated guest sets SLOWDOWN, by which every limit is stretched.
job_limit_seconds=$((60 * ${SLOWDOWN:-1}))
unset SINEW_TRANSPORT SINEW_REFLEX SINEW_INTERFACE
export SINEW_STATS=1
export SINEW_REFLEX_HELPER=/nonexistent # Not one that this machine may have enabled.

fail() {
    echo "failed: $*"
    exit 1
}

# enter_hosts OPTION... SCRIPT ARGUMENT...: starts the script again beside a set of test hosts.
enter_hosts() {
    [[ ${TESTHOSTS-} ]] || exec "$root/scripts/testhosts" "$@"
}

# The job's output goes to $log, in a directory of its own.
make_scratch() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    log=$scratch/log
}

run_job() {
    timeout --kill-after=5 "$job_limit_seconds" "$@" </dev/null >"$log" 2>&1
}

expect_success() {
    run_job "$@" || fail "status $? from $*:"$'\n'"$(cat "$log")"
}

# Skips the test where the reflex is forbidden. Any other failure to attach it is a fault.
require_reflex() {
    SINEW_REFLEX=on run_job "$@" "$sample_job" exchange 1 && return
    local cause
    cause=$(grep -m 1 -E 'not permitted|not supported|built without' "$log") ||
        fail "the reflex did not attach:"$'\n'"$(cat "$log")"
    echo "$cause"
    exit 77
}

# counter NAME FILE: prints its sum over all the ranks' lines. A counter that none has is a fault.
counter() {
    grep '^sinew: rank [0-9]* counters:' "$2" | grep -oE " $1=[0-9]+" |
        awk -F = '{ sum += $2 } END { if (NR) printf "%.0f\n", sum; else exit 1 }'
}

# expect_counter NAME TEST NUMBER [FILE], as in `expect_counter frames_sent -gt 0`.
expect_counter() {
    local sum
    sum=$(counter "$1" "${4:-$log}") || fail "no rank printed the counter $1"
    test "$sum" "$2" "$3" || fail "$1 is $sum, which is not $2 $3"
}

# expect_paths RANKS PATTERN: each rank's line of paths must begin with the pattern.
expect_paths() {
    local count
    count=$(grep -cE "^sinew: rank [0-9]+ paths: $2( |$)" "$log" || true)
    ((count == $1)) || fail "$count of $1 ranks had the paths \"$2\":"$'\n'"$(cat "$log")"
}

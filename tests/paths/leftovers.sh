#!/bin/bash
# After a rank's crash, and after kill -9 of the launcher, no process, file or BPF object of the job
# is left. The test hosts outlive the job, so they hide nothing.
#
#   leftovers.sh BUILD_DIR sinew|hydra shm|thread|reflex
set -euo pipefail
# shellcheck source=tests/paths/common.sh
. "$(dirname "$0")/common.sh"
enter_hosts "$0" "$@"
make_scratch
path=$3 ranks=4
ulimit -c 0
mkdir "$scratch/cwd"
cd "$scratch/cwd"

launch=(testhosts hydra -ppn 2)
[[ $2 == hydra ]] || launch=(testhosts on 0 "$build/bin/sinew" run -n "$ranks")
[[ $2 == hydra || $path == shm ]] || export SINEW_TRANSPORT=udp
export SINEW_REFLEX=off
if [[ $path == reflex ]]; then
    require_reflex "${launch[@]}"
    SINEW_REFLEX=on
fi

# eventually DESCRIPTION COMMAND...: the command must come to print nothing.
eventually() {
    local deadline=$((SECONDS + 20 * ${SLOWDOWN:-1}))
    while "${@:2}" >"$scratch/found" && [[ -s $scratch/found ]]; do
        ((SECONDS < deadline)) || fail "$1:"$'\n'"$(cat "$scratch/found" "$log")"
        sleep 0.02
    done
    [[ ! -s $scratch/found ]] || fail "$2 failed"
}

list_ranks() {
    sed -n 's/^ready //p' "$log"
}

list_missing_ranks() {
    (($(list_ranks | wc -l) == ranks)) || echo "only these are ready: $(list_ranks)"
}

# The set has its own process namespace, in which only process 1 and this script belong.
list_processes() {
    local directory name
    for directory in /proc/[0-9]*; do
        [[ $directory == /proc/1 || $directory == "/proc/$$" ]] && continue
        { read -r name <"$directory/comm"; } 2>/dev/null && echo "${directory#/proc/} $name"
    done
    true
}

list_files() {
    find /dev/shm "$scratch/cwd" -mindepth 1
    find "$TMPDIR" -mindepth 1 -path "$scratch" -prune -o -print
    tail -q -n +2 /proc/sysvipc/{shm,sem,msg}
}

# Without tcx an empty program array, which is type 3, stays until the next job.
list_held_bpf_objects() {
    local pid
    for pid in $(list_ranks); do
        sed -nE '/^map_type:\s*3$/,/^map_id/d; s/^(link|prog|map)_id:\s*/\1 /p' "/proc/$pid"/fdinfo/*
    done
}

list_surviving_bpf_objects() {
    "$build/tests/paths/bpf_objects" >"$scratch/existing" || fail "cannot list BPF objects"
    grep -Fxf "$scratch/held" "$scratch/existing" || true
}

start_job() {
    : >"$log"
    "${launch[@]}" "$sample_job" linger </dev/null >"$log" 2>&1 &
    launcher=$!
    eventually "the job did not start" list_missing_ranks
    [[ $path == reflex ]] || return 0
    list_held_bpf_objects >"$scratch/held"
    list_surviving_bpf_objects >"$scratch/found"
    [[ -s $scratch/found ]] || fail "no rank holds a BPF object"
}

expect_clean_end() {
    eventually "processes are left after $1" list_processes
    ! wait "$launcher" || fail "the job's status is 0 after $1"
    eventually "files are left after $1" list_files
    [[ $path != reflex ]] || eventually "BPF objects are left after $1" list_surviving_bpf_objects
}

start_job
kill -SEGV "$(list_ranks | tail -n 1)"
expect_clean_end "a rank's crash"

start_job
kill -KILL "$launcher"
expect_clean_end "kill -9 of the launcher"

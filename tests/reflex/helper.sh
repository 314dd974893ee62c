#!/bin/bash
# An ordinary user has the reflex through the helper, which is enabled only inside the test hosts'
# own mounts. The cases run one after another, since some fill a limit that all users share.
#
#   helper.sh BUILD_DIR [PATTERN]    runs the cases whose names match
set -euo pipefail
# shellcheck source=tests/paths/common.sh
. "$(dirname "$0")/../paths/common.sh"
enter_hosts "$0" "$@"
make_scratch
require_reflex testhosts hydra

# The build tree may be closed to that user, so all runs from a copy. Limits count across
# namespaces, so each set of hosts has users of its own.
user=$((3000000 + $(stat -Lc %i /run/netns/host0) % 100000 * 100))
as_user=(setpriv --reuid "$user" --regid "$user" --clear-groups env LD_LIBRARY_PATH="$scratch/lib")
sinew=$scratch/bin/sinew
mkdir "$scratch"/{bin,lib,jobs}
cp "$build/bin/sinew" "$scratch/bin"
cp -r "$build/libexec" "$scratch"
cp -P "$build"/lib/libsinew.so* "$scratch/lib"
cp "$sample_job" "$build"/tests/{udp/mixed,paths/heap,windows/windows_transfers} "$scratch/jobs"
chmod -R a+rX "$scratch"
cd "$scratch"

expect_logged() {
    grep -qE -- "$1" "$log" || fail "this lacks \"$1\":"$'\n'"$(cat "$log")"
}

# expect_failure PATTERN COMMAND...
expect_failure() {
    ! run_job "${@:2}" || fail "status 0 from ${*:2}"
    expect_logged "$1"
}

enable() {
    expect_success "$sinew" reflex enable --helper "$SINEW_REFLEX_HELPER" "$@"
}

# user_job RANKS_PER_HOST PROGRAM ARGUMENT...
user_job() {
    expect_success testhosts hydra -ppn "$1" "${as_user[@]}" "jobs/$2" "${@:3}"
}

await_usage() {
    local deadline=$((SECONDS + 30 * ${SLOWDOWN:-1}))
    until run_job "${as_user[@]}" "$sinew" reflex status && grep -q "$1" "$log"; do
        ((SECONDS < deadline)) || fail "the user never had $1: $(cat "$log")"
        sleep 0.02
    done
}

await_no_usage() {
    await_usage 'has 0 of [0-9]* programs and 0 of'
}

case_one_command_enables_and_one_disables() {
    unset SINEW_REFLEX_HELPER
    # shellcheck disable=SC2016 # The inner shell expands these.
    unshare --mount bash -ec 'mount -t tmpfs -o mode=755 tmpfs /usr/local
        "${@:2}" "$1" reflex status || "$1" reflex enable
        "${@:2}" "$1" reflex status
        testhosts hydra "${@:2}" jobs/sample_job exchange 10
        "$1" reflex disable
        find /usr/local -type f -printf "left: %p\n"' - "$sinew" "${as_user[@]}" >"$log" 2>&1 ||
        fail "$(cat "$log")"
    expect_logged 'unavailable: .*no helper /usr/local/libexec/sinew-reflex.*sinew reflex enable'
    expect_logged 'available through the helper: this user has'
    expect_paths 2 'shm=0 udp=1 .*reflex=on'
    ! grep '^left' "$log" || fail "disabling left a file"
}

case_jobs_are_served_and_keep_the_plain_send_path() {
    enable
    user_job 2 sample_job exchange 1000
    expect_paths 4 'shm=1 udp=2 .*reflex=on'
    for name in reflex_puts reflex_gets reflex_atomics; do
        expect_counter $name -ge 900
    done
    expect_counter frames_bypassed -eq 0
    user_job 1 windows_transfers
    expect_counter reflex_puts -gt 0
    await_no_usage
}

case_the_progress_thread_serves_memory_past_the_limit() {
    enable --memory 24M
    for program in heap windows_transfers; do
        await_no_usage
        user_job 1 $program
        expect_paths 2 'shm=0 udp=1 .*reflex=on'
        expect_counter host_frames -gt 0
    done
}

case_a_job_past_the_limit_of_programs_is_still_right() {
    enable --programs 1
    await_no_usage
    user_job 2 mixed 3 light
    expect_logged 'reflex=off .*limit of 1 programs'
}

list_filters() {
    tc -n host0 filter show dev eth0 ingress
    tc -n host1 filter show dev eth0 ingress
}

case_nothing_outlives_a_killed_job() {
    enable
    testhosts hydra "${as_user[@]}" jobs/sample_job linger >ready 2>&1 </dev/null &
    await_usage 'has 2 of'
    until (($(grep -c '^ready' ready) == 2)); do
        kill -0 $! || fail "the job has ended: $(cat ready)"
        sleep 0.02
    done
    ! grep -lx sinew-reflex /proc/[0-9]*/comm 2>/dev/null || fail "a helper runs beside the job"
    # shellcheck disable=SC2046 # One word for each rank.
    kill -KILL $(sed -n 's/^ready //p' ready) || true # The launcher may be quicker for one.
    ! wait $! || fail "the killed job's status is 0"
    user_job 1 sample_job exchange 1 # Without tcx, it takes a job to remove the filters.
    await_no_usage
}

case_without_tcx_the_helper_removes_the_filters() {
    enable
    expect_success testhosts hydra "$build/tests/reflex/without_tcx" "${as_user[@]}" \
        jobs/sample_job exchange 10
    expect_counter reflex_puts -gt 0
    [[ -z $(list_filters) ]] || fail "a filter is left: $(list_filters)"
    await_no_usage
}

case_another_version_gives_one_notice_and_the_thread() {
    cp -r bin libexec "$place"
    sed -Ei 's/(\x7fsinew.s helper\x00)./\19/' "$place/libexec/sinew/sinew-reflex"
    sinew=$place/bin/sinew enable
    user_job 2 sample_job exchange 10
    expect_paths 4 'shm=1 udp=2 .*reflex=off'
    (($(grep -c '^sinew: rank . on ' "$log") == 1)) || fail "not one notice:"$'\n'"$(cat "$log")"
    expect_logged '^sinew: rank 0 on host0: .*another version \(9.*sinew reflex enable'
    SINEW_REFLEX=on expect_failure 'SINEW_REFLEX=on, but .*another version' \
        testhosts hydra "${as_user[@]}" jobs/sample_job exchange 1
}

case_each_obstacle_is_named_and_jobs_still_run() {
    local status=("$sinew" reflex status)
    enable
    expect_failure no_new_privs setpriv --no-new-privs "${as_user[@]}" "${status[@]}"
    expect_failure 'bounding set' setpriv --bounding-set -bpf "${as_user[@]}" "${status[@]}"
    expect_failure 'its file has none' "${as_user[@]}" "${status[@]}" \
        --helper libexec/sinew/sinew-reflex
    expect_success testhosts hydra setpriv --no-new-privs "${as_user[@]}" jobs/sample_job exchange 10
    expect_paths 2 'shm=0 udp=1 .*reflex=off .*no_new_privs.*'
    mount --bind -o nosuid "$place" "$place"
    expect_failure nosuid "${as_user[@]}" "${status[@]}"
    expect_failure nosuid "$sinew" reflex enable --helper "$SINEW_REFLEX_HELPER"
    umount "$place"
}

case_a_user_with_too_few_capabilities_has_the_helper() {
    enable
    expect_success "${as_user[0]}" --{inh,ambient}-caps=+bpf,+net_admin "${as_user[@]:1}" \
        "$sinew" reflex status
    expect_logged 'through the helper'
}

case_the_environment_names_no_library() {
    enable
    echo broken >"$place/libc.so.6"
    local run=("${as_user[@]}" LD_LIBRARY_PATH="$place")
    expect_failure 'error while loading' "${run[@]}" libexec/sinew/sinew-reflex
    expect_failure "only Sinew's library runs" "${run[@]}" "$SINEW_REFLEX_HELPER"
}

case_a_group_and_limits_stay_when_enabled_again() {
    enable --group $((user + 1)) --memory 1G --programs 3
    enable
    expect_logged "group $((user + 1)). Each may attach 3 programs and pin 1024 MiB"
    expect_failure 'cannot run .*Permission denied' "${as_user[@]}" "$sinew" reflex status
    enable --group "$user"
    await_usage 'of 3 programs and [0-9]* of 1024 MiB'
}

case_a_helper_that_was_kept_open_loses_its_capabilities() {
    local verb kept
    for verb in enable disable; do
        enable
        exec {kept}<"$SINEW_REFLEX_HELPER"
        expect_success "${as_user[@]}" "$sinew" reflex status --helper /proc/self/fd/$kept
        expect_success "$sinew" reflex $verb --helper "$SINEW_REFLEX_HELPER"
        expect_failure 'its file has none' "${as_user[@]}" "$sinew" reflex status \
            --helper /proc/self/fd/$kept
    done
}

# As `setfacl -m u:USER:rwx` does.
let_user_write() {
    python3 -c 'import os, struct, sys
entries = [(1, 7, -1), (2, 7, int(sys.argv[2])), (4, 5, -1), (16, 7, -1), (32, 5, -1)]
os.setxattr(sys.argv[1], "system.posix_acl_access",
            struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries))' \
        "$1" "$user"
}

case_enabling_refuses_what_a_user_could_change() {
    local command=("$sinew" reflex enable --helper "$SINEW_REFLEX_HELPER")
    expect_failure 'only root' "${as_user[@]}" "${command[@]}"
    expect_failure 'takes a size' "${command[@]}" --memory lots
    expect_failure 'takes 1 to 48' "${command[@]}" --programs 49
    chown "$user" "$place"
    expect_failure "others than root can change $place" "${command[@]}"
    chown 0 "$place"
    if let_user_write "$place" 2>/dev/null; then # Not every file system has access lists.
        expect_failure "others than root can change $place" "${command[@]}"
        chmod g-w "$place"
    fi

    echo precious >"$SINEW_REFLEX_HELPER"
    expect_failure 'left alone' "${command[@]}"
    expect_failure 'left alone' "$sinew" reflex disable --helper "$SINEW_REFLEX_HELPER"
    [[ $(<"$SINEW_REFLEX_HELPER") == precious ]] || fail "another file was replaced"
    printf "\177sinew's helper\0%s\0%64s" 'as in the command' '' >"$SINEW_REFLEX_HELPER"
    expect_failure 'left alone' "$sinew" reflex disable --helper "$SINEW_REFLEX_HELPER"

    cp -r bin libexec "$place"
    cc -x c -o "$place/libexec/sinew/sinew-reflex" -Wl,-rpath,/home/lib - <<<'
        _Alignas(8) const char stamp[80] = "\177sinew\047s helper\0" "1+1";
        int main(void) { return 0; }'
    expect_failure 'without -rpath' "$place/bin/sinew" reflex enable --helper "$place/other"
}

case_guards() {
    enable --memory 24M --programs 2
    ip -n host0 link add bare type veth peer name bare_peer
    ! ip -n host0 tuntap add tunnel mode tun || ip -n host0 address add 10.77.8.1/24 dev tunnel
    ip -n host1 route add 10.77.9.9 via 10.77.0.1
    expect_success testhosts on 0 "$build/tests/reflex/guards" "$SINEW_REFLEX_HELPER" "$user"
}

for name in $(compgen -A function case_); do
    [[ $name =~ ${2-} ]] || continue
    place=$scratch/$name began=${EPOCHREALTIME//[.,]/}
    mkdir -m 755 "$place"
    SINEW_REFLEX_HELPER=$place/sinew-reflex
    ("$name")
    echo "ok $name ($(((${EPOCHREALTIME//[.,]/} - began) / 1000)) ms)"
done
[[ ${place-} ]] || fail "there is no case \"$2\""

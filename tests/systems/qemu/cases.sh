# shellcheck shell=bash
# What the scripts that run beside a guest share. Such a script sources this file, defines functions
# named case_*, and calls run_cases.
set -euo pipefail
# shellcheck source=tests/paths/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../paths/common.sh"
make_scratch
job_limit_seconds=${JOB_LIMIT:-300}
export SINEW_INTERFACE=10.77.1.0/24

# use_interface NAME: gives it, and no other, the guest's address on link 1.
use_interface() {
    # shellcheck disable=SC2016 # The guest's shell expands it.
    guest run sh -ec 'for other in offloaded plain; do
            ip address flush dev $other
            [ "$1" = bond ] || ip link set $other down
        done
        ip address add 10.77.1.100/24 dev "$1"
        ip link set "$1" up' sh "$1"
    testhosts on 0 ip neighbour flush dev eth1
}

# run_cases PATTERN
run_cases() {
    local name status cases=0 failures=0
    echo "The guest runs Linux $(guest run uname -r)."
    for name in $(compgen -A function case_ | grep -E -- "$1"); do
        SECONDS=0 cases=$((cases + 1))
        # In a condition, the shell would ignore errors inside the function.
        set +e
        (
            set -e
            "$name"
        )
        status=$?
        set -e
        if ((status == 0)); then
            echo "ok ${name#case_} ($SECONDS s)"
        else
            echo "FAILED ${name#case_}"
            failures=$((failures + 1))
        fi
    done
    ((cases > 0)) || fail "there is no case \"$1\""
    ! grep -A 30 -E 'WARNING:|BUG:|Oops' "$GUEST"/console? || fail "the guest's kernel complained"
    ((failures == 0))
}

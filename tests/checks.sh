# shellcheck shell=bash
# What script tests share. A script sources this file, defines functions named test_*, and calls
# run_tests. Each runs in an empty directory, with the build's tools first on PATH.
set -euo pipefail
export LC_ALL=C

build=$(realpath "${1:?Usage: $0 BUILD_DIR}")
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
export build root PATH=$build/bin:$PATH

fail() {
    echo "$*" >&2
    tail -n 20 out err >&2 2>/dev/null
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

# expect STATUS COMMAND...: runs the command, leaving what it prints in the files out and err.
expect() {
    local wanted=$1 status=0
    shift
    timeout -k 5 60 "$@" >out 2>err || status=$?
    ((status == wanted)) || fail "status $status instead of $wanted from: $*"
}

# holds FILE TEXT
holds() {
    grep -qF -- "$2" "$1" || fail "$1 lacks: $2"
}

# lacks FILE TEXT
lacks() {
    ! grep -qF -- "$2" "$1" || fail "$1 has: $2"
}

# equal ACTUAL EXPECTED
equal() {
    [[ $1 == "$2" ]] || fail "got '$1' instead of '$2'"
}

# eventually COMMAND...: waits for the command to succeed.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never came true: $*"
        sleep 0.02
    done
}

run_tests() {
    local name status failures=0
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    for name in $(compgen -A function test_); do
        mkdir "$scratch/$name"
        # In a condition, the shell would ignore errors inside the function.
        set +e
        (
            set -e
            cd "$scratch/$name"
            "$name"
        )
        status=$?
        set -e
        if ((status == 0)); then
            echo "ok $name"
        else
            echo "FAILED $name"
            failures=$((failures + 1))
        fi
    done
    ((failures == 0))
}

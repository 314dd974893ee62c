# shellcheck shell=bash
# What the front end's script tests share. They are given the build directory.
set -euo pipefail

build=$(realpath "$1")
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
output=$scratch/output

fail() {
    echo "FAIL: $*" >&2
    [[ ! -s $output ]] || cat "$output" >&2
    exit 1
}

# compile NAME: builds NAME.c, from beside this file, as $scratch/NAME.
compile() {
    "$build/bin/oshcc" -Wall -Wextra -Werror -pthread "$here/$1.c" -o "$scratch/$1"
}

# expect STATUS RANKS NAME [ARGUMENT...]: runs a compiled program, with its output in $output.
expect() {
    local wanted=$1 ranks=$2 name=$3 status=0
    shift 3
    timeout 20 "$build/bin/sinew" run -n "$ranks" "$scratch/$name" "$@" >"$output" 2>&1 || status=$?
    ((status == wanted)) || fail "$name $*: the status is $status, not $wanted"
}

# expect_lines COUNT PATTERN: that many lines of the last output match.
expect_lines() {
    [[ $(grep -cE -- "$2" "$output") == "$1" ]] || fail "$1 lines should match '$2'"
}

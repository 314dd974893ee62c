#!/bin/bash
# Only MPICH's extensions are refused as unsupported; no call of the standard is.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# Prints the functions of the library that refuse to work.
refusers() {
    objdump -d --no-show-raw-insn "$build/lib/libsinew.so" |
        awk '/>:$/ { name = $2; next } /<raise_unsupported>$/ { print name }' | tr -d '<>:' | sort -u
}

test_only_extensions_are_unsupported() {
    refusers >names
    grep -q MPIX_Comm_revoke names || fail "the search did not find an unsupported extension"
    equal "$(grep -vE '^P?MPI[XI]_' names)" ""
}

run_tests

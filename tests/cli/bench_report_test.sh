#!/bin/bash
# Stored results open in every later release, and bad ones are refused by name.
# Labels: sanitize
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# Never change this file: it stands for the results that users have kept.
stored=$root/tests/cli/bench_result_1.json

test_a_result_of_version_1_opens() {
    expect 0 sinew bench report "$stored" -o page.html
    holds page.html '"version":"Open MPI v4.1.4"'
    echo precious >page.html
    expect 1 sinew bench report -o page.html "$stored"
    holds err "page.html exists"
    equal "$(<page.html)" precious
    sed 's/$/\r/; s/"format"/"added_later": 1, &/' "$stored" >edited.json
    expect 0 sinew bench report "$stored" edited.json -o page.html --force
    holds page.html '"file":"edited.json"'
}

test_a_result_is_not_replaced_by_its_own_report() {
    cp "$stored" mine.json
    expect 1 sinew bench report mine.json -o ./mine.json --force
    cmp mine.json "$stored"
}

test_bad_files_are_named_and_nothing_is_written() {
    local edit text
    while IFS='|' read -r edit text; do
        sed "$edit" "$stored" >bad.json
        expect 1 sinew bench report "$stored" bad.json -o page.html
        holds err "bad.json $text"
    done <<'CASES'
d|is empty
$d|is truncated
1s/^/Dear /|is not a sinew-bench file
s/sinew-bench/other/|is not a sinew-bench file: its format is "other"
s/"version": *1/"version": 2/|is from a newer Sinew
s/"libraries"/"books"/|is damaged: it has no libraries
s/"p90"/"p91"/|is damaged: entry 1 of "curve" lacks a proper "p90"
s/"poll_seconds"/&: "fast", "was"/|is damaged: "poll_seconds" is not a number
s/"hosts"/"guests"/|is damaged: it does not say where
s/"links"/"chains"/|is damaged: its map of pairs is incomplete
s/"to": *2/"to": 3/|is damaged: its map of pairs names a host
CASES
    expect 1 sinew bench report absent.json -o page.html
    holds err "cannot read absent.json"
    expect 2 sinew bench report "$stored"
    holds err "-o FILE"
    equal "$(ls -A)" $'bad.json\nerr\nout'
}

run_tests

#!/bin/bash
# Shows that the simulator catches faults. Each is planted in a copy of one file of src/wire, which
# is linked ahead of the engine. The failure must be of the right kind, and must replay.
# Usage: planted_faults.sh COMPILER LINK_ARGUMENT...
set -euo pipefail
compiler=$1
link_arguments=("${@:2}")
sources=$(realpath "$(dirname "$0")/../../src")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "$name: $1" >&2
    exit 1
}

# plant NAME SCENARIO EXPECTED_FAILURE FILE ORIGINAL REPLACEMENT
plant() {
    local name=$1 scenario=$2 expected=$3 file=$4 original=$5 replacement=$6 text report
    text=$(<"$sources/wire/$file")
    [[ $text == *"$original"* ]] || fail "$file no longer holds '$original'; plant it another way"
    printf '%s\n' "${text/"$original"/"$replacement"}" >"$work/$file"
    "$compiler" -std=gnu11 -D_GNU_SOURCE -I"$sources" -o "$work/simulator" "$work/$file" \
        "${link_arguments[@]}"

    ! report=$("$work/simulator" "$scenario" --count 100 2>&1 >/dev/null) || fail "not caught"
    [[ $report =~ ^FAILED:\ ($expected) ]] || fail "caught for another reason: $report"
    [[ $("$work/simulator" "$scenario" --seed "${report##* }" 2>&1 >/dev/null) == "$report" ]] ||
        fail "does not replay: $report"
    echo "$name: seed ${report##* }: ${report%%$'\n'*}"
}

wrong='exactly once|order|data|completion'
plant "A repeated fetch is applied again" random "$wrong" receive.c \
    'survey->reply_bytes, APPLY_AGAIN)' 'survey->reply_bytes, APPLY_ALL)'
plant "A saved reply is not kept" random "exactly once" apply.c \
    'intake_save_reply(intake, operation, earlier);' \
    'for (int i = 0; i < WIRE_REPLY_SLOTS; i++) intake->saved_replies[i] = earlier;'
plant "The ordered flag is ignored" random "$wrong" receive.c \
    'header->control & CONTROL_ORDERED ||' ''
plant "An ordered stream does not wait" random "$wrong" submit.c \
    'stream->ordered = ordered;' ''
plant "A lost frame is never resent" random progress acknowledge.c \
    'report->flow->lost_frames++;' ''
plant "Sequence numbers do not wrap" random "progress|$wrong" receive.c \
    'if (distance < 0 ||' 'if (header->sequence < arrival->next ||'
plant "Held frames leak" random memory receive.c \
    'pool_give(&arrival->wire->packets, held);' ''
plant "A relay ends before its last input" relays "$wrong" relay.c \
    'relay->inputs_seen != (1U << cell->program.input_count) - 1' 'false'

#!/bin/bash
# A mistake in a call ends the job, with a message that names the rank, the call and the cause.
source "$(dirname "$0")/common.sh"

compile misuse
expect 0 2 misuse no_mistake
"$scratch/misuse" >"$scratch/mistakes"
[[ -s $scratch/mistakes ]] || fail "no mistakes are listed"
while read -r name message; do
    expect 1 2 misuse "$name" </dev/null
    grep -qE "^sinew: rank [01] on [^ ]+: $message" "$output" || fail "$name should say '$message'"
done <"$scratch/mistakes"

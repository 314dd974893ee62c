#!/bin/bash
# Runs every job of the suite over libfabric: OpenSHMEM, windows, shared memory, MPI, the
# collectives and Fortran.
#
#   ofi.sh BUILD_DIR [PROVIDER...]    tcp;ofi_rxm and shm by default
set -euo pipefail
# shellcheck source=tests/paths/common.sh
. "$(dirname "$0")/../paths/common.sh"
providers=("${@:2}")
((${#providers[@]})) || providers=('tcp;ofi_rxm' shm)
[[ -e $build/tests/ofi/ofi_memory ]] || { echo "Sinew was built without the ofi path" && exit 77; }
enter_hosts --hosts 3 "$0" "$@"
make_scratch
job_limit_seconds=120

# Prints the words of each job that the suite runs with SINEW_TRANSPORT=udp. The test of
# MPI's tools sets that itself.
list_udp_jobs() {
    (cd "$build" && ctest --show-only=json-v1 -R '^(mpi|coll)/.*_udp_' -E '^mpi/tools_') | python3 -c '
import json, shlex, sys
for test in json.load(sys.stdin)["tests"]:
    print(shlex.join(test["command"]))'
}

# attempt NAME COMMAND...
attempt() {
    local began=$SECONDS
    if ("${@:2}") >"$scratch/output" 2>&1; then
        echo "ok $1 over $FI_PROVIDER ($((SECONDS - began)) s)"
    else
        echo "FAILED $1 over $FI_PROVIDER" | tee -a "$scratch/failures"
        cat "$scratch/output"
    fi
}

run_on_one_host() {
    expect_success testhosts on 0 "$@"
    grep -qF " provider=$FI_PROVIDER " "$log" || fail "it took another path:"$'\n'"$(cat "$log")"
}

mapfile -t udp_jobs < <(list_udp_jobs)
((${#udp_jobs[@]})) || fail "ctest lists no jobs"
programs=("$build"/tests/ofi/ofi_memory "$build"/tests/windows/windows_*
    "$build"/tests/dsm/dsm_{random_programs,calls,buffers})
for source in "$root"/tests/programs/*.c; do
    programs+=("$build/tests/paths/$(basename "$source" .c)")
done

export SINEW_TRANSPORT=ofi FI_PROVIDER
for FI_PROVIDER in "${providers[@]}"; do
    for program in "${programs[@]}"; do
        attempt "${program#"$build"/tests/}" "$root/tests/paths/suite.sh" "$build" ofi 3 0 "$program"
    done
    attempt dsm/dsm_caching "$root/tests/paths/suite.sh" "$build" ofi 2 0 "$build/tests/dsm/dsm_caching"
    for job in "${udp_jobs[@]}"; do
        eval "words=($job)"
        # shellcheck disable=SC2154
        attempt "${job##*/} (${words[3]} ranks)" run_on_one_host "${words[@]}"
    done
    for script in fortran/programs mpi/connections; do
        attempt $script env -u SINEW_STATS testhosts on 0 "$root/tests/${script}_test.sh" "$build"
    done
done
[[ ! -e $scratch/failures ]] || fail "these did:"$'\n'"$(cat "$scratch/failures")"

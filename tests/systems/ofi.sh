#!/bin/bash
# Runs the suite's jobs over libfabric: OpenSHMEM, windows, shared memory, MPI, the collectives,
# Fortran, the examples, and the ways in which jobs end.
#
#   ofi.sh BUILD_DIR [PROVIDER [PATTERN]]    by default all of them, over tcp;ofi_rxm and then shm
set -euo pipefail
# shellcheck source=tests/paths/common.sh
. "$(dirname "$0")/../paths/common.sh"
providers=('tcp;ofi_rxm' shm) chosen=${3-} attempts=0
(($# < 2)) || providers=("$2")
[[ -e $build/tests/ofi/ofi_memory ]] || { echo "Sinew was built without the ofi path" && exit 77; }
enter_hosts --hosts 3 "$0" "$@"
make_scratch
job_limit_seconds=180

# These take the path from SINEW_TRANSPORT, or from NETWORK_PATH where they would choose UDP.
scripts=(cli/mixing core/hang dsm/tools fortran/{prebuilt,programs,scalapack}
    mpi/{connections,endings} shmem/{endings,environment})

# list_tests PATTERN: prints each one's name and command. That of MPI's tools chooses UDP itself.
list_tests() {
    (cd "$build" && ctest --show-only=json-v1 -R "$1" -E '^mpi/tools_') | python3 -c '
import json, shlex, sys
for test in json.load(sys.stdin)["tests"]:
    facts = {fact["name"]: fact["value"] for fact in test["properties"]}
    variables = [word for word in facts.get("ENVIRONMENT", []) if "SINEW_TRANSPORT" not in word]
    words = ["env", "-C", facts["WORKING_DIRECTORY"], *variables, *test["command"]]
    print(test["name"].replace("_udp", ""), shlex.join(words))'
}

# attempt NAME COMMAND...
attempt() {
    [[ $1 =~ $chosen ]] || return 0
    local began=$SECONDS status=0
    attempts=$((attempts + 1))
    ("${@:2}") >"$scratch/output" 2>&1 || status=$?
    case $status in
    0) echo "ok $1 over $FI_PROVIDER ($((SECONDS - began)) s)" ;;
    77) echo "skipped $1: $(tail -n 1 "$scratch/output")" ;;
    *) echo "FAILED $1 over $FI_PROVIDER" | tee -a "$scratch/failures" && cat "$scratch/output" ;;
    esac
}

run_job_on_one_host() {
    expect_success testhosts on 0 bash -c "$1"
    grep -qF " provider=$FI_PROVIDER" "$log" || fail "it took another path:"$'\n'"$(cat "$log")"
}

# A script reads what its jobs print, so they print no statistics.
run_script() {
    timeout --kill-after=5 $job_limit_seconds env -u SINEW_STATS testhosts on 0 "$@" </dev/null
}

mapfile -t jobs < <(list_tests '^(mpi|coll)/.*_(udp_[0-9]|standard_abi$)|^chess/table_udp')
mapfile -t dialogues < <(list_tests '^chess/(rules|dialogue|search)_udp')
((${#jobs[@]} && ${#dialogues[@]})) || fail "ctest lists no jobs"
programs=("$build"/tests/ofi/ofi_memory "$build"/tests/windows/windows_*
    "$build"/tests/dsm/dsm_{random_programs,calls,buffers})
for source in "$root"/tests/programs/*.c; do
    programs+=("$build/tests/paths/$(basename "$source" .c)")
done

export SINEW_TRANSPORT=ofi NETWORK_PATH=ofi FI_PROVIDER
on_hosts=("$root/tests/paths/suite.sh" "$build" ofi)
for FI_PROVIDER in "${providers[@]}"; do
    for program in "${programs[@]}"; do
        attempt "${program#"$build"/tests/}" "${on_hosts[@]}" 3 0 "$program"
    done
    attempt dsm/dsm_caching "${on_hosts[@]}" 2 0 "$build/tests/dsm/dsm_caching"
    for job in "${jobs[@]}"; do
        attempt "${job%% *}" run_job_on_one_host "${job#* }"
    done
    for dialogue in "${dialogues[@]}"; do
        attempt "${dialogue%% *}" run_script env -u TESTHOSTS bash -c "${dialogue#* }"
    done
    for script in "${scripts[@]}"; do
        attempt "$script" run_script "$root/tests/${script}_test.sh" "$build"
    done
done
((attempts > 0)) || fail "there is no test \"$chosen\""
[[ ! -e $scratch/failures ]] || fail "these did:"$'\n'"$(cat "$scratch/failures")"

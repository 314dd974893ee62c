#!/bin/bash
# `sinew bench` on one host: its results, its refusals, and what it leaves behind.
# Labels: sanitize
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# A peer whose compiler runs the shell commands $1.
pretend_mpich() {
    mkdir peer scratch
    printf '#!/bin/sh\n%s\n' "$1" | tee peer/mpichversion >peer/mpicc
    chmod +x peer/*
    export PATH=$PWD/peer:$PATH TMPDIR=$PWD/scratch
}

is_empty() {
    [[ -z $(ls -A "$1") ]]
}

has_ended() {
    [[ $(ps -o state= -p "$1") != [RSD] ]]
}

test_a_moved_tree_measures_everything_though_a_peer_fails() {
    expect 0 cmake --install "$build" --prefix "$PWD/first"
    mv first "moved tree"
    pretend_mpich 'echo "no licence" >&2; exit 3'
    expect 1 "moved tree/bin/sinew" bench --quick --out new/results -n 3 --bind-to none \
        --report-bindings --peer MPICH
    holds err "rank 2 runs on CPUs"
    holds err "] Sinew: overlap"
    holds err "MPICH failed at latency and bandwidth"
    holds err "status 3: no licence"
    lacks err "Sinew failed"
    holds out "Half-bandwidth message size"
    holds new/results/report.html "no licence"
    is_empty scratch || fail "the scratch directory was left"
    expect 0 python3 - new/results/result.json "$root/tests/cli/bench_result_1.json" <<'CHECK'
import json, sys
result, stored = (json.load(open(path)) for path in sys.argv[1:])
sinew, mpich = result["libraries"]
assert set(stored["libraries"][0]) <= set(sinew), "a member of version 1 has gone"
assert set(stored["measured"]) <= set(result["measured"])
assert result["measured"]["ranks"] == 3 and "pairs" not in result
assert "shm=1" in sinew["path"] and "curve" not in mpich
assert [size["bytes"] for size in sinew["curve"]][:7] == [0, 1, 2, 3, 4, 7, 8]
assert all(0 < each["p10"] <= each["median"] <= each["p90"] <= each["p99"] for each in sinew["curve"])
shmem = [part for part in sinew["exports"] if part["standard"].startswith("OpenSHMEM")]
assert sum(part["exported"] for part in shmem) == sum(part["functions"] for part in shmem) == 1788
CHECK
    expect 0 sinew bench report new/results "$root/tests/cli/bench_result_1.json" -o both.html
}

test_bad_command_lines_name_the_fault() {
    local arguments text
    while IFS='|' read -r arguments text; do
        # shellcheck disable=SC2086 # They are several words.
        expect 2 sinew bench $arguments
        holds err "$text"
    done <<'CASES'
--quick|sinew bench --out DIR
--out|--out needs a value
--out d --fast|--fast is not an option; `sinew bench --help`
--out d extra|"extra"
--out d -n 1|from 2 to 1024
--out d --peer mpich,intel|"intel"; it takes mpich or openmpi
--out d --only rate,speed|"speed"; it takes any of curve
--out d --bind-to rack|--bind-to is "rack"
CASES
    expect 2 sinew bench --out d --only 'rate costs'
    holds err '"rate costs"; it takes any of'
    expect 2 sinew run -n 2 sinew bench --out d -n 2
    holds err "-n does not apply under a launcher"
    expect 1 sinew run -n 1 sinew bench --out d
    holds err "was started with 1"
    expect 1 env PATH="$build/bin" sinew bench --out d --peer 'Open MPI'
    holds err "the mpicc of Open MPI is not on PATH"
    expect 1 env SINEW_REFLEX=perhaps sinew bench --out d
    holds err "perhaps"
    lacks err "] Sinew"
}

test_results_are_not_overwritten_unasked() {
    local file
    for file in result.json report.html; do
        mkdir -p "$file.d"
        echo precious >"$file.d/$file"
        expect 1 sinew bench --out "$file.d"
        holds err "$file exists; --force replaces it"
        expect 1 sinew run -n 2 sinew bench --out "$file.d"
        lacks err "] Sinew"
        equal "$(cat "$file.d"/*)" precious
    done
    expect 1 sinew bench --out result.json.d/result.json/inside
    holds err "result.json.d/result.json is not a directory"
}

# The copy's program for the curve never ends.
test_a_killed_survey_leaves_no_process_and_no_file() {
    mkdir -p tree/bin tree/lib/sinew/bench
    cp "$build/bin/sinew" tree/bin
    # shellcheck disable=SC2016 # The script expands them.
    printf '#!/bin/sh\necho $$ $PPID >pids$PMI_RANK\nexec sleep 100\n' >tree/lib/sinew/bench/mpi-link
    chmod +x tree/lib/sinew/bench/mpi-link
    pretend_mpich true
    tree/bin/sinew bench --out results --peer mpich >out 2>err &
    eventually test -s pids0 -a -s pids1
    ! is_empty scratch || fail "there is no scratch directory"
    kill -KILL "$(cut -d ' ' -f 2 pids0)"
    ! wait $! || fail "it succeeded"
    for process in $(<pids0) $(<pids1); do
        eventually has_ended "$process"
    done
    eventually is_empty scratch
    is_empty results || fail "something was written"
}

run_tests

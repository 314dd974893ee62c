# shellcheck shell=bash
# What the tests of other projects' launchers share. They run inside a set of two test hosts, whose
# `ps` shows only the set's own processes.
: "${build:?source checks.sh first}"
launched=$build/tests/launched

# libpmix frees little of what it allocates.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0

has_pmix() {
    ! grep -q "built without PMIx" "$build/lib/libsinew.so"
}

no_rank_is_left() {
    ! pgrep --runstates R,S,D --exact launched >/dev/null
}

# expect_either STATUS|STATUS COMMAND...: as `expect`.
expect_either() {
    local status=0
    timeout -k 5 60 "${@:2}" >out 2>err || status=$?
    [[ $status =~ ^($1)$ ]] || fail "status $status instead of $1 from: ${*:2}"
}

# placed HOST...: the output names one rank on each of these, in this order.
placed() {
    local rank=0 host
    equal "$(grep -c " of $# on " out)" $#
    for host; do
        holds out "$((rank++)) of $# on $host,"
    done
}

# make_other_release: a copy of the library, in `other`, that calls itself $other_release.
make_other_release() {
    release=$(grep -aoE -m 1 '[0-9]+(\.[0-9]+){2}\+[0-9a-f]{8}' "$build/lib/libsinew.so")
    other_release=9${release:1}
    mkdir other
    sed "s/${release//./\\.}/$other_release/" "$build/lib/libsinew.so" \
        >"other/$(readlink "$build/lib/libsinew.so")"
}

# releases_are_told_apart STATUSES LAUNCHER...: for three ranks, of which the last is on host1.
releases_are_told_apart() {
    make_other_release
    # shellcheck disable=SC2016 # Each rank's shell expands these.
    expect_either "$@" sh -c '[ "$(hostname)" = host0 ] || export LD_LIBRARY_PATH=$1; exec "$0"' \
        "$launched" "$PWD/other"
    holds err "rank 0 on host0: MPI_Init: this rank runs Sinew $release, but rank 2 on host1 runs \
Sinew $other_release"
    eventually no_rank_is_left
}

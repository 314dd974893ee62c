#!/bin/bash
# A layer includes only those below it.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# Layers of equal height do not include each other.
declare -A height=(
    [base]=0 [boot]=1 [wire]=2 [reflex]=3 [shm]=4 [udp]=4 [ofi]=4 [core]=5 [coll]=6
    [shmem]=7 [mpi]=7 [dsm]=7 [cli]=8
)

# Prints each include in the tree $1 that does not point down.
find_violations() (
    cd "$1"
    for layer in */; do
        [[ -v height[${layer%/}] ]] || echo "$layer is not a known layer"
    done
    grep -rE '^\s*#\s*include\s*["<][^/]+/' -- */ | while IFS=: read -r file line; do
        from=${file%%/*}
        to=${line#*[\"<]}
        to=${to%%/*}
        if [[ $to == .. ]] ||
            [[ -v height[$to] && $to != "$from" && ${height[$to]} -ge ${height[$from]:-0} ]]; then
            echo "$file: $line"
        fi
    done
)

test_the_source_keeps_its_layers() {
    find_violations "$root/src" >out
    equal "$(<out)" ""
}

test_includes_that_point_up_or_across_are_found() {
    mkdir udp other
    printf '#include %s\n' '"core/a.h"' '<shm/a.h>' '"../core/a.h"' '"wire/a.h"' '"udp/a.h"' \
        '<sys/a.h>' >udp/a.c
    equal "$(find_violations .)" 'other/ is not a known layer
udp/a.c: #include "core/a.h"
udp/a.c: #include <shm/a.h>
udp/a.c: #include "../core/a.h"'
}

run_tests

#!/bin/bash
# The library exports the standard's functions and nothing internal, a tool can replace them, and the
# headers compile cleanly in every dialect.
source "$(dirname "$0")/common.sh"

functions_in_standard=1788
old_atomics='(u[a-z0-9]+|int32|int64|size|ptrdiff)_(fetch|set|swap|cswap|finc|inc|fadd|add)$'
short_sets='u?short_(wait_until|test)_(all|any|some)'
beyond_standard="^pshmem_($old_atomics|$short_sets)"
strict=(-Wall -Wextra -pedantic -Werror)

nm --dynamic --defined-only "$build/lib/libsinew.so" |
    grep -vE 'MPI|sinew_dsm_' >"$scratch/symbols"
awk '$2 == "W" { print "p" $3 }' "$scratch/symbols" | sort >"$scratch/replaceable"
awk '$2 != "W" { print $3 }' "$scratch/symbols" | sort >"$scratch/others"
diff "$scratch/replaceable" "$scratch/others" || fail "each export needs its profiling twin"
count=$(grep -cvE "$beyond_standard" "$scratch/replaceable")
((count == functions_in_standard)) || fail "$count standard functions are exported"

cc -std=c99 -E -P "$build/include/pshmem.h" | grep -oE '\bp(sh|start_pes|_my_pe|_num_pes)\w*' |
    sort >"$scratch/declared"
diff "$scratch/declared" "$scratch/others" || fail "the headers and the library disagree"

for dialect in c99 c11 c++11 c++20; do
    language=${dialect%??} wrapper=oshcc
    [[ $language == c ]] || wrapper=oshc++
    options=("${strict[@]}" -std="$dialect" -x "$language" "$here/profiled.c")
    "$build/bin/$wrapper" "${options[@]}" -o "$scratch/profiled"
    expect 0 2 profiled
    if command -v clang >/dev/null; then
        clang -fsyntax-only -I"$build/include" "${options[@]}"
    fi
done

"$build/bin/oshc++" "${strict[@]}" -x c++ "$here/../programs/generics.c" -o "$scratch/overloads"
expect 0 2 overloads

#!/bin/bash
# Ranks of different releases name each other, and end.
# Labels: sanitize
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
# shellcheck source=../boot/launchers.sh
source "$root/tests/boot/launchers.sh"
command -v mpiexec.hydra >/dev/null || skip "mpiexec.hydra is not installed"
[[ -n ${TESTHOSTS-} ]] || exec "$root/scripts/testhosts" "$0" "$@"

test_another_release_is_named_with_its_host() {
    releases_are_told_apart 1 testhosts hydra -n 3 -ppn 2
}

# This is all that a later release has to do, and may never change.
test_the_first_exchange_keeps_its_form() {
    cat >later <<'END'
ask() { echo "$1" >&"$PMI_FD" && read -r reply <&"$PMI_FD"; }
ask "cmd=init pmi_version=1 pmi_subversion=1"
ask cmd=get_my_kvsname
job=${reply#*kvsname=}
record=$(printf '\0\0\0\x0e7.1\0far\0a card' | od -An -tx1 | tr -d ' \n')
ask "cmd=put kvsname=${job%% *} key=sinew-0-1-0 value=$record"
ask cmd=barrier_in
sleep 100
END
    # shellcheck disable=SC2016 # Each rank's shell expands these.
    expect 1 sinew run -n 2 sh -c '[ $PMI_RANK = 0 ] || exec bash later; exec "$0"' "$launched"
    holds err "but rank 1 on far runs Sinew 7.1;"
}

test_the_name_follows_the_formats() {
    name() {
        cmake -DOUTPUT=name.c -DVERSION=1.2.3 "-DSOURCES=a;b" -DDIGITS=8 \
            "-DTEMPLATE=$root/src/boot/release.c.in" -P "$root/src/base/digest.cmake"
        grep -oE '1\.2\.3\+[0-9a-f]{8}' name.c
    }
    echo same | tee a >b
    before=$(name)
    equal "$(name)" "$before"
    echo changed >b
    [[ $(name) != "$before" ]] || fail "a changed format kept the name $before"
}

run_tests

#!/bin/bash
# The command lines of `sinew`, and what a rank inherits.
# Labels: sanitize
# shellcheck disable=SC2016 # The ranks' shells expand what is quoted.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

test_every_name_and_spelling_starts_ranks() {
    for command in "sinew run -n 3" "sinew run -n3" "oshrun -np 3" "mpiexec --np=3 --" \
        "mpirun --oversubscribe --allow-run-as-root -n 3"; do
        read -ra words <<<"$command"
        expect 0 "${words[@]}" printenv PMI_RANK
        equal "$(sort out | xargs)" "0 1 2"
    done
}

test_abbreviations_keep_their_meaning_beside_newer_options() {
    expect 0 sinew run --bind core -b=none -r -a -u 3 --us=3 -ov --ow echo ran
    equal "$(<out)" ran
    holds err "runs on CPUs"
    for flag in -v --ver; do
        expect 0 sinew run $flag
        equal "$(<out)" "$(sinew --version)"
    done
    expect 0 sinew bench -h
    expect 2 sinew bench -o results -p moon
    holds err '"moon"'
    expect 2 sinew run -o true
}

test_f_still_forces_a_profile() {
    echo localhost:2 >hosts
    printf '#!/bin/sh\necho ran\n' >script
    chmod +x hosts script
    touch profile
    expect 1 sinew run -p profile true
    for words in "-p profile -f ./script" "-f --pro profile ./script" "-p profile -f -n 1 ./script" \
        "-p profile -f echo ran" "-p profile -f /bin/echo ran" "-p profile -f hosts -n 1 -fo ./script"; do
        read -ra words <<<"$words"
        expect 0 sinew run "${words[@]}"
        equal "$(<out)" ran
    done
}

test_arguments_arrive_as_typed() {
    expect 0 sinew run printf '[%s]' -n "two words" '$HOME;*' "" --help
    equal "$(<out)" '[-n][two words][$HOME;*][][--help]'
}

test_help_and_version() {
    expect 0 sinew --help
    holds out settings
    expect 0 oshrun --help
    holds out "--bind-to UNIT"
    expect 0 sinew run --version
    equal "$(<out)" "$(sinew --version)"
    holds out "Sinew "
}

test_bad_command_lines_name_the_fault() {
    for count in 0 -1 65537 2x "" 99999999999999999999; do
        expect 2 sinew run -n "$count" true
        holds err "-n is \"$count\"; it takes a number of ranks from 1 to 65536"
    done
    expect 2 sinew run -n 4097 true
    holds err "more ranks than the limit of 4096 for one host"
    while IFS=: read -r command cause; do
        read -ra words <<<"$command"
        expect 2 sinew "${words[@]}"
        holds err "$cause"
    done <<'CASES'
:Usage
walk:"walk" is not a command
run -n:-n needs a value
run -n 2:no program to run
run --moons 2 true:--moons is not an option
run -z true:-z is not an option
run -nolocal true:-nolocal is not an option
run -genv A:-genv needs a name and a value
run -x =1 true:is not the name of a variable
run -ppn 0 true:--ppn is "0"
run --map-by moon true:--map-by is "moon"
run --stdin 1 true:--stdin is "1"
run --timeout soon true:--timeout is "soon"
run --force true:--force is only for --profile
run --bind-to moon true:--bind-to is "moon"
exec:no program to run
exec -n 2 true:-n is not an option
settings all:takes no argument
CASES
}

test_a_program_that_cannot_run_is_reported_once() {
    expect 127 sinew run -n 4 absent
    equal "$(<err)" "sinew: cannot run absent: No such file or directory"
    echo "echo found" >local_program
    expect 126 sinew run -n 4 ./local_program
    holds err "Permission denied"
    chmod +x local_program
    expect 0 sinew run local_program
    holds out found
}

test_the_working_directory_is_searched_after_a_path_that_refuses() {
    mkdir bin
    touch bin/local_program
    PATH=$PWD/bin:$PATH expect 126 sinew run local_program
    echo "echo found" >local_program
    chmod +x local_program
    PATH=$PWD/bin:$PATH expect 0 sinew run local_program
    holds out found
}

test_a_time_limit_ends_the_job() {
    MPIEXEC_TIMEOUT=1 expect 124 mpiexec -n 2 sleep 100
    holds err MPIEXEC_TIMEOUT
    MPIEXEC_TIMEOUT=2147483647 expect 0 mpiexec sleep 0.1
    MPIEXEC_TIMEOUT=soon expect 2 mpiexec true
    holds err 'MPIEXEC_TIMEOUT is "soon"'
}

test_ranks_inherit_limits_signals_and_descriptors() {
    local show='ulimit -Sn; grep ^SigBlk /proc/self/status; ls /proc/self/fd | wc -l; echo x >&3'
    ulimit -Sn 64
    expect 0 bash -c "exec {PMI_FD}</dev/null; $show" 3>alone
    mv out expected
    expect 0 sinew run -n 40 bash -c "((PMI_FD < 64)) && $show" 3>passed
    equal "$(sort -u out)" "$(sort expected)"
    equal "$(wc -l <passed)" 40
}

test_a_script_may_redirect_the_descriptors_that_shells_reserve_for_it() {
    expect 0 sinew run -n 2 bash -c 'exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-; test -S /dev/fd/$PMI_FD'
}

test_a_job_too_large_for_the_file_limit_is_refused() {
    ulimit -n 100
    expect 1 sinew run -n 50 true
    holds err "50 ranks need 182 open files"
}

test_the_manual_lists_the_settings_as_they_are() {
    expect 0 sinew settings
    diff <(sed -n '/^| Setting |/,/^$/{/./p}' "$root/docs/settings.md") out ||
        fail "docs/settings.md must hold the output of \`sinew settings\`"
}

run_tests

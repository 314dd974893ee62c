#!/bin/bash
# Command lines that were written for Hydra or for Open MPI, on one host.
# Labels: sanitize
# shellcheck disable=SC2016 # The ranks' shells expand what is quoted.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
launched=$build/tests/launched

sorted() {
    sort "$1" | paste -sd '|'
}

test_several_programs_form_one_job() {
    expect 0 mpiexec -usize 9 -n 1 "$launched" : -np 2 "$launched"
    equal "$(sed 's/ on .*, program//' out | sorted -)" \
        "0 of 3 0, universe 9|1 of 3 1, universe 9|2 of 3 1, universe 9"
}

test_a_colon_is_an_argument_after_two_dashes() {
    expect 0 mpiexec echo a : -- printf '[%s]' : -n 2 '' :
    equal "$(sorted out)" "[:][-n][2][][:]|a"
    expect 0 mpiexec -genv A -- echo a : echo b
    equal "$(sorted out)" "a|b"
    expect 2 mpiexec echo a :
    holds err 'no program follows ":"'
}

test_a_file_may_list_the_programs() {
    printf '%s\r\n' '# Two of them' "-n 2 printf '[%s]\\n' \"a \\\"b\" :" '' \
        "-env A 'c d' printenv A # e" 'echo $HOME\ f' >programs
    for flag in -configfile --app; do
        expect 0 mpirun $flag programs
        equal "$(sorted out)" '$HOME f|[a "b]|[a "b]|c d'
    done
    expect 2 mpirun --app programs true
    printf 'true\n-n x true\n' >programs
    expect 2 mpirun --app programs
    holds err 'programs:2: -n is "x"'
    echo "echo 'a" >programs
    expect 2 mpirun --app programs
    holds err "programs:1: a quote is left open"
}

test_variables_are_set_for_the_job_or_for_one_program() {
    local show='echo $PMI_RANK $A $B $C ${D-unset}'
    expect 0 mpiexec -genv A '1 2' -env B=3 -x C=4=5 -x D sh -c "$show" : \
        -env A 6 -x C=7 -genvlist D,E sh -c "$show" : -genvall sh -c "$show"
    equal "$(sorted out)" "0 1 2 3 4=5 unset|1 6 7 unset|2 1 2 4=5 unset"
}

test_each_program_has_its_directory() {
    mkdir one two
    expect 0 mpiexec -wdir one printenv PWD : --wd two pwd : pwd
    equal "$(sorted out)" "$PWD|$PWD/one|$PWD/two"
    expect 1 mpiexec -wdir absent true
    holds err "cannot enter absent"
}

test_a_program_may_have_a_path_of_its_own() {
    mkdir tools
    ln -s /bin/echo tools/say
    expect 0 mpiexec -path "$PWD/tools" say a : sh -c 'command -v say || echo b'
    equal "$(sorted out)" "a|b"
}

test_the_forms_of_open_mpi_5() {
    expect 0 mpirun -H localhost --output tag --display map,bind,allocation echo a
    equal "$(<out)" "[1,0]<stdout>:a"
    holds err "0 localhost"
    holds err "rank 0 runs on CPUs"
    holds err "another library: --display allocation"
    expect 2 mpirun --output file=log true
}

test_lines_may_be_labelled() {
    local say='printf "a\n\nb"; sleep 0.01; echo c; echo d >&2'
    expect 0 mpiexec -l -n 2 sh -c "$say"
    equal "$(sorted out)" "[0] |[0] a|[0] bc|[1] |[1] a|[1] bc"
    expect 0 mpirun --tag-output sh -c "$say"
    equal "$(cat out err | paste -sd '|')" \
        "[1,0]<stdout>:a|[1,0]<stdout>:|[1,0]<stdout>:bc|[1,0]<stderr>:d"
    expect 0 mpiexec -H localhost -prepend-pattern '%h %r%%' echo a
    equal "$(<out)" "localhost 0%a"
}

test_tuning_flags_are_ignored_with_one_notice() {
    echo "localhost:2 binding=core" >hosts
    expect 0 oshrun --mca btl ^tcp -mca pml ob1 --mca btl self --prefix /usr -f hosts echo a
    equal "$(sorted out)" "a|a"
    equal "$(<err)" "sinew: ignoring what tunes another library: --mca btl, --mca pml, --prefix,\
 binding= in the hostfile"
}

test_this_host_needs_no_other_launcher() {
    expect 0 env PATH="$build/bin" mpiexec -H "localhost,$(hostname):2" /bin/echo a
    equal "$(sorted out)" "a|a|a"
    expect 0 env PATH="$build/bin" mpiexec -launcher fork -H a,b /bin/echo a
    equal "$(sorted out)" "a|a"
    expect 1 env PATH="$build/bin" mpiexec -H a,b /bin/echo a
    holds err "needs mpiexec.hydra, prterun or Open MPI's mpirun on PATH"
    SINEW_LAUNCHER=moon expect 1 mpiexec -H a,b true
    holds err 'the launcher is "moon"'
}

test_the_input_may_be_withheld() {
    expect 0 mpirun --stdin none cat <<<a
    equal "$(<out)" ""
}

# A slow machine may need longer to get the ranks that far.
test_at_the_time_limit_ranks_behind_a_script_say_what_they_wait_for() {
    for limit in 500ms 4 16s; do
        expect 124 mpirun --timeout $limit -n 2 sh -c '"$0" wait; true' "$launched"
        ! grep -q MPI_Barrier err || break
    done
    holds err MPI_Barrier
    equal "$(tail -n 1 err)" "sinew: the job has run for as long as --timeout allows"
}

run_tests

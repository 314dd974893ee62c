#!/bin/bash
# The manual pages and the completion say what the built tools say.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

command -v groff >/dev/null || skip "groff is missing"
pages=$build/share/man/man1
mapfile -t commands < <(sinew --help | awk '/^  [a-z]/ { print $1 }')

show() {
    groff -man -Tutf8 -P-cbou -rLL=2000n "$pages/$1.1" | tr -s ' ' >page
}

# The options in a command's help.
options_of() {
    sinew "$1" --help 2>/dev/null | sed -nE 's/^  (-[^ ]*(, -[^ ]*)*).*/\1/p' | tr -s ', ' '\n'
}

# Types each line at an interactive bash, and prints it with every completion inserted.
complete_lines() {
    {
        echo "source '$build/share/bash-completion/completions/sinew'"
        printf '%s\e*\1echo \n' "$@"
    } | INPUTRC=/dev/null HISTFILE='' TERM=dumb setsid -w bash --norc -i 2>err
}

test_every_tool_and_command_has_a_page_without_warnings() {
    equal "$(ls "$pages")" "$({
        ls "$build/bin"
        printf 'sinew-%s\n' "${commands[@]}"
    } | sed 's/$/.1/' | sort)"
    for page in "$pages"/*; do
        expect 0 groff -man -Tutf8 -ww -z "$page"
        equal "$(<err)" ""
    done
}

test_pages_and_completion_have_every_option() {
    local count=0
    for command in "${commands[@]}"; do
        show "sinew-$command"
        complete_lines "sinew $command --" "sinew $command -" "sinew $command report -" >offered
        for option in $(options_of "$command"); do
            grep -qE -- " $option([ ,]|$)" page || fail "the page of $command lacks $option"
            grep -qE -- " -?${option#-}( |$)" offered || fail "$command does not offer $option"
            count=$((count + 1))
        done
    done
    ((count > 30)) || fail "only $count options were found in the help"
}

test_the_page_of_settings_has_each_with_its_purpose() {
    show sinew-settings
    sinew settings | tail -n +3 | tr -d '`' >table
    holds table SINEW_TRANSPORT
    while IFS='|' read -r _ name values _ purpose _; do
        holds page "${name% }"
        holds page "${values% }"
        holds page "${purpose% }"
    done <table
}

test_a_wrapper_takes_what_its_page_names() {
    show oshc++
    holds page OSHMEM_CXX
    OSHMEM_CXX=chosen expect 0 oshc++ "$(grep -om1 -- '--show\b' page)"
    holds out "chosen -I"
}

test_completion_follows_the_line() {
    mkdir results other
    touch report.json program_of_mine other/mpirun
    chmod +x other/mpirun
    local line wanted lines=() results=()
    while IFS='|' read -r line wanted; do
        lines+=("$line") results+=("$wanted")
    done <<'CASES'
sinew ru|sinew run
sinew bench rep|sinew bench report
sinew reflex en|sinew reflex enable
sinew reflex enable --gr|sinew reflex enable --group
sinew bench --out res|sinew bench --out results
sinew worth --html rep|sinew worth --html report.json
sinew worth --latency rep|sinew worth --latency rep
sinew run -n 2 --bind-to so|sinew run -n 2 --bind-to socket
sinew run --bind-to=nu|sinew run --bind-to=numa
mpiexec -bind-to hw|mpiexec -bind-to hwthread
mpirun --genv A B --launcher hy|mpirun --genv A B --launcher hydra
oshrun -own-m|oshrun -own-mpi
mpirun -n 2 program_of|mpirun -n 2 program_of_mine
mpirun -n 2 sha256su|mpirun -n 2 sha256sum
mpirun -n 2 ./prog|mpirun -n 2 ./program_of_mine
mpirun -n 2 true --own-m|mpirun -n 2 true --own-m
mpirun -n 2 true report.j|mpirun -n 2 true report.json
mpirun -n 2 true : --own-m|mpirun -n 2 true : --own-mpi
other/mpirun --own-m|other/mpirun --own-m
CASES
    complete_lines "${lines[@]}" >out
    diff <(printf '%s\n' "${results[@]}") out
}

run_tests

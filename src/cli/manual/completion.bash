# shellcheck shell=bash
# Bash's completion for sinew and its launchers. It does not need the package bash-completion.

# "sinew COMMAND" has its subcommands, "sinew COMMAND -" its options, and "sinew COMMAND -OPTION"
# the number of values and what to offer. "sinew COMMAND PROGRAM" says that it runs a program.
declare -gA _sinew_facts=(
    # FACTS
)

# _sinew_offer TYPED COMPGEN_OPTION...
_sinew_offer() {
    mapfile -t COMPREPLY < <(compgen "${@:2}" -- "$1")
}

# Leaving COMPREPLY empty lets the shell complete a file's name.
_sinew() {
    local typed=$2 command=sinew word index due=0 offer='' has_program='' tool=${1/#\~/$HOME}
    COMPREPLY=()
    [[ $(realpath -q -- "$(type -P -- "$tool")") == */sinew ]] || return 0 # Another MPI's mpirun.
    [[ ${tool##*/} == sinew ]] || command='sinew run'

    # Bash makes a word of each = and :, so the line is split again, at blanks alone.
    local words line=${COMP_LINE:0:COMP_POINT}
    read -ra words <<<"$line."
    local last=${words[-1]%.}
    for ((index = 1; index < ${#words[@]} - 1; index++)); do
        word=${words[index]}
        if ((due > 0)); then
            due=$((due - 1))
        elif [[ $has_program ]]; then
            [[ $word != : ]] || has_program=
        elif [[ $word == -* ]]; then
            read -r due offer <<<"${_sinew_facts[$command ${word/#--/-}]:-0}"
            [[ $word != - ]] || due=0
        elif [[ " ${_sinew_facts[$command]-} " == *" $word "* ]]; then
            command+=" $word"
        else
            has_program=${_sinew_facts[$command PROGRAM]-}
        fi
    done
    [[ ! $has_program ]] || return 0
    if ((due == 0)) && [[ $last == -[!=]*=* ]]; then
        word=${last%%=*}
        read -r due offer <<<"${_sinew_facts[$command ${word/#--/-}]:-0}"
    fi

    if ((due > 0)); then
        offer=${offer//,/ }
        [[ $offer != =* ]] || _sinew_offer "$typed" -W "${offer#=}"
        [[ $offer != directory ]] || compopt -o dirnames
        [[ $offer == file ]] || compopt +o default
    elif [[ $last == -* ]]; then
        offer=${_sinew_facts[$command -]---help --version}
        [[ $last != -[!-]* ]] || offer=${offer//--/-} # An option may have one dash or two.
        _sinew_offer "$typed" -W "$offer"
    elif [[ ${_sinew_facts[$command PROGRAM]-} && $typed != */* ]]; then
        compopt -o filenames
        _sinew_offer "$typed" -A command -A file
    else
        _sinew_offer "$typed" -W "${_sinew_facts[$command]-}"
    fi
    return 0
}

complete -o default -F _sinew TOOLS

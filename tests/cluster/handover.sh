# shellcheck shell=bash
# What must hold whichever launcher `sinew run` hands a job to. The script that sources this has
# three test hosts, and sets `run` to the words that start `sinew run` on host0.
# shellcheck disable=SC2016 # The ranks' shells expand what is quoted.
: "${build:?source checks.sh first}" "${run:?}"
launched=$build/tests/launched
ulimit -c 0

sorted() {
    sort "$1" | paste -sd '|'
}

has_lines() {
    [[ -f $1 ]] && (($(wc -l <"$1") >= $2))
}

# The set's `ps` shows all of its hosts, and nothing else.
none_is_left() {
    ps -e -o stat=,comm= | awk '$1 !~ /^Z/ && $2 ~ /sinew|keeper|^exe$|sleep|launched|^ssh$|hydra|^[op]rte|srun/ {
        exit 1 }'
}

check_ranks_get_their_places_arguments_environment_and_input() {
    local words=('two  words' '' '$HOME `id`' "'\"\\" : -n $'caf\xe9\n' '%t *')
    mkdir 'a b'
    printf '%q ' "${words[@]}" >expected
    head -c 300000 /dev/urandom >input
    local show='[ "${SSH_AUTH_SOCK-}" != here ] || [ $(hostname) = host0 ] || [ "${SLURM_JOB_ID-}" ] &&
        printf "%q " "$@" | cmp - ../expected && cat >input$PMI_RANK &&
        echo $(hostname) $MPI_LOCALRANKID/$MPI_LOCALNRANKS "$A" $B $SINEW_SPIN && echo end >&2'
    SSH_AUTH_SOCK=here A='1  $2' SINEW_SPIN=7us expect 0 "${run[@]}" -H host1:2,host0,host2 --map-by node -l \
        -x B=3 -wdir 'a b' -- bash -c "$show" - "${words[@]}" <input
    equal "$(sorted out)" '[0] host1 0/2 1  $2 3 7us|[1] host0 0/1 1  $2 3 7us|'\
'[2] host2 0/1 1  $2 3 7us|[3] host1 1/2 1  $2 3 7us'
    equal "$(sorted err)" "[0] end|[1] end|[2] end|[3] end"
    cmp input 'a b/input0'
    equal "$(cat 'a b'/input[123])" ""
    eventually none_is_left
}

check_programs_communicate_and_an_abort_sets_the_status() {
    expect 0 "${run[@]}" -H host1,host2:2 -usize 5 -n 1 "$launched" : -n 2 "$launched"
    equal "$(sorted out)" "0 of 3 on host1, program 0, universe 5|\
1 of 3 on host2, program 1, universe 5|2 of 3 on host2, program 1, universe 5"
    equal "$(<err)" ""
    expect 7 "${run[@]}" -H host0,host1 "$build/tests/pmi_rank" abort 7
    equal "$(sorted out)" "0 of 2|1 of 2|last words"
    equal "$(<err)" "sinew: rank 1 on host1 ended the job with status 7"
    eventually none_is_left
}

check_a_spawned_job_gets_the_variables() {
    printf '#!/bin/bash\necho $A $B >>variables\nexec -a $0 %q "$@"\n' "$launched" >program
    chmod +x program
    A=1 expect 0 "${run[@]}" -H host1,host2 -x B=2 ./program spawn
    equal "$(grep -c '^[01] of 2' out) $(grep -c '^done' out)" "4 1"
    equal "$(sorted variables)" "1 2|1 2|1 2|1 2"
    eventually none_is_left
}

check_signals_reach_the_ranks() {
    : >out # The job empties it too, but perhaps only after the first look.
    "${run[@]}" -H host1,host2 sh -c 'trap "echo user" USR2; trap "echo saved; exit 9" TERM
        echo ready; while :; do sleep 0.05; done' >out 2>err &
    local job=$! launcher status=0
    eventually has_lines out 2
    launcher=$(pgrep -o -x sinew)
    kill -USR2 "$launcher"
    eventually has_lines out 4
    kill -TERM "$launcher"
    wait $job || status=$?
    equal "$status $(xargs <out)" "9 ready ready user user saved saved"
    eventually none_is_left
}

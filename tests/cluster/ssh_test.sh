#!/bin/bash
# `sinew run` on other hosts, through Hydra and a real sshd.
# shellcheck disable=SC2016 # The ranks' shells expand what is quoted.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
command -v mpiexec.hydra >/dev/null || skip "mpich is not installed"
sshd_hosts=3
# shellcheck source=sshd.sh
source "$root/tests/cluster/sshd.sh"
sshd_start "$@"
run=(testhosts on 0 sinew run)
# shellcheck source=handover.sh
source "$root/tests/cluster/handover.sh"

# A wrapper script with a child, and a grandchild that has detached itself.
family='sleep 100 & (setsid sleep 100 &); echo ready'

test_what_holds_for_every_launcher() {
    check_ranks_get_their_places_arguments_environment_and_input
    check_programs_communicate_and_an_abort_sets_the_status
    check_a_spawned_job_gets_the_variables
    check_signals_reach_the_ranks
}

test_a_program_built_for_mpich_loads_sinew_whatever_is_withheld() {
    pkg-config --exists mpich || return 0
    mpicc.mpich -o which_mpi "$root/tests/cli/which_mpi.c"
    A=1 B=2 SINEW_STATS=1 expect 0 "${run[@]}" -H host1,host2 -genvlist B \
        sh -c 'echo $(./which_mpi) ${A-none} $B'
    equal "$(sorted out)" "Sinew 2 none 2|Sinew 2 none 2"
    holds err "sinew: rank 1"
}

test_the_first_failure_ends_the_job_and_leaves_nothing() {
    expect 139 "${run[@]}" -H host1,host0 sh -c "$family"' >>ready
        until [ $(wc -l <ready) = 2 ]; do sleep 0.01; done
        [ $PMI_RANK = 1 ] || kill -SEGV $$; wait'
    equal "$(cat out err)" "sinew: rank 0 on host1 was killed by signal 11 (Segmentation fault)"
    eventually none_is_left
    expect 1 "${run[@]}" -H host0,host1 "$launched" quit
    holds err "rank 1 on host1 exited without finalizing"
    expect 1 "${run[@]}" -H host0,host1 "$launched" : true
    holds err "rank 1 on host1 left while other ranks waited for it"
}

test_killing_the_launcher_or_its_keeper_leaves_nothing() {
    for name in sinew job-keeper; do
        "${run[@]}" -H host0,host1 sh -c "$family; wait" >$name 2>err &
        eventually has_lines $name 2
        kill -KILL "$(pgrep -o -x $name)"
        wait $! 2>/dev/null || true
        eventually none_is_left
    done
}

test_a_terminal_reaches_rank_0_and_interrupts_the_job() {
    expect 0 testhosts on 0 python3 "$root/tests/cli/terminal.py" -H host1,host0
    eventually none_is_left
}

test_output_is_whole_and_a_reader_may_leave() {
    expect 0 "${run[@]}" -H host1:2 sh -c 'for i in 1 2 3; do
        head -c 400000 /dev/zero | tr "\0" $PMI_RANK; echo; done'
    equal "$(tr -s 01 <out | sorted -) $(wc -c <out)" "0|0|0|1|1|1 2400006"
    expect 141 bash -o pipefail -c '"$@" -H host1 yes | head -n 1' - "${run[@]}"
}

# A slow machine may need longer to get the ranks that far.
test_at_the_time_limit_every_host_says_what_it_waits_for() {
    for seconds in 1 4 16; do
        MPIEXEC_TIMEOUT=$seconds expect 124 "${run[@]}" -H host1,host0,host2 "$launched" wait
        (($(grep -c ': MPI_Barrier has waited' err) < 2)) || break
    done
    holds err "rank 0 on host1: MPI_Barrier has waited"
    holds err "rank 1 on host0: MPI_Barrier has waited"
    holds err "rank 2 on host2"
    equal "$(tail -n 1 err)" "sinew: the job has run for as long as MPIEXEC_TIMEOUT allows"
}

# fails STATUS TEXT ARGUMENT...
fails() {
    expect "$1" "${run[@]}" "${@:3}"
    holds err "$2"
    equal "$(cat out err | wc -l)" 1
    eventually none_is_left
}

test_a_failed_login_names_the_host_and_the_cause() {
    fails 1 "cannot log in to absent: ssh: Could not resolve hostname" -H host0,absent sleep 100
    fails 1 "cannot log in to stranger: root@host1: Permission denied" -H host2,stranger sleep 100
    fails 1 "cannot log in to host1: nobody@host1: Permission denied" -H nobody@host1 true
    fails 1 "cannot log in to host1: Host key verification failed; log in once" -H host1 \
        -launcher-exec "ssh -oUserKnownHostsFile=/dev/null" true
    fails 1 "Connection refused" -H host1 --mca plm_rsh_agent "ssh -p 23" true
}

test_a_named_user_keeps_its_own_home() {
    HOME=$PWD USER=me expect 0 "${run[@]}" -H root@host1,host0 -l sh -c 'echo $USER $HOME'
    equal "$(sorted out)" "[0] root $sshd/home|[1] me $PWD"
}

test_a_crowded_sshd_is_tried_again() {
    sed 's/^MaxStartups.*/MaxStartups 1/' "$sshd/sshd_config" >config
    testhosts on 1 "$(command -v sshd)" -f "$PWD/config" -E "$PWD/log" -p 23000
    eventually testhosts on 1 sh -c 'ss -Hltn | grep -q :23000'
    # It takes the only place, until another has been turned away.
    testhosts on 0 timeout 60 bash -c 'exec 3</dev/tcp/host1/23000; touch taken
        until grep -q MaxStartups log; do sleep 0.02; done' &
    eventually test -f taken
    expect 0 "${run[@]}" -launcher-exec "ssh -p 23000" -H host1 true
    holds log MaxStartups
}

test_a_spawn_fails_if_one_process_cannot_greet_hydra() {
    printf '#!/bin/bash\n[[ ${PMI_SPAWNED-}$PMI_RANK != 11 ]] || PMI_FD=99\nexec -a $0 %q "$@"\n' \
        "$launched" >program
    chmod +x program
    expect 0 testhosts on 0 mpiexec.hydra -n 1 ./program spawn
    holds out "ended before it started MPI"
}

test_what_is_missing_or_different_on_one_host_is_named() {
    mkdir only_here
    ln -s "$(command -v sleep)" only_here/sleep
    # A login to host2 first mounts what $MOUNT says.
    cat >login <<'END'
#!/bin/bash
[[ $1 == host2 ]] || exec ssh "$@"
exec testhosts on 2 unshare --mount sh -c "mount $MOUNT; ${*:2}"
END
    chmod +x login
    local hosts=(-launcher-exec "$PWD/login" -H "host1,host2")
    MOUNT="-t tmpfs none $PWD/only_here" fails 127 \
        "on host2: cannot run only_here/sleep: No such file" "${hosts[@]}" only_here/sleep 100
    MOUNT="-t tmpfs none $build/bin" fails 1 \
        "$build/bin/sinew: not found; Sinew and the launcher must have" "${hosts[@]}" sleep 100
    holds err "the launcher failed on host2"

    local version
    version=$(sinew version | cut -d ' ' -f 2)
    sed -E "s/($version\+)[0-9a-f]{5}/\1other/" "$build/bin/sinew" >other
    chmod +x other
    MOUNT="--bind $PWD/other $build/bin/sinew" fails 1 "host2 has Sinew $version+other" \
        "${hosts[@]}" sleep 100
}

test_a_firewall_on_this_host_is_named_and_can_be_passed() {
    command -v nft >/dev/null || return 0
    trap 'testhosts on 0 nft delete table inet guard' EXIT
    testhosts on 0 nft 'table inet guard { chain input { type filter hook input priority 0;
        iif lo accept; ct state new tcp dport != 20000-20009 reject with tcp reset; }; }'
    fails 1 "the launcher failed on host1: cannot call back to TCP port" -H host1 true
    SINEW_PORTS=20000-20009 expect 0 "${run[@]}" -H host1 true
}

test_a_launcher_that_starts_nothing_is_given_up() {
    printf '#!/bin/sh\nexec sleep 100\n' >stall
    chmod +x stall
    SINEW_CONNECT_TIMEOUT=1 fails 1 "did not start the ranks on host1, host2 within" \
        -launcher-exec "$PWD/stall" -H host1,host2 true
}

test_the_benchmark_takes_hosts() {
    expect 1 testhosts on 0 sinew bench -H host0,stranger --out results
    holds err "cannot log in to stranger"
}

test_hosts_need_not_know_the_name_of_this_one() {
    printf 'Host nickname\nHostName host2\n' >>"$sshd/ssh_config"
    expect 0 testhosts on 0 unshare --uts sh -c \
        'hostname unlisted && exec sinew run -H host1,nickname,localhost hostname'
    equal "$(sorted out)" "host1|host2|unlisted"
}

run_tests

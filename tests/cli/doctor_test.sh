#!/bin/bash
# sinew doctor finds each fault that is put into a set of hosts, its status says whether jobs run,
# and the commands that it prints cure the fault.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/../udp/common.sh"
unset SINEW_STATS SINEW_LAUNCHER "${!SLURM_@}" "${!PBS_@}"
sinew=$build/bin/sinew side_by_side=7 # Most of their time is spent waiting.
export HYDRA_LAUNCHER_EXEC=${TESTHOSTS_RSH-}

all_hosts() {
    seq -s , -f host%g 0 $((TESTHOSTS - 1))
}

# status_is STATUS COMMAND...: on host 0. The report's sentences are joined in the file `sentences`.
status_is() {
    local status=0
    run_job testhosts on 0 "${@:2}" || status=$?
    ((status == $1)) || fail_with_log "status $status instead of $1 from: ${*:2}"
    tr -s '\n ' ' ' <"$log" >sentences
}

doctor_gives() {
    status_is "$1" "$sinew" doctor -H "$(all_hosts)"
}

says() {
    grep -qE -- "$1" sentences || fail_with_log "the report lacks: $1"
}

is_silent_on() {
    ! grep -qE -- "$1" sentences || fail_with_log "the report has: $1"
}

# cure PATTERN HOST...: runs the report's commands that match; those for root, on each host.
cure() {
    local command commands host
    mapfile -t commands < <(sed -n 's/^      \([a-z]\)/\1/p' "$log" | grep -E -- "$1")
    ((${#commands[@]} > 0)) || fail_with_log "no command matches $1"
    for command in "${commands[@]}"; do
        if [[ $command == sudo\ * ]]; then
            for host in "${@:2}"; do testhosts on "$host" sh -c "${command#sudo }"; done
        else
            eval "$command"
        fi
    done
}

describe_hosts() {
    local host
    for ((host = 0; host < TESTHOSTS; host++)); do
        testhosts on $host sh -c 'ip address | grep -v inet6; nft list ruleset; tc qdisc; ss -Hltu'
    done
    find "$TMPDIR" /dev/shm ! -name log ! -name sentences
}

sound_hosts_pass_and_stay_as_they_were() {
    local before
    before=$(describe_hosts)
    printf '\xef\xbb\xbfhost0\r\n\r\nhost1 slots=4 # first\r\n\thost2\r\nHOST1\r\n' >/run/hostfile
    SINEW_PROFILE=profile status_is 0 "$sinew" doctor --hostfile /run/hostfile
    says 'Pairs of hosts 3 of 3 are joined by UDP'
    says 'Interfaces eth0 in 10.77.0.0/24, MTU 1500'
    says 'Launcher /[^ ]*mpiexec.hydra'
    says 'Trial job ran.* Jobs can run: 0 errors'
    is_silent_on 'firewall|ip link'
    [[ $(describe_hosts) == "$before" ]] || fail "the hosts have changed"
    ! pgrep -x 'sinew|trial' || fail "a process is left"
}

# firewall HOST HOOK RULE
firewall() {
    testhosts on "$1" nft "table inet filter { chain $2 { type filter hook $2 priority 0; $3; }; }"
}

udp_is_blocked_on_its_way_in() {
    export SINEW_TRANSPORT=udp SINEW_PEER_TIMEOUT=6s
    firewall 1 input 'meta l4proto udp drop'
    doctor_gives 1
    says 'ERROR on host1: it receives TCP but no UDP from any other host. Cost: No job'
    says '1 of 3 are joined.* Jobs cannot run: 1 error'
    cure 'nft|SINEW_PORTS' 1
    doctor_gives 0
    is_silent_on firewall
}

udp_is_blocked_on_its_way_out() {
    export SINEW_TRANSPORT=udp SINEW_PEER_TIMEOUT=6s
    firewall 2 output 'meta l4proto udp drop'
    doctor_gives 1
    says 'ERROR on host2: it gets TCP but no UDP through to any other host.* 1 error'
    cure 'nft|SINEW_PORTS' 2
    doctor_gives 0
}

# That depends on whether libfabric is there.
the_status_is_that_of_a_job() {
    local status=0 jobs_status=0
    firewall 1 input 'meta l4proto udp drop'
    log=job run_job testhosts on 0 "$sinew" run -H host0,host1 "$sample_job" exchange 1 &
    run_job testhosts on 0 "$sinew" doctor -H host0,host1 || status=$?
    wait $! || jobs_status=1
    ((status == jobs_status)) || fail_with_log "its status is $status, but a job says: $(<job)"
    tr -s '\n ' ' ' <"$log" >sentences
    says "$( ((status)) && echo ERROR || echo Warning) on host1: it receives TCP but no UDP from the other host"
}

jobs_survive_the_loss_of_jumbo_frames() {
    firewall 1 input 'meta l4proto udp ip length gt 1504 drop'
    doctor_gives 0
    says 'Warning on host1: eth0 has an MTU of 9000, but packets of more than 1504 bytes'
    cure 'ip link set eth0 mtu 1500' 1
    doctor_gives 0
    is_silent_on 'do not get through'
}

a_black_hole_stops_jobs() {
    log=job run_job testhosts on 0 "$sinew" run -H host0,host1 true &
    doctor_gives 1
    wait $! && fail "a job has run"
    grep -q 'failed on host1: TCP segments of 14.. bytes do not get through' job || fail "$(<job)"
    ! pgrep -x hydra_pmi_proxy || fail "a process is left"
    says 'ERROR on host\[0-1\]: eth0 has an MTU of 1500, but packets of more than 100[04] bytes'
    cure 'ip link' 0 1
    doctor_gives 0
    is_silent_on 'ip link'
}

a_link_is_dead_and_an_mtu_is_small() {
    testhosts cut 1 1
    doctor_gives 0
    says 'Warning on host1: eth1 does not reach any other host, though'
    says 'Warning on host2: eth0 has an MTU of 1500, in a subnet where others have 9000. Cost: .* 6.0 times'
    cure 'ip link|SINEW_INTERFACE' 2
    doctor_gives 0
    is_silent_on 'ip link|does not reach'
}

# The set has mounts of its own, so the machine's limits are only hidden.
interrupts_and_buffers_are_as_they_come() {
    mkdir -p limits/core
    echo 212992 | tee limits/core/rmem_max >limits/core/wmem_max
    mount --bind limits /proc/sys/net
    [[ $(testhosts on 0 ls /proc/sys/net) == core ]] || fail "the limits are not hidden"
    export LD_PRELOAD=$build/tests/cli/libmock_card.so MOCK_CARD=$PWD/card
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0
    status_is 0 "$sinew" doctor
    says 'Warning on host0: eth0 holds back its interrupts'
    says "limits a socket's buffer to 208 KiB.* limits it to 2.1.* GB/s"
    cure 'ethtool|sysctl' 0
    status_is 0 "$sinew" doctor
    says 'Interrupt coalescing eth0 0 us'
    is_silent_on "holds back|a socket's buffer"
}

# on_mock_system PORT_STATE COMMAND...: with an RDMA device, and a slow clock.
on_mock_system() {
    local port=/sys/class/infiniband/mlx5_0/ports/1 clock=/sys/devices/system/clocksource
    status_is 0 unshare --mount bash -ec "
        mount -t tmpfs mock /sys/class && mount -t tmpfs mock $clock
        mkdir -p $port $clock/clocksource0
        echo '$1' >$port/state && echo InfiniBand >$port/link_layer
        echo hpet >$clock/clocksource0/current_clocksource
        echo tsc hpet >$clock/clocksource0/available_clocksource
        ulimit -l 64
        exec \"\$@\"" - "${@:2}"
}

a_host_is_set_up_badly() {
    unset SINEW_REFLEX
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 # That needs ptrace.
    on_mock_system '2: INIT' "$build/tests/confine" "$sinew" doctor
    says 'RDMA mlx5_0 port 1, InfiniBand, INIT.* no port of its RDMA devices is active'
    says "one rank may not read another's memory. Cost: Large messages"
    says 'the reflex is unavailable: .* twice as long'
    says 'its clock is the hpet timer.* echo tsc \| sudo tee /sys/'
    FI_PROVIDER=tcp on_mock_system '4: ACTIVE' setpriv --bounding-set -ipc_lock "$sinew" doctor
    says 'it has an RDMA device, but .*libfabric'
    says 'a process may lock only 64 KiB of memory'
}

a_setting_is_wrong() {
    export SINEW_INTERFACE=eth7
    doctor_gives 1
    says 'ERROR on host1: SINEW_INTERFACE is "eth7", which matches no interface'
    cure unset
    doctor_gives 0
}

copy_tree() {
    mkdir -p tree/{bin,lib/sinew}
    cp "$sinew" tree/bin
    cp -a "$build"/lib/libsinew.so* tree/lib
    cp "$build"/lib/sinew/{trial,sinew-audit.so} tree/lib/sinew
}

an_ordinary_user_lacks_the_reflex() {
    local doctor=(setpriv --reuid 65534 --regid 65534 --clear-groups tree/bin/sinew doctor)
    export SINEW_REFLEX=auto SINEW_REFLEX_HELPER=/usr/local/libexec/other
    mount -t tmpfs -o mode=755 tmpfs /usr/local
    copy_tree
    cp -r "$build/libexec" tree
    chmod -R a+rX .
    status_is 0 "${doctor[@]}"
    says 'Warning on host0: the reflex is unavailable: .* twice as long'
    cure 'reflex enable' 0
    status_is 0 "${doctor[@]}"
    says 'Reflex available by the helper'
}

# Each host has a tree of its own at one path: host1's is another version, and host2's is empty.
versions_differ() {
    local release
    copy_tree
    mkdir -p trees/host2 tools
    cp -a tree trees/host1
    release=$(grep -aoE -m 1 '[0-9]+\.[0-9]+\.[0-9]+\+[0-9a-f]{8}' "$sinew" | head -n 1)
    LC_ALL=C sed -i "s/$release/${release%+*}+00000000/" trees/host1/bin/sinew
    cat >tools/ssh <<END
#!/bin/sh
while [ "\${1#-}" != "\$1" ]; do shift; done
echo 'Welcome, and no newline' | tr -d '\n'
exec unshare --mount sh -c '[ \$0 = host0 ] || mount --bind $PWD/trees/\$0 $PWD/tree
    exec $TESTHOSTS_RSH \$0 "\$@"' "\$@"
END
    chmod +x tools/ssh
    PATH=$PWD/tools:$PATH sinew=$PWD/tree/bin/sinew
    unset HYDRA_LAUNCHER_EXEC
    doctor_gives 1
    says "ERROR on host1: it has Sinew [0-9.]+\+00000000, and this host has ${release/+/.}"
    says "ERROR on host2: it lacks $sinew"
    cure tar
    doctor_gives 0
}

logins_fail() {
    # shellcheck source=tests/cluster/sshd.sh
    . "$root/tests/cluster/sshd.sh"
    # shellcheck disable=SC2317
    skip() { echo "$*" && exit 77; }
    sshd_start "$build"
    unset HYDRA_LAUNCHER_EXEC
    firewall 2 input 'tcp dport 22 reject with tcp reset'
    status_is 1 "$sinew" doctor --host "host0,host1,stranger,host2,$(seq -s , -f nowhere%02g 1 6)"
    says 'ERROR on nowhere\[01-06\]: no host has that name'
    says 'ERROR on stranger: it refuses a login without a password.* ssh-copy-id stranger'
    says 'ERROR on host2: it runs no ssh server'
    says '1 of 1 are joined.* 3 errors'
    status_is 1 "$sinew" doctor -H ann@nowhere
    says 'echo ADDRESS nowhere '
    ! pgrep -x 'sinew|ssh' || fail "a process is left"
}

bad_input_is_refused() {
    status_is 2 "$sinew" doctor -H -oProxyCommand=true
    status_is 2 "$sinew" doctor host1
    says 'name hosts with -H'
    seq -f node%g 2000 >many
    status_is 2 "$sinew" doctor --hostfile many
    says 'at most 1024 hosts'
    status_is 1 env PATH=/nowhere "$sinew" doctor -H host0,host1
    says 'ERROR: a job on other hosts needs mpiexec.hydra.* apt install mpich'
}

scenario off "--switch-mtu 1000" a_black_hole_stops_jobs
scenario off "" the_status_is_that_of_a_job
scenario off "--hosts 3" udp_is_blocked_on_its_way_in
scenario off "--hosts 3" udp_is_blocked_on_its_way_out
scenario on "--hosts 3" sound_hosts_pass_and_stay_as_they_were
scenario off "--hosts 3 --mtu 9000 --switch-mtu 9100" jobs_survive_the_loss_of_jumbo_frames
scenario off "--hosts 3 --links 2 --mtu 9000,9000,1500" a_link_is_dead_and_an_mtu_is_small
scenario off "--hosts 3" versions_differ
scenario off "--hosts 3" logins_fail
scenario off "" interrupts_and_buffers_are_as_they_come
scenario on "" an_ordinary_user_lacks_the_reflex
scenario off "" a_host_is_set_up_badly
scenario off "" a_setting_is_wrong
scenario off "" bad_input_is_refused
conclude

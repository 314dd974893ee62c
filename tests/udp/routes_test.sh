#!/bin/bash
# With no setting, hosts find the routes that work and agree on them, or the job says why not.
# shellcheck source=tests/udp/common.sh
. "$(dirname "$0")/common.sh"
tool=$build/tests/mpi/connections_tool
export SINEW_REFLEX_MEMORY=8M
is_probe='meta l4proto udp @th,64,64 0x73696e65773f3f31'

# configure HOST: runs the `ip` commands on the input.
configure() {
    testhosts on "$1" ip -batch -
}

each_host() {
    local host
    for ((host = 0; host < TESTHOSTS; host++)); do
        "$1" $host "${@:2}"
    done
}

# filter HOST RULES, on its input.
filter() {
    testhosts on "$1" nft -f - <<<"table inet test { chain in { type filter hook input priority 0; $2; }; }"
}

# add_bridge HOST NAME ADDRESS: it is up, and leads nowhere. N in the address is the host's number
# plus 1.
add_bridge() {
    local number=$(($1 + 1))
    configure "$1" <<END
link add $2 up type bridge
link add $2a up master $2 type veth peer name $2b
link set $2b up
address add ${3/N/$number} dev $2
END
    eventually is_up "$1" "$2"
}

is_up() {
    [[ $(testhosts on "$1" ip link show "$2") == *"state UP"* ]]
}

# add_vpn MTU [HOST]: between host 0 and that one, or else host 1.
add_vpn() {
    local end hosts=(0 "${2-1}")
    "$build/tests/tunnel"
    for end in 0 1; do
        ip link set tun$end netns "host${hosts[end]}" name vpn
        configure "${hosts[end]}" <<END
address add 10.8.0.$((end + 1))/24 dev vpn
link set vpn up mtu $1
END
    done
}

# put_behind_router HOST LINK: gives the link a subnet of its own, and the switch routes it.
put_behind_router() {
    local host=$1 link=$2 prefix=10.9$2.$1. bits=24 network=10.9$2.0.0/16 flags=''
    if [[ $(testhosts address 0) == *:* ]]; then
        prefix=fd9$link:$host:: bits=64 network=fd9$link::/16 flags=nodad
    fi
    testhosts on switch sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
        "net.ipv6.conf.port$host-$link."{accept_dad,disable_ipv6}=0
    configure switch <<END
link set port$host-$link nomaster
address add ${prefix}254/$bits dev port$host-$link $flags
END
    configure "$host" <<END
address flush dev eth$link scope global
address add ${prefix}1/$bits dev eth$link $flags
route add $network via ${prefix}254
END
}

be_strict() {
    testhosts on "$1" sysctl -qw net.ipv4.conf.all.rp_filter=1
}

# expect_addresses LIST...: each rank's, in order.
expect_addresses() {
    local rank=0 list
    for list; do
        expect_logged "^sinew: rank $((rank++)) paths: .* addresses=$list( |$)"
    done
}

# runs_on LIST...: a job is exact, served as it should be, and uses just those addresses.
runs_on() {
    exact_results 2
    expect_addresses "$@"
}

docker_has_one_address_everywhere() {
    each_host add_bridge docker0 172.17.0.1/16
    runs_on 10.77.0.1 10.77.0.2
}

docker_has_one_subnet_and_no_link() {
    each_host add_bridge docker0 172.17.0.N/16
    each_host put_behind_router 0
    runs_on 10.90.0.1 10.90.1.1
}

# The kernel would send everything into the bridge.
a_bridge_shadows_the_lan() {
    each_host add_bridge docker0 10.77.0.100/25
    runs_on 10.77.0.1 10.77.0.2
}

# On link 0, host 0's packets for host 1 reach a rank of another job, on the same ports.
a_stranger_has_the_address() {
    export SINEW_PORTS=50000-50011
    testhosts cut 1 0
    configure 2 <<<$'address flush dev eth0\naddress add 10.77.0.2/24 dev eth0'
    log=$PWD/stranger SINEW_REFLEX=off SINEW_TRANSPORT=udp SINEW_PORTS=$SINEW_PORTS \
        start_job testhosts on 2 "$build/bin/sinew" run -n 2 "$programs/quiet" computing
    exact_results 2 -n 2
    expect_addresses 10.77.1.1 10.77.1.2
    stop_job
}

a_vpn_is_the_only_way() {
    add_vpn "$1"
    testhosts cut 1
    SINEW_REFLEX=auto expect_success testhosts hydra "$programs/mixed" 2
    expect_addresses 10.8.0.1 10.8.0.2
}

a_vpn_lies_beside_a_lan() {
    add_vpn 1400
    runs_on 10.77.0.1 10.77.0.2
    each_host put_behind_router 0
    runs_on 10.90.0.1 10.90.1.1
}

# In a barrier host 0 hears from another host by Ethernet, and must then tell host 2.
the_reflex_does_not_pass_a_vpn_by() {
    add_vpn 1500 2
    each_host put_behind_router 0
    configure 0 <<<'route add 10.90.2.1 dev vpn'
    configure 2 <<<'route add 10.90.0.1 dev vpn'
    filter_on_switch 'ip daddr 10.90.2.1 meta l4proto udp counter'
    expect_success testhosts hydra "$programs/mixed" 10 light
    expect_addresses 10.90.0.1
    testhosts on switch nft list table netdev test >seen
    grep -q 'packets 0 ' seen || fail_with_log "packets went beside the VPN: $(cat seen)"
}

some_subnets_are_dead_or_firewalled() {
    testhosts cut 1 0
    filter 0 'iifname eth1 ct state established accept; iifname eth1 drop'
    filter 1 'iifname eth3 reject'
    runs_on 10.77.2.1,10.77.4.1 10.77.2.2,10.77.4.2
}

hosts_have_too_many_addresses() {
    local host i
    for host in 0 1; do
        for ((i = 0; i < 20; i++)); do
            printf '%s\n' "link add virbr$i index $((30 + i)) up type bridge" \
                "address add 192.168.$i.$((host + 1))/24 dev virbr$i" \
                "address add 10.96.$host.$i/32 dev eth0"
        done | configure $host
        configure $host <<<"link add data$host index 99 link eth0 up type macvlan
            address add 10.50.0.$((host + 1))/24 dev data$host"
    done
    filter 1 'ip daddr != 10.50.0.2 drop'
    runs_on 10.50.0.1 10.50.0.2
}

names_resolve_to_loopback() {
    echo '127.0.1.1 host0 host1' >/run/testhosts/hosts
    [[ $(testhosts on 1 getent hosts host1) == 127.0.1.1* ]] || fail "the name resolves otherwise"
    runs_on 10.77.0.1 10.77.0.2
    connect_two_jobs
}

# Either host drops what comes to its second interface.
two_interfaces_share_a_subnet_strictly() {
    local host
    for host in 0 1; do
        configure $host <<<$'address flush dev eth1\naddress add 10.77.0.1'$host/24' dev eth1'
    done
    each_host be_strict
    runs_on 10.77.0.1 10.77.0.2
}

# runs_behind_a_router LIST...: on three hosts the reflex also passes collectives on.
runs_behind_a_router() {
    each_host put_behind_router 0
    each_host be_strict
    runs_on "$@"
    [[ $SINEW_REFLEX == off ]] || expect_counter reflex_answers -gt 0
    expect_success testhosts hydra "$programs/both_libraries" 1
}

only_the_second_interface_is_routed() {
    each_host put_behind_router 0
    each_host put_behind_router 1
    configure switch <<<'address flush dev port1-0'
    runs_on 10.91.0.1 10.91.1.1
}

links_are_narrow() {
    expect_success testhosts hydra "$programs/both_libraries" 1
}

probes_to() {
    testhosts on "$1" nft list table inet test | grep -oP 'packets \K\d+'
}

# Host 3 is not in host 0's sample. Every pair is tried only once the hosts differ.
many_hosts_try_only_a_sample() {
    export SINEW_PEER_TIMEOUT=100s # A host that is slow to start must not pass for one that differs.
    filter 3 "ip saddr { 10.77.0.1, 10.77.1.1 } $is_probe counter"
    testhosts on switch ip link set bridge0 down
    expect_success testhosts hydra "$sample_job" exchange 1
    expect_addresses 10.77.1.{1..8}
    (($(probes_to 3) == 0)) || fail "host 0 probed host 3"

    testhosts on switch ip link set bridge0 up
    testhosts cut 5 0
    testhosts cut 6 1
    testhosts on 5 ip route add 10.77.0.7 via 10.77.1.1
    testhosts on 6 ip route add 10.77.1.6 via 10.77.0.1
    testhosts on 0 sysctl -qw net.ipv4.ip_forward=1
    expect_success testhosts hydra "$sample_job" exchange 1
    expect_logged '^sinew: rank 5 paths: .* addresses=10.77.1.6( |$)'
    expect_logged '^sinew: rank 6 paths: .* addresses=10.77.0.7( |$)'
    (($(probes_to 3) > 0)) || fail "host 0 did not probe host 3"
}

nothing_gets_through() {
    export SINEW_PEER_TIMEOUT=1s
    each_host add_bridge docker0 172.17.0.N/16
    filter 1 drop
    ! run_job testhosts hydra "$programs/mixed" 1 || fail_with_log "the job ran"
    expect_logged "nothing gets through between host[01] \(10.77.0.[12], 172.17.0.[12]\) and \
host[01] \(10.77.0.[12], 172.17.0.[12]\).*firewall.*SINEW_PORTS"
}

connect_two_jobs() {
    timeout -k 5 60 testhosts on 0 "$build/bin/sinew" run -n 2 "$tool" accept finish >server 2>&1 &
    eventually test -e port
    expect_success testhosts on 1 "$tool" connect finish
    wait $! || fail "the server failed: $(cat server)"
}

connected_jobs_choose_too() {
    testhosts cut 1 0
    each_host add_bridge docker0 172.17.0.N/16
    connect_two_jobs
    expect_addresses 10.77.1.2
    grep -q 'addresses=.*10.77.1.1$' server || fail "the server chose otherwise: $(cat server)"
}

connecting_names_a_firewall() {
    export SINEW_PEER_TIMEOUT=1s
    filter 0 'meta l4proto udp drop'
    timeout -k 5 60 testhosts on 0 "$tool" accept finish >server 2>&1 &
    eventually test -e port
    ! run_job testhosts on 1 "$tool" connect finish || fail_with_log "the job ran"
    expect_logged 'UDP does not get through between host1 \(10.77.0.2\) and host0 \(10.77.0.1\)'
}

side_by_side=6
scenario off "" nothing_gets_through
scenario off "" connecting_names_a_firewall
scenario off "--hosts 8 --links 2" many_hosts_try_only_a_sample
scenario on "" docker_has_one_address_everywhere
scenario "off on" --switch docker_has_one_subnet_and_no_link
scenario "off on" "" a_bridge_shadows_the_lan
scenario on "--hosts 3 --links 2" a_stranger_has_the_address
scenario off --switch a_vpn_is_the_only_way 1280
scenario off --switch a_vpn_is_the_only_way 1000
scenario "off on" --switch a_vpn_lies_beside_a_lan
scenario on "--hosts 4" the_reflex_does_not_pass_a_vpn_by
scenario "off on" "--switch --links 5" some_subnets_are_dead_or_firewalled
scenario off "" hosts_have_too_many_addresses
scenario off "" names_resolve_to_loopback
scenario "off on" "--links 2" two_interfaces_share_a_subnet_strictly
scenario "off on" "--hosts 3" runs_behind_a_router 10.90.{0..2}.1
scenario on "--hosts 3 --ipv6" runs_behind_a_router fd90:{:,1::,2::}1
scenario on "--switch --links 2" only_the_second_interface_is_routed
scenario on "--hosts 3 --mtu 576" links_are_narrow
scenario off "--switch --links 2" connected_jobs_choose_too
conclude

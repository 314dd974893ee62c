#!/bin/bash
# The PMI client under Hydra, and the routes that ranks choose between real interfaces.
# Labels: sanitize
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
rank=$build/tests/pmi_rank
routes=$build/tests/show_routes
testhosts=$root/scripts/testhosts

command -v mpiexec.hydra >/dev/null || skip "mpiexec.hydra is not installed"
"$testhosts" true || exit

# after SCRIPT [SELECTION]: shows the routes between two hosts with two links, once each host has
# run the script with its number as $1.
after() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    expect 0 "$testhosts" --links 2 sh -ec '
        for host in 0 1; do "$0" on $host sh -ec "$1" script $host; done
        "$0" hydra "$2" "$3"' "$testhosts" "$1" "$routes" "${2-}"
}

test_exchanges_through_hydra() {
    expect 0 "$testhosts" hydra -ppn 3 "$rank"
    equal "$(sort -n out)" "$(seq -f "%g of 6" 0 5)"
}

test_exchanges_through_hydras_port() {
    expect 0 "$testhosts" on 0 mpiexec.hydra -pmi-port -n 3 "$rank"
    equal "$(sort -n out)" "$(seq -f "%g of 3" 0 2)"
}

test_aborts_through_hydra_without_losing_output() {
    expect 7 "$testhosts" hydra "$rank" abort 7
    holds out "last words"
}

test_uses_every_link_with_its_mtu() {
    expect 0 "$testhosts" --links 2 --mtu 1400,9000 hydra "$routes"
    equal "$(sort out)" "0: eth0 10.77.0.1 10.77.0.2 1400
0: eth1 10.77.1.1 10.77.1.2 1400
1: eth0 10.77.0.2 10.77.0.1 9000
1: eth1 10.77.1.2 10.77.1.1 9000"
}

test_uses_ipv6_alone() {
    expect 0 "$testhosts" --ipv6 hydra "$routes"
    equal "$(sort out)" $'0: eth0 fd77::1 fd77::2 1500\n1: eth0 fd77::2 fd77::1 1500'
}

test_skips_a_link_that_is_down() {
    after "ip link set eth0 down"
    equal "$(grep ^0 out)" "0: eth1 10.77.1.1 10.77.1.2 1500"
}

test_routes_by_the_default_interface_without_a_common_subnet() {
    # shellcheck disable=SC2016 # The hosts' shells expand $1.
    after 'for link in 0 1; do
            ip address flush dev eth$link scope global
            ip address add 10.8$1.$link.1/24 dev eth$link
        done
        ip route add default dev eth1'
    equal "$(sort out)" $'0: eth1 10.80.1.1 10.81.1.1 1500\n1: eth1 10.81.1.1 10.80.1.1 1500'
}

test_selects_by_name_subnet_or_address() {
    for selection in eth1 " ib0 , eth1 " 10.77.1.0/24 10.77.1.1,10.77.1.2; do
        after : "$selection"
        equal "$(grep ^0 out)" "0: eth1 10.77.1.1 10.77.1.2 1500"
    done
}

test_explains_a_bad_selection() {
    expect 1 "$testhosts" on 0 "$routes" eth9,::/0x
    holds err 'SINEW_INTERFACE holds "::/0x"'
    expect 1 "$testhosts" on 0 "$routes" 10.0.0.0/33
    holds err 'SINEW_INTERFACE holds "10.0.0.0/33"'
    expect 1 "$testhosts" on 0 "$routes" eth9
    holds err "matches no interface"
    holds err "eth0 10.77.0.1"
}

test_a_host_reaches_itself_by_loopback() {
    expect 0 "$testhosts" on 0 sh -ec "ip link set lo mtu 4000; '$routes'
        ip address del 127.0.0.1/8 dev lo; '$routes'"
    equal "$(<out)" $'0: lo 127.0.0.1 127.0.0.1 4000\n0: lo ::1 ::1 4000'
    expect 1 "$testhosts" unshare --net "$routes"
    holds err "ip link set lo up"
}

run_tests

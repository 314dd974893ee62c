# shellcheck shell=bash
# Scenarios in which every host's address is on an interface stacked on its Ethernet.
# shellcheck source=tests/udp/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../udp/common.sh"

# Enough for the packet socket to open. Operations are too slow to be batched under emulation.
rounds=$((30 / ${SLOWDOWN:-1}))

# Each print_KIND prints the `ip` commands that make the interface `upper`.
print_bridge() {
    echo "link add upper type bridge"
    echo "link set eth0 master upper"
}

print_macvlan() {
    echo "link add upper link eth0 type macvlan mode bridge"
}

print_vlan() {
    echo "link add upper link eth0 type vlan id 5"
}

# print_bond MODE [NAME]
print_bond() {
    echo "link add ${2-upper} type bond mode $1 miimon 100"
    printf "link set %s down\nlink set %s master ${2-upper}\n" eth0 eth0 eth1 eth1
}

# As a hypervisor has it.
print_bridge_on_vlan_on_bond() {
    print_bond active-backup bond
    echo "link set bond up"
    echo "link add vlan up link bond type vlan id 5"
    echo "link add upper type bridge"
    echo "link set vlan master upper"
}

print_upper_address() {
    if [[ $(testhosts address 0) == *:* ]]; then
        echo "address add dev upper fd77:9::$(($1 + 1))/64 nodad"
    else
        echo "address add dev upper 10.77.9.$(($1 + 1))/24"
    fi
}

is_up() {
    [[ $(ip -n "host$1" link show upper) =~ state\ (UP|UNKNOWN) ]]
}

# stack KIND [ARGUMENT...]
stack() {
    local host
    for ((host = 0; host < TESTHOSTS; host++)); do
        { "print_$1" "${@:2}" && print_upper_address $host && echo "link set upper up"; } |
            ip -n host$host -batch -
    done
    for ((host = 0; host < TESTHOSTS; host++)); do
        eventually is_up $host
    done
}

# A job is right even if all that the reflex or the packet socket sends is lost, so this counts what
# had to be resent. A stall causes resending too, which is why the caller tries again.
shortcuts_deliver() {
    expect_success testhosts hydra "$programs/mixed" "$rounds" light
    expect_counter reflex_puts -gt 0
    expect_counter reflex_bad_checksums -eq 0
    local name resent
    resent=$(counter frames_resent "$log")
    for name; do
        (($(counter "$name" "$log") > 4 * resent)) || return
    done
}

# served_on KIND [ARGUMENT...]: it takes four hosts for the reflex to forward.
served_on() {
    local shortcuts=(reflex_answers frames_bypassed)
    ((TESTHOSTS < 4)) || shortcuts+=(reflex_forwarded)
    stack "$@"
    SINEW_INTERFACE=upper eventually shortcuts_deliver "${shortcuts[@]}"
}

# The reflex is on both interfaces, and the lower one sees the upper one's frames first.
served_beside_its_parent() {
    stack "$@"
    SINEW_INTERFACE=upper,eth0 eventually shortcuts_deliver reflex_answers frames_bypassed
}

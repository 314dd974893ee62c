/* Whether a datagram is the job's. Nothing that a rank can write has a say in that. */
#pragma once

#include "reflex/bpf/datagram.h"

SHARED_INLINE bool find_port(uint16_t number, struct reflex_port *port)
{
    uint32_t first = 0;
    const struct reflex_ports *table = bpf_map_lookup_elem(&ports, &first);
    if (!table || !table->uses[number])
        return false;
    uint32_t use = table->uses[number] - 1U;
    uint64_t index = use / FLOWS;
    KEEP_BOUNDS(index);
    *port = (struct reflex_port){table->ranks[index & (REFLEX_MAX_RANKS - 1)], index, use % FLOWS};
    return true;
}

/* A router also receives datagrams to that port of other hosts, and must not answer for them. */
SHARED_INLINE bool is_own_address(const struct headers *headers)
{
    uint64_t missing = 1;
    if (!headers->is_ipv6) {
        for (uint32_t i = 0; missing && i < config.own.v4_count && i < REFLEX_MAX_ADDRESSES; i++)
            missing = config.own.v4[i] ^ headers->v4.ip.daddr;
        return !missing;
    }
    const uint64_t *address = (const uint64_t *)&headers->v6.ip.daddr;
    for (uint32_t i = 0; missing && i < config.own.v6_count && i < REFLEX_MAX_ADDRESSES; i++)
        missing = (config.own.v6[i][0] ^ address[0]) | (config.own.v6[i][1] ^ address[1]);
    return !missing;
}

/* Whether the stack would deliver it to one of the very sockets that the job showed, since their
 * ports may have gone to others. The addresses and ports lie in the headers as in a tuple. */
SHARED_INLINE bool reaches_own_socket(struct __sk_buff *skb, struct headers *headers)
{
    struct bpf_sock_tuple *v4 = (struct bpf_sock_tuple *)&headers->v4.ip.saddr;
    struct bpf_sock_tuple *v6 = (struct bpf_sock_tuple *)&headers->v6.ip.saddr;
    struct bpf_sock *socket =
        headers->is_ipv6 ? bpf_sk_lookup_udp(skb, v6, sizeof v6->ipv6, BPF_F_CURRENT_NETNS, 0)
                         : bpf_sk_lookup_udp(skb, v4, sizeof v4->ipv4, BPF_F_CURRENT_NETNS, 0);
    if (!socket)
        return false;
    bool is_own = bpf_sk_storage_get(&sockets, socket, NULL, 0) != NULL;
    bpf_sk_release(socket);
    return is_own;
}

/* For a datagram to one of the job's ports. Global, to be verified once. */
__attribute__((noinline)) int sinew_is_own(struct __sk_buff *skb, struct scratch *scratch)
{
    return scratch && is_own_address(&scratch->arrived) &&
           (!config.checks_sockets || reaches_own_socket(skb, &scratch->arrived));
}

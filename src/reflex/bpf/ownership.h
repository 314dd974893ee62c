/* Whether a datagram is the job's. Nothing that a rank can write has a say in that. */
#pragma once

#include "reflex/bpf/datagram.h"

/* Spares all other traffic the rest. */
SHARED_INLINE bool is_own_port(uint16_t port)
{
    uint32_t first = 0;
    const struct reflex_ports *own = bpf_map_lookup_elem(&ports, &first);
    return own && own->bits[port / 64] >> port % 64 & 1;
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
 * ports may have gone to others. If so, sets the scratch's `port`. Global, to be verified once. */
__attribute__((noinline)) int sinew_find_socket(struct __sk_buff *skb, struct scratch *scratch)
{
    if (!scratch || !is_own_address(&scratch->arrived))
        return false;
    /* The addresses and ports lie in the headers as in a tuple. */
    struct bpf_sock_tuple *v4 = (struct bpf_sock_tuple *)&scratch->arrived.v4.ip.saddr;
    struct bpf_sock_tuple *v6 = (struct bpf_sock_tuple *)&scratch->arrived.v6.ip.saddr;
    struct bpf_sock *socket =
        scratch->arrived.is_ipv6
            ? bpf_sk_lookup_udp(skb, v6, sizeof v6->ipv6, BPF_F_CURRENT_NETNS, 0)
            : bpf_sk_lookup_udp(skb, v4, sizeof v4->ipv4, BPF_F_CURRENT_NETNS, 0);
    if (!socket)
        return false;
    const struct reflex_port *port = bpf_sk_storage_get(&sockets, socket, NULL, 0);
    if (!port) {
        bpf_sk_release(socket);
        return false;
    }
    scratch->port = *port;
    bpf_sk_release(socket);
    return true;
}

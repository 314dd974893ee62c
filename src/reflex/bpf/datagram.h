/* The reflex's view of Ethernet, IP and UDP: recognizing a datagram, trusting its checksum, and
 * turning it around as the answer. */
#pragma once

#include "reflex/bpf/maps.h"
#include "wire/checksum.h"

#include <linux/if_packet.h>
#include <linux/in.h>

enum {
    IPV4_FRAGMENT_BITS = 0x3fff,
    IPV4_DONT_FRAGMENT = 0x4000,
    HOP_LIMIT = 64,
    CHECKSUM_PIECE_BYTES = 512, /* The most that bpf_csum_diff takes on every kernel. */
};

SHARED_INLINE uint32_t headers_bytes(const struct headers *headers)
{
    return ETH_HLEN + (headers->is_ipv6 ? sizeof headers->v6 : sizeof headers->v4);
}

SHARED_INLINE uint32_t checksum_offset(const struct headers *headers)
{
    return headers_bytes(headers) - sizeof(struct udphdr) + offsetof(struct udphdr, check);
}

SHARED_INLINE struct udphdr headers_udp(const struct headers *headers)
{
    return headers->is_ipv6 ? headers->v6.udp : headers->v4.udp;
}

/* Returns whether this is a whole UDP datagram for this host, with no options or extensions. */
SHARED_INLINE bool headers_load(struct __sk_buff *skb, struct headers *headers)
{
    if (skb->pkt_type != PACKET_HOST || skb->vlan_present)
        return false;
    headers->is_ipv6 = skb->protocol == bpf_htons(ETH_P_IPV6);
    if (skb->protocol == bpf_htons(ETH_P_IP))
        return bpf_skb_load_bytes(skb, 0, &headers->ethernet, ETH_HLEN + sizeof headers->v4) == 0 &&
               headers->v4.ip.protocol == IPPROTO_UDP && headers->v4.ip.ihl == 5 &&
               !(headers->v4.ip.frag_off & bpf_htons(IPV4_FRAGMENT_BITS));
    return headers->is_ipv6 &&
           bpf_skb_load_bytes(skb, 0, &headers->ethernet, ETH_HLEN + sizeof headers->v6) == 0 &&
           headers->v6.ip.nexthdr == IPPROTO_UDP;
}

SHARED_INLINE uint16_t pseudo_header_sum(const struct headers *headers)
{
    uint64_t addresses = headers->is_ipv6
                             ? checksum_add(&headers->v6.ip.saddr, 2 * sizeof(struct in6_addr))
                             : (uint64_t)headers->v4.ip.saddr + headers->v4.ip.daddr;
    return checksum_fold(addresses + bpf_htons(IPPROTO_UDP) + headers_udp(headers).len);
}

struct summing {
    struct scratch *scratch;
    uint8_t *bytes;
    uint32_t length; /* A multiple of 4. */
};

static long sum_piece(uint32_t index, void *context)
{
    struct summing *summing = context;
    uint64_t offset = (uint64_t)index * CHECKSUM_PIECE_BYTES;
    uint64_t length = summing->length - offset;
    KEEP_BOUNDS(offset);
    KEEP_BOUNDS(length);
    if (offset > WIRE_MAX_PACKET_BYTES)
        return LOOP_STOP;
    if (length > CHECKSUM_PIECE_BYTES)
        length = CHECKSUM_PIECE_BYTES;
    summing->scratch->sum +=
        (uint32_t)bpf_csum_diff(NULL, 0, (__be32 *)(summing->bytes + offset), length, 0);
    return LOOP_CONTINUE;
}

/* The sum of a UDP header and a packet in the scratch, which is zero up to a multiple of 4. */
SHARED_INLINE uint16_t datagram_sum(struct scratch *scratch, struct udphdr udp, void *packet,
                                    uint32_t length)
{
    struct summing summing = {scratch, packet, (length + 3) & ~3U};
    scratch->sum = (uint64_t)udp.source + udp.dest + udp.len + udp.check;
    bpf_loop((length + CHECKSUM_PIECE_BYTES - 1) / CHECKSUM_PIECE_BYTES, sum_piece, &summing, 0);
    return checksum_fold(scratch->sum);
}

/* A datagram that never crossed a wire (loopback, veth) holds just its pseudo-header's sum, and one
 * that the kernel merged was checked first. Otherwise the device has checked it, or this does. */
VERIFIED_ONCE(checksum_is_good, unused)
{
    struct __sk_buff *skb = visit->skb;
    struct scratch *scratch = visit->scratch;
    const struct headers *headers = &scratch->arrived;
    struct udphdr udp = headers_udp(headers);
    uint16_t pseudo = pseudo_header_sum(headers);
    if (skb->gso_size || udp.check == pseudo)
        return true;
    if (udp.check == 0)
        return false;
    if (bpf_csum_level(skb, BPF_CSUM_LEVEL_QUERY) >= 0)
        return true;

    uint64_t length = scratch->end - scratch->offset;
    KEEP_BOUNDS(length);
    if (length > WIRE_MAX_PACKET_BYTES ||
        !load_bytes(skb, scratch->offset, &scratch->packet, length))
        return false;
    __builtin_memset((uint8_t *)&scratch->packet + length, 0, sizeof(uint32_t));
    return checksum_fold((uint64_t)pseudo + datagram_sum(scratch, udp, &scratch->packet, length)) ==
           0xffff;
}

/* A source address always comes from the datagram itself, never from a map. */
SHARED_INLINE void headers_readdress(struct headers *headers, const struct reflex_peer *peer)
{
    if (headers->is_ipv6) {
        headers->v6.ip.saddr = headers->v6.ip.daddr;
        __builtin_memcpy(&headers->v6.ip.daddr, peer->address, sizeof peer->address);
        headers->v6.udp = (struct udphdr){.source = headers->v6.udp.dest, .dest = peer->port};
    } else {
        headers->v4.ip.saddr = headers->v4.ip.daddr;
        headers->v4.ip.daddr = peer->address[3];
        headers->v4.udp = (struct udphdr){.source = headers->v4.udp.dest, .dest = peer->port};
    }
}

SHARED_INLINE void headers_reverse(struct headers *headers)
{
    struct reflex_peer sender = {.port = headers_udp(headers).source};
    if (headers->is_ipv6)
        __builtin_memcpy(sender.address, &headers->v6.ip.saddr, sizeof sender.address);
    else
        sender.address[3] = headers->v4.ip.saddr;
    headers_readdress(headers, &sender);
    struct ethhdr arrived = headers->ethernet;
    __builtin_memcpy(headers->ethernet.h_dest, arrived.h_source, ETH_ALEN);
    __builtin_memcpy(headers->ethernet.h_source, arrived.h_dest, ETH_ALEN);
}

/* The UDP checksum starts at 0xffff, a sum of nothing. */
SHARED_INLINE void headers_set_length(struct headers *headers, uint32_t payload_bytes)
{
    uint16_t udp_bytes = bpf_htons(sizeof(struct udphdr) + payload_bytes);
    if (headers->is_ipv6) {
        headers->v6.ip.payload_len = headers->v6.udp.len = udp_bytes;
        headers->v6.ip.hop_limit = HOP_LIMIT;
        headers->v6.udp.check = 0xffff;
        return;
    }
    struct iphdr *ip = &headers->v4.ip;
    ip->tot_len = bpf_htons(sizeof headers->v4 + payload_bytes);
    ip->frag_off = bpf_htons(IPV4_DONT_FRAGMENT);
    ip->ttl = HOP_LIMIT;
    ip->check = 0;
    ip->check = ~checksum_fold(checksum_add(ip, sizeof *ip));
    headers->v4.udp.len = udp_bytes;
    headers->v4.udp.check = 0xffff;
}

/* Makes the datagram into the scratch's `headers` and one of its packets, of whole words. Returns 0
 * if that left it unfit to send. Global, to be verified once. */
__attribute__((noinline)) int sinew_rewrite(struct __sk_buff *skb, uint64_t packet_offset,
                                            uint64_t length)
{
    uint32_t first = 0;
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &first);
    KEEP_BOUNDS(length);
    KEEP_BOUNDS(packet_offset);
    if (!scratch || length < WIRE_HEADER_BYTES || length > WIRE_MAX_PACKET_BYTES ||
        packet_offset > offsetof(struct scratch, answer))
        return false;
    void *packet = (uint8_t *)scratch + packet_offset;
    struct headers *headers = &scratch->headers;
    headers_set_length(headers, length);
    uint32_t offset = headers_bytes(headers);
    if (bpf_skb_change_tail(skb, offset + length, 0) != 0 ||
        bpf_skb_store_bytes(skb, 0, &headers->ethernet, offset, 0) != 0 ||
        bpf_skb_store_bytes(skb, offset, packet, length, 0) != 0)
        return false;

    /* If the device is to finish the checksum, the kernel applies only the pseudo-header's part. */
    uint16_t sum = datagram_sum(scratch, headers_udp(headers), packet, length);
    uint32_t field = checksum_offset(headers);
    return bpf_l4_csum_replace(skb, field, 0, pseudo_header_sum(headers),
                               BPF_F_PSEUDO_HDR | BPF_F_MARK_MANGLED_0) == 0 &&
           bpf_l4_csum_replace(skb, field, 0, sum, BPF_F_MARK_MANGLED_0) == 0;
}

/* Tells the host that the first packet is not a duplicate from the network. */
SHARED_INLINE void mark_applied(struct __sk_buff *skb, const struct headers *headers)
{
    uint32_t offset = headers_bytes(headers) + offsetof(struct wire_header, stamp);
    uint16_t plain;
    if (bpf_skb_load_bytes(skb, offset, &plain, sizeof plain) != 0)
        return;
    uint16_t marked = plain | CONTROL_APPLIED << 8;
    if (bpf_skb_store_bytes(skb, offset, &marked, sizeof marked, 0) == 0)
        bpf_l4_csum_replace(skb, checksum_offset(headers), plain, marked,
                            BPF_F_MARK_MANGLED_0 | sizeof marked);
}

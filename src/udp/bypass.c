/* Writes the headers of Ethernet, IP and UDP, and sends through a packet socket. */
#include "udp/bypass.h"

#include "udp/sockets.h"
#include "wire/checksum.h"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/pkt_sched.h>
#include <linux/virtio_net.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Closing a packet socket takes a grace period, which a short job should not pay at exit. */
    CHANCES_BEFORE_OPENING = 256,
    MOST_PACKET_BYTES = 1472,
};

struct ethernet_frame {
    struct virtio_net_hdr offload; /* Leaves the UDP checksum to the device. */
    struct ethhdr ethernet;
    union {
        struct iphdr v4;
        struct ip6_hdr v6;
        char bytes[sizeof(struct ip6_hdr) + sizeof(struct udphdr) + MOST_PACKET_BYTES];
    } ip;
};

_Static_assert(offsetof(struct ethernet_frame, ip) == sizeof(struct virtio_net_hdr) + ETH_HLEN,
               "it has no padding");

/* With protocol 0 it receives nothing. */
COLD static bool open_socket(struct bypass *bypass)
{
    bypass->descriptor = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bypass->descriptor < 0)
        return false;
    socket_set_option(bypass->descriptor, SOL_SOCKET, SO_PRIORITY, TC_PRIO_INTERACTIVE);
    if (socket_set_option(bypass->descriptor, SOL_PACKET, PACKET_VNET_HDR, 1))
        return true;
    close(bypass->descriptor);
    return false;
}

bool bypass_has_socket(const struct bypass *bypass)
{
    return bypass->sightings && bypass->chances == CHANCES_BEFORE_OPENING;
}

static bool is_open(struct bypass *bypass)
{
    if (LIKELY(bypass->chances == CHANCES_BEFORE_OPENING))
        return true;
    if (++bypass->chances == CHANCES_BEFORE_OPENING && !open_socket(bypass))
        bypass->sightings = NULL;
    return false;
}

/* These two return the header's size, and add the addresses to `sum`. */
static size_t write_ipv4(struct ethernet_frame *frame, const struct in6_addr *from,
                         const struct in6_addr *to, size_t udp_bytes, uint64_t *sum)
{
    struct iphdr *ip = &frame->ip.v4;
    frame->ethernet.h_proto = htons(ETH_P_IP);
    *ip = (struct iphdr){.version = IPVERSION,
                         .ihl = sizeof *ip / sizeof(uint32_t),
                         .tos = URGENT_TRAFFIC_CLASS,
                         .tot_len = htons((uint16_t)(sizeof *ip + udp_bytes)),
                         .frag_off = htons(IP_DF),
                         .ttl = IPDEFTTL,
                         .protocol = IPPROTO_UDP,
                         .saddr = from->s6_addr32[3],
                         .daddr = to->s6_addr32[3]};
    ip->check = (uint16_t)~checksum_fold(checksum_add(ip, sizeof *ip));
    *sum += (uint64_t)ip->saddr + ip->daddr;
    return sizeof *ip;
}

static size_t write_ipv6(struct ethernet_frame *frame, const struct in6_addr *from,
                         const struct in6_addr *to, size_t udp_bytes, uint64_t *sum)
{
    struct ip6_hdr *ip = &frame->ip.v6;
    frame->ethernet.h_proto = htons(ETH_P_IPV6);
    ip->ip6_flow = htonl(6U << 28 | URGENT_TRAFFIC_CLASS << 20);
    ip->ip6_plen = htons((uint16_t)udp_bytes);
    ip->ip6_nxt = IPPROTO_UDP;
    ip->ip6_hlim = IPDEFTTL;
    ip->ip6_src = *from;
    ip->ip6_dst = *to;
    *sum += checksum_add(from, sizeof *from) + checksum_add(to, sizeof *to);
    return sizeof *ip;
}

static bool send_frame(struct bypass *bypass, struct ethernet_frame *frame, uint32_t rank,
                       const struct wire_burst *burst)
{
    const struct directory *directory = bypass->directory;
    const struct route *route = directory_routes(directory, burst->peer);
    const struct network_address *local = &directory->locals[route->local];
    size_t udp_bytes = sizeof(struct udphdr) + burst->bytes;
    struct udphdr udp = {.source = htons(directory->ports[rank][URGENT_FLOW]),
                         .dest = htons(directory->ports[burst->peer][URGENT_FLOW]),
                         .len = htons((uint16_t)udp_bytes)};
    uint64_t sum = (uint64_t)htons(IPPROTO_UDP) + udp.len;
    size_t ip_bytes = IN6_IS_ADDR_V4MAPPED(&route->remote)
                          ? write_ipv4(frame, &local->address, &route->remote, udp_bytes, &sum)
                          : write_ipv6(frame, &local->address, &route->remote, udp_bytes, &sum);
    udp.check = checksum_fold(sum);
    memcpy(frame->ip.bytes + ip_bytes, &udp, sizeof udp);
    memcpy(frame->ip.bytes + ip_bytes + sizeof udp, burst->pieces->iov_base, burst->bytes);
    frame->offload = (struct virtio_net_hdr){.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
                                             .hdr_len = (uint16_t)(ETH_HLEN + ip_bytes + udp_bytes),
                                             .csum_start = (uint16_t)(ETH_HLEN + ip_bytes),
                                             .csum_offset = offsetof(struct udphdr, check)};
    struct sockaddr_ll link = {.sll_family = AF_PACKET,
                               .sll_protocol = frame->ethernet.h_proto,
                               .sll_ifindex = (int)local->interface_index};
    return sendto(bypass->descriptor, frame, sizeof frame->offload + frame->offload.hdr_len, 0,
                  (struct sockaddr *)&link, sizeof link) > 0;
}

/* Frames between ranks of one host would come in with a source that the stack refuses. */
static bool suits(const struct directory *directory, uint32_t rank, const struct wire_burst *burst)
{
    return burst->frame_count == 1 && burst->piece_count == 1 && burst->path == 0 &&
           burst->bytes <= MOST_PACKET_BYTES &&
           directory->host_of[burst->peer] != directory->host_of[rank];
}

bool bypass_send(struct bypass *bypass, const struct wire *wire, const struct wire_burst *burst,
                 uint64_t now_ns)
{
    struct ethernet_frame frame;
    uint32_t rank = wire->config.rank;
    if (!bypass->sightings || caution_holds(&bypass->caution, wire, now_ns) ||
        !sighting_read(bypass->sightings, burst->peer, frame.ethernet.h_dest,
                       frame.ethernet.h_source) ||
        !suits(bypass->directory, rank, burst) || !is_open(bypass))
        return false;
    if (UNLIKELY(!send_frame(bypass, &frame, rank, burst))) {
        caution_begin(&bypass->caution, now_ns);
        return false;
    }
    bypass->frames_sent++;
    return true;
}

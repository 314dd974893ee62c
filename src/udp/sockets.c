/* Opens the sockets, and sends and receives with segmentation offload. */
#include "udp/sockets.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/pkt_sched.h>
#include <netinet/udp.h>
#include <string.h>
#include <unistd.h>

bool socket_set_option(int descriptor, int level, int name, int value)
{
    return setsockopt(descriptor, level, name, &value, sizeof value) == 0;
}

void socket_forbid_fragments(int descriptor)
{
    socket_set_option(descriptor, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
    socket_set_option(descriptor, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
}

/* Every option is a gain and none a need, so one that the kernel refuses is let go. Options of
 * IPv4 also govern the IPv4 packets of an IPv6 socket. */
static void tune(int descriptor, unsigned flow)
{
    int traffic_class = flow == URGENT_FLOW ? URGENT_TRAFFIC_CLASS : BULK_TRAFFIC_CLASS;
    socket_set_option(descriptor, IPPROTO_IP, IP_TOS, traffic_class);
    socket_set_option(descriptor, IPPROTO_IPV6, IPV6_TCLASS, traffic_class);
    socket_set_option(descriptor, SOL_SOCKET, SO_PRIORITY,
                      flow == URGENT_FLOW ? TC_PRIO_INTERACTIVE : TC_PRIO_BESTEFFORT);
    socket_forbid_fragments(descriptor); /* The protocol finds the path's MTU by probing. */
    socket_set_option(descriptor, IPPROTO_UDP, UDP_GRO, 1);
    socket_set_option(descriptor, SOL_SOCKET, SO_TIMESTAMPNS, 1);
    if (!socket_set_option(descriptor, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_WANTED_BUFFER_BYTES))
        socket_set_option(descriptor, SOL_SOCKET, SO_RCVBUF, SOCKET_WANTED_BUFFER_BYTES);
    if (!socket_set_option(descriptor, SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_WANTED_BUFFER_BYTES))
        socket_set_option(descriptor, SOL_SOCKET, SO_SNDBUF, SOCKET_WANTED_BUFFER_BYTES);
}

static bool bind_in_range(int descriptor, int family, struct port_range range, uint16_t *port,
                          struct error *error)
{
    socklen_t length = family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    for (unsigned number = range.first; number <= range.last; number++) {
        /* The port lies in the same place in both families. */
        union socket_address address = {
            .v6 = {.sin6_family = (sa_family_t)family, .sin6_port = htons((uint16_t)number)}};
        if (bind(descriptor, &address.any, length) == 0 &&
            getsockname(descriptor, &address.any, &length) == 0) {
            *port = ntohs(address.v6.sin6_port);
            return true;
        }
        if (errno != EADDRINUSE || number == 0)
            return error_set_errno(error, "cannot bind a socket to port %u", number);
    }
    return error_set(error, "no port is free in SINEW_PORTS=%u-%u; each rank on a host takes %d",
                     range.first, range.last, PORTS_PER_RANK);
}

/* An IPv6 socket serves both families, but costs IPv4 a little, and IPv6 may be switched off. */
static int choose_family(const struct network_host *here)
{
    struct network_route loopback[NETWORK_MAX_ROUTES];
    struct error unused;
    if (network_choose_routes(here, here, loopback, &unused) > 0 &&
        !IN6_IS_ADDR_V4MAPPED(&loopback[0].local.address))
        return AF_INET6;
    for (uint32_t i = 0; i < here->address_count; i++)
        if (!IN6_IS_ADDR_V4MAPPED(&here->addresses[i].address))
            return AF_INET6;
    return AF_INET;
}

/* A socket of TCP listens. Returns -1 if it fails. */
static int open_bound(int family, int type, struct port_range range, uint16_t *port,
                      struct error *error)
{
    int descriptor = socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0) {
        error_set_errno(error, "cannot open a socket");
        return -1;
    }
    socket_set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind_in_range(descriptor, family, range, port, error) &&
        (type == SOCK_DGRAM || listen(descriptor, SOMAXCONN) == 0 ||
         error_set_errno(error, "cannot listen on port %u", *port)))
        return descriptor;
    close(descriptor);
    return -1;
}

int socket_listen(const struct network_host *here, int type, struct port_range range,
                  uint16_t *port, struct error *error)
{
    return open_bound(choose_family(here), type, range, port, error);
}

bool sockets_open(struct sockets *sockets, const struct network_host *here, struct port_range range,
                  struct error *error)
{
    int family = choose_family(here);
    sockets->place = network_place(here);
    for (unsigned i = 0; i < PORTS_PER_RANK; i++) {
        int type = i == GUARD_PORT ? SOCK_STREAM : SOCK_DGRAM;
        sockets->descriptors[i] = open_bound(family, type, range, &sockets->ports[i], error);
        if (sockets->descriptors[i] < 0) {
            while (i > 0)
                close(sockets->descriptors[--i]);
            return false;
        }
        if (i != GUARD_PORT)
            tune(sockets->descriptors[i], i);
    }
    int buffer_bytes = 0;
    socklen_t length = sizeof buffer_bytes;
    if (getsockopt(sockets->descriptors[0], SOL_SOCKET, SO_RCVBUF, &buffer_bytes, &length) != 0)
        return error_set_errno(error, "cannot set up the sockets");
    /* The kernel charges a packet for its whole buffer and for its own bookkeeping. */
    sockets->capacity_bytes = (uint32_t)buffer_bytes / 2;
    return true;
}

void sockets_close(struct sockets *sockets)
{
    for (unsigned i = 0; i < PORTS_PER_RANK; i++)
        close(sockets->descriptors[i]);
}

struct control {
    _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct in6_pktinfo)) +
                                        CMSG_SPACE(sizeof(uint16_t))];
};

static void add_control(struct msghdr *message, int level, int type, const void *value,
                        size_t bytes)
{
    struct cmsghdr *header =
        (struct cmsghdr *)((char *)message->msg_control + message->msg_controllen);
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(bytes), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(header), value, bytes);
    message->msg_controllen += CMSG_SPACE(bytes);
}

/* Routing alone would send everything for one subnet through one of its interfaces. Beyond a
 * router only the address is pinned, since it need not belong to the interface that leads there. */
static void pin(struct msghdr *message, const struct in6_addr *from, uint32_t interface_index)
{
    if (IN6_IS_ADDR_V4MAPPED(from)) {
        struct in_pktinfo info = {.ipi_ifindex = (int)interface_index,
                                  .ipi_spec_dst = {from->s6_addr32[3]}};
        add_control(message, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
    } else {
        struct in6_pktinfo info = {*from, interface_index};
        add_control(message, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
    }
}

static bool had_room(ssize_t result)
{
    return result >= 0 || (errno != EAGAIN && errno != ENOBUFS && errno != ENOMEM);
}

bool socket_send_from(int descriptor, const struct in6_addr *from, uint32_t interface_index,
                      const struct in6_addr *to, uint16_t port, const void *bytes, size_t length)
{
    union socket_address address;
    struct control control = {0};
    struct msghdr message = {.msg_name = &address,
                             .msg_namelen = socket_address_make(to, port, 0, &address),
                             .msg_iov = &(struct iovec){(void *)bytes, length},
                             .msg_iovlen = 1,
                             .msg_control = control.bytes};
    pin(&message, from, interface_index);
    return had_room(sendmsg(descriptor, &message, MSG_DONTWAIT));
}

/* For a device that cannot segment. A packet is one piece or two, and never shares one. */
static bool send_one_by_one(int descriptor, struct msghdr message, const struct wire_burst *burst)
{
    for (unsigned piece = 0; piece < burst->piece_count; piece += (unsigned)message.msg_iovlen) {
        bool is_whole = wire_is_whole_packet(burst, &burst->pieces[piece]);
        message.msg_iov = (struct iovec *)&burst->pieces[piece];
        message.msg_iovlen = is_whole ? 1 : 2;
        if (!had_room(sendmsg(descriptor, &message, 0)))
            return false;
    }
    return true;
}

/* Where a burst goes, as sendmsg is told. */
struct envelope {
    struct msghdr message;
    union socket_address address;
    struct control control;
};

static void address_envelope(struct envelope *envelope, const struct directory *directory,
                             const struct wire_burst *burst)
{
    *envelope = (struct envelope){
        .message = {.msg_name = &envelope->address, .msg_control = envelope->control.bytes}};
    envelope->message.msg_namelen =
        directory_address(directory, burst->peer, burst->path, burst->flow, &envelope->address);
    const struct route *route = &directory_routes(directory, burst->peer)[burst->path];
    const struct network_address *local = &directory->locals[route->local];
    if (route->is_pinned)
        pin(&envelope->message, &local->address, route->is_direct ? local->interface_index : 0);
}

static struct msghdr segmented(struct msghdr message, const struct wire_burst *burst)
{
    uint16_t segment_bytes = (uint16_t)burst->segment_bytes;
    if (burst->bytes > segment_bytes)
        add_control(&message, IPPROTO_UDP, UDP_SEGMENT, &segment_bytes, sizeof segment_bytes);
    return message;
}

bool socket_send(int descriptor, const struct directory *directory, const struct wire_burst *burst)
{
    if (burst->piece_count == 1 && !directory_routes(directory, burst->peer)->is_pinned) {
        union socket_address address;
        socklen_t length =
            directory_address(directory, burst->peer, burst->path, burst->flow, &address);
        return had_room(
            sendto(descriptor, burst->pieces->iov_base, burst->bytes, 0, &address.any, length));
    }
    struct envelope envelope;
    address_envelope(&envelope, directory, burst);
    envelope.message.msg_iov = (struct iovec *)burst->pieces;
    envelope.message.msg_iovlen = burst->piece_count;
    struct msghdr whole = segmented(envelope.message, burst);
    ssize_t result = sendmsg(descriptor, &whole, 0);
    return result < 0 && errno == EIO ? send_one_by_one(descriptor, envelope.message, burst)
                                      : had_room(result);
}

/* splice takes no address, so an empty sendmsg opens the datagram. If the kernel cannot add to it,
 * it drops it. */
bool socket_send_piped(int descriptor, const struct directory *directory,
                       const struct wire_burst *burst, int pipe)
{
    struct envelope envelope;
    address_envelope(&envelope, directory, burst);
    struct msghdr opening = segmented(envelope.message, burst);
    if (sendmsg(descriptor, &opening, MSG_MORE) != 0)
        return false;
    for (size_t left = burst->bytes; left > 0;) {
        ssize_t sent = splice(pipe, NULL, descriptor, NULL, left, 0);
        if (sent <= 0 && errno != EINTR)
            return false;
        left -= (size_t)MAX(sent, 0);
    }
    return true;
}

static void read_note(struct datagram *datagram, const struct cmsghdr *note)
{
    if (note->cmsg_level == IPPROTO_UDP && note->cmsg_type == UDP_GRO) {
        int segment_bytes;
        memcpy(&segment_bytes, CMSG_DATA(note), sizeof segment_bytes);
        if (segment_bytes > 0)
            datagram->segment_bytes = (size_t)segment_bytes;
    } else if (note->cmsg_level == SOL_SOCKET && note->cmsg_type == SCM_TIMESTAMPNS) {
        struct timespec arrived;
        memcpy(&arrived, CMSG_DATA(note), sizeof arrived);
        uint64_t wall_ns = clock_wall_ns();
        datagram->waited_ns = wall_ns - MIN(clock_ns_of(arrived), wall_ns);
    }
}

bool socket_receive(int descriptor, struct datagram *datagram)
{
    _Alignas(
        struct cmsghdr) char control[CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(struct timespec))];
    struct iovec buffer = {datagram->bytes, DATAGRAM_BYTES};
    struct msghdr message = {.msg_name = &datagram->source,
                             .msg_namelen = sizeof datagram->source,
                             .msg_iov = &buffer,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t length = recvmsg(descriptor, &message, 0);
    if (length < 0)
        return false;
    datagram->length = datagram->segment_bytes = (size_t)length;
    datagram->waited_ns = 0;
    for (struct cmsghdr *note = CMSG_FIRSTHDR(&message); note; note = CMSG_NXTHDR(&message, note))
        read_note(datagram, note);
    return true;
}

/* The rank's sockets, and the system calls that move bursts through them. */
#pragma once

#include "base/settings.h"
#include "udp/directory.h"

enum {
    DATAGRAM_BYTES = 64 << 10,
    SOCKET_WANTED_BUFFER_BYTES = 4 << 20,
};

enum {
    URGENT_TRAFFIC_CLASS = 46 << 2, /* DSCP: expedited forwarding. */
    BULK_TRAFFIC_CLASS = 10 << 2,   /* DSCP: assured forwarding, class 1. */
};

struct sockets {
    int descriptors[PORTS_PER_RANK];
    uint16_t ports[PORTS_PER_RANK];
    uint32_t capacity_bytes; /* The payload that one socket can hold unread. */
    uint64_t place;          /* This host's network_place. */
};

bool sockets_open(struct sockets *sockets, const struct network_host *here, struct port_range range,
                  struct error *error);
void sockets_close(struct sockets *sockets);

/* One more socket, which does not block; or -1. One of type SOCK_STREAM listens. */
int socket_listen(const struct network_host *here, int type, struct port_range range,
                  uint16_t *port, struct error *error);

/* Makes a UDP socket send packets whole, whatever the kernel believes of the path's MTU. */
void socket_forbid_fragments(int descriptor);

/* Sends one packet from a given address, and through a given interface unless that is 0. Returns
 * false if the socket has no room for it now. */
bool socket_send_from(int descriptor, const struct in6_addr *from, uint32_t interface_index,
                      const struct in6_addr *to, uint16_t port, const void *bytes, size_t length);

/* Returns false if the host has no room for it now. Any other failure counts as loss. */
bool socket_send(int descriptor, const struct directory *directory, const struct wire_burst *burst);

/* The same for a burst that is in a pipe. Returns false if it was not sent, for any reason. */
bool socket_send_piped(int descriptor, const struct directory *directory,
                       const struct wire_burst *burst, int pipe);

/* Room for packets that arrive together: all but the last have `segment_bytes`. */
struct datagram {
    char *bytes; /* DATAGRAM_BYTES of them. */
    size_t length;
    size_t segment_bytes;
    uint64_t waited_ns; /* In the socket. */
    union socket_address source;
};

/* Reads one datagram, if one is waiting. */
bool socket_receive(int descriptor, struct datagram *datagram);

bool socket_set_option(int descriptor, int level, int name, int value);

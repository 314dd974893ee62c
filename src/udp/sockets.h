/* The rank's sockets, and the system calls that move bursts through them. */
#pragma once

#include "base/settings.h"
#include "udp/directory.h"

enum {
    DATAGRAM_BYTES = 64 << 10,
    DATAGRAMS_PER_READ = 8,
};

struct sockets {
    int descriptors[PORTS_PER_RANK];
    uint16_t ports[PORTS_PER_RANK];
    uint32_t capacity_bytes; /* The payload that one socket can hold unread. */
};

bool sockets_open(struct sockets *sockets, const struct network_host *here, struct port_range range,
                  struct error *error);
void sockets_close(struct sockets *sockets);

/* What one sender of bursts keeps. */
struct socket_writer {
    char *staging;
    bool cannot_segment; /* The kernel refused segmentation, so packets go one by one. */
};

/* Returns false if the host has no room for it now. Any other failure counts as loss. */
bool socket_send(struct socket_writer *writer, int descriptor, const struct directory *directory,
                 const struct wire_burst *burst);

/* What one reader keeps. */
struct socket_reader {
    struct mmsghdr messages[DATAGRAMS_PER_READ];
    struct iovec buffers[DATAGRAMS_PER_READ];
    union socket_address sources[DATAGRAMS_PER_READ];
    _Alignas(struct cmsghdr) char controls[DATAGRAMS_PER_READ][CMSG_SPACE(sizeof(int))];
};

/* Packets that arrived together: all but the last have `segment_bytes`. */
struct datagram {
    const char *bytes;
    size_t length;
    size_t segment_bytes;
    const union socket_address *source;
};

void socket_reader_init(struct socket_reader *reader);

/* Reads what is waiting, without blocking, and returns how many datagrams that was. */
unsigned socket_receive(struct socket_reader *reader, int descriptor,
                        struct datagram datagrams[DATAGRAMS_PER_READ]);

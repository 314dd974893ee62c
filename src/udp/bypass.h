/* Sends a lone urgent frame as a whole Ethernet frame, past routing, the firewall and the neighbour
 * table. It is the datagram that the socket would have sent, and it joins the same queue.
 *
 * A frame goes only where the reflex would send an answer: to the station that the peer's own
 * packets were last seen to come from. So a tunnel or IPsec, whose packets the reflex never sees,
 * is never passed by. It takes CAP_NET_RAW. */
#pragma once

#include "reflex/layout.h"
#include "udp/caution.h"
#include "udp/directory.h"

/* Its lane's lock guards it. */
struct bypass {
    const struct directory *directory;
    struct sighting *sightings; /* Or NULL, if there is to be no bypass. */
    uint64_t frames_sent;
    unsigned chances;
    int descriptor; /* Once there have been enough chances. */
    struct caution caution;
};

/* Whether it has a socket, whose closing takes a grace period of the kernel's. */
bool bypass_has_socket(const struct bypass *bypass);

/* Returns false if the burst must go by the socket. */
bool bypass_send(struct bypass *bypass, const struct wire *wire, const struct wire_burst *burst,
                 uint64_t now_ns);

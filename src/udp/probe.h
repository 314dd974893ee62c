/* The packets that try a route, and the answering of them.
 *
 * A question goes to one port of a rank, and its answer to another port of the asker, from which
 * nothing was sent. So an answer proves that both hosts take UDP that they did not ask for, as a
 * job needs, and both ends of a route learn the same. Probes may stray to strangers, so they never
 * carry a job's key. */
#pragma once

#include "udp/sockets.h"

#include <pthread.h>

/* Bulk flows, whose sockets are idle while a job starts. */
enum {
    PROBE_ANSWER_FLOW = FLOWS - 2,
    PROBE_QUESTION_FLOW = FLOWS - 1,
};

/* It stands where the protocol's packets have their random key. */
#define PROBE_MARK UINT64_C(0x313f3f77656e6973)

/* A question may be padded. Its answer is the same bytes, unpadded and with no place. */
struct probe {
    uint64_t mark;
    uint64_t place; /* Of the host that is meant; another may have the same address. */
    struct in6_addr asker;
    struct in6_addr answerer;
    uint32_t answerer_interface; /* Or 0, beyond a router. */
    uint16_t asker_port;

    /* These mean something only to the asker. */
    uint16_t bytes;
    uint32_t target;
    uint32_t candidate;
    uint64_t survey; /* Random. */
    uint64_t sent_ns;
};

static inline bool is_probe(const struct datagram *datagram)
{
    return datagram->length >= sizeof(struct probe) &&
           memcmp(datagram->bytes, &(uint64_t){PROBE_MARK}, sizeof(uint64_t)) == 0;
}

/* Takes the next probe from a datagram, which may hold several. `offset` starts at 0. */
bool probe_read(const struct datagram *datagram, size_t *offset, struct probe *probe);

/* Answers the questions in a datagram, and ignores anything else. */
void probe_answer(const struct sockets *sockets, const struct datagram *datagram);

/* A thread that answers for sockets which no engine reads yet. */
struct answerer {
    const struct sockets *sockets;
    pthread_t thread;
    int bell;
};

bool answerer_start(struct answerer *answerer, const struct sockets *sockets, struct error *error);
void answerer_stop(struct answerer *answerer);

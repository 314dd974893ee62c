/* The simulated network. Each path is a switch that every rank has a link to. A packet queues at
 * its sender's interface, then at the switch's port to its target, and may come to harm between. */
#pragma once

#include "agenda.h"
#include "random.h"
#include "wire/wire.h"

struct path_plan {
    uint64_t megabits;       /* Per second, of each link in each direction. */
    uint64_t delay_ns;       /* One way, with empty queues. */
    uint32_t queue_bytes;    /* At an interface, which then refuses, and at a port, which drops. */
    uint32_t mtu;            /* Of the interfaces. */
    uint32_t hidden_mtu;     /* If not 0, the switch drops larger packets and tells nobody. */
    uint64_t hidden_from_ns; /* When it begins to. */
    double loss;
    double duplication;
    double reordering;
    uint64_t lateness_ns; /* The most that a reordered packet or a duplicate lags. */
};

/* For a while, on some paths, ranks below `boundary` and the others do not reach each other. */
struct partition {
    uint64_t from_ns;
    uint64_t until_ns;
    unsigned paths; /* A bit for each. */
    uint32_t boundary;
    bool is_one_way; /* Packets from the lower ranks still pass. */
};

enum {
    MOST_PARTITIONS = 4
};

struct links_plan {
    unsigned path_count;
    struct path_plan paths[WIRE_MAX_PATHS];
    struct partition partitions[MOST_PARTITIONS];
};

struct packet {
    struct links *links;
    uint32_t source;
    uint32_t target;
    unsigned path;
    unsigned flow;
    uint32_t length;
    char bytes[];
};

struct links {
    const struct links_plan *plan;
    struct agenda *agenda;
    struct random random;
    void *owner;
    void (*deliver)(void *packet); /* Frees it. */
    struct link *ends;             /* By rank, then path. */

    uint64_t packets;
    uint64_t overflows; /* Packets that a full port dropped. */
};

void links_init(struct links *links, uint32_t rank_count);
void links_destroy(struct links *links);

/* The largest UDP payload that a path's interfaces allow. */
uint16_t links_packet_bytes(const struct path_plan *path);

/* Returns false, sending nothing, if the interface's queue is full. */
bool links_send(struct links *links, uint32_t source, const struct wire_burst *burst);

/* Whether a partition has been in force at any time since then. */
bool links_were_cut(const struct links *links, uint64_t since_ns);

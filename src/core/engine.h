/* The one engine of the process, which every front end shares: starting it, the shape of the job,
 * and the ways to end. */
#pragma once

#include "base/settings.h"

#include <stdbool.h>

/* Runs after the front ends' destructors, which have no priority and may stop the engine. */
#define ENGINE_DESTRUCTOR __attribute__((destructor(1000)))

/* How many processes of other jobs this one may meet in its life: see core/guests.h. */
#define ENGINE_MAX_GUESTS (1 << 18)

struct engine {
    int rank;
    int size;
    _Atomic int peer_count; /* The ranks, and then the guests so far. */
    struct settings settings;

    /* Neighbours are the ranks that share memory with this one, itself included, in rank order.
     * With SINEW_TRANSPORT=udp or ofi a rank is its own only neighbour. */
    int neighbour_count;
    const int *neighbours;
    int *neighbour_index; /* By peer: its place in `neighbours`, or -1. */
    int *leader_of;       /* By peer: the lowest of that peer's neighbours. */

    _Atomic bool oversubscribed; /* This machine runs more peers than they have CPUs. */
    bool has_narrow_link; /* Some host has an interface that is too small for the largest relay. */
};

/* Written by engine_start. After that only guests change it. */
extern INTERNAL struct engine engine;

static inline bool engine_is_guest(int peer)
{
    return peer >= engine.size;
}

static inline bool engine_has_guests(void)
{
    return engine.peer_count > engine.size;
}

/* Zeroed memory with an element for each rank, and for each guest that may come. */
static inline void *engine_table_by_peer(size_t element_bytes)
{
    return allocate_sparse((size_t)engine.size + ENGINE_MAX_GUESTS, element_bytes);
}

/* Collective. Joins the job, or ends it with a message that names `call`. Calls nest, and one
 * may follow the last engine_stop. */
void engine_start(const char *call);

/* Collective. The last of the nested calls returns once every rank has made it and all that any
 * of them sent has arrived. */
void engine_stop(const char *call);

/* Whether some front end has started the engine, and not yet stopped it. */
bool engine_is_running(void);

/* Whether an exit handler may still make collective calls: false in a forked child, and once the
 * job is being ended. */
bool engine_is_intact(void);

/* Collective among neighbours, while the engine starts. Each contributes `bytes` of zeroed shared
 * memory, committed only as it is touched. Returns where each neighbour's is, by index. */
void *const *engine_share_memory(const char *call, size_t bytes);

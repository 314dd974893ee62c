/* The one engine of the process, which every front end shares: starting it, the shape of the job,
 * and the ways to end. */
#pragma once

#include "base/settings.h"

#include <stdbool.h>

/* Runs after the front ends' destructors, which have no priority and may stop the engine. */
#define ENGINE_DESTRUCTOR __attribute__((destructor(1000)))

struct engine {
    int rank;
    int size;
    struct settings settings;

    /* Neighbours are the ranks that share memory with this one, itself included, in rank order.
     * With SINEW_TRANSPORT=udp a rank is its own only neighbour. */
    int neighbour_count;
    const int *neighbours;
    const int *neighbour_index; /* By rank: its place in `neighbours`, or -1. */
    const int *leader_of;       /* By rank: the lowest of that rank's neighbours. */

    bool oversubscribed; /* This machine runs more of the job's ranks than they have CPUs. */
};

/* Written by engine_start, then constant. */
extern INTERNAL struct engine engine;

/* Collective. Joins the job, or ends it with a message that names `call`. Calls nest, and one
 * may follow the last engine_stop. */
void engine_start(const char *call);

/* Collective. The last of the nested calls returns once every rank has made it and all that any
 * of them sent has arrived. */
void engine_stop(const char *call);

/* Ends every rank, whatever it is doing, after flushing its streams. The job's status is `status`.
 * This rank leaves through exit(), so its exit handlers run. */
_Noreturn void engine_exit_job(int status);

/* Whether an exit handler may still make collective calls: false in a forked child, and once the
 * job is being ended. */
bool engine_is_intact(void);

/* Collective among neighbours, while the engine starts. Each contributes `bytes` of zeroed shared
 * memory, committed only as it is touched. Returns where each neighbour's is, by index. */
void *const *engine_share_memory(const char *call, size_t bytes);

/* The ranks of one job under the keeper: the job that it was started for, or one that a rank has
 * spawned. Each is a world of its own, with its own PMI server. */
#pragma once

#include "base/list.h"
#include "cli/pmi_server.h"
#include "cli/spawn.h"

struct rank {
    struct world *world;
    int number;
    char name[96];   /* For messages. */
    pid_t process;   /* 0 unless the keeper has started it, and it is running. */
    int socket;      /* -1 once closed. */
    bool is_adopted; /* It started the keeper, and counts as running until it hangs up. */
    struct pmi_reader requests;
};

/* What the worlds share. */
struct universe {
    const struct plan *plan;
    struct pmi_names names;
    struct output *output;
    int epoll; /* Each rank's socket is in it, with the rank as its data. */
    struct list worlds;
    int worlds_made;
    int running; /* Ranks. */
};

struct world {
    struct list link;
    struct universe *universe;
    int running;

    /* Its parents notice by themselves if it fails, so its failure need end no other world. */
    bool is_watched;
    uint64_t deadline_ns; /* When its ranks are killed; or NEVER_NS. */
    bool is_killed;

    struct rank *unresponsive; /* One that does not read its replies. */
    struct pmi_server server;
    struct rank ranks[];
};

/* Starts the first world. Returns 0, or the job's status with the cause. */
int world_start_first(struct universe *universe, struct error *error);

/* Makes the first world, of ranks that another launcher starts. They count as running. */
struct world *world_await(struct universe *universe);

/* Starts a world for a request that is whole. If that fails, its ranks so far are killed. */
bool world_spawn(struct universe *universe, const struct pmi_spawn *request, struct error *error);

void world_signal(const struct world *world, int number);
void world_kill(struct world *world);
void world_destroy(struct world *world);

/* Takes over the socket, and watches it. */
bool rank_connect(struct rank *rank, int socket, struct error *error);
void rank_disconnect(struct rank *rank);

/* Records that it no longer runs. */
void rank_retire(struct rank *rank);

/* NULL if the process is not a rank. */
struct rank *universe_find(const struct universe *universe, pid_t process);

/* Simulated ranks: each has both lanes of the real protocol, driven as udp/lane.c drives them when
 * there is no reflex, and runs a program. Computing takes no simulated time. */
#pragma once

#include "links.h"

struct world_plan {
    uint64_t seed;
    uint32_t rank_count;
    struct links_plan links;
    uint32_t first_sequence;
    uint32_t capacity_bytes;
    uint64_t trim_interval_ns;
    uint64_t timer_lateness_ns; /* The most that a rank oversleeps. */
    uint64_t clock_step_ns;     /* How far each rank's wall clock is ahead of the last one's. */
    uint64_t longest_pause_ns;  /* Now and then a rank does not run, for up to this long. */
};

struct rank {
    struct world *world;
    uint32_t number;
    struct wire lanes[LANES];
    struct wire_region regions[SYMMETRIC_REGIONS];
    struct intake *intakes;
    uint64_t resume_ns; /* The program sets this to be run then. */

    uint64_t wake_ns; /* Of its next event. */
    uint64_t trim_ns;
    uint64_t paused_until_ns;
};

struct program {
    void *state;
    /* Runs at the start, after each packet, and whenever the rank wakes. */
    void (*run)(void *state, struct rank *rank);
    void (*message)(void *state, struct rank *rank, uint32_t peer, const void *bytes,
                    size_t length);
};

struct world {
    struct world_plan plan;
    struct program program;
    struct agenda agenda;
    struct links links;
    struct random random;
    struct rank *ranks;
    uint64_t progressed_ns;
    bool is_over;             /* The program sets this to stop the world with work unfinished. */
    size_t most_pooled_bytes; /* That any lane has had in use. */
};

/* One clean path with an MTU of 1500. */
struct world_plan world_plain_plan(uint64_t seed, uint32_t rank_count, uint64_t megabits,
                                   uint64_t delay_ns);

struct world *world_create(const struct world_plan *plan);

/* Runs until nothing more happens, and checks that the protocol has then let go of everything. */
void world_run(struct world *world, struct program program);

/* Over all ranks and lanes. */
struct wire_counters world_counters(const struct world *world);

void world_destroy(struct world *world);

/* Sends all that the rank's lanes will. It happens anyway when the program returns. */
void rank_send(struct rank *rank);

static inline uint64_t world_now_ns(const struct world *world)
{
    return world->agenda.now_ns;
}

/* The program calls this when something completes. A run fails after too long without. */
static inline void world_note_progress(struct world *world)
{
    world->progressed_ns = world_now_ns(world);
}

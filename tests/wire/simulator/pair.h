/* The mixed workload's unit: one rank working on a plot of another's memory that nobody else
 * touches. The source keeps a shadow of what the plot must hold, so every result is known exactly.
 */
#pragma once

#include "world.h"

enum {
    NOISE_BYTES = 512 << 10, /* All data is taken from this much, which is every rank's globals. */
    ATOMIC_WORDS = 4,
    SMALL_SLOTS = 4,
    SMALL_SLOT_BYTES = 8192,
    BULK_SLOTS = 3,
    PULLS = 2,
    FETCHES = 2 * WIRE_REPLY_SLOTS,
};

struct plot {
    uint64_t words[ATOMIC_WORDS];
    uint64_t count; /* Only ever added to. */
    char small[SMALL_SLOTS][SMALL_SLOT_BYTES];
    uint64_t signal;
    char bulk[]; /* BULK_SLOTS of the longest stream. */
};

/* A get, a fetch or a pull that is under way if it has a length. */
struct reading {
    struct completion arrived;
    size_t length;
    const char *expected;
    char *buffer;
};

struct fetch {
    struct completion arrived;
    bool is_open;
    uint64_t expected;
    uint64_t result;
};

/* The writes to one bulk slot that are under way. */
struct bulk_job {
    bool is_open;
    uint64_t mark;   /* In the ledger. */
    uint64_t signal; /* The first that follows them. */
};

struct pair {
    struct rank *source;
    struct rank *target;
    struct random *random;
    const char *noise;
    size_t longest_stream;
    uint64_t address;
    struct plot *plot;
    struct plot *shadow;

    struct ledger *ledgers; /* The source's, by lane. */
    struct fetch fetches[FETCHES];
    struct reading gets[SMALL_SLOTS];
    uint64_t messages_sent;
    uint64_t messages_received;
    const char *missing; /* Of the message that is coming in pieces. */
    size_t missing_bytes;

    struct bulk_job jobs[BULK_SLOTS];
    struct reading pulls[PULLS];
    uint64_t signal_seen;
};

static inline const char *pair_noise(struct pair *pair, size_t length)
{
    return pair->noise + random_below(pair->random, NOISE_BYTES - length);
}

/* The address of the place in the plot that this place in the shadow stands for. */
static inline uint64_t pair_address(const struct pair *pair, const void *in_shadow)
{
    return pair->address + (uint64_t)((const char *)in_shadow - (const char *)pair->shadow);
}

/* For each lane: `begin` starts a random operation, or returns false if the one drawn must wait;
 * `collect` checks those that have completed, and returns how many have not. */
bool urgent_begin(struct pair *pair);
unsigned urgent_collect(struct pair *pair);
void urgent_take_message(struct pair *pair, const char *bytes, size_t length);

bool bulk_begin(struct pair *pair);
unsigned bulk_collect(struct pair *pair);
void bulk_watch_signal(struct pair *pair);

/* Returns whether the reading is still under way. */
bool reading_collect(struct pair *pair, struct reading *reading, const char *name);

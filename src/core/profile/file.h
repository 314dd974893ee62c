/* A profile's file, which rank 0 writes anew each time that it has heard from the ranks. */
#pragma once

#include "base/error.h"
#include "core/profile/traffic.h"

#define PROFILE_LISTED_PEERS 64

/* All that a rank has recorded. */
struct rank_record {
    uint64_t elapsed_ns;
    uint64_t computing_ns;
    struct moment clocks;
    struct call_tallies calls;
    struct tally other_peers;
    struct listed_peer {
        int64_t rank;
        struct tally tally;
    } peers[PROFILE_LISTED_PEERS]; /* By falling bytes. Unused ones have a count of 0. */
};

enum profile_ending {
    PROFILE_RUNNING,
    PROFILE_FINISHED,
    PROFILE_ABORTED,
};

struct profile_outcome {
    int32_t ending;
    int32_t rank; /* That aborted, and the signal that made it or 0. */
    int32_t signal_number;
};

/* Learns where the file goes and what describes the run. Fails if the file is not to be replaced.
 */
bool profile_file_open(struct error *error);

/* Whole or not at all. One thread at a time. There is a record for each rank. */
bool profile_file_write(const struct profile_links *links, struct profile_outcome outcome,
                        const struct rank_record *records, struct error *error);

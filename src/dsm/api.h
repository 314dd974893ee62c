/* The public functions, and the checks that they share. */
#pragma once

#pragma GCC visibility push(default)
#include <sinew/dsm.h>
#pragma GCC visibility pop

#include "dsm/block.h"

/* Guarded by the lock of coherence.c. */
extern INTERNAL struct sinew_dsm_counters dsm_counters;

/* The block that holds all of a range. Ends the job if none does, or if the job is not running. */
struct block *require_shared(const char *call, const char *name, const void *address, size_t bytes);

/* A collective call, once this rank has released. */
struct meeting {
    uint64_t digest;      /* Of the call and its arguments. */
    bool has_written_far; /* To another rank's master, since the last collective call. */
};

struct meeting meeting_begin(const char *call, uint64_t first, uint64_t second, uint64_t third);

/* Call when all ranks have begun. Acquires, or ends the job if they do not agree. */
void meeting_end(const char *call, bool do_agree);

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

/* Opens a collective call: a barrier, which ends the job unless all ranks give the same words. */
void meet(const char *call, uint64_t first, uint64_t second, uint64_t third);

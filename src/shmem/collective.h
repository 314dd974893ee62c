/* What the collective calls share: naming a group, and the barrier of all PEs. */
#pragma once

#include "coll/coll.h"
#include "core/paged.h"
#include "shmem/context.h"

/* Ends the job unless the set's PEs all exist and this one is among them. */
struct coll_group *active_set(const char *call, int start, int log_stride, int size);

/* The last parameters of a deprecated collective, and the group that they name. */
#define ACTIVE_SET_PARAMETERS int PE_start, int logPE_stride, int PE_size
#define ACTIVE_SET active_set(CALL, PE_start, logPE_stride, PE_size)

/* Ends the job unless both buffers can hold `bytes`. Returns whether there is anything to move. */
static inline bool check_buffers(const char *call, const void *dest, const void *source,
                                 size_t bytes)
{
    if (bytes == 0)
        return false;
    require_possible_size(call, bytes);
    require_pointer(call, "dest", dest);
    require_pointer(call, "source", source);
    if (is_paged(dest) || is_paged(source))
        fatal(call, "%s " PAGED_REFUSAL, is_paged(dest) ? "dest" : "source");
    return true;
}

static inline void quiet_and_barrier(struct coll_group *group)
{
    rma_quiet(&rma_default_context, RMA_ALL_RANKS);
    coll_barrier(group);
}

/* The engine's use of the reflex: loading it for the host, giving it memory, and asking it to wake
 * sleepers. Without a reflex every call here does nothing. */
#pragma once

#include "reflex/reflex.h"
#include "shm/host_group.h"

struct offload {
    struct reflex reflex; /* In use if its `rank` is set. */
    struct error why_not; /* If it was wanted and is not. */
};

extern INTERNAL struct offload offload;

/* Whether this process can tell, even before it joins its job, that it will want the reflex. */
bool offload_is_expected(void);

/* Whether this rank would have the reflex from a helper, but for its version. One such rank of a
 * job says so. */
bool offload_helper_differs(struct error *how);

/* Collective on this host, once the directory is built. */
bool offload_start(struct error *error);

/* How many chunks of each rank's heap the reflex may serve. The same for all on this host. */
size_t offload_heap_chunk_budget(void);

/* How many more chunks windows may take: what they and the heap have left of that budget. */
size_t offload_chunks_left(void);

/* Fills an empty parcel with as many of `count` chunks as it holds and this user may have. */
void offload_create_chunks(struct parcel *chunks, size_t count);

/* Gives the reflex a region's chunks from `first` on. */
void offload_add_chunks(enum region_id region, size_t first, const struct parcel *chunks);

/* Lets the reflex serve as much of a region's first `bytes` as it has chunks for. */
void offload_expose(enum region_id region, size_t bytes);

/* Asks for a packet to reach a socket when the reflex queues anything, or stores into a range of
 * symmetric memory (NULL and 0 for none, NULL and SIZE_MAX for all). Includes a full fence. */
void offload_watch(const void *memory, size_t bytes);
void offload_unwatch(void);

/* The same for the progress thread, which cares only for what is queued. Returns whether something
 * is queued already. */
bool offload_watch_for_thread(bool watching);

/* While the progress thread has the sockets, the reflex queues even long messages, to let it sleep.
 */
void offload_set_polling(bool program_polls);

/* At exit: lets go of the attachment. */
void offload_finish(void);

/* In a forked child: lets go of the attachment, which must not outlive the job. */
void offload_disown(void);

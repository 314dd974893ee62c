/* The engine's side of the network: the UDP path and the reflex, set up for this job and driven by
 * progress. */
#pragma once

#include "core/job.h"
#include "wire/address.h"

#include <stdio.h>

enum {
    NETWORK_DESCRIPTORS = 2
};

/* Before the ranks know of each other: opens the sockets, unless the job cannot need them. */
bool network_open(const struct network_host *here, uint16_t ports[JOB_PORTS_PER_RANK],
                  struct error *error);

/* Collective on this host, after job_gather. Sets progress.has_network. */
bool network_start(struct error *error);

/* Whether a new process can tell, before it joins its job, that it will want the reflex. */
bool network_expects_reflex(void);

/* The next four do nothing, or give none, where there is no network or no reflex. */

/* A descriptor for REFLEX_CHUNK_BYTES of memory that the reflex can reach, or -1. */
int network_create_chunk(void);

/* How many chunks of each rank's heap the reflex may serve. The same for all on this host. */
size_t network_heap_chunk_budget(void);

/* Gives the reflex a region's chunks from `first` on. */
void network_add_chunks(enum region_id region, size_t first, const struct parcel *chunks);

/* Lets other ranks reach the first `bytes` of a region. */
void network_expose(enum region_id region, char *base, size_t bytes);

/* One round. `thorough` waits for locks and reads every socket; otherwise that is left to some
 * rounds. Returns whether anything moved. */
bool network_progress(uint64_t now_ns, bool thorough);

/* Sends what is held back for batching. `late` says that the program did not ask. */
void network_flush(bool late);

/* When a timer next needs a round; NEVER_NS only if nothing is outstanding. */
uint64_t network_deadline_ns(void);

/* Whether a stream is under way, which needs each acknowledgement seen promptly. */
bool network_is_streaming(void);

/* What becomes readable when a packet arrives. */
void network_descriptors(int descriptors[NETWORK_DESCRIPTORS]);

/* Asks the reflex to make a descriptor readable when it stores into a range of symmetric memory
 * (NULL and 0 for none, NULL and SIZE_MAX for all), or queues anything. Includes a full fence. */
void network_watch(const void *memory, size_t bytes);
void network_unwatch(void);

/* The same for the progress thread, which cares only for what is queued. Returns whether something
 * is queued already. */
bool network_watch_for_thread(bool watching);

/* For the progress thread: a descriptor to wait on, and the work that watches over peers' lives.
 * Returns when to call again. */
int network_guard_descriptor(void);
uint64_t network_guard(uint64_t now_ns);

/* Whether silent peers are an error. They are not once the job is ending. */
void network_set_guarding(bool guarding);

/* Tells every rank that is not a neighbour to exit. */
void network_send_exit(int status);
bool network_exit_is_delivered(void);

/* Asks for all outstanding acknowledgements, and returns whether there are none. */
bool network_is_drained(void);

/* In a forked child: lets go of what must not outlive the job. */
void network_disown(void);

/* For SINEW_STATS. */
void network_describe_paths(FILE *out);
void network_describe_counters(FILE *out);

/* Profiles: what the engine tells the recorder. docs/worth.md describes the model.
 *
 * Beside its real time, each thread keeps a shadow clock for each of a grid of other networks.
 * Computing advances them all alike. A message takes along the times at which it would arrive, and
 * a thread that sees it done moves each clock up to that. No two hosts' real clocks are compared.
 *
 * Call these only while `profile.is_on`. The message layer's lock guards the recorder's state; the
 * calls take it themselves unless they say otherwise. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct profile {
    bool is_on; /* Set once, while the engine starts, on every rank or on none. */
};

extern INTERNAL struct profile profile;

/* A time on each shadow clock. */
struct moment;
struct message_request;
struct packet_offer;

enum profile_call {
    PROFILE_SEND,
    PROFILE_RECEIVE,
    PROFILE_PUT,
    PROFILE_GET,
    PROFILE_ATOMIC,
    PROFILE_COLLECTIVE,
    PROFILE_CALLS
};

/* The time of an empty message one way, and what each byte adds. */
struct profile_link {
    double latency_ns;
    double byte_ns;
};

/* `remote` is the network that the shadow clocks vary. In a job on one host, that is the memory
 * which its ranks share. */
struct profile_links {
    struct profile_link remote;
    struct profile_link local;
};

/* Starting and ending */

/* Collective, before the profile is on. Only rank 0 learns the links, by messages in `context`. */
struct profile_links profile_prepare(const char *call, uint64_t context);
void profile_start(const char *call, const struct profile_links *links);

/* Collective. The file is complete when rank 0 returns. A program that starts the library again
 * resumes the same profile. */
void profile_stop(void);
void profile_resume(void);

/* For a rank that is about to end the job: has all ranks' records written, or gives up soon. It
 * may be called from a signal handler, and whether or not the profile is on. */
void profile_save(int signal_number);

/* Time. What lies between an enter and its leave is not computing. They nest. */

void profile_enter(void);

/* A wait that has watched memory is followed by profile_notice_memory. */
void profile_leave(bool has_watched_memory);

/* Leaves a test that failed. If the next call follows at once, the program is only polling. */
void profile_leave_in_vain(void);

/* The calling thread has seen an operation done. Frees its moment, and leaves NULL. */
void profile_observe(struct moment **moment);

/* Work in the background has clocks of its own, which branch from the caller's. While a thread
 * stands in for it, until it calls again with NULL, messages use and move those. */
struct moment *profile_branch(void);
void profile_stand_in(struct moment *moment);

void profile_count_collective(size_t bytes);

/* Messages. All of these need the lock. */

/* Just before the packet of a message goes, and just after. `offered` is NULL for an eager one. */
void profile_begin_send(int rank, size_t bytes, struct message_request *offered);
void profile_end_send(int rank, size_t eager_bytes, size_t bytes, unsigned flags);

void profile_begin_receive(struct message_request *receive);
void profile_end_receive(void);

/* When the message that has just come would have. The result lasts until the next packet. */
const struct moment *profile_arrive(int rank, size_t bytes);
struct moment *profile_keep(const struct moment *moment);
void profile_forget(struct moment *moment);

/* The calling thread has seen something that happened then. */
void profile_reach(const struct moment *moment);

/* Before the receive is fulfilled. `offer` is NULL for an eager message. */
void profile_match(struct message_request *receive, const struct moment *arrival, int rank,
                   size_t bytes, const struct packet_offer *offer);

/* The packet may come before the profile is on. */
void profile_deliver_stamp(int rank, const void *packet, size_t bytes);

/* One-sided operations */

struct ledger;

struct profile_access {
    enum profile_call call;
    int rank;
    size_t bytes;
    bool fetches;
    bool blocks; /* The call returns only when the target has answered. */

    uint64_t address;
    size_t changed_bytes;  /* What the target may be waiting to see changed there. */
    struct ledger *ledger; /* Of the urgent lane, if the operation is about to join that. */
    const void *result;    /* Of a call that fetches. */
};

/* Around the operation itself. The second takes what the first returned. */
bool profile_begin_access(const struct profile_access *access);
void profile_end_access(const struct profile_access *access, bool is_timed);

/* A thread's quick run of like writes, which it counts by itself, without the lock. */
#define PROFILE_RUN_PEERS 64
struct profile_run {
    unsigned left; /* So many more may join. */
    enum profile_call call;
    size_t bytes;
    uint64_t admitted; /* A bit for each of `peers` that is in use. */
    struct run_peer {
        int rank;
        unsigned count;
    } peers[PROFILE_RUN_PEERS];
};

extern INTERNAL THREAD_LOCAL struct profile_run *profile_open_run;

/* For a write that does not block. If this returns true, it needs neither of the two calls above.
 */
ALWAYS_INLINE bool profile_join_run(enum profile_call call, int rank, size_t bytes)
{
    struct profile_run *run = profile_open_run;
    unsigned slot = (unsigned)rank % PROFILE_RUN_PEERS;
    if (!run || run->left == 0 || run->call != call || run->bytes != bytes ||
        !(run->admitted >> slot & 1) || run->peers[slot].rank != rank)
        return false;
    run->left--;
    run->peers[slot].count++;
    return true;
}

/* A program may poll a window with a read and a flush. The first call follows the start of a read,
 * and the second each completion of a window's reads from a rank, or from all if that is negative.
 */
void profile_expect_word(const void *window, const struct profile_access *access);
void profile_complete_window(const void *window, int rank);

/* The last access served a window's lock, and so does not interrupt a loop that polls. */
void profile_excuse_access(void);

void profile_fence(void);

/* The thread has seen its reads complete, and perhaps its writes. */
void profile_complete(bool includes_writes);

/* The thread has seen what it was waiting for in this rank's own memory. */
void profile_notice_memory(const void *memory, size_t bytes);

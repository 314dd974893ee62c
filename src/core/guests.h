/* Guests: the processes of other jobs that this one has met. They are numbered after the job's own
 * ranks, and such a number serves wherever the engine takes a rank. It means nothing to any other
 * process, and is never used again. A guest is never a neighbour: the network reaches it, even on
 * this host, and the reflex leaves its packets alone. Any thread may make these calls. */
#pragma once

#include "core/engine.h"
#include "core/job.h"

/* What a process tells those of other jobs. Plain bytes. */
struct guest_card {
    uint64_t job_key;
    uint32_t rank;
    uint32_t leader; /* Its engine.leader_of. */
    uint32_t packet_bytes;
    uint16_t ports[PORTS_PER_RANK];
    uint64_t cpus[CPU_MASK_WORDS];
    struct network_host host;
};

/* Describes this process, and starts its network if the job has needed none. */
bool guests_write_card(struct guest_card *card, struct error *error);

/* After guests_write_card. Gives the number of each card's owner, which may be a rank of this job
 * or known already. Traffic flows once each of two processes has admitted the other. */
bool guests_admit(const struct guest_card *cards, int count, int *peers, struct error *error);

/* Adds to the count of what ties a peer to this process. While there is a tie, the death or the
 * abort of either ends the other's job. A rank of this job needs none, and is ignored. */
void guest_tie(int peer, int change);
bool guest_is_tied(int peer);

/* Whether it has finalized or ended. What is sent to it from then on is dropped. */
bool guest_has_left(int peer);
void guest_dismiss(int peer);

/* The progress thread's chore: pings one tied guest of each job, and recounts rivals for CPUs. */
void guests_check(void);

/* Tells each tied guest to end its job, and the others that this process leaves. */
void guests_send_exit(struct ledger *ledger, int status);

/* Once all that was sent has arrived: tells the guests that this process leaves. */
void guests_take_leave(void);

/* The rest take any peer. */
uint64_t peer_job_key(int peer);
int peer_rank_in_job(int peer);
const char *peer_host_name(int peer);

/* Equal for peers that could map each other's memory. */
int peer_host(int peer);

/* The largest packet that it takes. */
uint32_t peer_packet_bytes(int peer);

/* Orders processes alike everywhere. */
static inline uint64_t peer_name(int peer)
{
    return wire_key(peer_job_key(peer), (uint32_t)peer_rank_in_job(peer));
}

/* Two-sided messages between the job's ranks, with MPI's rules of matching and order.
 *
 * Any thread may make these calls. None waits for another rank, so a progress hook may make them
 * too; wait with WAIT_UNTIL(message_is_done(...)). A request belongs to this layer, and must stay
 * where it is, from the call that starts it until it is done. */
#pragma once

#include "base/lock.h"
#include "core/message/match.h"
#include "core/message/payload.h"
#include "core/profile.h"

/* While credit lasts, a send of up to this size is done when message_send returns. A longer one
 * may be. */
#define MESSAGE_EAGER_BYTES (8 * KIB)

enum message_flags {
    /* The send is not done until a receive has matched it. */
    MESSAGE_SYNCHRONOUS = 1,
    /* The caller goes straight on to wait, so its progress thread need not be woken. */
    MESSAGE_ATTENDED = 2,
    /* The receiver waits for this send, or has begun background work for it, so its progress
     * thread need not be woken either. */
    MESSAGE_EXPECTED = 4,
    /* Even a small send wakes the receiver's progress thread. */
    MESSAGE_WAKING = 8,
    /* It carries a one-sided operation, and a profile records that instead. */
    MESSAGE_UNRECORDED = 16,
    /* The buffer is a struct packer, which must stay until the request is done. */
    MESSAGE_SCATTERED = 32,
};

struct message_status {
    int rank; /* The sender. */
    int tag;
    size_t bytes; /* As sent. What exceeds the receive's capacity was dropped. */
    bool cancelled;
};

/* A message whose bytes stay with the sender until it is matched. */
struct message_transfer {
    struct list link; /* In the queue of transfers that have work to do here. */
    int stage;
    int peer;
    uint32_t handle; /* How the peer names this request. */
    uint32_t peer_handle;
    bool peer_attends;
    bool peer_is_scattered;
    bool has_asked; /* For the sender's help. */
    size_t offset;  /* Of the first byte that has not been dealt with. */
    size_t end;
    size_t delegated;     /* Bytes after `end` that the sender has been asked to copy. */
    char *mapped;         /* The peer's buffer, if this process can load and store it. */
    uint64_t address;     /* The same, in the peer's address space. */
    struct list segments; /* That are being streamed. */
    unsigned segment_count;
};

/* Needs no initialization. Once it is done, `status` describes a receive; of a send it tells only
 * `cancelled`. The rest is private. */
struct message_request {
    _Atomic bool done;
    unsigned flags;
    struct message_status status;
    char *buffer;
    size_t capacity;
    struct moment *moment; /* While profiling: when it is done. Otherwise NULL. */
    struct match_receive match;
    struct message_transfer transfer;
};

/* A message that has arrived before its receive. */
struct message_arrival;

/* Collective, after engine_start. Only the first call does anything. */
void messages_start(const char *call);

/* Before engine_stop: returns once all that this rank has sent has left it. */
void messages_drain(void);

/* Returns once each guest has received all that this rank has sent it, or has left. */
void messages_await_guests(void);

/* The key holds the other rank. A send's tag must not be negative. */
void message_send(struct message_request *request, struct match_key to, const void *buffer,
                  size_t bytes, unsigned flags);

/* Each sends eagerly, with no request, or returns false. Before it gives up it makes progress, so a
 * hook must not call it. */
bool message_try_send(struct match_key to, const void *buffer, size_t bytes);
bool message_try_send_scattered(struct match_key to, const struct packer *packer, size_t bytes);

/* The rank and the tag may each be MATCH_ANY. */
void message_receive(struct message_request *request, struct match_key from, void *buffer,
                     size_t capacity, unsigned flags);

/* Describes the message that such a receive would get now, if any. It makes no progress. Unless
 * `claimed` is NULL, the message is hidden from other receives and left there for the next call. */
bool message_probe(struct match_key from, struct message_status *status,
                   struct message_arrival **claimed);
void message_receive_claimed(struct message_request *request, struct message_arrival *claimed,
                             void *buffer, size_t capacity, unsigned flags);

/* Withdraws a request that has not been matched. It is then done without the other rank's program
 * taking part, with `cancelled` set; at once if it is a receive, or a send to this rank. Any
 * other request goes on as it would have. */
void message_cancel(struct message_request *request);

struct message_counters {
    uint64_t sent;
    uint64_t bytes_sent;
};

/* Takes no lock. */
struct message_counters message_counters(void);

/* What waits to be matched. */
struct message_queues {
    uint64_t receives;
    uint64_t arrivals;
};

/* Counts them one by one, so that messages pay nothing for it. */
struct message_queues message_queues(void);

/* Visits the messages that no receive has matched, oldest first. Needs message_lock. */
void message_each_arrival(void (*visit)(void *argument, struct match_key key, size_t bytes),
                          void *argument);

/* What is needed to reach a neighbour's private memory, or NULL if that is forbidden. */
const struct cross_memory_card *message_cross_memory(int rank);

/* For the profile, whose state it guards too. */
struct lock *message_lock(void);

/* A hint, for a thread that does not hold the lock under which the request is reused. */
static inline bool message_seems_done(const struct message_request *request)
{
    return atomic_load_explicit(&request->done, memory_order_relaxed);
}

static inline bool message_is_done(struct message_request *request)
{
    /* Pairs with the release store in request_finish. */
    if (!atomic_load_explicit(&request->done, memory_order_acquire))
        return false;
    if (UNLIKELY(request->moment))
        profile_observe(&request->moment);
    return true;
}

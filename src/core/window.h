/* Windows: memory that each member of a group of ranks opens to the others, who reach it without
 * its program taking part. Any thread may make these calls.
 *
 * An access takes the first of these routes that can carry it:
 *   1. loads, stores and atomic instructions, if the memory is mapped here;
 *   2. the wire's own operations, which the reflex serves, if it is exposed memory;
 *   3. cross-memory attach, for one block of a neighbour's private memory;
 *   4. a request, which the target's progress serves.
 *
 * Each member also has a few control words, always in exposed memory. Locks and the notices of
 * active targets are atomic operations on those. */
#pragma once

#include "base/list.h"
#include "core/rma.h"
#include "core/runs.h"
#include "shm/host_group.h"

enum window_kind {
    WINDOW_GIVEN,   /* The memory is the caller's, whether exposed or not. */
    WINDOW_SHARED,  /* It is made here, and mapped by all the members, who share a host. */
    WINDOW_DYNAMIC, /* It is attached later. An offset is an address in the target. */
};

/* What each member tells the others. */
struct window_card {
    int32_t rank; /* Each member puts in the number by which it knows the owner. */
    uint32_t id;
    uint64_t bytes;
    uint64_t unit;    /* The front end's. */
    uint64_t address; /* On the wire if it is exposed, or else in the member's process. */
    uint64_t control_address;
    uint64_t socket_name;
    uint32_t is_exposed;
    uint32_t allows_cross_memory;
};

struct window_member {
    struct window_card card;
    bool is_mapped;
    char *mapped;
    struct window_control *control; /* NULL unless it is mapped. */
    const struct cross_memory_card *cross_memory;

    /* Of requests to it. Written under the requests' lock. */
    _Atomic uint32_t unfinished;
    _Atomic uint64_t writes_sent; /* Those that get no reply. */
    _Atomic uint64_t writes_confirmed;

    bool has_strayed; /* Its requests went outside the memory here. Under the service's lock. */
};

/* Stands for the accesses so far that use the caller's buffers. */
struct window_mark {
    struct rma_mark wire;
    uint64_t request;
};

struct window {
    enum window_kind kind;
    int size;
    int me;
    struct window_member *members;
    char *base;
    size_t bytes;
    bool is_threaded; /* Several threads may use it at once. */

    /* Private to this layer. */
    struct rma_context *context;
    _Atomic uint64_t last_fetch; /* The context's marks after the operations that use buffers. */
    _Atomic uint64_t last_stream;
    _Atomic uint32_t unfinished; /* Requests. */
    _Atomic int strayed_at;      /* A member that found a request out of bounds, plus 1. */
    struct host_group host;
    char *shared;
    size_t shared_bytes;
    void *attachments; /* A tsearch tree, under the service's lock. */
    size_t empty_attachments;
};

/* How an access combines elements with the target's. Each element changes atomically. */
struct window_operation {
    uint32_t element_bytes; /* Packed. 0 for a put or a get. */
    uint32_t is_word;       /* An element is 4 or 8 bytes with no gap. */
    uint32_t kind;          /* An enum atomic_kind, or ATOMIC_KINDS if only arithmetic can do it. */
    uint32_t operator_name; /* These two are for the front end's window_arithmetic. */
    uint32_t element_name;
};

enum {
    WINDOW_MAX_ELEMENT_BYTES = 64
};

/* Combines packed elements: values[i] = values[i] OP operands[i]. Nothing need be aligned. It may
 * run in the progress thread. */
typedef void window_arithmetic(const struct window_operation *operation, void *values,
                               const void *operands, size_t bytes);

/* The most that an access may have, unless it is a put or a get of one block on each side. */
#define WINDOW_PIECE_BYTES (256 * KIB)

struct window_access {
    int member;
    size_t bytes;       /* Not 0. */
    struct runs target; /* Offsets, which the caller has checked unless the window is dynamic. */
    struct runs result; /* Addresses for the target's earlier contents; or no runs. */
    const void *source; /* Packed, or NULL. For ATOMIC_COMPARE_SWAP the expected value follows. */
    bool source_is_transient; /* It does not outlast the call. */
    struct window_operation operation;
};

/* Making a window is collective. Each member fills in the public fields but `members`, with no base
 * unless the memory is given, and opens it. Then each connects with all the cards, and may then
 * address the others. To abandon or end a window, each flushes it, meets the others, and closes it.
 */
bool window_open(struct window *window, window_arithmetic *arithmetic, struct window_card *card,
                 struct error *error);
bool window_connect(struct window *window, const struct window_card *cards, size_t shared_alignment,
                    struct error *error);
void window_close(struct window *window);

/* For a dynamic window. They fail for memory that overlaps another attachment, or that is none. */
bool window_attach(struct window *window, void *memory, size_t bytes);
bool window_detach(struct window *window, const void *memory);

/* Begins an access. Accesses with an operation take effect in order on each member. */
void window_start(struct window *window, const struct window_access *access);

#define WINDOW_ALL_MEMBERS (-1)

/* Whether the buffers of the accesses to a member before the mark are free. It makes no progress.
 */
struct window_mark window_mark(struct window *window);
bool window_has_reached(struct window *window, int member, const struct window_mark *mark);

/* Return when earlier accesses have finished with the caller's buffers, or have taken effect. */
void window_flush_local(struct window *window, int member);
void window_flush(struct window *window, int member);

/* For a hang's report: whom the accesses so far are waiting for. */
void window_explain_accesses(const struct window *window);

/* A member at which an access since the last call fell outside the attached memory, or -1. */
static inline int window_take_stray(struct window *window)
{
    return atomic_load_explicit(&window->strayed_at, memory_order_relaxed)
               ? atomic_exchange(&window->strayed_at, 0) - 1
               : -1;
}

/* A member's lock is granted in order of asking. The caller flushes before it unlocks. */
void window_lock(struct window *window, int member, bool exclusive);
void window_unlock(struct window *window, int member, bool exclusive);

/* A target posts to each origin, which finds that, accesses, flushes and completes; the target then
 * collects the completions. The tests make no progress. */
void window_post(struct window *window, int origin);
bool window_has_post(struct window *window, int target);
void window_complete(struct window *window, int target, bool consumes_post);
int window_completions(const struct window *window);
bool window_collect_completions(struct window *window, int count);

/* Waits for a condition on this rank's own control words. */
#define WINDOW_WAIT_FOR(window, condition, explanation)                                            \
    WAIT_FOR(condition, (window)->members[(window)->me].control, 1, explanation)

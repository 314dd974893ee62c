/* A series: the calls that this rank makes in one context. Their tags number them, so a context and
 * a tag name the same call on every member. */
#pragma once

#include "base/list.h"
#include "base/thread.h"

#include <stdatomic.h>
#include <stdint.h>

/* Blocking calls have even tags and nonblocking ones odd. Programs get the order between the two
 * kinds wrong, since other libraries forgive it. */
enum parity {
    EVEN_TAGS,
    ODD_TAGS
};

/* Only the thread that is starting one of its calls writes it. Any may read it. */
struct series {
    uint64_t context;
    _Atomic uint32_t next_tags[2];         /* By parity. */
    _Atomic(const struct thread *) runner; /* The thread that is in a blocking call, or NULL. */
    struct execution *blocking;            /* What that thread runs. */
    struct list link;
};

void series_open(struct series *series, uint64_t context, struct execution *blocking);
void series_close(struct series *series);

static inline int series_take_tag(struct series *series, enum parity parity)
{
    uint32_t tag = atomic_load_explicit(&series->next_tags[parity], memory_order_relaxed);
    /* Pairs with the load in has_passed, which must then see the runner. */
    atomic_store_explicit(&series->next_tags[parity], tag + 2, memory_order_release);
    return (int)(tag & INT32_MAX);
}

/* Whether a call has begun here, and is not a blocking one that is still running. It may be false
 * of a series that was closed long ago. */
bool series_has_passed(uint64_t context, int tag);

/* The execution of the calling thread's blocking call, or NULL. */
struct execution *series_find_my_execution(void);

/* For a library that starts again, and so uses some contexts again. */
void series_forget_closed(void);

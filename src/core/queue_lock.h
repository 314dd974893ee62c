/* The queue lock of Mellor-Crummey and Scott, across ranks. A lock is one word, its tail. Each
 * contender brings a word of its own rank's, its node, and waits on that. Contenders are served in
 * order of arrival. */
#pragma once

#include "core/symmetric.h"

/* The bits of a node. The highest is left to the caller. */
#define QUEUE_NODE_GRANTED (UINT32_C(1) << 30)   /* Set by the contender ahead, as it leaves. */
#define QUEUE_NODE_NEXT (QUEUE_NODE_GRANTED - 1) /* The ticket behind, set by its owner. */

/* A ticket is a number from 1 on that names a node. */
struct contender {
    const char *call;
    const void *lock;   /* As the program knows it. */
    const char *cure;   /* For a lock that holds no ticket. */
    struct remote tail; /* The ticket of the last in the queue, or 0. */
    uint32_t *node;     /* The bits above are clear when it contends. */
    uint32_t ticket;
    uint32_t last_ticket;
    struct remote (*find_node)(const struct contender *self, uint32_t ticket);
};

void queue_lock_take(const struct contender *contender);
bool queue_lock_try(const struct contender *contender);

/* Afterwards no other rank writes to the node. */
void queue_lock_give(const struct contender *contender);

/* For a hang's report: the lock, and whoever has a ticket, unless that is 0. */
void queue_lock_explain(const struct contender *contender, const char *relation, uint32_t ticket);

COLD _Noreturn void queue_lock_refuse(const struct contender *contender);

/* Joins and leaves a lock's queue, with one-sided atomics. */
#include "core/queue_lock.h"

#include "base/error.h"
#include "core/rma.h"

void queue_lock_refuse(const struct contender *contender)
{
    fatal(contender->call, "the lock is corrupt; %s", contender->cure);
}

void queue_lock_explain(const struct contender *contender, const char *relation, uint32_t ticket)
{
    hang_say("the lock at ");
    hang_say_address(contender->lock);
    hang_say("%s", relation);
    if (ticket != 0)
        hang_say_rank(contender->find_node(contender, ticket).rank);
}

/* Pairs with the atomic operation in tell. */
static uint32_t load_node(const struct contender *contender)
{
    return __atomic_load_n(contender->node, __ATOMIC_ACQUIRE);
}

/* Returns the earlier tail. */
static uint32_t change_tail(const struct contender *contender, enum atomic_kind kind,
                            uint32_t operand, uint32_t expected)
{
    uint32_t earlier;
    rma_atomic(&rma_default_context, contender->tail,
               (struct atomic){kind, sizeof earlier, operand, expected}, &earlier, RMA_REUSABLE);
    if (earlier > contender->last_ticket)
        queue_lock_refuse(contender);
    return earlier;
}

/* Sets bits in another's node. */
static void tell(const struct contender *contender, uint32_t ticket, uint32_t bits)
{
    struct remote theirs = contender->find_node(contender, ticket);
    rma_atomic(&rma_default_context, theirs, (struct atomic){ATOMIC_OR, sizeof bits, bits, 0}, NULL,
               RMA_REUSABLE);
    if (theirs.rank == engine.rank)
        wait_wake_threads();
    else if (theirs.mapped)
        wait_wake_neighbour(theirs.rank);
    else
        progress_flush();
}

void queue_lock_take(const struct contender *contender)
{
    uint32_t ahead = change_tail(contender, ATOMIC_SWAP, contender->ticket, 0);
    if (ahead == 0)
        return;
    if (ahead == contender->ticket)
        queue_lock_refuse(contender);
    tell(contender, ahead, contender->ticket);
    WAIT_FOR(load_node(contender) & QUEUE_NODE_GRANTED, contender->node, sizeof(uint32_t),
             queue_lock_explain(contender, ", behind ", ahead));
}

bool queue_lock_try(const struct contender *contender)
{
    return change_tail(contender, ATOMIC_COMPARE_SWAP, contender->ticket, 0) == 0;
}

void queue_lock_give(const struct contender *contender)
{
    uint32_t next = load_node(contender) & QUEUE_NODE_NEXT;
    if (next == 0) {
        uint32_t last = change_tail(contender, ATOMIC_COMPARE_SWAP, 0, contender->ticket);
        if (last == contender->ticket)
            return;
        if (last == 0)
            queue_lock_refuse(contender);
        WAIT_FOR((next = load_node(contender) & QUEUE_NODE_NEXT) != 0, contender->node,
                 sizeof(uint32_t),
                 queue_lock_explain(contender, " to be wanted by the next in line, up to ", last));
    }
    tell(contender, next, QUEUE_NODE_GRANTED);
}

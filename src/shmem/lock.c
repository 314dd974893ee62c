/* Distributed locks: a queue lock, and a node for each PE, inside the program's one long. */
#include "core/engine.h"
#include "core/queue_lock.h"
#include "shmem/access.h"

/* The halves of the long. Both are zero on every PE while nobody wants the lock. A PE's ticket is
 * its rank plus one. */
struct halves {
    uint32_t tail; /* Used on the lock's home PE only. */
    uint32_t node;
};
_Static_assert(sizeof(struct halves) == sizeof(long), "a lock is one long");

#define NODE_CLAIMED (UINT32_C(1) << 31) /* A thread here holds the lock or is in the queue. */

/* Homes are spread by the lock's offset, which is the same on every PE. */
static struct remote find_tail(const char *call, long *lock)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t address =
        access_word(lock, sizeof *lock, engine.rank, SHMEM_CTX_DEFAULT, call).address;
    int home = (int)((address / sizeof *lock * golden_ratio >> 32) % (uint64_t)engine.size);
    return access_target(lock, sizeof(uint32_t), home, SHMEM_CTX_DEFAULT, call);
}

static struct remote find_node(const struct contender *self, uint32_t ticket)
{
    return access_target(self->node, sizeof *self->node, (int)ticket - 1, SHMEM_CTX_DEFAULT,
                         self->call);
}

static struct contender contend_for(const char *call, long *lock)
{
    struct remote tail = find_tail(call, lock);
    return (struct contender){
        .call = call,
        .lock = lock,
        .cure = "set it to 0 on every PE before its first use, and then leave it alone",
        .tail = tail,
        .node = &((struct halves *)lock)->node,
        .ticket = (uint32_t)engine.rank + 1,
        .last_ticket = (uint32_t)engine.size,
        .find_node = find_node,
    };
}

/* A PE has one node, so its threads take turns to stand in the queue. */
static bool claim_node(const struct contender *contender)
{
    uint32_t state = __atomic_load_n(contender->node, __ATOMIC_ACQUIRE);
    if (state == 0)
        return __sync_bool_compare_and_swap(contender->node, 0, NODE_CLAIMED);
    if (!(state & NODE_CLAIMED) || (state & QUEUE_NODE_NEXT) > contender->last_ticket)
        queue_lock_refuse(contender);
    return false;
}

static void release_node(const struct contender *contender)
{
    __atomic_store_n(contender->node, 0, __ATOMIC_SEQ_CST);
    wait_wake_threads();
}

API(void, shmem_set_lock, (long *lock))
{
    struct contender contender = contend_for(CALL, lock);
    WAIT_FOR(claim_node(&contender), contender.node, sizeof *contender.node,
             queue_lock_explain(&contender, ", which this PE holds or wants already", 0));
    queue_lock_take(&contender);
}

API(int, shmem_test_lock, (long *lock))
{
    struct contender contender = contend_for(CALL, lock);
    if (claim_node(&contender)) {
        if (queue_lock_try(&contender))
            return 0;
        release_node(&contender);
    }
    WAIT_TESTED_FOR(queue_lock_explain(&contender, "", 0));
    return 1;
}

API(void, shmem_clear_lock, (long *lock))
{
    struct contender contender = contend_for(CALL, lock);
    if (!(__atomic_load_n(contender.node, __ATOMIC_ACQUIRE) & NODE_CLAIMED))
        fatal(CALL, "this PE does not hold the lock at %p", (void *)lock);
    rma_quiet(&rma_default_context, RMA_ALL_RANKS);
    queue_lock_give(&contender);
    release_node(&contender);
}

/* A lock is the tail of a queue lock. Atomics change its master copy, and send no notices, so a
 * cached copy means nothing. A thread that wants one borrows a node from its rank's slice of a
 * block. */
#include "dsm/lock.h"

#include "core/queue_lock.h"
#include "core/wait.h"
#include "dsm/coherence.h"

#include <pthread.h>

enum {
    NODES_PER_RANK = 4096
};

struct loan {
    const sinew_dsm_lock_t *lock; /* NULL if the node is free. */
    pthread_t thread;
};

static struct {
    struct block *nodes;
    pthread_mutex_t lock; /* Guards the rest. */
    struct loan *loans;   /* By node. */
    int end;              /* No node from here on is lent. */
} locks = {.lock = PTHREAD_MUTEX_INITIALIZER};

size_t locks_bytes(void)
{
    return (size_t)engine.size * NODES_PER_RANK * sizeof(uint32_t);
}

void locks_open(struct block *nodes)
{
    locks.nodes = nodes;
    locks.loans = allocate(NODES_PER_RANK, sizeof *locks.loans);
}

static struct remote find_node(const struct contender *self, uint32_t ticket)
{
    (void)self;
    size_t rank = (ticket - 1) / NODES_PER_RANK;
    size_t node = (ticket - 1) % NODES_PER_RANK;
    return block_master(locks.nodes,
                        locks.nodes->base + rank * locks.nodes->slice_bytes + node * sizeof ticket);
}

/* The node that this thread has for the lock, or -1. */
static int find_loan(const sinew_dsm_lock_t *lock)
{
    pthread_mutex_lock(&locks.lock);
    int node = locks.end - 1;
    while (node >= 0 && (locks.loans[node].lock != lock ||
                         !pthread_equal(locks.loans[node].thread, pthread_self())))
        node--;
    pthread_mutex_unlock(&locks.lock);
    return node;
}

static int borrow_node(const char *call, const sinew_dsm_lock_t *lock)
{
    pthread_mutex_lock(&locks.lock);
    int node = 0;
    while (node < locks.end && locks.loans[node].lock)
        node++;
    if (node == NODES_PER_RANK)
        fatal(call, "a rank may hold or wait for at most %d locks at once", NODES_PER_RANK);
    locks.loans[node] = (struct loan){lock, pthread_self()};
    locks.end = MAX(locks.end, node + 1);
    pthread_mutex_unlock(&locks.lock);
    return node;
}

static void return_node(const struct contender *contender)
{
    __atomic_store_n(contender->node, 0, __ATOMIC_SEQ_CST);
    pthread_mutex_lock(&locks.lock);
    locks.loans[(contender->ticket - 1) % NODES_PER_RANK].lock = NULL;
    while (locks.end > 0 && !locks.loans[locks.end - 1].lock)
        locks.end--;
    pthread_mutex_unlock(&locks.lock);
}

/* The program may have just zeroed the lock. Those stores must reach it before any atomic does. */
static struct remote find_tail(const char *call, const sinew_dsm_lock_t *lock)
{
    struct block *block = require_shared(call, "the lock", lock, sizeof *lock);
    if ((uintptr_t)lock % sizeof *lock != 0)
        fatal(call, "the lock at %p is not aligned to %zu bytes", (void *)lock, sizeof *lock);
    coherence_update_master(block, lock, sizeof *lock);
    return block_master(block, lock);
}

static struct contender contend(const char *call, const sinew_dsm_lock_t *lock, struct remote tail,
                                int node)
{
    uint32_t ticket = (uint32_t)(engine.rank * NODES_PER_RANK + node) + 1;
    return (struct contender){
        .call = call,
        .lock = lock,
        .cure = "it must be zero before its first use, and then be left alone",
        .tail = tail,
        .node = (uint32_t *)find_node(NULL, ticket).mapped,
        .ticket = ticket,
        .last_ticket = (uint32_t)engine.size * NODES_PER_RANK,
        .find_node = find_node,
    };
}

void sinew_dsm_lock(sinew_dsm_lock_t *lock)
{
    struct remote tail = find_tail(__func__, lock);
    if (find_loan(lock) >= 0)
        fatal(__func__, "this thread holds the lock at %p already", (void *)lock);
    struct contender contender = contend(__func__, lock, tail, borrow_node(__func__, lock));
    queue_lock_take(&contender);
    coherence_acquire();
}

int sinew_dsm_trylock(sinew_dsm_lock_t *lock)
{
    struct remote tail = find_tail(__func__, lock);
    struct contender contender = contend(__func__, lock, tail, borrow_node(__func__, lock));
    if (queue_lock_try(&contender)) {
        coherence_acquire();
        return 0;
    }
    return_node(&contender);
    WAIT_TESTED_FOR(queue_lock_explain(&contender, "", 0));
    return 1;
}

void sinew_dsm_unlock(sinew_dsm_lock_t *lock)
{
    struct remote tail = find_tail(__func__, lock);
    int node = find_loan(lock);
    if (node < 0)
        fatal(__func__, "this thread does not hold the lock at %p", (void *)lock);
    struct contender contender = contend(__func__, lock, tail, node);
    coherence_release();
    queue_lock_give(&contender);
    return_node(&contender);
}

/* Distributed locks: the queue lock of Mellor-Crummey and Scott, inside the program's one long.
 * PEs are served in order of arrival, and each waits on its own memory. */
#include "core/engine.h"
#include "shmem/access.h"

/* The halves of the long. Both are zero on every PE while nobody wants the lock. A PE is written
 * as its ticket, which is its rank plus one. */
struct queue_lock {
    uint32_t tail; /* Used on the lock's home PE only: the last in the queue. */
    uint32_t node; /* This PE's place in the queue: the bits below. */
};
_Static_assert(sizeof(struct queue_lock) == sizeof(long), "a lock is one long");

#define NODE_CLAIMED (UINT32_C(1) << 31) /* A thread here holds the lock or is in the queue. */
#define NODE_GRANTED (UINT32_C(1) << 30) /* Set by the PE ahead, as it leaves. */
#define NODE_NEXT (NODE_GRANTED - 1)     /* The PE behind, set by that PE. */

static uint32_t my_ticket(void)
{
    return (uint32_t)engine.rank + 1;
}

/* Finds the tail. Homes are spread by the lock's offset, which is the same on every PE. */
static struct remote find_tail(const char *call, long *lock)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t address =
        access_word(lock, sizeof *lock, engine.rank, SHMEM_CTX_DEFAULT, call).address;
    int home = (int)((address / sizeof *lock * golden_ratio >> 32) % (uint64_t)engine.size);
    return access_target(lock, sizeof(uint32_t), home, SHMEM_CTX_DEFAULT, call);
}

static uint32_t *node_of(long *lock)
{
    return &((struct queue_lock *)lock)->node;
}

/* Pairs with the atomic operation in tell. */
static uint32_t load_node(const uint32_t *node)
{
    return __atomic_load_n(node, __ATOMIC_ACQUIRE);
}

COLD _Noreturn static void refuse_garbage(const char *call)
{
    fatal(call, "the lock is corrupt; set it to 0 on every PE before its first use, and then leave "
                "it alone");
}

/* Returns the earlier tail. */
static uint32_t change_tail(const char *call, struct remote tail, enum atomic_kind kind,
                            uint32_t operand, uint32_t expected)
{
    uint32_t earlier;
    rma_atomic(&rma_default_context, tail, (struct atomic){kind, sizeof earlier, operand, expected},
               &earlier, RMA_REUSABLE);
    if (earlier > (uint32_t)engine.size)
        refuse_garbage(call);
    return earlier;
}

/* Sets bits in another PE's node. */
static void tell(const char *call, uint32_t *node, uint32_t ticket, uint32_t bits)
{
    struct remote theirs =
        access_target(node, sizeof *node, (int)ticket - 1, SHMEM_CTX_DEFAULT, call);
    rma_atomic(&rma_default_context, theirs, (struct atomic){ATOMIC_OR, sizeof bits, bits, 0}, NULL,
               RMA_REUSABLE);
    if (theirs.mapped)
        wait_wake_neighbour(theirs.rank);
    else
        flush_batches();
}

/* A PE has one node, so its threads take turns to stand in the queue. */
static bool claim_node(const char *call, uint32_t *node)
{
    uint32_t state = load_node(node);
    if (state == 0)
        return __sync_bool_compare_and_swap(node, 0, NODE_CLAIMED);
    if (!(state & NODE_CLAIMED) || (state & NODE_NEXT) > (uint32_t)engine.size)
        refuse_garbage(call);
    return false;
}

static void release_node(uint32_t *node)
{
    __atomic_store_n(node, 0, __ATOMIC_SEQ_CST);
    wait_wake_threads();
}

API(void, shmem_set_lock, (long *lock))
{
    struct remote tail = find_tail(CALL, lock);
    uint32_t *node = node_of(lock);
    WAIT_UNTIL(claim_node(CALL, node), node, sizeof *node);
    uint32_t ahead = change_tail(CALL, tail, ATOMIC_SWAP, my_ticket(), 0);
    if (ahead == 0)
        return;
    if (ahead == my_ticket())
        refuse_garbage(CALL);
    tell(CALL, node, ahead, my_ticket());
    WAIT_UNTIL(load_node(node) & NODE_GRANTED, node, sizeof *node);
}

API(int, shmem_test_lock, (long *lock))
{
    struct remote tail = find_tail(CALL, lock);
    uint32_t *node = node_of(lock);
    if (claim_node(CALL, node)) {
        if (change_tail(CALL, tail, ATOMIC_COMPARE_SWAP, my_ticket(), 0) == 0)
            return 0;
        release_node(node);
    }
    wait_tested_in_vain();
    return 1;
}

API(void, shmem_clear_lock, (long *lock))
{
    struct remote tail = find_tail(CALL, lock);
    uint32_t *node = node_of(lock);
    if (!(load_node(node) & NODE_CLAIMED))
        fatal(CALL, "this PE does not hold the lock at %p", (void *)lock);
    rma_quiet(&rma_default_context, RMA_ALL_RANKS);

    uint32_t next = load_node(node) & NODE_NEXT;
    if (next == 0 && change_tail(CALL, tail, ATOMIC_COMPARE_SWAP, 0, my_ticket()) != my_ticket())
        WAIT_UNTIL((next = load_node(node) & NODE_NEXT) != 0, node, sizeof *node);
    if (next != 0)
        tell(CALL, node, next, NODE_GRANTED);
    release_node(node);
}

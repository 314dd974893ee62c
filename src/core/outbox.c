/* Outboxes: rings with one writer, whose reader holds the urgent lane's lock. */
#include "core/outbox.h"

#include "base/clock.h"
#include "core/attention.h"
#include "core/network.h"

#include <string.h>

enum {
    OUTBOX_WRITES = 256,
    SHORTEST_RUN = 8,
};

static const uint64_t longest_gap_ns = 2 * MICROSECOND_NS;

struct write {
    uint64_t address;
    uint32_t rank;
    uint32_t put_bytes; /* 0 for an update. A put's bytes are in the operand. */
    struct atomic update;
};

struct outbox {
    /* Guarded by the lane's lock. */
    struct list link;
    struct ledger *ledger;
    _Atomic uint32_t head;

    /* The writer's. */
    uint64_t last_write_ns;
    uint32_t run_length;
    _Atomic uint32_t tail;
    struct write writes[OUTBOX_WRITES];
};

static struct list outboxes = {&outboxes, &outboxes};
static _Atomic bool any_is_due;

struct outbox *outbox_create(struct ledger *ledger)
{
    struct outbox *outbox = allocate(1, sizeof *outbox);
    outbox->ledger = ledger;
    struct lane *lane = network_lock(LANE_URGENT);
    list_append(&outboxes, &outbox->link);
    lock_release(&lane->lock);
    return outbox;
}

void outbox_destroy(struct outbox *outbox)
{
    struct lane *lane = network_lock(LANE_URGENT);
    list_remove(&outbox->link);
    lock_release(&lane->lock);
    free(outbox);
}

/* The lane learns how long a run must be before holding pays, so this follows its lead. */
static bool continues_run(struct outbox *outbox)
{
    uint64_t now_ns = clock_now_ns();
    bool is_close = now_ns - outbox->last_write_ns < longest_gap_ns;
    outbox->run_length = is_close ? MIN(outbox->run_length + 1, SHORTEST_RUN) : 0;
    outbox->last_write_ns = now_ns;
    return outbox->run_length == SHORTEST_RUN &&
           atomic_load_explicit(&network.lanes[LANE_URGENT].wire.is_holding, memory_order_relaxed);
}

bool outbox_add(struct outbox *outbox, int rank, uint64_t address, const void *source,
                size_t length, const struct atomic *update)
{
    uint32_t tail = atomic_load_explicit(&outbox->tail, memory_order_relaxed);
    /* Pairs with the release store in pass_on. */
    uint32_t head = atomic_load_explicit(&outbox->head, memory_order_acquire);
    if (tail - head == OUTBOX_WRITES || !continues_run(outbox))
        return false;
    struct write *write = &outbox->writes[tail % OUTBOX_WRITES];
    *write = (struct write){address, (uint32_t)rank, (uint32_t)length, {0}};
    if (update)
        write->update = *update;
    else
        memcpy(&write->update.operand, source, length);

    /* Either outboxes_empty sees this tail, or this sees the flag that it cleared first. */
    atomic_store(&outbox->tail, tail + 1);
    if (!atomic_load(&any_is_due)) {
        atomic_store(&any_is_due, true);
        atomic_thread_fence(memory_order_seq_cst); /* Against a tick that is ending. */
        attention_expect_tick();
    }
    return true;
}

static void pass_on(struct outbox *outbox, struct wire *wire, struct ledger *may_hold)
{
    uint64_t now_ns = clock_now_ns();
    uint32_t head = atomic_load_explicit(&outbox->head, memory_order_relaxed);
    for (uint32_t tail = atomic_load(&outbox->tail); head != tail; head++) {
        const struct write *write = &outbox->writes[head % OUTBOX_WRITES];
        if (write->put_bytes)
            wire_put(wire, outbox->ledger, write->rank, write->address, &write->update.operand,
                     write->put_bytes);
        else
            wire_update(wire, outbox->ledger, write->rank, write->address, &write->update);
        if (may_hold)
            may_hold->last_operation_ns = now_ns; /* They were a run when they were made. */
        wire_commit(wire, may_hold, write->rank, now_ns);
    }
    atomic_store_explicit(&outbox->head, head, memory_order_release);
}

void outbox_empty(struct outbox *outbox)
{
    if (atomic_load(&outbox->head) == atomic_load_explicit(&outbox->tail, memory_order_relaxed))
        return;
    struct lane *lane = network_lock(LANE_URGENT);
    pass_on(outbox, &lane->wire, outbox->ledger);
    lane_send(lane, clock_now_ns());
    outbox->last_write_ns = outbox->ledger->last_operation_ns = clock_now_ns();
    network_send_and_unlock(lane);
}

bool outboxes_are_due(void)
{
    return atomic_load(&any_is_due);
}

void outboxes_empty(void)
{
    struct lane *lane = network_lock(LANE_URGENT);
    atomic_store(&any_is_due, false);
    LIST_EACH (struct outbox, outbox, &outboxes, link)
        pass_on(outbox, &lane->wire, NULL);
    network_send_and_unlock(lane);
}

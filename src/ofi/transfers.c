/* Orders each peer's operations, finds their keys, and cuts them into what the provider takes.
 * No order is asked of the provider. An operation that must follow others waits for their ends. */
#include "ofi/transfers.h"

#include "ofi/extents.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_STARTED_PER_PEER = 16,
    MOST_TASKS = 2048,
};

enum kind {
    KIND_WRITE = OFI_WRITE,
    KIND_READ = OFI_READ,
    KIND_ATOMIC = OFI_ATOMIC,
    KIND_FOLLOWER,
    KIND_LANDING,
};

struct task {
    struct list link;      /* In its target's `waiting` or `started`. */
    struct list step_link; /* In `by_wire`, while the protocol takes its step. */
    struct ledger_entry entry;
    struct ofi_transfers *transfers;
    struct target *target; /* NULL for a landing. */
    enum kind kind;
    bool ordered;
    bool is_unlisted; /* The target's list has been read to its end in vain. */

    /* What is left. The first `step_bytes` are under way. */
    uint64_t address;
    struct ofi_place place; /* Of a stream to a landing; otherwise nowhere. */
    char *local;
    size_t bytes;
    size_t step_bytes;

    struct ofi_memory *memory; /* Which holds `local`; or NULL. */
    bool owns_memory;
    struct ledger wire_ledger; /* Of a step that the protocol takes. */

    struct atomic atomic; /* A follower without one has a width of 0. */
    uint64_t update_address;
    char copy[];
};

struct target {
    uint32_t peer;
    struct list link; /* In `due`, if something that waits may be able to start. */
    struct list waiting;
    struct list started;
    struct task *asking; /* The list is being read for this one. */
    struct known_extents extents;
};

struct ofi_transfers {
    struct ofi_endpoint *endpoint;
    struct wire *wire;
    void (*fail)(uint32_t peer);
    struct ofi_counters counters;
    size_t task_count;
    struct list due;
    struct list by_wire;

    struct {
        struct ofi_place list;
        struct target *target; /* From its first use. */
    } * peers;

    uint32_t peer_count;
    struct own_extents extents;
};

struct ofi_transfers *ofi_transfers_create(struct ofi_endpoint *endpoint, struct wire *wire,
                                           uint32_t peer_count, void (*fail)(uint32_t peer),
                                           struct ofi_place *list)
{
    struct ofi_transfers *transfers = allocate(1, sizeof *transfers);
    transfers->endpoint = endpoint;
    transfers->wire = wire;
    transfers->fail = fail;
    list_init(&transfers->due);
    list_init(&transfers->by_wire);
    transfers->peers = allocate(peer_count, sizeof *transfers->peers);
    transfers->peer_count = peer_count;
    if (extents_open(&transfers->extents, endpoint, list))
        return transfers;
    ofi_transfers_destroy(transfers);
    return NULL;
}

void ofi_transfers_destroy(struct ofi_transfers *transfers)
{
    extents_close(&transfers->extents);
    free(transfers->peers);
    free(transfers);
}

void ofi_transfers_add_peer(struct ofi_transfers *transfers, uint32_t peer, struct ofi_place list)
{
    transfers->peers[peer].list = list;
}

bool ofi_transfers_are_full(const struct ofi_transfers *transfers)
{
    return transfers->task_count > MOST_TASKS;
}

struct ofi_counters ofi_transfers_counters(const struct ofi_transfers *transfers)
{
    return transfers->counters;
}

void ofi_transfers_each_debtor(const struct ofi_transfers *transfers, void (*visit)(int peer))
{
    for (uint32_t peer = 0; peer < transfers->peer_count; peer++) {
        const struct target *target = transfers->peers[peer].target;
        if (target && !(list_is_empty(&target->waiting) && list_is_empty(&target->started)))
            visit((int)peer);
    }
}

static struct ofi_memory *try_register(struct ofi_transfers *transfers, const void *start,
                                       size_t bytes, unsigned uses, struct ofi_place *place)
{
    struct ofi_memory *memory = ofi_register(transfers->endpoint, start, bytes, uses, place);
    transfers->counters.ofi_unregistered += !memory;
    return memory;
}

bool ofi_expose(struct ofi_transfers *transfers, const struct ofi_exposure *exposure,
                struct error *error)
{
    bool is_registered = extents_expose(&transfers->extents, transfers->endpoint, exposure, error);
    transfers->counters.ofi_unregistered += !is_registered;
    return is_registered;
}

/* Exposed memory is registered already. The provider's cache makes any other cheap to do again. */
static void find_local_memory(struct task *task)
{
    struct ofi_transfers *transfers = task->transfers;
    if (!ofi_facts(transfers->endpoint)->needs_local_memory)
        return;
    task->memory = extents_memory_of(&transfers->extents, task->local, task->bytes);
    if (task->memory)
        return;
    unsigned use = task->kind == KIND_WRITE ? OFI_AS_SOURCE : OFI_AS_DESTINATION;
    task->memory = try_register(transfers, task->local, task->bytes, use, NULL);
    task->owns_memory = task->memory;
}

/* Returns false if there is no more to read. */
static bool ask_for_extent(struct task *task)
{
    struct target *target = task->target;
    struct ofi_access read = {.peer = target->peer, .tag = task};
    if (task->is_unlisted ||
        !extents_plan_read(&target->extents, task->transfers->peers[target->peer].list, &read))
        return false;
    if (ofi_start(task->transfers->endpoint, &read) > 0)
        target->asking = task;
    return true;
}

static bool give_to_wire(struct task *task, size_t bytes)
{
    struct wire *wire = task->transfers->wire;
    struct ledger *ledger = &task->wire_ledger;
    uint32_t peer = task->target->peer;
    uint64_t address = task->address;
    uint64_t landing;
    switch (task->kind) {
    case KIND_WRITE:
        wire_stream(wire, ledger, peer, address, task->local, bytes, false, NULL);
        return true;
    case KIND_READ:
        if (!wire_open_landing(wire, ledger, peer, task->local, bytes, NULL, &landing))
            return false;
        wire_request_stream(wire, peer, address, bytes, landing);
        return true;
    case KIND_ATOMIC:
        if (!wire_fetch(wire, ledger, peer, address, &task->atomic,
                        task->local ? task->local : task->copy, NULL))
            return false;
        break;
    default:
        wire_put(wire, ledger, peer, address, task->local, bytes);
        if (task->atomic.width)
            wire_update(wire, ledger, peer, task->update_address, &task->atomic);
        break;
    }
    wire_commit(wire, NULL, peer, 0);
    return true;
}

static bool step_by_wire(struct task *task, size_t bytes)
{
    task->step_bytes = MIN(bytes, WIRE_MAX_LANDING_BYTES);
    if (!give_to_wire(task, task->step_bytes))
        return false;
    list_append(&task->transfers->by_wire, &task->step_link);
    return true;
}

static bool step_by_provider(struct task *task, struct ofi_place place, size_t bytes)
{
    struct ofi_transfers *transfers = task->transfers;
    struct ofi_access access = {(enum ofi_action)task->kind,
                                task->target->peer,
                                place,
                                task->local,
                                task->memory,
                                bytes,
                                task->atomic,
                                task};
    task->step_bytes = ofi_start(transfers->endpoint, &access);
    if (task->step_bytes == 0)
        return false;
    transfers->counters.ofi_writes += task->kind == KIND_WRITE;
    transfers->counters.ofi_reads += task->kind == KIND_READ;
    transfers->counters.ofi_atomics += task->kind == KIND_ATOMIC;
    return true;
}

/* Returns false if it must be tried again, by the next round or once the list has been read. */
static bool start_step(struct task *task)
{
    if (task->kind == KIND_FOLLOWER)
        return step_by_wire(task, task->bytes);
    if (ofi_is_somewhere(task->place))
        return step_by_provider(task, task->place, task->bytes);
    const struct extent *extent = extents_find(&task->target->extents, task->address);
    if (!extent)
        return !ask_for_extent(task) && step_by_wire(task, task->bytes);
    uint64_t offset = task->address - extent->address;
    size_t bytes = MIN(task->bytes, extent->bytes - offset);
    if (!ofi_is_somewhere(extent->place))
        return step_by_wire(task, bytes);
    struct ofi_place place = {extent->place.key, extent->place.address + offset};
    return step_by_provider(task, place, bytes);
}

/* The protocol keeps followers in order among themselves. */
static bool must_follow(const struct task *task, const struct task *earlier)
{
    if (task->kind == KIND_ATOMIC)
        return task->address / WIRE_WORD_BYTES == earlier->address / WIRE_WORD_BYTES;
    return task->ordered && earlier->kind != KIND_READ &&
           (task->kind != KIND_FOLLOWER || earlier->kind != KIND_FOLLOWER);
}

static bool must_wait(const struct task *task)
{
    unsigned count = 0;
    LIST_EACH (struct task, earlier, &task->target->started, link)
        if (++count == MOST_STARTED_PER_PEER || must_follow(task, earlier))
            return true;
    return false;
}

static void make_due(struct ofi_transfers *transfers, struct target *target)
{
    if (list_is_empty(&target->link))
        list_append(&transfers->due, &target->link);
}

/* The target stays due only if it lacked room, for which no event will come. */
static void start_waiting(struct target *target)
{
    LIST_EACH (struct task, task, &target->waiting, link) {
        if (target->asking || must_wait(task))
            break;
        if (!start_step(task)) {
            if (target->asking)
                break;
            return;
        }
        list_remove(&task->link);
        list_append(&target->started, &task->link);
    }
    list_remove(&target->link);
}

static void count_unfinished(struct ofi_transfers *transfers, int change)
{
    transfers->task_count += (size_t)change;
    atomic_fetch_add_explicit(&transfers->wire->unfinished, (uint32_t)change, memory_order_relaxed);
}

/* The receiver of a stream sees nothing of the provider's writes, so one more byte tells it. */
static void finish(struct task *task)
{
    struct ofi_transfers *transfers = task->transfers;
    if (ofi_is_somewhere(task->place)) {
        uint32_t peer = task->target->peer;
        wire_put(transfers->wire, NULL, peer, task->address, "", 1);
        wire_commit(transfers->wire, NULL, peer, 0);
    }
    if (task->owns_memory)
        ofi_deregister(task->memory);
    ledger_settle(&task->entry);
    count_unfinished(transfers, -1);
    free(task);
}

static void end_step(struct task *task)
{
    size_t bytes = task->step_bytes;
    task->bytes -= bytes;
    if (ofi_is_somewhere(task->place))
        task->place.address += bytes;
    else
        task->address += bytes;
    if (task->local)
        task->local += bytes;
    list_remove(&task->step_link);
    list_remove(&task->link);
    if (task->target)
        make_due(task->transfers, task->target);
    if (task->bytes == 0 || !task->target) {
        finish(task);
        return;
    }
    task->ordered = false;
    list_append(task->target->waiting.next, &task->link);
}

void ofi_transfers_finished(void *tag, bool succeeded)
{
    struct task *task = tag;
    struct ofi_transfers *transfers = task->transfers;
    if (!succeeded) {
        transfers->fail(task->target->peer);
    } else if (task->target->asking == task) {
        task->is_unlisted = !extents_learn(&task->target->extents, task->address);
        task->target->asking = NULL;
        make_due(transfers, task->target);
    } else {
        end_step(task);
    }
}

bool ofi_transfers_advance(struct ofi_transfers *transfers)
{
    bool moved = false;
    LIST_EACH (struct task, task, &transfers->by_wire, step_link) {
        if (ledger_has_reached(&task->wire_ledger, ledger_mark(&task->wire_ledger))) {
            end_step(task);
            moved = true;
        }
    }
    LIST_EACH (struct target, target, &transfers->due, link)
        start_waiting(target);
    return moved;
}

/* A provider that cannot connect only refuses for ever. The protocol notices a ping's silence. */
static struct target *target_of(struct ofi_transfers *transfers, uint32_t peer)
{
    struct target **target = &transfers->peers[peer].target;
    if (!*target) {
        *target = allocate(1, sizeof **target);
        (*target)->peer = peer;
        list_init(&(*target)->link);
        list_init(&(*target)->waiting);
        list_init(&(*target)->started);
        wire_ping(transfers->wire, peer);
    }
    return *target;
}

static struct task *create(struct ofi_transfers *transfers, enum kind kind, struct ofi_order order,
                           const void *local, size_t bytes)
{
    bool has_copy = kind != KIND_WRITE && kind != KIND_READ;
    struct task *task = allocate(1, sizeof *task + (has_copy ? bytes : 0));
    task->transfers = transfers;
    task->kind = kind;
    task->address = order.address;
    task->place = OFI_NOWHERE;
    task->local = (char *)local;
    task->bytes = bytes;
    list_init(&task->link);
    list_init(&task->step_link);
    ledger_init(&task->wire_ledger);
    ledger_enter(order.ledger, &task->entry, order.peer, order.completion);
    task->entry.writes = kind != KIND_READ;
    count_unfinished(transfers, +1);
    if (kind == KIND_WRITE || kind == KIND_READ)
        find_local_memory(task);
    return task;
}

static void enqueue(struct task *task)
{
    struct target *target = target_of(task->transfers, task->entry.peer);
    task->target = target;
    list_append(&target->waiting, &task->link);
    make_due(task->transfers, target);
    start_waiting(target);
}

void ofi_write(struct ofi_transfers *transfers, struct ofi_order order, const void *source,
               size_t length, bool ordered)
{
    struct task *task = create(transfers, KIND_WRITE, order, source, length);
    task->ordered = ordered;
    enqueue(task);
}

void ofi_read(struct ofi_transfers *transfers, struct ofi_order order, void *destination,
              size_t length)
{
    enqueue(create(transfers, KIND_READ, order, destination, length));
}

void ofi_follow(struct ofi_transfers *transfers, struct ofi_order order, const void *source,
                size_t length, uint64_t update_address, const struct atomic *update)
{
    struct task *task = create(transfers, KIND_FOLLOWER, order, NULL, length);
    task->ordered = true;
    if (length > 0)
        task->local = memcpy(task->copy, source, length);
    if (update)
        task->atomic = *update;
    task->update_address = update_address;
    enqueue(task);
}

void ofi_atomic(struct ofi_transfers *transfers, struct ofi_order order,
                const struct atomic *atomic, void *result)
{
    struct task *task = create(transfers, KIND_ATOMIC, order, result, atomic->width);
    task->atomic = *atomic;
    enqueue(task);
}

bool ofi_open_landing(struct ofi_transfers *transfers, void *buffer, size_t length,
                      struct completion *landed, struct ofi_landing *landing)
{
    struct wire *wire = transfers->wire;
    landing->place = OFI_NOWHERE;
    struct ofi_memory *memory =
        try_register(transfers, buffer, length,
                     OFI_AS_DESTINATION | OFI_PEERS_READ | OFI_PEERS_WRITE, &landing->place);
    if (!memory)
        return wire_open_landing(wire, NULL, 0, buffer, length, landed, &landing->address);

    struct task *task = create(transfers, KIND_LANDING, (struct ofi_order){0}, NULL, 1);
    task->memory = memory;
    task->owns_memory = true;
    if (!wire_open_landing(wire, &task->wire_ledger, 0, task->copy, 1, NULL, &landing->address)) {
        finish(task);
        return false;
    }
    ledger_enter(NULL, &task->entry, 0, landed);
    list_append(&transfers->by_wire, &task->step_link);
    return true;
}

void ofi_stream(struct ofi_transfers *transfers, uint32_t peer, const struct ofi_landing *landing,
                const void *source, size_t length, struct completion *delivered)
{
    struct ofi_order order = {NULL, delivered, peer, landing->address};
    struct task *task = create(transfers, KIND_WRITE, order, source, length);
    task->place = landing->place;
    enqueue(task);
}

/* One-sided operations over the network: choosing a lane for each, and keeping the order that
 * fences promise across the two. If a small operation finds bulk from before the last fence still
 * on its way to the same rank, it follows that bulk down the bulk lane; every other one passes. */
#include "core/rma.h"

#include "base/copy.h"
#include "core/fabric.h"
#include "core/paged.h"
#include "core/rma_context.h"

static bool is_backed_up(struct lane *lane, int rank)
{
    lock_acquire(&lane->lock);
    bool backed_up = wire_is_backed_up(&lane->wire, (uint32_t)rank);
    lock_release(&lane->lock);
    return backed_up;
}

static bool is_full_locked(struct lane *lane)
{
    struct ofi_transfers *native = fabric_transfers_of(lane);
    return wire_is_full(&lane->wire) || (native && ofi_transfers_are_full(native));
}

static bool is_full(struct lane *lane)
{
    lock_acquire(&lane->lock);
    bool full = is_full_locked(lane);
    lock_release(&lane->lock);
    return full;
}

static void commit(struct lane *lane, struct ledger *may_hold, int rank)
{
    if (UNLIKELY(network_commit_and_unlock(lane, may_hold, rank)))
        WAIT_UNTIL(!is_backed_up(lane, rank), NULL, 0);
}

static void await(struct completion *completion)
{
    WAIT_UNTIL(completion_is_done(completion), NULL, 0);
}

/* Unlocks the lane. Then waits for the completion if there is one, or else for room. */
static void send_and_await(struct lane *lane, struct completion *completion)
{
    bool filled_lane = is_full_locked(lane);
    network_send_and_unlock(lane);
    if (completion)
        await(completion);
    else if (filled_lane)
        WAIT_UNTIL(!is_full(lane), NULL, 0);
}

/* A stream, and then the signal if there is one. */
static void put_stream(struct rma_context *context, int rank, uint64_t address, const void *source,
                       size_t length, uint64_t signal_address, const struct atomic *update,
                       enum rma_return when)
{
    context_await_before_fence(context, LANE_URGENT, rank);
    bool ordered = context_owes_before_fence(context, LANE_BULK, rank);
    struct completion done = {0};
    struct completion *delivered = when == RMA_REUSABLE ? &done : NULL;
    struct ledger *ledger = &context->ledgers[LANE_BULK];
    struct lane *lane = network_lock(LANE_BULK);
    uint32_t peer = (uint32_t)rank;
    if (fabric_streams_to(rank)) {
        ofi_write(fabric.streams, (struct ofi_order){ledger, delivered, peer, address}, source,
                  length, ordered);
        if (update)
            ofi_follow(fabric.streams, (struct ofi_order){ledger, NULL, peer, 0}, NULL, 0,
                       signal_address, update);
    } else {
        wire_stream(&lane->wire, ledger, peer, address, source, length, ordered, delivered);
        if (update)
            wire_update(&lane->wire, ledger, peer, signal_address, update);
    }
    send_and_await(lane, delivered);
}

ALWAYS_INLINE void put_signal(struct rma_context *context, int rank, uint64_t address,
                              const void *source, size_t length, uint64_t signal_address,
                              const struct atomic *update, enum rma_return when)
{
    bool is_one_word = update ? length == 0 : length > 0 && length <= WIRE_WORD_BYTES;
    if (context->outbox && is_one_word && !context_owes_before_fence(context, LANE_BULK, rank) &&
        outbox_add(context->outbox, rank, update ? signal_address : address, source, length,
                   update))
        return;
    context_empty_outbox(context);
    if (UNLIKELY(length > RMA_LONGEST_SMALL_BYTES)) {
        put_stream(context, rank, address, source, length, signal_address, update, when);
        return;
    }
    enum lane_id id = LANE_URGENT;
    if (UNLIKELY(context_owes_before_fence(context, LANE_BULK, rank))) {
        context_await_before_fence(context, LANE_URGENT, rank);
        id = LANE_BULK;
    }
    struct ledger *ledger = &context->ledgers[id];
    struct lane *lane = network_lock(id);
    if (UNLIKELY(id == LANE_BULK) && fabric_streams_to(rank)) {
        ofi_follow(fabric.streams, (struct ofi_order){ledger, NULL, (uint32_t)rank, address},
                   source, length, signal_address, update);
        send_and_await(lane, NULL);
        return;
    }
    wire_put(&lane->wire, ledger, (uint32_t)rank, address, source, length);
    if (update)
        wire_update(&lane->wire, ledger, (uint32_t)rank, signal_address, update);
    commit(lane, ledger, rank);
}

static bool try_request_stream(struct rma_context *context, int rank, uint64_t address,
                               char *destination, size_t length, struct completion *arrived)
{
    uint64_t landing;
    struct lane *lane = network_lock(LANE_BULK);
    struct ledger *ledger = &context->ledgers[LANE_BULK];
    if (fabric_streams_to(rank)) {
        bool has_room = !ofi_transfers_are_full(fabric.streams);
        if (has_room)
            ofi_read(fabric.streams, (struct ofi_order){ledger, arrived, (uint32_t)rank, address},
                     destination, length);
        network_send_and_unlock(lane);
        return has_room;
    }
    bool opened = wire_open_landing(&lane->wire, ledger, (uint32_t)rank, destination, length,
                                    arrived, &landing);
    if (opened)
        wire_request_stream(&lane->wire, (uint32_t)rank, address, length, landing);
    network_send_and_unlock(lane);
    return opened;
}

/* The standard lets a get pass fenced puts, but programs read back what they have fenced. */
ALWAYS_INLINE void get(struct rma_context *context, int rank, uint64_t address, void *destination,
                       size_t length, enum rma_return when)
{
    struct completion done = {0};
    struct completion *arrived = when == RMA_REUSABLE ? &done : NULL;
    context_empty_outbox(context);
    context_await_before_fence(context, LANE_BULK, rank);
    if (length <= RMA_LONGEST_SMALL_BYTES) {
        struct ledger *ledger = &context->ledgers[LANE_URGENT];
        struct lane *lane = network_lock(LANE_URGENT);
        wire_get(&lane->wire, ledger, (uint32_t)rank, address, destination, length, arrived);
        commit(lane, arrived ? NULL : ledger, rank);
    } else {
        context_await_before_fence(context, LANE_URGENT, rank);
        for (size_t offset = 0; offset < length; offset += WIRE_MAX_LANDING_BYTES)
            WAIT_UNTIL(try_request_stream(context, rank, address + offset,
                                          (char *)destination + offset,
                                          MIN(length - offset, WIRE_MAX_LANDING_BYTES), arrived),
                       NULL, 0);
    }
    if (arrived)
        await(arrived);
}

void rma_network_get_after(struct rma_context *context, struct remote word, struct atomic update,
                           uint64_t address, void *destination, size_t length)
{
    bool is_small = length <= RMA_LONGEST_SMALL_BYTES;
    struct ledger *ledger = &context->ledgers[LANE_URGENT];
    context_empty_outbox(context);
    context_await_before_fence(context, LANE_BULK, word.rank);
    struct lane *lane = network_lock(LANE_URGENT);
    wire_update(&lane->wire, ledger, (uint32_t)word.rank, word.address, &update);
    if (is_small)
        wire_get(&lane->wire, ledger, (uint32_t)word.rank, address, destination, length, NULL);
    else
        wire_solicit(&lane->wire, ledger);
    commit(lane, NULL, word.rank);
    if (is_small)
        return;
    rma_network_fence(context);
    rma_network_get(context, word.rank, address, destination, length, RMA_LATER);
}

static bool try_fetch(struct rma_context *context, int rank, uint64_t address,
                      const struct atomic *atomic, void *result, struct completion *arrived)
{
    struct ledger *ledger = &context->ledgers[LANE_URGENT];
    struct lane *lane = network_lock(LANE_URGENT);
    bool accepted =
        wire_fetch(&lane->wire, ledger, (uint32_t)rank, address, atomic, result, arrived);
    network_commit_and_unlock(lane, accepted && !arrived ? ledger : NULL, rank);
    return accepted;
}

ALWAYS_INLINE void fetch(struct rma_context *context, int rank, uint64_t address,
                         const struct atomic *atomic, void *result, enum rma_return when)
{
    struct completion done = {0};
    struct completion *arrived = when == RMA_REUSABLE ? &done : NULL;
    context_empty_outbox(context);
    context_await_before_fence(context, LANE_BULK, rank);
    if (!try_fetch(context, rank, address, atomic, result, arrived))
        WAIT_UNTIL(try_fetch(context, rank, address, atomic, result, arrived), NULL, 0);
    if (arrived)
        await(arrived);
}

/* Beside a fabric's atomics, a rank's operations on its own globals and heap come this way too. */

static bool is_for_fabric(uint64_t word_address)
{
    return UNLIKELY(fabric.atomics) && address_region(word_address) != REGION_WINDOWS;
}

/* One on this rank's own memory waits, since the program may load the word next. */
OUT_OF_LINE void fabric_atomic(struct rma_context *context, int rank, uint64_t address,
                               const struct atomic *atomic, void *result, enum rma_return when)
{
    struct completion done = {0};
    bool waits = rank == engine.rank || (result && when == RMA_REUSABLE);
    struct ofi_order order = {&context->ledgers[LANE_URGENT], waits ? &done : NULL, (uint32_t)rank,
                              address};
    context_await_before_fence(context, LANE_BULK, rank);
    struct lane *lane = network_lock(LANE_URGENT);
    ofi_atomic(fabric.atomics, order, atomic, result);
    send_and_await(lane, order.completion);
}

OUT_OF_LINE void fabric_put_signal(struct rma_context *context, int rank, uint64_t address,
                                   const void *source, size_t length, uint64_t signal_address,
                                   const struct atomic *update, enum rma_return when)
{
    if (length > 0 && rank == engine.rank) {
        memmove(symmetric_map(rank, address), source, length);
    } else if (length > 0) {
        put_signal(context, rank, address, source, length, 0, NULL, when);
        if (update)
            rma_network_quiet(context, rank);
    }
    if (update)
        fabric_atomic(context, rank, signal_address, update, NULL, when);
}

/* While profiling, every operation comes this way, a neighbour's too. */

static struct remote locate(int rank, uint64_t address)
{
    bool is_neighbour = engine.neighbour_index[rank] >= 0;
    return (struct remote){rank, is_neighbour ? symmetric_map(rank, address) : NULL, address};
}

/* A plain atomic has no source, and wakes nobody. */
ALWAYS_INLINE void put_signal_to_any(struct rma_context *context, int rank, uint64_t address,
                                     const void *source, size_t length, uint64_t signal_address,
                                     const struct atomic *update, enum rma_return when)
{
    if (engine.neighbour_index[rank] < 0) {
        put_signal(context, rank, address, source, length, signal_address, update, when);
        return;
    }
    if (length > 0)
        copy_once(symmetric_map(rank, address), source, length);
    if (update)
        atomic_apply(symmetric_map(rank, signal_address), *update);
    if (update && source)
        wait_wake_neighbour(rank);
}

OUT_OF_LINE void profile_put_signal(struct rma_context *context, int rank, uint64_t address,
                                    const void *source, size_t length, uint64_t signal_address,
                                    const struct atomic *update, enum rma_return when)
{
    enum profile_call call = length > 0 ? PROFILE_PUT : PROFILE_ATOMIC;
    size_t bytes = length > 0 || !update ? length : update->width;
    if (profile_join_run(call, rank, bytes)) {
        put_signal_to_any(context, rank, address, source, length, signal_address, update, when);
        return;
    }
    bool is_stream = length > RMA_LONGEST_SMALL_BYTES;
    struct profile_access access = {.call = call,
                                    .rank = rank,
                                    .bytes = bytes,
                                    .blocks = is_stream && when == RMA_REUSABLE,
                                    .address = update ? signal_address : address,
                                    .changed_bytes = update ? update->width : length,
                                    .ledger = is_stream ? NULL : &context->ledgers[LANE_URGENT]};
    bool is_timed = profile_begin_access(&access);
    if (is_stream && engine.neighbour_index[rank] < 0)
        network_send_and_unlock(network_lock(LANE_URGENT)); /* Its stamp. */
    put_signal_to_any(context, rank, address, source, length, signal_address, update, when);
    profile_end_access(&access, is_timed);
}

OUT_OF_LINE void profile_get(struct rma_context *context, struct remote source, void *destination,
                             size_t length, enum rma_return when)
{
    struct profile_access access = {.call = PROFILE_GET,
                                    .rank = source.rank,
                                    .bytes = length,
                                    .fetches = true,
                                    .blocks = when == RMA_REUSABLE,
                                    .address = source.address,
                                    .result = destination};
    bool is_timed = profile_begin_access(&access);
    if (source.mapped)
        copy_once(destination, source.mapped, length);
    else
        get(context, source.rank, source.address, destination, length, when);
    profile_end_access(&access, is_timed);
}

OUT_OF_LINE void profile_fetch(struct rma_context *context, struct remote target,
                               const struct atomic *atomic, void *result, enum rma_return when)
{
    struct profile_access access = {.call = PROFILE_ATOMIC,
                                    .rank = target.rank,
                                    .bytes = atomic->width,
                                    .fetches = true,
                                    .blocks = when == RMA_REUSABLE,
                                    .address = target.address,
                                    .changed_bytes =
                                        atomic->kind == ATOMIC_LOAD ? 0 : atomic->width,
                                    .ledger = &context->ledgers[LANE_URGENT],
                                    .result = result};
    bool is_timed = profile_begin_access(&access);
    if (target.mapped)
        rma_atomic(context, target, *atomic, result, when);
    else
        fetch(context, target.rank, target.address, atomic, result, when);
    profile_end_access(&access, is_timed);
}

/* A buffer in paged memory goes through a copy, and the call waits. */

COLD static void put_copy(struct rma_context *context, int rank, uint64_t address,
                          const void *source, size_t length, uint64_t signal_address,
                          const struct atomic *update)
{
    void *copy = memcpy(allocate(length, 1), source, length);
    rma_network_put_signal(context, rank, address, copy, length, signal_address, update,
                           RMA_REUSABLE);
    free(copy);
}

COLD static void get_copy(struct rma_context *context, int rank, uint64_t address,
                          void *destination, size_t length)
{
    void *copy = allocate(MAX(length, 1), 1);
    rma_network_get(context, rank, address, copy, length, RMA_REUSABLE);
    memcpy(destination, copy, length);
    free(copy);
}

COLD static void fetch_copy(struct rma_context *context, int rank, uint64_t address,
                            const struct atomic *atomic, void *result)
{
    uint64_t copy = 0;
    rma_network_atomic(context, rank, address, atomic, &copy, RMA_REUSABLE);
    memcpy(result, &copy, atomic->width);
}

void rma_network_put_signal(struct rma_context *context, int rank, uint64_t address,
                            const void *source, size_t length, uint64_t signal_address,
                            const struct atomic *update, enum rma_return when)
{
    if (length > 0 && is_paged(source))
        put_copy(context, rank, address, source, length, signal_address, update);
    else if (UNLIKELY(profile.is_on))
        profile_put_signal(context, rank, address, source, length, signal_address, update, when);
    else if (is_for_fabric(update ? signal_address : address))
        fabric_put_signal(context, rank, address, source, length, signal_address, update, when);
    else
        put_signal(context, rank, address, source, length, signal_address, update, when);
}

void rma_network_put(struct rma_context *context, int rank, uint64_t address, const void *source,
                     size_t length, enum rma_return when)
{
    rma_network_put_signal(context, rank, address, source, length, 0, NULL, when);
}

void rma_network_get(struct rma_context *context, int rank, uint64_t address, void *destination,
                     size_t length, enum rma_return when)
{
    if (is_paged(destination))
        get_copy(context, rank, address, destination, length);
    else if (UNLIKELY(profile.is_on))
        profile_get(context, locate(rank, address), destination, length, when);
    else if (is_for_fabric(address) && rank == engine.rank)
        memmove(destination, symmetric_map(rank, address), length);
    else
        get(context, rank, address, destination, length, when);
}

void rma_network_atomic(struct rma_context *context, int rank, uint64_t address,
                        const struct atomic *atomic, void *result, enum rma_return when)
{
    if (!result)
        rma_network_put_signal(context, rank, 0, NULL, 0, address, atomic, when);
    else if (is_paged(result))
        fetch_copy(context, rank, address, atomic, result);
    else if (UNLIKELY(profile.is_on))
        profile_fetch(context, locate(rank, address), atomic, result, when);
    else if (is_for_fabric(address))
        fabric_atomic(context, rank, address, atomic, result, when);
    else
        fetch(context, rank, address, atomic, result, when);
}

/* Chooses the algorithms for a call. */
#include "coll/schedule.h"

#include "coll/algorithms.h"

#include <stdlib.h>

const struct thresholds coll_thresholds = {
    .small_bytes = 8 * KIB,
    .tiny_block_bytes = 128,
    .slice_bytes = 16 * KIB,
    .host_segment_bytes = 256 * KIB,
    .network_segment_bytes = MIB,
    .window = 32,
    .crowd_limit = 16,
};

static void (*const builders[])(struct builder *) = {
    [COLL_BARRIER] = build_allreduce,
    [COLL_BROADCAST] = build_broadcast,
    [COLL_REDUCE] = build_reduce,
    [COLL_ALLREDUCE] = build_allreduce,
    [COLL_REDUCE_SCATTER] = build_reduce_scatter,
    [COLL_SCAN] = build_scan,
    [COLL_EXCLUSIVE_SCAN] = build_scan,
    [COLL_GATHER] = build_gather_or_scatter,
    [COLL_SCATTER] = build_gather_or_scatter,
    [COLL_ALLGATHER] = build_allgather,
    [COLL_ALL_TO_ALL] = build_all_to_all,
    [COLL_EXCHANGE] = build_exchange,
    [COLL_BROADCAST_ACROSS] = build_broadcast_across,
    [COLL_REDUCE_ACROSS] = build_reduce_across,
    [COLL_ALLREDUCE_ACROSS] = build_allreduce_across,
    [COLL_REDUCE_SCATTER_ACROSS] = build_reduce_scatter_across,
};

void schedule_build(struct schedule *schedule, const struct situation *situation,
                    const struct coll_call *call)
{
    free(schedule->relay);
    *schedule = (struct schedule){.steps = schedule->steps, .capacity = schedule->capacity};
    struct builder builder = {
        .schedule = schedule,
        .shape = situation->shape,
        .thresholds = situation->thresholds,
        .call = call,
        .member = situation->member,
        .crowded = situation->crowded,
        .reproducible = situation->reproducible,
        .source = {SPACE_SOURCE, 0},
        .destination = {schedule_is_in_place(call) ? SPACE_SOURCE : SPACE_DESTINATION, 0},
    };
    if (call->bytes > 0 || call->varies || call->kind == COLL_BARRIER)
        builders[call->kind](&builder);
    add_await_all(&builder);
    schedule->signature =
        (struct signature){(uint16_t)call->kind, call->varies, call->varies ? 0 : call->root,
                           call->varies ? 0 : call->bytes};
    schedule->allows_room =
        call->varies && (call->kind == COLL_GATHER || call->kind == COLL_SCATTER ||
                         call->kind == COLL_ALL_TO_ALL || call->kind == COLL_EXCHANGE);
}

void schedule_destroy(struct schedule *schedule)
{
    free(schedule->steps);
    free(schedule->relay);
}

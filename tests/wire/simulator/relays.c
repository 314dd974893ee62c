/* Enters each rank into its relays as coll/execution.c would. */
#include "relays.h"

#include "check.h"
#include "coll/relay.h"
#include "coll/state.h"

#include <inttypes.h>

struct member {
    unsigned call; /* The one that it is in, or will enter next. */
    bool is_inside;
    uint64_t enter_ns;
    struct relay relay;
    uint64_t output;
};

struct tally {
    uint32_t entered;
    uint64_t sum;
};

struct relays {
    const struct relays_plan *plan;
    struct world *world;
    struct coll_state state;
    struct member *members;
    struct tally *tallies; /* By call. */
};

static uint64_t input_of(unsigned call, uint32_t rank)
{
    return random_word(&(struct random){(uint64_t)call << 32 | rank});
}

static uint32_t root_of(const struct relays *relays, unsigned call)
{
    return (uint32_t)(input_of(call, 0) % relays->world->plan.rank_count);
}

static void build(struct relays *relays, unsigned number, uint32_t rank, struct schedule *schedule)
{
    static uint64_t buffers[2];
    struct coll_call call = {.kind = relays->plan->kinds[number]};
    if (call.kind != COLL_BARRIER)
        call = (struct coll_call){call.kind, .source = buffers, buffers + 1, sizeof *buffers};
    if (call.kind == COLL_ALLREDUCE)
        call.reduction = coll_reduction(COLL_SUM, COLL_UINT64);
    if (call.kind == COLL_BROADCAST)
        call.root = (int)root_of(relays, number);
    const struct shape *shape = &relays->state.shape;
    struct coll_group group = {shape->size, (int)rank, .stride = 1, .state = &relays->state};
    schedule_build(
        schedule,
        &(struct situation){.shape = shape, .thresholds = &coll_thresholds, .member = (int)rank},
        &call);
    relay_substitute(schedule, &group, &call, true);
    CHECK(schedule->relay, "call %u is not relayed among %d ranks", number, shape->size);
}

static void enter(struct relays *relays, struct member *member, struct rank *rank)
{
    struct schedule schedule = {0};
    build(relays, member->call, rank->number, &schedule);
    const struct relay_plan *plan = schedule.relay;
    struct wire *wire = &rank->lanes[LANE_URGENT];
    struct relay_name name = {.tag = member->call};
    uint64_t input = input_of(member->call, rank->number);
    relays->tallies[member->call].entered++;
    relays->tallies[member->call].sum += input;
    member->is_inside = true;
    member->relay = (struct relay){.disagreeing_rank = -1};
    member->output = input;
    if (plan->role == RELAY_RUNS_PROGRAM)
        wire_begin_relay(wire, &member->relay, name, &plan->program, &input, &member->output);
    else if (plan->role == RELAY_CATCHES)
        wire_catch_spread(wire, &member->relay, name, &member->output, sizeof input);
    else
        wire_spread(wire, name, &input, sizeof input, plan->hops, plan->hop_count);
    schedule_destroy(&schedule);
}

static void leave(struct relays *relays, struct member *member, uint32_t rank)
{
    struct world *world = relays->world;
    enum coll_kind kind = relays->plan->kinds[member->call];
    const struct tally *tally = &relays->tallies[member->call];
    CHECK(member->relay.disagreeing_rank < 0, "rank %u disagrees with rank %d in call %u", rank,
          member->relay.disagreeing_rank, member->call);
    CHECK(kind == COLL_BROADCAST || tally->entered == world->plan.rank_count,
          "order: rank %u left call %u when %u had entered", rank, member->call, tally->entered);
    uint64_t expected =
        kind == COLL_BROADCAST ? input_of(member->call, root_of(relays, member->call)) : tally->sum;
    CHECK(kind == COLL_BARRIER || member->output == expected,
          "data: call %u gave rank %u %#" PRIx64 " in place of %#" PRIx64, member->call, rank,
          member->output, expected);
    relays->plan->finished_ns[member->call++] = world_now_ns(world);
    member->is_inside = false;
    member->enter_ns =
        world_now_ns(world) + random_below(&world->random, relays->plan->longest_gap_ns);
    world_note_progress(world);
}

static void run(void *state, struct rank *rank)
{
    struct relays *relays = state;
    struct member *member = &relays->members[rank->number];
    while (member->call < relays->plan->call_count) {
        if (world_now_ns(relays->world) < member->enter_ns) {
            rank->resume_ns = member->enter_ns;
            return;
        }
        if (!member->is_inside)
            enter(relays, member, rank);
        if (!completion_is_done(&member->relay.done))
            return;
        leave(relays, member, rank->number);
    }
}

void relays_run(struct world *world, const struct relays_plan *plan)
{
    uint32_t count = world->plan.rank_count;
    struct relays relays = {.plan = plan,
                            .world = world,
                            .members = allocate(count, sizeof(struct member)),
                            .tallies = allocate(plan->call_count, sizeof(struct tally))};
    int *hosts = allocate(count, sizeof *hosts);
    for (int rank = 0; rank < (int)count; rank++)
        hosts[rank] = rank;
    shape_init(&relays.state.shape, (int)count, hosts, (int)count);
    free(hosts);

    world_run(world, (struct program){.state = &relays, .run = run});
    for (uint32_t rank = 0; rank < count; rank++)
        CHECK(relays.members[rank].call == plan->call_count, "progress: rank %u never left call %u",
              rank, relays.members[rank].call);
    shape_destroy(&relays.state.shape);
    free(relays.members);
    free(relays.tallies);
}

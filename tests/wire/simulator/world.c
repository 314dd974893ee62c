/* Runs the ranks, and checks what holds for any program: progress and bounded memory. */
#include "world.h"

#include "check.h"

static const uint64_t job_key = UINT64_C(0x5eed5eed5eed5eed);

/* What a job's default timeout gives. */
static const uint64_t silence_ns = SECOND_NS;
static const uint64_t stall_ns = 10 * SECOND_NS;

static const uint64_t patience_ns = 20 * SECOND_NS;
static const double pause_chance = 0.001;

/* A lane may hold its own backlog, and a window of its peers' frames behind gaps. */
enum {
    MOST_POOLED_PACKETS = 2 * WIRE_WINDOW_FRAMES
};

struct world_plan world_plain_plan(uint64_t seed, uint32_t rank_count, uint64_t megabits,
                                   uint64_t delay_ns)
{
    /* Queues hold 5 ms, as on shaped test hosts. */
    uint32_t queue_bytes = (uint32_t)(megabits * 5000 / 8);
    return (struct world_plan){
        .seed = seed,
        .rank_count = rank_count,
        .links = {.path_count = 1, .paths = {{megabits, delay_ns, queue_bytes, .mtu = 1500}}},
        .capacity_bytes = 4 * MIB,
        .trim_interval_ns = SECOND_NS,
    };
}

static unsigned describe_paths(void *owner, uint32_t peer, uint16_t packet_bytes[WIRE_MAX_PATHS])
{
    const struct rank *rank = owner;
    const struct world_plan *plan = &rank->world->plan;
    CHECK(peer < plan->rank_count, "rank %u opened a channel to rank %u", rank->number, peer);
    for (unsigned i = 0; i < plan->links.path_count; i++)
        packet_bytes[i] = links_packet_bytes(&plan->links.paths[i]);
    return plan->links.path_count;
}

static void take_message(void *owner, uint32_t peer, const void *bytes, size_t length)
{
    struct rank *rank = owner;
    const struct program *program = &rank->world->program;
    CHECK(program->message, "rank %u got a message that nobody sent", rank->number);
    program->message(program->state, rank, peer, bytes, length);
}

static void take_exit(void *owner, uint32_t peer, int status)
{
    (void)peer;
    check_fail("rank %u was told to exit with %d", ((struct rank *)owner)->number, status);
}

static void take_trouble(void *owner, uint32_t peer, enum wire_trouble trouble)
{
    struct rank *rank = owner;
    uint64_t now_ns = world_now_ns(rank->world);
    CHECK(trouble == WIRE_SILENT &&
              links_were_cut(&rank->world->links, now_ns - MIN(now_ns, silence_ns)),
          "progress: rank %u calls rank %u %s at %.6f s", rank->number, peer,
          trouble == WIRE_SILENT ? "silent" : "stalled", (double)now_ns / 1e9);
}

static size_t pooled_bytes(const struct wire *wire)
{
    const struct pool *pools[] = {&wire->cells, &wire->transfers, &wire->frames, &wire->packets,
                                  &wire->results};
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        bytes += pools[i]->taken * pools[i]->block_bytes;
    return bytes;
}

void rank_send(struct rank *rank)
{
    struct world *world = rank->world;
    struct wire_burst burst;
    for (struct wire *wire = rank->lanes; wire < rank->lanes + LANES; wire++) {
        if (!wire_may_send(wire))
            continue;
        while (wire_next_burst(wire, world_now_ns(world), &burst))
            if (!links_send(&world->links, rank->number, &burst))
                wire_take_back(wire, &burst, world_now_ns(world));
        size_t bytes = pooled_bytes(wire);
        world->most_pooled_bytes = MAX(world->most_pooled_bytes, bytes);
        CHECK(bytes <= MOST_POOLED_PACKETS * wire->packets.block_bytes,
              "memory: a lane of rank %u holds %zu bytes", rank->number, bytes);
    }
}

static bool has_channels(const struct rank *rank)
{
    return !list_is_empty(&rank->lanes[LANE_URGENT].open) ||
           !list_is_empty(&rank->lanes[LANE_BULK].open);
}

static void wake(void *argument);

static void plan_waking(struct rank *rank)
{
    struct world *world = rank->world;
    uint64_t timer_ns =
        MIN(rank->lanes[LANE_URGENT].deadline_ns, rank->lanes[LANE_BULK].deadline_ns);
    if (has_channels(rank))
        timer_ns = MIN(timer_ns, rank->trim_ns);
    if (timer_ns != NEVER_NS)
        timer_ns += random_below(&world->random, world->plan.timer_lateness_ns);
    uint64_t wake_ns = MAX(MIN(timer_ns, rank->resume_ns), rank->paused_until_ns);
    wake_ns = MAX(wake_ns, world_now_ns(world));
    if (wake_ns < rank->wake_ns) {
        rank->wake_ns = wake_ns;
        agenda_add(&world->agenda, wake_ns, wake, rank);
    }
}

static void run(struct rank *rank)
{
    struct world *world = rank->world;
    uint64_t now_ns = world_now_ns(world);
    bool trims = now_ns >= rank->trim_ns;
    if (trims)
        rank->trim_ns = now_ns + world->plan.trim_interval_ns;
    for (struct wire *wire = rank->lanes; wire < rank->lanes + LANES; wire++) {
        wire_run_timers(wire, now_ns);
        if (trims)
            wire_trim(wire);
    }
    rank_send(rank);
    if (rank->resume_ns <= now_ns)
        rank->resume_ns = NEVER_NS;
    world->program.run(world->program.state, rank);
    rank_send(rank);
    if (world->plan.longest_pause_ns && random_chance(&world->random, pause_chance))
        rank->paused_until_ns = now_ns + random_below(&world->random, world->plan.longest_pause_ns);
    plan_waking(rank);
}

static void wake(void *argument)
{
    struct rank *rank = argument;
    if (rank->wake_ns != world_now_ns(rank->world))
        return; /* An earlier event took its place. */
    rank->wake_ns = NEVER_NS;
    if (rank->paused_until_ns > world_now_ns(rank->world))
        plan_waking(rank);
    else
        run(rank);
}

static void deliver(void *argument)
{
    struct packet *packet = argument;
    struct world *world = packet->links->owner;
    struct rank *rank = &world->ranks[packet->target];
    if (rank->paused_until_ns > world_now_ns(world)) {
        agenda_add(&world->agenda, rank->paused_until_ns, deliver, packet);
        return;
    }
    struct wire *wire = &rank->lanes[packet->flow == URGENT_FLOW ? LANE_URGENT : LANE_BULK];
    CHECK(wire_receive(wire, packet->path, packet->bytes, packet->length, world_now_ns(world)),
          "rank %u waits for a reflex that it does not have", rank->number);
    free(packet);
    run(rank);
}

static void rank_init(struct rank *rank, struct world *world, uint32_t number)
{
    const struct world_plan *plan = &world->plan;
    *rank = (struct rank){.world = world,
                          .number = number,
                          .intakes = allocate(plan->rank_count, sizeof(struct intake)),
                          .wake_ns = NEVER_NS};
    for (uint32_t peer = 0; peer < plan->rank_count && plan->first_sequence != 0; peer++)
        for (int flow = 0; flow < FLOWS; flow++)
            rank->intakes[peer].flows[flow] = plan->first_sequence;
    struct wire_config config = {
        .job_key = job_key,
        .rank = number,
        .peer_count = plan->rank_count,
        .first_sequence = plan->first_sequence,
        .capacity_bytes = plan->capacity_bytes,
        .silence_ns = silence_ns,
        .stall_ns = stall_ns,
        .wall_offset_ns = number * plan->clock_step_ns,
        .intakes = rank->intakes,
        .regions = rank->regions,
        .events = {rank, describe_paths, take_message, take_exit, take_trouble},
    };
    for (unsigned i = 0; i < plan->links.path_count; i++)
        config.max_packet_bytes =
            MAX(config.max_packet_bytes, links_packet_bytes(&plan->links.paths[i]));
    for (config.lane = 0; config.lane < LANES; config.lane++)
        wire_init(&rank->lanes[config.lane], &config);
}

struct world *world_create(const struct world_plan *plan)
{
    struct world *world = allocate(1, sizeof *world);
    world->plan = *plan;
    world->random = (struct random){~plan->seed};
    world->links = (struct links){.plan = &world->plan.links,
                                  .agenda = &world->agenda,
                                  .random = {random_word(&world->random)},
                                  .owner = world,
                                  .deliver = deliver};
    links_init(&world->links, plan->rank_count);
    world->ranks = allocate(plan->rank_count, sizeof *world->ranks);
    for (uint32_t number = 0; number < plan->rank_count; number++)
        rank_init(&world->ranks[number], world, number);
    return world;
}

static void check_at_rest(const struct rank *rank)
{
    for (const struct wire *wire = rank->lanes; wire < rank->lanes + LANES; wire++) {
        CHECK(wire->unfinished == 0, "progress: rank %u stopped with %u transfers unfinished",
              rank->number, wire->unfinished);
        CHECK(pooled_bytes(wire) == 0, "memory: rank %u keeps %zu bytes at rest", rank->number,
              pooled_bytes(wire));
        CHECK(wire->counters.dropped_short + wire->counters.dropped_key +
                      wire->counters.dropped_malformed ==
                  0,
              "rank %u took a peer's packet for a bad one", rank->number);
    }
}

void world_run(struct world *world, struct program program)
{
    world->program = program;
    for (uint32_t number = 0; number < world->plan.rank_count; number++)
        plan_waking(&world->ranks[number]);
    while (!world->is_over && agenda_step(&world->agenda))
        CHECK(world_now_ns(world) - world->progressed_ns < patience_ns,
              "progress: nothing has completed since %.6f s, yet the protocol is not at rest",
              (double)world->progressed_ns / 1e9);
    for (uint32_t number = 0; number < world->plan.rank_count && !world->is_over; number++)
        check_at_rest(&world->ranks[number]);
}

struct wire_counters world_counters(const struct world *world)
{
    struct wire_counters sum = {0};
    for (const struct rank *rank = world->ranks; rank < world->ranks + world->plan.rank_count;
         rank++) {
#define X(name, help)                                                                              \
    sum.name += rank->lanes[LANE_URGENT].counters.name + rank->lanes[LANE_BULK].counters.name;
        WIRE_COUNTERS(X)
#undef X
    }
    return sum;
}

void world_destroy(struct world *world)
{
    for (struct rank *rank = world->ranks; rank < world->ranks + world->plan.rank_count; rank++) {
        for (int lane = 0; lane < LANES; lane++)
            wire_destroy(&rank->lanes[lane]);
        free(rank->intakes);
    }
    for (size_t i = 0; i < world->agenda.count; i++)
        if (world->agenda.heap[i].fire != wake)
            free(world->agenda.heap[i].argument);
    links_destroy(&world->links);
    agenda_destroy(&world->agenda);
    free(world->ranks);
    free(world);
}

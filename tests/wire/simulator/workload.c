/* Paces each rank's operations as core/rma.c would: in runs, with quiets, and waiting when the
 * lane is backed up. */
#include "workload.h"

#include "check.h"
#include "pair.h"

#include <inttypes.h>
#include <string.h>

struct worker {
    struct ledger ledgers[LANES];
    struct pair *pairs;
    uint64_t begun;
    uint64_t settled; /* Ledger entries, when last looked at. */
    uint64_t next_run_ns;
    bool is_in_quiet;
};

struct workload {
    struct workload_plan plan;
    struct world *world;
    struct random random;
    struct worker *workers;
    size_t plot_bytes;
    char noise[NOISE_BYTES];
};

/* Partners are the ranks at +1, -1, +2, -2... */
static uint32_t partner_distance(const struct workload *workload, unsigned index)
{
    return index % 2 ? workload->world->plan.rank_count - (index + 1) / 2 : index / 2 + 1;
}

static struct pair *pair_into(struct workload *workload, const struct rank *target, unsigned index)
{
    uint32_t count = workload->world->plan.rank_count;
    uint32_t source = (target->number + count - partner_distance(workload, index)) % count;
    return &workload->workers[source].pairs[index];
}

static void take_message(void *state, struct rank *rank, uint32_t peer, const void *bytes,
                         size_t length)
{
    struct workload *workload = state;
    for (unsigned i = 0; i < workload->plan.partners; i++) {
        struct pair *pair = pair_into(workload, rank, i);
        if (pair->source->number == peer) {
            urgent_take_message(pair, bytes, length);
            return;
        }
    }
    check_fail("rank %u got a message from rank %u, which sent none", rank->number, peer);
}

static bool is_quiet(struct worker *worker)
{
    for (struct ledger *ledger = worker->ledgers; ledger < worker->ledgers + LANES; ledger++)
        if (!ledger_has_reached(ledger, ledger_mark(ledger)))
            return false;
    return true;
}

/* Completion means that the effects are there. */
static void check_quiet(const struct workload *workload, struct worker *worker)
{
    for (struct pair *pair = worker->pairs; pair < worker->pairs + workload->plan.partners;
         pair++) {
        uint32_t source = pair->source->number;
        CHECK(urgent_collect(pair) + bulk_collect(pair) == 0 &&
                  pair->messages_received == pair->messages_sent,
              "completion: the quiet of rank %u ended early", source);
        CHECK(pair->plot->count == pair->shadow->count &&
                  pair->plot->signal == pair->shadow->signal,
              "exactly once: %" PRIu64 " adds and %" PRIu64 " signals by rank %u made %" PRIu64
              " and %" PRIu64,
              pair->shadow->count, pair->shadow->signal, source, pair->plot->count,
              pair->plot->signal);
        CHECK(memcmp(pair->plot, pair->shadow, workload->plot_bytes) == 0,
              "data: after a quiet, what rank %u wrote is wrong", source);
    }
}

/* Returns false if the lane is backed up. */
static bool begin_run(struct workload *workload, struct worker *worker, struct rank *rank)
{
    const struct workload_plan *plan = &workload->plan;
    struct random *random = &workload->random;
    struct pair *pair = &worker->pairs[random_below(random, plan->partners)];
    for (uint64_t left = random_scale(random, 1, plan->longest_run);
         left > 0 && worker->begun < plan->operations; left--) {
        if (random_below(random, 16) == 0)
            pair = &worker->pairs[random_below(random, plan->partners)];
        enum lane_id lane = random_chance(random, plan->bulk_share) ? LANE_BULK : LANE_URGENT;
        struct wire *wire = &rank->lanes[lane];
        if (wire_is_backed_up(wire, pair->target->number))
            return false;
        if (!(lane == LANE_BULK ? bulk_begin(pair) : urgent_begin(pair)))
            continue;
        worker->begun++;
        if (wire_commit(wire, &worker->ledgers[lane], pair->target->number,
                        world_now_ns(workload->world)))
            rank_send(rank);
    }
    return true;
}

static void look_at_results(struct workload *workload, struct worker *worker, struct rank *rank)
{
    uint64_t settled = worker->ledgers[LANE_URGENT].oldest + worker->ledgers[LANE_BULK].oldest;
    if (settled != worker->settled)
        world_note_progress(workload->world);
    worker->settled = settled;
    for (unsigned i = 0; i < workload->plan.partners; i++) {
        urgent_collect(&worker->pairs[i]);
        bulk_collect(&worker->pairs[i]);
        bulk_watch_signal(pair_into(workload, rank, i));
    }
}

static void run(void *state, struct rank *rank)
{
    struct workload *workload = state;
    struct worker *worker = &workload->workers[rank->number];
    struct random *random = &workload->random;
    uint64_t now_ns = world_now_ns(workload->world);
    look_at_results(workload, worker, rank);
    if (worker->is_in_quiet) {
        if (!is_quiet(worker))
            return;
        check_quiet(workload, worker);
        worker->is_in_quiet = false;
    }
    if (worker->begun == workload->plan.operations || now_ns < worker->next_run_ns)
        return;
    struct wire *urgent = &rank->lanes[LANE_URGENT];
    if (!begin_run(workload, worker, rank)) {
        wire_flush(urgent);
        if (!is_quiet(worker))
            return;
    }
    if (random_chance(random, workload->plan.quiet_chance)) {
        wire_flush(urgent);
        wire_solicit(urgent, &worker->ledgers[LANE_URGENT]);
        worker->is_in_quiet = true;
    } else if (random_below(random, 256) == 0) {
        wire_ping(urgent, worker->pairs[0].target->number);
    }
    worker->next_run_ns = now_ns + random_scale(random, 100, workload->plan.longest_gap_ns);
    rank->resume_ns = worker->next_run_ns;
}

static void give_memory(struct workload *workload, struct rank *rank)
{
    size_t heap_bytes = workload->plan.partners * workload->plot_bytes;
    rank->regions[REGION_GLOBALS] = (struct wire_region){workload->noise, NOISE_BYTES};
    rank->regions[REGION_HEAP] = (struct wire_region){allocate(1, heap_bytes), heap_bytes};
}

static void worker_init(struct workload *workload, struct worker *worker, struct rank *rank)
{
    struct world *world = workload->world;
    for (int lane = 0; lane < LANES; lane++)
        ledger_init(&worker->ledgers[lane]);
    worker->pairs = allocate(workload->plan.partners, sizeof *worker->pairs);
    for (unsigned i = 0; i < workload->plan.partners; i++) {
        struct rank *target =
            &world->ranks[(rank->number + partner_distance(workload, i)) % world->plan.rank_count];
        worker->pairs[i] = (struct pair){
            .source = rank,
            .target = target,
            .random = &workload->random,
            .noise = workload->noise,
            .longest_stream = workload->plan.longest_stream,
            .address = address_make(REGION_HEAP, i * workload->plot_bytes),
            .plot = (struct plot *)(target->regions[REGION_HEAP].base + i * workload->plot_bytes),
            .shadow = allocate(1, workload->plot_bytes),
            .ledgers = worker->ledgers,
        };
    }
}

static void workload_destroy(struct workload *workload)
{
    for (uint32_t number = 0; number < workload->world->plan.rank_count; number++) {
        for (unsigned i = 0; i < workload->plan.partners; i++)
            free(workload->workers[number].pairs[i].shadow);
        free(workload->workers[number].pairs);
        free(workload->world->ranks[number].regions[REGION_HEAP].base);
    }
    free(workload->workers);
    free(workload);
}

uint64_t workload_run(struct world *world, const struct workload_plan *plan)
{
    uint32_t count = world->plan.rank_count;
    struct workload *workload = allocate(1, sizeof *workload);
    workload->plan = *plan;
    workload->plan.partners = MIN(plan->partners, count - 1);
    workload->world = world;
    workload->random = (struct random){random_word(&world->random)};
    workload->workers = allocate(count, sizeof *workload->workers);
    workload->plot_bytes = sizeof(struct plot) + BULK_SLOTS * plan->longest_stream;
    for (size_t i = 0; i < NOISE_BYTES; i += sizeof(uint64_t))
        memcpy(workload->noise + i, &(uint64_t){random_word(&workload->random)}, sizeof(uint64_t));
    for (uint32_t number = 0; number < count; number++)
        give_memory(workload, &world->ranks[number]);
    for (uint32_t number = 0; number < count; number++)
        worker_init(workload, &workload->workers[number], &world->ranks[number]);

    world_run(world, (struct program){workload, run, take_message});
    for (uint32_t number = 0; number < count; number++) {
        struct worker *worker = &workload->workers[number];
        CHECK(worker->begun == plan->operations && is_quiet(worker),
              "progress: rank %u stopped after %" PRIu64 " operations", number, worker->begun);
        check_quiet(workload, worker);
    }
    workload_destroy(workload);
    return world->progressed_ns;
}

/* Runs every member's schedule in one process, in seeded orders. No message is buffered: its bytes
 * move at some random time after both ends have begun, which exposes any deadlock, and any buffer
 * that is reused too early. */
#include "unit.h"

#include "coll/schedule.h"
#include "coll/trial.h"

enum {
    MOST_MEMBERS = 17,
    PLACEMENTS = 6,
};

/* Makes every algorithm appear at sizes that are quick to check. */
static const struct thresholds miniature = {.small_bytes = 96,
                                            .tiny_block_bytes = 8,
                                            .slice_bytes = 32,
                                            .host_segment_bytes = 64,
                                            .network_segment_bytes = 100,
                                            .window = 3,
                                            .crowd_limit = 6};

struct posting {
    const struct step *step;
    bool done;
};

struct runner {
    struct part part;
    struct schedule schedule;
    char *scratch;
    size_t next;
    struct posting *posted[2]; /* By STEP_SEND or STEP_RECEIVE. */
    uint32_t begun[2];
    uint32_t awaited[2];
    unsigned hops;       /* The longest chain of messages that has led here. */
    unsigned *send_hops; /* The same, as each send began. */
    unsigned *receive_hops;
    uint64_t heard; /* A bit for each member of which some news has come. */
    uint64_t *send_heard;
};

struct world {
    int size;
    struct shape shape;
    struct runner *runners;
    uint64_t random;
};

static char *locate(const struct runner *runner, struct place place, size_t bytes)
{
    if (place.space == SPACE_SCRATCH) {
        assert_true(place.offset >= 0 && place.offset + bytes <= runner->schedule.scratch_bytes);
        return runner->scratch + place.offset;
    }
    const struct coll_call *call = &runner->part.call;
    return (char *)(place.space == SPACE_SOURCE ? call->source : call->destination) + place.offset;
}

/* The oldest unfinished posting of a kind that names `peer`. */
static struct posting *oldest(struct runner *runner, enum step_kind kind, int peer)
{
    for (uint32_t i = runner->awaited[kind]; i < runner->begun[kind]; i++)
        if (!runner->posted[kind][i].done && runner->posted[kind][i].step->member == peer)
            return &runner->posted[kind][i];
    return NULL;
}

static bool deliver(struct world *world, int from, int to)
{
    struct runner *sender = &world->runners[from];
    struct runner *receiver = &world->runners[to];
    struct posting *send = oldest(sender, STEP_SEND, to);
    struct posting *receive = oldest(receiver, STEP_RECEIVE, from);
    if (!send || !receive)
        return false;
    size_t bytes = send->step->bytes;
    assert_int_equal(bytes, receive->step->bytes);
    memcpy(locate(receiver, receive->step->to, bytes), locate(sender, send->step->from, bytes),
           bytes);
    send->done = receive->done = true;
    ptrdiff_t number = send - sender->posted[STEP_SEND];
    receiver->receive_hops[receive - receiver->posted[STEP_RECEIVE]] =
        sender->send_hops[number] + 1;
    receiver->heard |= sender->send_heard[number];
    return true;
}

static bool await(struct world *world, int member, enum step_kind kind, uint32_t count)
{
    struct runner *runner = &world->runners[member];
    for (; runner->awaited[kind] < count; runner->awaited[kind]++) {
        struct posting *posting = &runner->posted[kind][runner->awaited[kind]];
        int peer = posting->step->member;
        if (!posting->done &&
            !deliver(world, kind == STEP_SEND ? member : peer, kind == STEP_SEND ? peer : member))
            return false;
        if (kind == STEP_RECEIVE)
            runner->hops = MAX(runner->hops, runner->receive_hops[runner->awaited[kind]]);
    }
    return true;
}

static void post(struct world *world, int member, const struct step *step)
{
    struct runner *runner = &world->runners[member];
    bool sends = step->kind == STEP_SEND;
    assert_true(step->member >= 0 && step->member < world->size && step->member != member);
    if (sends) {
        runner->send_hops[runner->begun[STEP_SEND]] = runner->hops;
        runner->send_heard[runner->begun[STEP_SEND]] = runner->heard;
    }
    runner->posted[step->kind][runner->begun[step->kind]++] = (struct posting){step, false};
    assert_true(runner->begun[step->kind] - runner->awaited[step->kind] <=
                (sends ? runner->schedule.most_sends : runner->schedule.most_receives));
    if (draw(&world->random, 2))
        deliver(world, sends ? member : step->member, sends ? step->member : member);
}

static void assert_same_or_apart(const char *a, const char *b, size_t bytes)
{
    assert_true(a == b || (uintptr_t)a + bytes <= (uintptr_t)b ||
                (uintptr_t)b + bytes <= (uintptr_t)a);
}

static void compute(struct runner *runner, const struct step *step)
{
    char *to = locate(runner, step->to, step->bytes);
    char *from = locate(runner, step->from, step->bytes);
    assert_same_or_apart(to, from, step->bytes);
    if (step->kind == STEP_COPY) {
        memmove(to, from, step->bytes);
        return;
    }
    const struct coll_reduction *reduction = runner->part.call.reduction;
    char *right = locate(runner, step->right, step->bytes);
    assert_same_or_apart(to, right, step->bytes);
    assert_int_equal(step->bytes % reduction->element_bytes, 0);
    reduction->apply(reduction, to, from, right, step->bytes / reduction->element_bytes);
}

static bool take_step(struct world *world, int member)
{
    struct runner *runner = &world->runners[member];
    if (runner->next == runner->schedule.count)
        return false;
    const struct step *step = &runner->schedule.steps[runner->next];
    if (step->kind == STEP_SEND || step->kind == STEP_RECEIVE)
        post(world, member, step);
    else if (step->kind != STEP_AWAIT)
        compute(runner, step);
    else if (!await(world, member, STEP_RECEIVE, step->receives) ||
             !await(world, member, STEP_SEND, step->sends))
        return false;
    runner->next++;
    return true;
}

static void run(struct world *world)
{
    for (bool moved = true; moved;) {
        moved = false;
        int first = (int)draw(&world->random, (size_t)world->size);
        for (int i = 0; i < world->size; i++)
            for (size_t turns = 1 + draw(&world->random, 8);
                 turns > 0 && take_step(world, (first + i) % world->size); turns--)
                moved = true;
    }
    for (struct runner *runner = world->runners; runner < world->runners + world->size; runner++) {
        assert_int_equal(runner->next, runner->schedule.count);
        assert_memory_equal(runner->awaited, runner->begun, sizeof runner->begun);
    }
}

/* One host; a host each; blocks of two; blocks of seven; dealt round three hosts; at random. */
static void place_members(struct world *world, int placement)
{
    int *labels = allocate((size_t)world->size, sizeof *labels);
    for (int i = 0; i < world->size; i++) {
        int choices[PLACEMENTS] = {0, i, i / 2, i / 7, i % 3, (int)draw(&world->random, 5)};
        labels[i] = choices[placement];
    }
    shape_init(&world->shape, world->size, labels, world->size + 5);
    free(labels);
}

static struct world world_make(const struct trial *trial, int placement, struct situation situation)
{
    struct world world = {.size = trial->size, .random = trial->seed + (uint64_t)placement};
    place_members(&world, placement);
    world.runners = allocate((size_t)world.size, sizeof *world.runners);
    situation.shape = &world.shape;
    for (situation.member = 0; situation.member < world.size; situation.member++) {
        struct runner *runner = &world.runners[situation.member];
        runner->part = part_make(trial, situation.member, malloc);
        schedule_build(&runner->schedule, &situation, &runner->part.call);
        size_t steps = runner->schedule.count + 1;
        runner->scratch = allocate(1, runner->schedule.scratch_bytes + 1);
        runner->posted[STEP_SEND] = allocate(steps, sizeof(struct posting));
        runner->posted[STEP_RECEIVE] = allocate(steps, sizeof(struct posting));
        runner->send_hops = allocate(steps, sizeof(unsigned));
        runner->receive_hops = allocate(steps, sizeof(unsigned));
        runner->send_heard = allocate(steps, sizeof(uint64_t));
        runner->heard = UINT64_C(1) << situation.member % 64;
    }
    return world;
}

static void world_destroy(struct world *world)
{
    for (struct runner *runner = world->runners; runner < world->runners + world->size; runner++) {
        free(runner->part.memory);
        part_destroy(&runner->part);
        schedule_destroy(&runner->schedule);
        free(runner->scratch);
        free(runner->posted[STEP_SEND]);
        free(runner->posted[STEP_RECEIVE]);
        free(runner->send_hops);
        free(runner->receive_hops);
        free(runner->send_heard);
    }
    free(world->runners);
    shape_destroy(&world->shape);
}

static void check_trial(const struct trial *trial, int placement, struct situation situation)
{
    struct world world = world_make(trial, placement, situation);
    run(&world);
    for (int member = 0; member < world.size; member++) {
        if (trial->kind == COLL_BARRIER)
            assert_int_equal(world.runners[member].heard, (UINT64_C(1) << world.size) - 1);
        if (!part_is_right(&world.runners[member].part))
            fail_msg("kind %d, %d members, placement %d, count %zu, root %d, varies %d, in place "
                     "%d: member %d is wrong",
                     trial->kind, trial->size, placement, trial->count, trial->root, trial->varies,
                     trial->in_place, member);
    }
    world_destroy(&world);
}

static void every_collective_agrees_with_the_reference(void **state)
{
    (void)state;
    static const size_t counts[] = {0, 1, 1, 2, 5, 8, 23, 60, 131, 500};
    uint64_t seed = 1;
    for (int size = 1; size <= MOST_MEMBERS; size++)
        for (int placement = 0; placement < PLACEMENTS; placement++)
            for (size_t i = 0; i < TRIAL_KINDS * COUNT_OF(counts); i++) {
                struct trial trial =
                    trial_make(seed += 16, size, i % TRIAL_KINDS, counts[i / TRIAL_KINDS]);
                struct situation situation = {.thresholds = &miniature, .crowded = draw(&seed, 2)};
                check_trial(&trial, placement, situation);
            }
}

static void the_real_thresholds_give_right_results(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int kind = 0; kind < TRIAL_KINDS; kind++)
        for (int placement = 0; placement < PLACEMENTS; placement++) {
            int size = placement == 0 ? 40 : 3 + placement;
            struct trial trial = trial_make(seed += 16, size, kind, placement == 0 ? 7 : 12000);
            check_trial(&trial, placement, (struct situation){.thresholds = &coll_thresholds});
        }
}

/* Like floating point, but worse: any change of order or grouping changes the result. */
static void tangle(const struct coll_reduction *self, void *result, const void *left,
                   const void *right, size_t count)
{
    (void)self;
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)result)[i] =
            scramble(3 * ((const uint64_t *)left)[i] + ((const uint64_t *)right)[i]);
}

static const struct coll_reduction tangling = {
    tangle, sizeof(uint64_t), COLL_TYPES, COLL_OPERATORS, true, false, false};

/* Gives every element of member i the value i, and returns the one result that `member` gets. */
static uint64_t tangled_result(struct trial trial, int placement, struct situation situation,
                               int member)
{
    trial.reduction = &tangling;
    trial.varies = false;
    struct world world = world_make(&trial, placement, situation);
    size_t inputs = trial.count * (trial.kind == COLL_REDUCE_SCATTER ? (size_t)trial.size : 1);
    for (int i = 0; i < trial.size; i++)
        for (size_t k = 0; k < inputs; k++)
            ((uint64_t *)world.runners[i].part.call.source)[k] = (uint64_t)i;
    run(&world);
    const uint64_t *output = world.runners[member].part.call.destination;
    uint64_t result = output[0];
    for (size_t k = 0; k < trial.count; k++)
        assert_int_equal(output[k], result);
    for (int i = 0; trial.kind == COLL_ALLREDUCE && i < trial.size; i++)
        assert_memory_equal(world.runners[i].part.call.destination, output, sizeof result);
    world_destroy(&world);
    return result;
}

static void reproducible_results_depend_on_neither_placement_nor_size(void **state)
{
    (void)state;
    static const size_t counts[] = {1, 3, 12, 40, 250};
    uint64_t seed = 3;
    for (int size = 2; size <= MOST_MEMBERS; size++) {
        uint64_t first[TRIAL_KINDS] = {0};
        for (size_t i = 0; i < PLACEMENTS * COUNT_OF(counts); i++)
            for (int kind = COLL_REDUCE; kind <= COLL_EXCLUSIVE_SCAN; kind++) {
                struct trial trial = trial_make(seed += 16, size, kind, counts[i / PLACEMENTS]);
                struct situation situation = {
                    .thresholds = &miniature, .crowded = draw(&seed, 2), .reproducible = true};
                int member = kind == COLL_REDUCE ? trial.root : size - 1;
                uint64_t result = tangled_result(trial, (int)(i % PLACEMENTS), situation, member);
                if (i == 0)
                    first[kind] = result;
                assert_int_equal(result, first[kind < COLL_SCAN ? COLL_REDUCE : kind]);
            }
    }
}

static void results_do_not_depend_on_timing_or_crowding(void **state)
{
    (void)state;
    for (int size = 2; size <= MOST_MEMBERS; size++)
        for (int placement = 0; placement < PLACEMENTS - 1; placement++) {
            uint64_t results[4];
            for (size_t i = 0; i < COUNT_OF(results); i++)
                results[i] = tangled_result(
                    trial_make(16 * i, size, COLL_ALLREDUCE, 1), placement,
                    (struct situation){.thresholds = &miniature, .crowded = i % 2}, 0);
            for (size_t i = 1; i < COUNT_OF(results); i++)
                assert_int_equal(results[i], results[0]);
        }
}

/* Time is the longest chain of messages. Hosts beyond a power of two add one at each end. */
static void barriers_and_small_sums_take_logarithmic_time(void **state)
{
    (void)state;
    static const int sizes[] = {2, 4, 7, 64, 100, 512, 1000, 4096};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        int size = sizes[i / 2];
        struct trial trial = trial_make(4, size, i % 2 ? COLL_ALLREDUCE : COLL_BARRIER, 1);
        struct world world =
            world_make(&trial, 1, (struct situation){.thresholds = &coll_thresholds});
        run(&world);
        unsigned logarithm = 31 - (unsigned)__builtin_clz((unsigned)size);
        unsigned most = size == 1 << logarithm ? logarithm : logarithm + 2;
        for (int member = 0; member < size; member++) {
            assert_true(part_is_right(&world.runners[member].part));
            assert_in_range(world.runners[member].hops, logarithm, most);
        }
        world_destroy(&world);
    }
}

static void only_the_crossing_leaves_the_host(void **state)
{
    (void)state;
    static const enum coll_kind kinds[] = {COLL_BARRIER, COLL_BROADCAST, COLL_ALLREDUCE};
    for (size_t i = 0; i < PLACEMENTS * COUNT_OF(kinds); i++) {
        struct trial trial = trial_make(16 * i, MOST_MEMBERS, kinds[i / PLACEMENTS], 2);
        trial.reduction = trial.reduction ? coll_reduction(COLL_SUM, COLL_UINT32) : NULL;
        struct world world = world_make(&trial, (int)(i % PLACEMENTS),
                                        (struct situation){.thresholds = &coll_thresholds});
        const int *host_of = world.shape.host_of;
        int crossings = 0;
        for (int member = 0; member < world.size; member++) {
            const struct schedule *schedule = &world.runners[member].schedule;
            crossings += schedule->crossing.end > 0;
            for (size_t k = 0; k < schedule->count; k++)
                if (schedule->steps[k].kind <= STEP_RECEIVE)
                    assert_int_equal(host_of[schedule->steps[k].member] != host_of[member],
                                     k >= schedule->crossing.first && k < schedule->crossing.end);
        }
        assert_int_equal(crossings, world.shape.host_count > 1 ? world.shape.host_count : 0);
        world_destroy(&world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_collective_agrees_with_the_reference),
        cmocka_unit_test(the_real_thresholds_give_right_results),
        cmocka_unit_test(reproducible_results_depend_on_neither_placement_nor_size),
        cmocka_unit_test(results_do_not_depend_on_timing_or_crowding),
        cmocka_unit_test(barriers_and_small_sums_take_logarithmic_time),
        cmocka_unit_test(only_the_crossing_leaves_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Collectives among real processes, for any number of ranks. With the argument "mismatch" the
 * ranks disagree on a size, which must end the job. */
#include "coll/job.h"
#include "coll/trial.h"

#include <pthread.h>

#define HEAP_BYTES (64 * MIB)

enum {
    THREADS = 3
};

static void *take_from_heap(size_t bytes)
{
    CHECK(bytes <= HEAP_BYTES);
    return job_heap();
}

static void run_trial(struct coll_group *group, struct trial trial, bool is_symmetric)
{
    struct part part = part_make(&trial, group->member, is_symmetric ? take_from_heap : malloc);
    coll_run(group, &part.call);
    if (!part_is_right(&part))
        fatal(__func__, "kind %d, count %zu, root %d, varies %d, in place %d: wrong result",
              trial.kind, trial.count, trial.root, trial.varies, trial.in_place);
    if (!is_symmetric)
        free(part.memory);
    part_destroy(&part);
}

static void every_kind_works_at_every_size(void)
{
    static const size_t counts[] = {0, 1, 1, 1, 9, 9, 600, 600, 8193, 40000, 300000};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(counts) * TRIAL_KINDS; i++) {
        struct trial trial =
            trial_make(seed += 16, engine.size, i % TRIAL_KINDS, counts[i / TRIAL_KINDS]);
        run_trial(&coll_world, trial, (i + (size_t)engine.rank) % 3 == 0);
    }
}

static void run_small_trials(struct coll_group *group, uint64_t seed, int trials)
{
    for (int i = 0; group && i < trials; i++)
        run_trial(group, trial_make(seed += 16, group->size, i % TRIAL_KINDS, i % 7 ? 3 : 5000),
                  false);
}

static void groups_keep_their_order(void)
{
    int size = engine.size;
    struct coll_group *reversed =
        coll_group_strided(coll_fresh_context(&coll_world), size - 1, -1, size);
    CHECK(reversed->member == size - 1 - engine.rank);

    int *ranks = allocate((size_t)size, sizeof *ranks);
    for (int member = 0; member < size; member++)
        ranks[member] = (member + 1) % size;
    struct coll_group *rotated = coll_group_listed(coll_fresh_context(reversed), ranks, size);
    for (int member = 0; member < size; member++)
        CHECK(coll_group_find(rotated, ranks[member]) == member);
    CHECK(coll_group_find(rotated, size) == -1 && coll_group_find(reversed, size) == -1);
    CHECK(rotated->context != reversed->context && rotated->context % 2 == 0);

    struct coll_group *evens = coll_active_set(0, 1, (size + 1) / 2);
    CHECK((evens != NULL) == (engine.rank % 2 == 0));
    CHECK(evens == coll_active_set(0, 1, (size + 1) / 2));

    run_small_trials(reversed, 100, TRIAL_KINDS);
    run_small_trials(evens, 200, TRIAL_KINDS);
    run_small_trials(rotated, 300, TRIAL_KINDS);
    coll_group_destroy(reversed);
    coll_group_destroy(rotated);
    free(ranks);
}

/* All kinds are under way at once, twice over, and nobody calls in to move them. */
static void requests_move_while_the_program_computes(size_t count)
{
    struct trial trials[TRIAL_KINDS];
    struct part parts[TRIAL_KINDS];
    struct coll_request *requests[TRIAL_KINDS];
    for (int kind = 0; kind < TRIAL_KINDS; kind++) {
        trials[kind] = trial_make(count + 16 * (uint64_t)kind, engine.size, kind, count);
        parts[kind] = part_make(&trials[kind], engine.rank, malloc);
        requests[kind] = coll_prepare(&coll_world, &parts[kind].call);
        CHECK(coll_is_done(requests[kind]));
    }
    for (int round = 0; round < 2; round++) {
        for (int kind = 0; kind < TRIAL_KINDS; kind++) {
            struct part fresh = part_make(&trials[kind], engine.rank, malloc);
            memcpy(parts[kind].memory, fresh.memory, fresh.bytes);
            free(fresh.memory);
            part_destroy(&fresh);
            coll_begin(requests[kind]);
        }
        for (int kind = 0; kind < TRIAL_KINDS; kind++) {
            if (round == 0)
                COMPUTE_UNTIL(coll_is_done(requests[kind]));
            else
                coll_wait(requests[kind]);
            CHECK(part_is_right(&parts[kind]));
        }
    }
    for (int kind = 0; kind < TRIAL_KINDS; kind++) {
        coll_free(requests[kind]);
        free(parts[kind].memory);
        part_destroy(&parts[kind]);
    }
}

static void *use_group(void *group)
{
    run_small_trials(group, ((struct coll_group *)group)->context, 5 * TRIAL_KINDS);
    return NULL;
}

static void threads_use_different_groups_at_once(void)
{
    pthread_t threads[THREADS];
    struct coll_group *groups[THREADS];
    for (int i = 0; i < THREADS; i++) {
        groups[i] = coll_group_strided(coll_fresh_context(&coll_world), 0, 1, engine.size);
        CHECK(pthread_create(&threads[i], NULL, use_group, groups[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        coll_group_destroy(groups[i]);
    }
}

/* The root never has to wait for the others, until it runs out of credit. */
static void a_root_may_run_far_ahead(void)
{
    for (uint64_t i = 0; i < 10000; i++) {
        uint64_t value = engine.rank == 0 ? i : 0;
        coll_broadcast(&coll_world, &value, &value, sizeof value, 0);
        CHECK(value == i);
    }
}

int main(int argc, char **argv)
{
    job_join(HEAP_BYTES);
    if (argc > 1 && strcmp(argv[1], "mismatch") == 0) {
        char buffer[16] = {0};
        coll_broadcast(&coll_world, buffer, buffer, engine.rank == 0 ? 16 : 8, 0);
        job_leave();
        return 0;
    }
    every_kind_works_at_every_size();
    groups_keep_their_order();
    requests_move_while_the_program_computes(2);
    requests_move_while_the_program_computes(100000);
    threads_use_different_groups_at_once();
    a_root_may_run_far_ahead();
    job_leave();

    job_join(HEAP_BYTES);
    groups_keep_their_order();
    job_leave();
    return 0;
}

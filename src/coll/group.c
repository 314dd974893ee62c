/* Makes groups, and gives them contexts.
 *
 * A context is 0 for the world. A fresh one holds the rank that minted it and that rank's count of
 * them, so threads and disjoint teams need no agreement beyond a broadcast. Both are offset by the
 * job's key, so two contexts of different jobs are equal once in 2^56 times. An active set's has
 * the top bit set, and spells out the set. */
#include "coll/coll.h"
#include "coll/state.h"

#include "base/hash.h"
#include "base/lock.h"
#include "core/engine.h"
#include "core/job.h"

#include <stdlib.h>
#include <string.h>

enum {
    RANK_BITS = 17, /* Holds a rank or a count of them. */
    FIRST_COUNT_BITS = 39,
    ACTIVE_SET_BUCKETS = 61,
};

#define NAMED_CONTEXT (UINT64_C(1) << 58)

struct active_set {
    struct coll_group *group;
    struct active_set *next;
};

struct coll_group coll_world;

static _Atomic uint64_t contexts_minted;

static struct {
    struct lock lock;
    struct active_set *buckets[ACTIVE_SET_BUCKETS];
} active_sets;

uint64_t coll_mint_context(void)
{
    uint64_t count = (job.key >> (64 - FIRST_COUNT_BITS)) + ++contexts_minted;
    uint64_t rank = (job.key + (uint64_t)engine.rank) % (1U << RANK_BITS);
    return (count << RANK_BITS | rank) << 1;
}

uint64_t coll_named_context(const char *name)
{
    return NAMED_CONTEXT | (hash_text(name) << 1) % NAMED_CONTEXT;
}

uint64_t coll_fresh_context(struct coll_group *parent)
{
    uint64_t context = parent->member == 0 ? coll_mint_context() : 0;
    coll_broadcast(parent, &context, &context, sizeof context, 0);
    return context;
}

static int compare_ranks(const void *a, const void *b, void *ranks)
{
    return ((const int *)ranks)[*(const int *)a] - ((const int *)ranks)[*(const int *)b];
}

static void add_state(struct coll_group *group)
{
    struct coll_state *state = allocate(1, sizeof *state);
    int *numbers = allocate((size_t)group->size, sizeof *numbers);
    for (int member = 0; member < group->size; member++) {
        numbers[member] = engine.leader_of[coll_group_rank(group, member)];
        group->spans_jobs |= engine_is_guest(numbers[member]);
    }
    shape_init(&state->shape, group->size, numbers, engine.peer_count);
    state->shape.has_narrow_link = engine.has_narrow_link;

    if (group->ranks) {
        for (int member = 0; member < group->size; member++)
            numbers[member] = member;
        qsort_r(numbers, (size_t)group->size, sizeof *numbers, compare_ranks, group->ranks);
        state->by_rank = numbers;
    } else {
        free(numbers);
    }
    series_open(&state->series, group->context, &state->execution);
    group->state = state;
}

static void remove_state(struct coll_group *group)
{
    struct coll_state *state = group->state;
    if (state->pacer) {
        coll_wait(state->pacer);
        coll_free(state->pacer);
    }
    series_close(&state->series);
    for (int i = 0; i < CACHED_PLANS; i++)
        schedule_destroy(&state->plans[i].schedule);
    execution_destroy(&state->execution);
    shape_destroy(&state->shape);
    free(state->by_rank);
    free(state);
}

static int find_listed(const struct coll_group *group, int rank)
{
    for (int low = 0, high = group->size; low < high;) {
        int middle = (low + high) / 2;
        int member = group->state->by_rank[middle];
        if (group->ranks[member] == rank)
            return member;
        if (group->ranks[member] < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

int coll_group_find(const struct coll_group *group, int rank)
{
    if (group->ranks)
        return find_listed(group, rank);
    int distance = rank - group->first;
    int member = group->stride == 0 ? 0 : distance / group->stride;
    return member >= 0 && member < group->size && member * group->stride == distance ? member : -1;
}

static struct coll_group *new_group(struct coll_group description)
{
    struct coll_group *group = allocate(1, sizeof *group);
    *group = description;
    add_state(group);
    return group;
}

struct coll_group *coll_group_strided(uint64_t context, int first, int stride, int size)
{
    struct coll_group group = {.size = size, .first = first, .stride = stride, .context = context};
    group.member = coll_group_find(&group, engine.rank);
    return group.member < 0 ? NULL : new_group(group);
}

struct coll_group *coll_group_listed(uint64_t context, const int *ranks, int size)
{
    struct coll_group group = {.size = size, .member = -1, .context = context};
    int stride = size > 1 ? ranks[1] - ranks[0] : 0;
    bool is_strided = true;
    for (int member = 0; member < size; member++) {
        if (ranks[member] == engine.rank)
            group.member = member;
        is_strided &= member == 0 || ranks[member] - ranks[member - 1] == stride;
    }
    if (group.member < 0)
        return NULL;
    if (is_strided)
        return coll_group_strided(context, ranks[0], stride, size);
    group.ranks = allocate((size_t)size, sizeof *ranks);
    memcpy(group.ranks, ranks, (size_t)size * sizeof *ranks);
    return new_group(group);
}

void coll_group_destroy(struct coll_group *group)
{
    if (!group)
        return;
    remove_state(group);
    free(group->ranks);
    free(group);
}

struct coll_group *coll_active_set(int first, int log_stride, int size)
{
    if (size == 1)
        log_stride = 0;
    uint64_t name = ((uint64_t)log_stride << RANK_BITS | (uint64_t)size) << RANK_BITS;
    uint64_t context = UINT64_C(1) << 63 | (name | (uint64_t)first) << 1;

    lock_acquire(&active_sets.lock);
    struct active_set **place = &active_sets.buckets[context % ACTIVE_SET_BUCKETS];
    while (*place && (*place)->group->context != context)
        place = &(*place)->next;
    struct coll_group *group = *place ? (*place)->group : NULL;
    if (!group && (group = coll_group_strided(context, first, 1 << log_stride, size))) {
        *place = allocate(1, sizeof **place);
        (*place)->group = group;
    }
    lock_release(&active_sets.lock);
    return group;
}

void groups_open(void)
{
    coll_world = (struct coll_group){.size = engine.size, .member = engine.rank, .stride = 1};
    add_state(&coll_world);
}

void groups_close(void)
{
    for (int i = 0; i < ACTIVE_SET_BUCKETS; i++) {
        for (struct active_set *set; (set = active_sets.buckets[i]);) {
            active_sets.buckets[i] = set->next;
            coll_group_destroy(set->group);
            free(set);
        }
    }
    remove_state(&coll_world);
    coll_world.state = NULL;
}

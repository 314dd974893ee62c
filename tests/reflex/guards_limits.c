/* The helper's limits hold across a user's calls, however the user holds what they gave. */
#include "base/passing.h"
#include "reflex/guards.h"

#include <bpf/bpf.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_CHUNKS = LIMIT_MIB / 2 - 1, /* Each is a little over 2 MiB. */
    RIVALS = 8,
};

struct chunks {
    int count;
    int descriptors[PASSING_MAX_DESCRIPTORS];
};

static struct chunks take(int count)
{
    struct chunks chunks;
    chunks.count = client_create_chunks(helper, chunks.descriptors, count);
    return chunks;
}

static void expect_granted(int wanted, int count)
{
    struct chunks chunks = take(wanted);
    assert_int_equal(chunks.count, count);
    passing_close(chunks.descriptors, &chunks.count);
}

static void expect_refusal(const char *cause)
{
    struct trial trial;
    trial_plan(&trial);
    assert_false(trial_load(&trial));
    assert_non_null(strstr(trial.error.text, cause));
    trial_end(&trial);
}

static void memory_counts_for_as_long_as_it_is_mapped(void **state)
{
    struct chunks chunks = take(PASSING_MAX_DESCRIPTORS);
    assert_int_equal(chunks.count, MOST_CHUNKS);
    void *pages[MOST_CHUNKS];
    for (int i = 0; i < MOST_CHUNKS; i++)
        pages[i] = mmap(NULL, 1, PROT_READ, MAP_SHARED, chunks.descriptors[i], 0);
    passing_close(chunks.descriptors, &chunks.count);
    expect_granted(1, 0);
    expect_refusal("limit of 24 MiB");

    become(other_user);
    expect_granted(1, 1);
    for (int i = 0; i < MOST_CHUNKS; i++)
        assert_int_equal(munmap(pages[i], 1), 0);
    start_afresh(state);
    expect_granted(1, 1);
}

static void memory_counts_for_as_long_as_a_map_holds_it(void **state)
{
    (void)state;
    struct trial trial;
    trial_plan(&trial);
    assert_true(trial_load(&trial));
    reflex_leave(&trial.reflex, helper);
    await_usage("0 of 2 programs and 1 of 24 MiB");
    struct chunks chunks = take(MOST_CHUNKS);
    assert_int_equal(chunks.count, MOST_CHUNKS);
    assert_true(
        reflex_add_chunks(&trial.reflex, REGION_GLOBALS, 0, chunks.descriptors, MOST_CHUNKS));
    passing_close(chunks.descriptors, &chunks.count);
    expect_granted(1, 0);
    trial_end(&trial);
}

static void *take_some(void *chunks)
{
    *(struct chunks *)chunks = take(3);
    return NULL;
}

static void helpers_that_run_at_once_keep_the_limit(void **state)
{
    (void)state;
    pthread_t threads[RIVALS];
    struct chunks chunks[RIVALS];
    for (int i = 0; i < RIVALS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_some, &chunks[i]), 0);
    int total = 0;
    for (int i = 0; i < RIVALS; i++) {
        pthread_join(threads[i], NULL);
        total += chunks[i].count;
    }
    assert_in_range(total, 0, MOST_CHUNKS);
    expect_granted(PASSING_MAX_DESCRIPTORS, MOST_CHUNKS - total);
    for (int i = 0; i < RIVALS; i++)
        passing_close(chunks[i].descriptors, &chunks[i].count);
}

static void a_user_has_only_so_many_programs(void **state)
{
    (void)state;
    struct trial trials[LIMIT_PROGRAMS];
    for (int i = 0; i < LIMIT_PROGRAMS; i++) {
        trial_plan(&trials[i]);
        assert_true(trial_load(&trials[i]));
    }
    expect_refusal("limit of 2 programs");
    trial_end(&trials[0]);
    await_usage("has 1 of 2 programs");
    trial_plan(&trials[0]);
    assert_true(trial_load(&trials[0]));
    for (int i = 0; i < LIMIT_PROGRAMS; i++)
        trial_end(&trials[i]);
}

/* Makes the tokens that programs would have, spread over that many further users. */
static void feign_programs(int tokens[STAMP_MOST_PROGRAMS], unsigned users)
{
    become(0);
    for (unsigned i = 0; i < STAMP_MOST_PROGRAMS; i++) {
        char name[BPF_OBJ_NAME_LEN];
        snprintf(name, sizeof name, "sinew_p%08x", other_user + 1 + i % users);
        tokens[i] = bpf_map_create(BPF_MAP_TYPE_QUEUE, name, 0, 1, 1, NULL);
        assert_true(tokens[i] >= 0);
    }
    become(user);
}

static void all_users_have_only_so_many_and_one_cannot_take_them(void **state)
{
    int tokens[STAMP_MOST_PROGRAMS];
    feign_programs(tokens, 1);
    struct trial trial;
    trial_plan(&trial);
    assert_true(trial_load(&trial));
    trial_end(&trial);
    passing_close(tokens, &(int){STAMP_MOST_PROGRAMS});

    start_afresh(state);
    feign_programs(tokens, STAMP_MOST_PROGRAMS / LIMIT_PROGRAMS);
    expect_refusal("users already have the 48 programs");
    passing_close(tokens, &(int){STAMP_MOST_PROGRAMS});
}

int run_limit_tests(void)
{
    const struct CMUnitTest limits[] = {
        cmocka_unit_test_setup(memory_counts_for_as_long_as_it_is_mapped, start_afresh),
        cmocka_unit_test_setup(memory_counts_for_as_long_as_a_map_holds_it, start_afresh),
        cmocka_unit_test_setup(helpers_that_run_at_once_keep_the_limit, start_afresh),
        cmocka_unit_test_setup(a_user_has_only_so_many_programs, start_afresh),
        cmocka_unit_test_setup(all_users_have_only_so_many_and_one_cannot_take_them, start_afresh),
    };
    return cmocka_run_group_tests(limits, NULL, NULL);
}

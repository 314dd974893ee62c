/* Waits and tests: each comparison on each type, the rules of sets, and waking from a sleep. */
#include "check.h"
#include "types.h"

#include <unistd.h>

#define CHECK_COMPARISONS(T, stem, ...)                                                            \
    do {                                                                                           \
        static T word;                                                                             \
        const T values[] = {0, 1, (T)-1, (T)-2, (T)(UINT64_C(1) << (8 * sizeof(T) - 1))};          \
        for (size_t i = 0; i < COUNT_OF(values) * COUNT_OF(values); i++) {                         \
            T value = values[i % COUNT_OF(values)];                                                \
            word = values[i / COUNT_OF(values)];                                                   \
            CHECK(shmem_test(&word, SHMEM_CMP_EQ, value) == (word == value));                      \
            CHECK(shmem_test(&word, SHMEM_CMP_NE, value) == (word != value));                      \
            CHECK(shmem_test(&word, SHMEM_CMP_LT, value) == (word < value));                       \
            CHECK(shmem_test(&word, SHMEM_CMP_LE, value) == (word <= value));                      \
            CHECK(shmem_test(&word, SHMEM_CMP_GT, value) == (word > value));                       \
            CHECK(shmem_test(&word, SHMEM_CMP_GE, value) == (word >= value));                      \
            shmem_wait_until(&word, word < value ? SHMEM_CMP_LT : SHMEM_CMP_GE, value);            \
        }                                                                                          \
    } while (0);

static void comparisons_respect_the_type(void)
{
    WAIT_TYPES(CHECK_COMPARISONS, )
}

static int words[4] = {5, -1, 5, 7};

static void empty_sets_return_at_once(void)
{
    const int none[] = {1, 2, -1, 1};
    size_t indices[4];
    shmem_wait_until_all(words, 4, none, SHMEM_CMP_EQ, 0);
    shmem_int_wait_until_all_vector(NULL, 0, NULL, SHMEM_CMP_EQ, NULL);
    CHECK(shmem_wait_until_any(words, 4, none, SHMEM_CMP_EQ, 5) == SIZE_MAX);
    CHECK(shmem_int_wait_until_any(NULL, 0, NULL, SHMEM_CMP_EQ, 5) == SIZE_MAX);
    CHECK(shmem_wait_until_some(words, 4, indices, none, SHMEM_CMP_EQ, 5) == 0);
    CHECK(shmem_test_all(words, 4, none, SHMEM_CMP_EQ, 0) == 1);
    CHECK(shmem_int_test_any(NULL, 0, NULL, SHMEM_CMP_EQ, 5) == SIZE_MAX);
    CHECK(shmem_int_test_some(NULL, 0, NULL, NULL, SHMEM_CMP_EQ, 5) == 0);
}

static void sets_follow_status_and_values(void)
{
    const int not_second[] = {0, 1, 0, 0};
    const int values[] = {4, -1, 4, 7};
    size_t indices[4];
    CHECK(!shmem_test_all(words, 4, NULL, SHMEM_CMP_GT, 0));
    CHECK(shmem_test_all(words, 4, not_second, SHMEM_CMP_GT, 0));
    CHECK(shmem_test_any(words, 4, not_second, SHMEM_CMP_LT, 0) == SIZE_MAX);
    CHECK(shmem_test_some(words, 4, indices, NULL, SHMEM_CMP_EQ, 5) == 2);
    CHECK(indices[0] == 0 && indices[1] == 2);
    CHECK(shmem_test_all_vector(words, 4, NULL, SHMEM_CMP_GE, values));
    CHECK(shmem_test_any_vector(words, 4, not_second, SHMEM_CMP_EQ, values) == 3);
    CHECK(shmem_test_some_vector(words, 4, indices, NULL, SHMEM_CMP_LT, values) == 0);
    shmem_wait_until_all_vector(words, 4, NULL, SHMEM_CMP_GE, values);
    CHECK(shmem_wait_until_any_vector(words, 4, not_second, SHMEM_CMP_EQ, values) == 3);
    CHECK(shmem_wait_until_some_vector(words, 4, indices, NULL, SHMEM_CMP_EQ, values) == 2);
    CHECK(indices[0] == 1 && indices[1] == 3);
}

static void any_reports_every_index_in_time(void)
{
    unsigned seen[2] = {0};
    for (int i = 0; i < 200; i++) {
        seen[0] |= 1U << shmem_wait_until_any(words, 4, NULL, SHMEM_CMP_GT, 0);
        seen[1] |= 1U << shmem_test_any(words, 2, NULL, SHMEM_CMP_NE, 0);
    }
    CHECK(seen[0] == 0xd && seen[1] == 0x3);
}

/* The last PE is late enough for the others to fall asleep. */
static void announce(long *flags, long round)
{
    if (me == pes - 1)
        usleep(5000);
    for (int pe = 0; pe < pes; pe++)
        shmem_long_atomic_set(&flags[me], round, pe);
}

static void sets_see_remote_updates(void)
{
    size_t count = (size_t)pes;
    long *flags = symmetric_zeros(count, sizeof *flags);
    size_t *indices = symmetric_zeros(count, sizeof *indices);
    int *done = symmetric_zeros(count, sizeof *done);

    announce(flags, 1);
    shmem_wait_until_all(flags, count, NULL, SHMEM_CMP_GE, 1L);
    for (size_t i = 0; i < count; i++)
        CHECK(shmem_long_atomic_fetch(&flags[i], me) >= 1);
    shmem_barrier_all();

    announce(flags, 2);
    for (size_t i = 0; i < count; i++) {
        size_t index = shmem_wait_until_any(flags, count, done, SHMEM_CMP_EQ, 2L);
        CHECK(index < count && !done[index] && flags[index] == 2);
        done[index] = 1;
    }
    shmem_barrier_all();

    announce(flags, 3);
    memset(done, 0, count * sizeof *done);
    for (size_t total = 0, found; total < count; total += found) {
        found = shmem_wait_until_some(flags, count, indices, done, SHMEM_CMP_EQ, 3L);
        CHECK(found > 0 && total + found <= count);
        for (size_t i = 0; i < found; i++)
            done[indices[i]] = 1;
    }
    shmem_barrier_all();

    announce(flags, 4);
    while (!shmem_test_all(flags, count, NULL, SHMEM_CMP_EQ, 4L))
        continue;
    CHECK(flags[pes - 1] == 4);
}

int main(void)
{
    start();
    comparisons_respect_the_type();
    empty_sets_return_at_once();
    sets_follow_status_and_values();
    any_reports_every_index_in_time();
    sets_see_remote_updates();
    return finish();
}

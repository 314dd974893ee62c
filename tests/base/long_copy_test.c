/* Long copies, and the trial that chooses how to make them. */
#include "unit.h"

#include "base/long_copy.h"

#include <string.h>

enum {
    MOST_BYTES = 5000,
    MARGIN = 2 * CACHE_LINE_BYTES,
    UNTOUCHED = 0xee,
};

static const struct trial_terms terms = {
    .fixed_ns = 100, .ns_per_kib = 10, .patience = 2, .avoided_bytes = 10 * KIB};

static void streaming_copies_exactly_the_bytes_at_any_alignment(void **state)
{
    (void)state;
    static char from[MOST_BYTES + MARGIN];
    static char to[MOST_BYTES + MARGIN];
    static char expected[sizeof to];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (char)(i % 199);
    for (size_t offset = 0; offset <= CACHE_LINE_BYTES; offset++) {
        for (size_t bytes = MOST_BYTES - CACHE_LINE_BYTES; bytes <= MOST_BYTES; bytes++) {
            struct long_copier copier = {.trial.bytes_to_avoid = 1};
            memset(to, UNTOUCHED, sizeof to);
            memset(expected, UNTOUCHED, sizeof expected);
            memcpy(expected + offset, from + bytes % 7, bytes);
            long_copy(&copier, to + offset, from + bytes % 7, bytes);
            assert_int_equal(memcmp(to, expected, sizeof to), 0);
        }
    }
}

static void slow_copies_are_forgiven_unless_they_come_in_a_row(void **state)
{
    (void)state;
    struct trial trial = {0};
    for (int i = 0; i < 10; i++) {
        assert_false(trial_learn(&trial, &terms, KIB, 111));
        assert_false(trial_learn(&trial, &terms, KIB, 111));
        assert_true(trial_learn(&trial, &terms, KIB, 110));
        assert_false(trial_avoids(&trial, KIB));
    }
}

static void a_slow_way_is_avoided_and_then_tried_afresh(void **state)
{
    (void)state;
    struct trial trial = {0};
    for (unsigned i = 0; i <= terms.patience; i++)
        trial_learn(&trial, &terms, KIB, 111);
    assert_true(trial_avoids(&trial, 6 * KIB));
    assert_true(trial_avoids(&trial, 6 * KIB));
    assert_false(trial_avoids(&trial, 1));
    trial_learn(&trial, &terms, KIB, 111);
    assert_false(trial_avoids(&trial, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streaming_copies_exactly_the_bytes_at_any_alignment),
        cmocka_unit_test(slow_copies_are_forgiven_unless_they_come_in_a_row),
        cmocka_unit_test(a_slow_way_is_avoided_and_then_tried_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Compares the matcher with two plain lists that are searched from the front. */
#include "unit.h"

#include "core/message/match.h"

#include <stdlib.h>

enum {
    SLOTS = 600,
    OPERATIONS = 60000,
};

/* An age of 0 marks a free slot. */
static struct {
    struct match_receive entry;
    struct match_key key;
    unsigned age;
} receives[SLOTS];

static struct {
    struct match_message entry;
    struct match_key key;
    unsigned age;
} messages[SLOTS];

static bool accepts(struct match_key receive, struct match_key message)
{
    return receive.context == message.context &&
           (receive.rank == MATCH_ANY || receive.rank == message.rank) &&
           (receive.tag == MATCH_ANY || receive.tag == message.tag);
}

static void send_one(struct matcher *matcher, struct match_key key, int slot, unsigned now)
{
    int oldest = -1;
    for (int i = 0; i < SLOTS; i++)
        if (receives[i].age && accepts(receives[i].key, key) &&
            (oldest < 0 || receives[i].age < receives[oldest].age))
            oldest = i;
    assert_ptr_equal(match_take_receive(matcher, key), oldest < 0 ? NULL : &receives[oldest].entry);
    if (oldest >= 0) {
        receives[oldest].age = 0;
        return;
    }
    if (messages[slot].age)
        match_remove_message(matcher, &messages[slot].entry);
    messages[slot].key = key;
    messages[slot].age = now;
    match_add_message(matcher, &messages[slot].entry, key);
}

static void receive_one(struct matcher *matcher, struct match_key key, int slot, unsigned now)
{
    int oldest = -1;
    for (int i = 0; i < SLOTS; i++)
        if (messages[i].age && accepts(key, messages[i].key) &&
            (oldest < 0 || messages[i].age < messages[oldest].age))
            oldest = i;
    assert_ptr_equal(match_find_message(matcher, key), oldest < 0 ? NULL : &messages[oldest].entry);
    if (oldest >= 0) {
        match_remove_message(matcher, &messages[oldest].entry);
        messages[oldest].age = 0;
        return;
    }
    if (receives[slot].age)
        match_remove_receive(matcher, &receives[slot].entry);
    receives[slot].key = key;
    receives[slot].age = now;
    match_add_receive(matcher, &receives[slot].entry, key);
}

/* Each side leads in turn, and each wildcard first appears while many messages wait. */
static void the_oldest_match_always_wins(void **state)
{
    (void)state;
    struct matcher matcher;
    matcher_init(&matcher);
    srandom(1);
    for (unsigned now = 1; now <= OPERATIONS; now++) {
        int tags = now / 10000 % 2 ? 3 : 200;
        struct match_key key = {(uint64_t)(random() % 2) << 40, (int)(random() % 4),
                                (int)(random() % tags)};
        int slot = (int)(random() % SLOTS);
        if (random() % 10 < (now / 2000 % 2 ? 2 : 8)) {
            send_one(&matcher, key, slot, now);
            continue;
        }
        if (now > 5500 && random() % 5 == 0)
            key.rank = MATCH_ANY;
        if (now > 9500 && random() % 5 == 0)
            key.tag = MATCH_ANY;
        receive_one(&matcher, key, slot, now);
    }
    matcher_destroy(&matcher);
}

static void unrelated_receives_leave_buckets_short(void **state)
{
    (void)state;
    enum {
        COUNT = 10000
    };
    static struct match_receive posted[COUNT];
    struct matcher matcher;
    matcher_init(&matcher);
    for (int i = 0; i < COUNT; i++)
        match_add_receive(&matcher, &posted[i], (struct match_key){2, i % 7, i % 2 ? i : 0});
    assert_null(match_take_receive(&matcher, (struct match_key){4, 0, 0}));
    assert_true(list_is_empty(&matcher.line));
    assert_int_equal(match_count_receives(&matcher), COUNT);
    for (size_t bucket = 0; bucket < (size_t)1 << (64 - matcher.receives.shift); bucket++) {
        int length = 0;
        for (struct match_link *link = matcher.receives.buckets[bucket]; link;
             link = link->next_in_bucket)
            length++;
        assert_in_range(length, 0, 6);
    }
    matcher_destroy(&matcher);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oldest_match_always_wins),
        cmocka_unit_test(unrelated_receives_leave_buckets_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

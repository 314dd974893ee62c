/* The ring, with threads as its writers.
 * Labels: threads */
#include "unit.h"

#include "shm/ring.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

enum {
    WRITERS = 3,
    RECORDS_EACH = 5000,
};

#define ORIGIN ring_origin(UINT64_C(0x9e3779b97f4a7c15))

static struct ring ring;
static int woken;

static int empty_the_ring(void **state)
{
    (void)state;
    memset(&ring, 0, sizeof ring);
    return 0;
}

static bool put(struct ring_writer *writer, const void *contents, size_t bytes)
{
    struct ring_slot slot;
    if (!ring_reserve(writer, bytes, &slot))
        return false;
    memcpy(slot.contents, contents, bytes);
    ring_publish(writer, slot, bytes);
    return true;
}

static size_t make_record(char *contents, int writer, int number)
{
    size_t bytes = number % 50 ? (size_t)number * 7 % 300 : RING_MAX_RECORD_BYTES - (size_t)writer;
    memset(contents, writer + number, bytes);
    return bytes;
}

static void *write_records(void *argument)
{
    struct ring_writer *writer = argument;
    char contents[RING_MAX_RECORD_BYTES];
    for (int number = 0; number < RECORDS_EACH; number++) {
        size_t bytes = make_record(contents, writer->identity, number);
        while (!put(writer, contents, bytes))
            sched_yield();
    }
    return NULL;
}

static void each_writers_records_arrive_whole_and_in_order(void **state)
{
    (void)state;
    pthread_t threads[WRITERS];
    struct ring_writer writers[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = (struct ring_writer){.ring = &ring, .origin = ORIGIN, .identity = (uint16_t)i};
        assert_int_equal(pthread_create(&threads[i], NULL, write_records, &writers[i]), 0);
    }
    int next[WRITERS] = {0};
    for (int i = 0; i < WRITERS * RECORDS_EACH; i++) {
        struct ring_record *record;
        while (!(record = ring_peek(&ring, ORIGIN)))
            sched_yield();
        char expected[RING_MAX_RECORD_BYTES];
        assert_in_range(record->writer, 0, WRITERS - 1);
        assert_int_equal(record->bytes,
                         make_record(expected, record->writer, next[record->writer]++));
        assert_memory_equal(ring_contents(record), expected, record->bytes);
        ring_consume(&ring, record);
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    assert_null(ring_peek(&ring, ORIGIN));
}

static void old_contents_are_never_taken_for_a_record(void **state)
{
    (void)state;
    struct ring_writer writer = {.ring = &ring, .origin = ORIGIN};
    uint64_t lookalike[10];
    for (size_t i = 0; i < COUNT_OF(lookalike); i++)
        lookalike[i] = 1 + RING_LINES;
    assert_true(put(&writer, lookalike, sizeof lookalike));
    for (int i = 0; i < RING_LINES; i++) {
        ring_consume(&ring, ring_peek(&ring, ORIGIN));
        assert_null(ring_peek(&ring, ORIGIN));
        assert_true(put(&writer, "", 1));
    }
}

static void note_woken(int writer)
{
    woken += writer;
}

static void a_refused_writer_is_called_back_once(void **state)
{
    (void)state;
    struct ring_writer first = {.ring = &ring, .origin = ORIGIN, .identity = 3};
    struct ring_writer second = {.ring = &ring, .origin = ORIGIN, .identity = 100};
    for (int i = 0; i < RING_LINES; i++)
        assert_true(put(&first, "", 1));
    assert_false(ring_has_stalled(&ring));
    assert_false(put(&first, "", 1));
    assert_false(put(&second, "", 1));
    assert_true(ring_has_stalled(&ring) && first.must_alert && !second.must_alert);

    ring_consume(&ring, ring_peek(&ring, ORIGIN));
    ring_wake_stalled(&ring, 101, note_woken);
    ring_wake_stalled(&ring, 101, note_woken);
    assert_int_equal(woken, 103);
    assert_true(put(&second, "", 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_writers_records_arrive_whole_and_in_order, empty_the_ring),
        cmocka_unit_test_setup(old_contents_are_never_taken_for_a_record, empty_the_ring),
        cmocka_unit_test_setup(a_refused_writer_is_called_back_once, empty_the_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

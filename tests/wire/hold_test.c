/* When a program's short runs of messages leave. */
#include "unit.h"

#include "base/clock.h"
#include "wire/one_path.h"

#include <string.h>

enum {
    PEERS = 3,
    STEPS_TO_LEARN = 12,
};

static struct {
    struct wire wires[PEERS];
    struct intake intakes[PEERS][PEERS];
    struct ledger ledger;
    uint64_t now_ns;
    unsigned received;
} world;

static void count_message(void *owner, uint32_t peer, const void *bytes, size_t length)
{
    (void)owner;
    (void)peer;
    (void)bytes;
    (void)length;
    world.received++;
}

static int begin(void **state)
{
    (void)state;
    memset(&world, 0, sizeof world);
    ledger_init(&world.ledger);
    for (uint32_t rank = 0; rank < PEERS; rank++)
        one_path_init(&world.wires[rank], (struct wire_config){.lane = LANE_URGENT,
                                                               .rank = rank,
                                                               .peer_count = PEERS,
                                                               .intakes = world.intakes[rank],
                                                               .events.message = count_message});
    return 0;
}

static int end(void **state)
{
    (void)state;
    for (int rank = 0; rank < PEERS; rank++)
        wire_destroy(&world.wires[rank]);
    return 0;
}

static void deliver_all(void)
{
    static struct wire_burst burst;
    for (int rank = 0; rank < PEERS; rank++)
        while (wire_next_burst(&world.wires[rank], world.now_ns, &burst))
            wire_receive(&world.wires[burst.peer], 0, burst.pieces->iov_base, burst.pieces->iov_len,
                         world.now_ns);
}

/* Sends to each peer named, back to back, after some computing. Returns a digit for each send: how
 * many of the run's messages had arrived by then. */
static unsigned step(const char *peers)
{
    unsigned digits = 0;
    world.now_ns += 50 * MICROSECOND_NS;
    world.received = 0;
    for (; *peers; peers++) {
        uint32_t peer = (uint32_t)(*peers - '0');
        wire_message(world.wires, NULL, peer, (struct iovec[2]){{&digits, sizeof digits}}, false);
        wire_commit(world.wires, &world.ledger, peer, ++world.now_ns);
        deliver_all();
        digits = digits * 10 + world.received;
    }
    return digits;
}

static void learn(const char *peers)
{
    for (int i = 0; i < STEPS_TO_LEARN; i++)
        step(peers);
}

static void a_habitual_run_leaves_whole_with_its_last_message(void **state)
{
    (void)state;
    assert_int_equal(step("121"), 123);
    learn("121");
    uint64_t frames = world.wires->counters.frames_sent;
    assert_int_equal(step("121"), 3);
    assert_int_equal(world.wires->counters.frames_sent - frames, 2);
}

static void runs_that_vary_are_not_held(void **state)
{
    (void)state;
    for (int i = 0; i < STEPS_TO_LEARN; i++) {
        assert_int_equal(step("11"), 12);
        assert_int_equal(step("111"), 123);
    }
}

static void a_run_cut_short_leaves_by_the_timer_and_the_habit_is_doubted(void **state)
{
    (void)state;
    learn("11");
    assert_int_equal(step("1"), 0);
    wire_run_timers(world.wires, world.now_ns += MILLISECOND_NS);
    deliver_all();
    assert_int_equal(world.received, 1);
    learn("11");
    assert_int_equal(step("11"), 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_habitual_run_leaves_whole_with_its_last_message, begin,
                                        end),
        cmocka_unit_test_setup_teardown(runs_that_vary_are_not_held, begin, end),
        cmocka_unit_test_setup_teardown(
            a_run_cut_short_leaves_by_the_timer_and_the_habit_is_doubted, begin, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

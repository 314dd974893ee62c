/* The host's receiver, given frames that the reflex has applied and queued, and answers. */
#include "unit.h"

#include "base/clock.h"
#include "wire/one_path.h"

enum {
    PEERS = 2,
};

/* The reflex takes any frame that the interface does, and later frames wait for what it queued. */
static void a_frame_larger_than_any_route_does_not_block_its_flow(void **state)
{
    (void)state;
    struct intake intakes[PEERS] = {[1] = {.flows = {1}, .frames_queued = 1}};
    struct wire wire;
    wire_init(&wire, &(struct wire_config){.lane = LANE_URGENT,
                                           .peer_count = PEERS,
                                           .max_packet_bytes = PACKET_BYTES,
                                           .intakes = intakes});
    struct {
        struct wire_header header;
        char padding[PACKET_BYTES];
    } large = {.header = {.source = 1, .length = sizeof large}};
    struct wire_header next = {.sequence = 1, .source = 1, .length = sizeof next};

    assert_false(wire_receive(&wire, 0, &next, sizeof next, 1));
    wire_receive_queued(&wire, &large, sizeof large, 0, 1);
    assert_true(wire_receive(&wire, 0, &next, sizeof next, 1));
    assert_int_equal(intakes[1].flows[URGENT_FLOW], 2);
    wire_destroy(&wire);
}

/* Returns how many frames the sender had room for. Their answers lie in the inbox for `late_ns`. */
static unsigned exchange_window(struct wire wires[PEERS], uint64_t late_ns, uint64_t *now_ns)
{
    static struct wire_burst burst;
    static const char bytes[PACKET_BYTES];
    while (!wire_is_backed_up(wires, 1))
        wire_put(wires, NULL, 1, address_make(REGION_HEAP, 0), bytes, sizeof bytes);
    wire_commit(wires, NULL, 1, *now_ns);
    unsigned frames = 0;
    while (wire_next_burst(wires, *now_ns, &burst))
        for (unsigned i = 0; i < burst.piece_count; i++, frames++)
            wire_receive(&wires[1], 0, burst.pieces[i].iov_base, burst.pieces[i].iov_len, *now_ns);
    *now_ns += 10 * MICROSECOND_NS + late_ns;
    while (wire_next_burst(&wires[1], *now_ns, &burst))
        wire_receive_queued(wires, burst.pieces->iov_base, burst.bytes, late_ns, *now_ns);
    return frames;
}

static void answers_that_lie_while_the_program_computes_do_not_shrink_the_window(void **state)
{
    (void)state;
    static char heap[PACKET_BYTES];
    struct wire_region regions[SYMMETRIC_REGIONS] = {[REGION_HEAP] = {heap, sizeof heap}};
    struct intake intakes[PEERS][PEERS] = {0};
    struct wire wires[PEERS];
    for (uint32_t rank = 0; rank < PEERS; rank++)
        one_path_init(&wires[rank], (struct wire_config){.lane = LANE_URGENT,
                                                         .rank = rank,
                                                         .peer_count = PEERS,
                                                         .intakes = intakes[rank],
                                                         .regions = regions});
    uint64_t now_ns = 20 * MILLISECOND_NS;
    unsigned first = exchange_window(wires, 0, &now_ns);
    for (int step = 0; step < 10; step++)
        assert_true(exchange_window(wires, 600 * MICROSECOND_NS, &now_ns) >= first / 2);
    for (int rank = 0; rank < PEERS; rank++)
        wire_destroy(&wires[rank]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_larger_than_any_route_does_not_block_its_flow),
        cmocka_unit_test(answers_that_lie_while_the_program_computes_do_not_shrink_the_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

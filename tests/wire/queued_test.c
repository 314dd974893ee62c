/* The host's receiver, given frames that the reflex has applied and queued. */
#include "unit.h"

#include "base/compiler.h"
#include "wire/wire.h"

enum {
    PEERS = 2,
    ROUTE_PACKET_BYTES = 1472
};

/* The reflex takes any frame that the interface does, and later frames wait for what it queued. */
static void a_frame_larger_than_any_route_does_not_block_its_flow(void **state)
{
    (void)state;
    struct intake intakes[PEERS] = {[1] = {.flows = {1}, .frames_queued = 1}};
    struct wire wire;
    wire_init(&wire, &(struct wire_config){.lane = LANE_URGENT,
                                           .peer_count = PEERS,
                                           .max_packet_bytes = ROUTE_PACKET_BYTES,
                                           .intakes = intakes});
    struct {
        struct wire_header header;
        char padding[ROUTE_PACKET_BYTES];
    } large = {.header = {.source = 1, .length = sizeof large}};
    struct wire_header next = {.sequence = 1, .source = 1, .length = sizeof next};

    assert_false(wire_receive(&wire, 0, &next, sizeof next, 1));
    wire_receive_queued(&wire, &large, sizeof large, 1);
    assert_true(wire_receive(&wire, 0, &next, sizeof next, 1));
    assert_int_equal(intakes[1].flows[URGENT_FLOW], 2);
    wire_destroy(&wire);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_larger_than_any_route_does_not_block_its_flow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

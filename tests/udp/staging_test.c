/* Staging, with pipes standing for the kernel's queues: they too hold pages and not copies. */
#include "unit.h"

#include "base/clock.h"
#include "udp/staging.h"
#include "wire/channel.h"
#include "wire/one_path.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STREAM_BYTES (16 * MIB)

enum {
    PEERS = 2,
    MOST_QUEUED = 16
};

struct queued {
    int pipe[2];
    size_t bytes;
    size_t segment_bytes;
    char sent[WIRE_MAX_BURST_BYTES];
};

static struct {
    struct wire wires[PEERS];
    struct intake intakes[PEERS][PEERS];
    struct wire_region regions[SYMMETRIC_REGIONS];
    struct staging staging;
    uint64_t now_ns;
    uint32_t source[STREAM_BYTES / sizeof(uint32_t)];
    char destination[STREAM_BYTES];
    struct completion delivered;

    struct queued queue[MOST_QUEUED];
    int queued;
    int staged;
} world;

static int begin_stream(void **state)
{
    (void)state;
    memset(&world, 0, sizeof world);
    for (size_t i = 0; i < COUNT_OF(world.source); i++)
        world.source[i] = (uint32_t)i;
    world.regions[REGION_HEAP] = (struct wire_region){world.destination, STREAM_BYTES};
    for (uint32_t rank = 0; rank < PEERS; rank++)
        one_path_init(&world.wires[rank], (struct wire_config){.lane = LANE_BULK,
                                                               .rank = rank,
                                                               .peer_count = PEERS,
                                                               .intakes = world.intakes[rank],
                                                               .regions = world.regions});
    wire_stream(world.wires, NULL, 1, address_make(REGION_HEAP, 0), world.source, STREAM_BYTES,
                false, &world.delivered);
    return 0;
}

static int end_stream(void **state)
{
    (void)state;
    staging_rest(&world.staging, 0);
    for (int rank = 0; rank < PEERS; rank++)
        wire_destroy(&world.wires[rank]);
    return 0;
}

static void flatten(struct queued *queued, const struct wire_burst *burst)
{
    queued->pipe[0] = -1;
    queued->segment_bytes = burst->segment_bytes;
    queued->bytes = 0;
    for (const struct iovec *piece = burst->pieces; piece < burst->pieces + burst->piece_count;
         piece++) {
        memcpy(queued->sent + queued->bytes, piece->iov_base, piece->iov_len);
        queued->bytes += piece->iov_len;
    }
}

static void send_what_is_ready(void)
{
    static struct wire_burst burst;
    wire_run_timers(world.wires, world.now_ns += 10 * MICROSECOND_NS);
    while (world.queued < MOST_QUEUED && wire_next_burst(world.wires, world.now_ns, &burst)) {
        struct queued *queued = &world.queue[world.queued++];
        flatten(queued, &burst);
        int pipe = staging_load(&world.staging, world.wires, &burst, world.now_ns);
        if (pipe < 0)
            continue;
        world.staged++;
        assert_int_equal(pipe2(queued->pipe, 0), 0);
        assert_int_equal(splice(pipe, NULL, queued->pipe[1], NULL, burst.bytes, 0), burst.bytes);
    }
}

static void check_pages(struct queued *queued)
{
    static char held[WIRE_MAX_BURST_BYTES];
    if (queued->pipe[0] < 0)
        return;
    assert_int_equal(read(queued->pipe[0], held, sizeof held), queued->bytes);
    assert_memory_equal(held, queued->sent, queued->bytes);
    close(queued->pipe[0]);
    close(queued->pipe[1]);
}

static void deliver(struct wire *wire, struct queued *queued)
{
    check_pages(queued);
    for (size_t offset = 0; offset < queued->bytes; offset += queued->segment_bytes)
        wire_receive(wire, 0, queued->sent + offset,
                     MIN(queued->segment_bytes, queued->bytes - offset), world.now_ns);
}

/* Takes the first staged burst out of the queue, into `delayed`, unless that is NULL. */
static void finish_stream(struct queued *delayed)
{
    static struct wire_burst burst;
    static struct queued answer;
    while (!completion_is_done(&world.delivered)) {
        assert_true(world.now_ns < 10 * SECOND_NS);
        send_what_is_ready();
        world.now_ns += 20 * MICROSECOND_NS;
        for (struct queued *queued = world.queue; world.queued > 0; queued++, world.queued--) {
            if (delayed && queued->pipe[0] >= 0) {
                *delayed = *queued;
                delayed = NULL;
            } else {
                deliver(&world.wires[1], queued);
            }
        }
        while (wire_next_burst(&world.wires[1], world.now_ns, &burst)) {
            flatten(&answer, &burst);
            deliver(world.wires, &answer);
        }
    }
    assert_memory_equal(world.destination, world.source, STREAM_BYTES);
}

static void slots_are_reused_only_after_delivery(void **state)
{
    (void)state;
    finish_stream(NULL);
    assert_true(world.staged > 2 * STAGING_SLOTS);
}

static void a_burst_that_its_second_copy_overtakes_is_left_intact(void **state)
{
    (void)state;
    static struct queued delayed;
    finish_stream(&delayed);
    assert_true(world.wires[0].counters.frames_resent > 0 && delayed.bytes > 0);
    check_pages(&delayed);
}

static struct {
    char *payload;
    struct wire_header seen; /* At the start of the first slot, when the payload was first read. */
} trap;

static void look_at_slot(int number)
{
    (void)number;
    memcpy(&trap.seen, world.staging.memory, sizeof trap.seen);
    mprotect(trap.payload, PACKET_BYTES, PROT_READ);
}

/* For a peer that has no channel, so the burst is settled at once. */
static void stage_copies_of(struct wire_header *header)
{
    static char drained[WIRE_MAX_BURST_BYTES];
    struct wire_burst burst = {.segment_bytes = PACKET_BYTES};
    struct frame frame = {.sequence = header->sequence};
    for (; burst.bytes + PACKET_BYTES <= WIRE_MAX_BURST_BYTES; burst.bytes += PACKET_BYTES) {
        burst.frames[burst.frame_count++] = &frame;
        burst.pieces[burst.piece_count++] = (struct iovec){header, sizeof *header};
        burst.pieces[burst.piece_count++] =
            (struct iovec){trap.payload, PACKET_BYTES - sizeof *header};
    }
    int pipe = staging_load(&world.staging, world.wires, &burst, world.now_ns);
    assert_int_equal(read(pipe, drained, sizeof drained), burst.bytes);
    assert_memory_equal(drained, header, sizeof *header);
}

static void a_slot_keeps_its_old_headers_until_the_new_frames_are_whole(void **state)
{
    (void)state;
    struct wire_header settled = {.key = 1, .sequence = 7, .control = 1};
    struct wire_header of_another_flow = {.key = 1, .sequence = 3, .control = 2};
    trap.payload = mmap(NULL, PACKET_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stage_copies_of(&settled);

    struct sigaction earlier;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = look_at_slot}, &earlier);
    mprotect(trap.payload, PACKET_BYTES, PROT_NONE);
    stage_copies_of(&of_another_flow);
    sigaction(SIGSEGV, &earlier, NULL);
    munmap(trap.payload, PACKET_BYTES);
    assert_memory_equal(&trap.seen, &settled, sizeof settled);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(slots_are_reused_only_after_delivery, begin_stream,
                                        end_stream),
        cmocka_unit_test_setup_teardown(a_burst_that_its_second_copy_overtakes_is_left_intact,
                                        begin_stream, end_stream),
        cmocka_unit_test_setup_teardown(a_slot_keeps_its_old_headers_until_the_new_frames_are_whole,
                                        begin_stream, end_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Gives any packets to a rank that has work of every kind under way, through the parser that the
 * reflex shares. Nothing may be touched outside the memory that the rank has offered.
 *
 * The input is records: a byte of flags, a byte of time, two bytes of length, and the packet. */
#include "base/clock.h"
#include "wire/wire.h"

#include <sanitizer/asan_interface.h>
#include <string.h>

enum {
    PEERS = 3,
    PATHS = 2,
    JOB_KEY = 0x5eed,
    AREA_BYTES = 2048,
    GUARD_BYTES = 512,
    GUARD_FILL = 0xa5,
    RECORD_HEADER_BYTES = 4,
};

enum {
    FLAG_SECOND_PATH = 1,
    FLAG_OTHER_LANE = 2,
    FLAG_UNTOUCHED = 4, /* Otherwise the key, the length and the source are made right. */
    FLAG_TRIM = 8,
};

enum area {
    AREA_LANDING = SYMMETRIC_REGIONS,
    AREA_GET,
    AREA_FETCH,
    AREA_RELAY,
    AREA_SPREAD,
    AREAS
};

static const size_t area_bytes[AREAS] = {AREA_BYTES, AREA_BYTES - 3, 100, 20, 4, 8, 5};

static struct {
    _Alignas(64) char before[GUARD_BYTES];
    char bytes[AREA_BYTES];
    char after[GUARD_BYTES];
} areas[AREAS];

struct target {
    struct wire lanes[LANES];
    struct intake intakes[PEERS];
    struct wire_region regions[SYMMETRIC_REGIONS];
    struct ledger ledgers[LANES];
    struct completion completion;
    struct relay relays[2];
    uint64_t now_ns;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* The sanitizer catches reads of the guards too. */
static void raise_guards(void)
{
    memset(areas, GUARD_FILL, sizeof areas);
    ASAN_POISON_MEMORY_REGION(areas, sizeof areas);
    for (int i = 0; i < AREAS; i++)
        ASAN_UNPOISON_MEMORY_REGION(areas[i].bytes, area_bytes[i]);
}

static void check_guards(void)
{
    ASAN_UNPOISON_MEMORY_REGION(areas, sizeof areas);
    for (int i = 0; i < AREAS; i++)
        memset(areas[i].bytes, GUARD_FILL, area_bytes[i]);
    const char *all = (const char *)areas;
    require(all[0] == (char)GUARD_FILL && memcmp(all, all + 1, sizeof areas - 1) == 0);
}

static unsigned describe_paths(void *owner, uint32_t peer, uint16_t packet_bytes[WIRE_MAX_PATHS])
{
    (void)owner;
    require(peer < PEERS);
    packet_bytes[0] = WIRE_MAX_PACKET_BYTES;
    packet_bytes[1] = 1472;
    return PATHS;
}

static void read_all(const void *bytes, size_t length)
{
    static char sink[WIRE_MAX_PACKET_BYTES];
    require(length <= sizeof sink);
    memcpy(sink, bytes, length);
    __asm__ volatile("" : : "r"(sink) : "memory");
}

static void take_message(void *owner, uint32_t peer, const void *bytes, size_t length)
{
    (void)owner;
    require(peer < PEERS);
    read_all(bytes, length);
}

static void take_exit(void *owner, uint32_t peer, int status)
{
    (void)peer;
    (void)owner;
    (void)status;
}

static void take_trouble(void *owner, uint32_t peer, enum wire_trouble trouble)
{
    (void)owner;
    (void)trouble;
    require(peer < PEERS);
}

static void run_lanes(struct target *target)
{
    static struct wire_burst burst;
    for (struct wire *wire = target->lanes; wire < target->lanes + LANES; wire++) {
        wire_run_timers(wire, target->now_ns);
        while (wire_next_burst(wire, target->now_ns, &burst)) {
            require(burst.peer < PEERS && burst.path < PATHS && burst.flow < FLOWS);
            for (unsigned i = 0; i < burst.piece_count; i++)
                read_all(burst.pieces[i].iov_base, burst.pieces[i].iov_len);
        }
    }
}

static void start_lanes(struct target *target)
{
    for (int i = 0; i < SYMMETRIC_REGIONS; i++)
        target->regions[i] = (struct wire_region){areas[i].bytes, area_bytes[i]};
    struct wire_config config = {
        .job_key = JOB_KEY,
        .peer_count = PEERS,
        .max_packet_bytes = WIRE_MAX_PACKET_BYTES,
        .capacity_bytes = MIB,
        .silence_ns = SECOND_NS,
        .stall_ns = SECOND_NS,
        .intakes = target->intakes,
        .regions = target->regions,
        .events = {NULL, describe_paths, take_message, take_exit, take_trouble},
    };
    for (config.lane = 0; config.lane < LANES; config.lane++) {
        wire_init(&target->lanes[config.lane], &config);
        ledger_init(&target->ledgers[config.lane]);
    }
}

static void start_urgent_work(struct target *target)
{
    static const struct relay_program sum = {
        .arithmetic = {ARITHMETIC_SUM, ARITHMETIC_REAL, 64},
        .value_bytes = 8,
        .input_count = 2,
        .step_count = 2,
        .result = 3,
        .sources = {1, 2},
        .steps = {{RELAY_COMBINE, 3, 1, 2, .needs = 3}, {RELAY_SEND, .left = 3, .rank = 1}},
    };
    struct wire *wire = &target->lanes[LANE_URGENT];
    struct ledger *ledger = &target->ledgers[LANE_URGENT];
    wire_get(wire, ledger, 1, 0, areas[AREA_GET].bytes, area_bytes[AREA_GET], &target->completion);
    require(wire_fetch(wire, ledger, 1, 0, &(struct atomic){ATOMIC_ADD, 4, .operand = 1},
                       areas[AREA_FETCH].bytes, &target->completion));
    wire_commit(wire, NULL, 1, target->now_ns);
    wire_put(wire, ledger, 2, 0, areas[REGION_GLOBALS].bytes, AREA_BYTES);
    wire_commit(wire, NULL, 2, target->now_ns);
    wire_begin_relay(wire, &target->relays[0], (struct relay_name){0, 0}, &sum, &(double){1},
                     areas[AREA_RELAY].bytes);
    wire_catch_spread(wire, &target->relays[1], (struct relay_name){0, 1}, areas[AREA_SPREAD].bytes,
                      area_bytes[AREA_SPREAD]);
}

static void start_bulk_work(struct target *target)
{
    static const char source[8 << 10];
    struct wire *wire = &target->lanes[LANE_BULK];
    struct ledger *ledger = &target->ledgers[LANE_BULK];
    uint64_t landing;
    require(wire_open_landing(wire, ledger, 1, areas[AREA_LANDING].bytes, area_bytes[AREA_LANDING],
                              &target->completion, &landing));
    wire_request_stream(wire, 1, 0, area_bytes[AREA_LANDING], landing);
    wire_stream(wire, ledger, 1, 0, source, sizeof source, false, &target->completion);
    wire_update(wire, ledger, 1, 0, &(struct atomic){ATOMIC_ADD, 8, .operand = 1});
}

/* The packet gets an allocation of its own, so that reading past its end is caught. */
static void receive(struct target *target, uint8_t flags, const uint8_t *bytes, size_t length)
{
    char *packet = memcpy(allocate(length, 1), bytes, length);
    struct wire_header header = {0};
    if (length >= sizeof header && !(flags & FLAG_UNTOUCHED)) {
        memcpy(&header, packet, sizeof header);
        header.key = wire_key(JOB_KEY, 0);
        header.length = (uint16_t)length;
        header.source %= PEERS;
        memcpy(packet, &header, sizeof header);
    }
    bool is_bulk = (header_flow(&header) != URGENT_FLOW) != !!(flags & FLAG_OTHER_LANE);
    struct wire *wire = &target->lanes[is_bulk ? LANE_BULK : LANE_URGENT];
    require(wire_receive(wire, flags & FLAG_SECOND_PATH, packet, length, target->now_ns));
    free(packet);
    if (flags & FLAG_TRIM)
        wire_trim(wire);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct target target = {.now_ns = SECOND_NS};
    raise_guards();
    start_lanes(&target);
    start_urgent_work(&target);
    start_bulk_work(&target);
    run_lanes(&target);
    while (size >= RECORD_HEADER_BYTES) {
        size_t length = MIN((size_t)(data[2] | data[3] << 8), size - RECORD_HEADER_BYTES);
        target.now_ns += (uint64_t)data[1] * data[1] * data[1] * 10;
        receive(&target, data[0], data + RECORD_HEADER_BYTES, length);
        run_lanes(&target);
        data += RECORD_HEADER_BYTES + length;
        size -= RECORD_HEADER_BYTES + length;
    }
    for (int lane = 0; lane < LANES; lane++)
        wire_destroy(&target.lanes[lane]);
    check_guards();
    return 0;
}

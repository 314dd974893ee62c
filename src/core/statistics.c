/* Reads the counters, and composes the lines of SINEW_STATS. */
#include "core/statistics.h"

#include "core/engine.h"
#include "core/fabric.h"
#include "core/message.h"
#include "core/network.h"
#include "core/offload.h"
#include "core/progress.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LOCK_ATTEMPTS = 1000
};

struct readings {
    struct wire_counters wire;
    uint64_t frames_bypassed;
    uint64_t polled_queues;
    struct reflex_counters reflex;
    struct ofi_counters ofi;
    struct message_counters messages;
    struct message_queues queues;
};

#define AT(field) offsetof(struct readings, field)
#define OF_WIRE(name, help) {#name, help, AT(wire.name), COUNTERS_OF_UDP, false},
#define OF_REFLEX(name, help) {#name, help, AT(reflex.name), COUNTERS_OF_REFLEX, false},
#define OF_OFI(name, help) {#name, help, AT(ofi.name), COUNTERS_OF_OFI, false},

/* clang-format off */
const struct counter statistics_counters[] = {
    WIRE_COUNTERS(OF_WIRE)
    {"frames_bypassed", "Frames sent past the IP stack.",
     AT(frames_bypassed), COUNTERS_OF_UDP, false},
    {"polled_queues", "Queues of network cards that waits poll.",
     AT(polled_queues), COUNTERS_OF_UDP, false},
    REFLEX_COUNTERS(OF_REFLEX)
    {"messages_sent", "Messages sent, those of collectives included.",
     AT(messages.sent), COUNTERS_OF_MESSAGES, false},
    {"message_bytes", "Bytes in the messages sent.",
     AT(messages.bytes_sent), COUNTERS_OF_MESSAGES, false},
    {"posted_receives", "Receives that wait for a message.",
     AT(queues.receives), COUNTERS_OF_MESSAGES, true},
    {"unexpected_messages", "Messages that wait for a receive.",
     AT(queues.arrivals), COUNTERS_OF_MESSAGES, true},
    OFI_COUNTERS(OF_OFI)
};
/* clang-format on */

const int statistics_counter_count = COUNT_OF(statistics_counters);

/* The lanes' locks are tried, not taken: the process may be exiting under a thread that has one. */
static void read_lanes(struct readings *readings)
{
    for (struct lane *lane = network.lanes; lane < network.lanes + LANES; lane++) {
        bool locked = false;
        for (int attempt = 0; attempt < LOCK_ATTEMPTS && !(locked = lock_try(&lane->lock));
             attempt++)
            sched_yield();
#define X(name, help) readings->wire.name += lane->wire.counters.name;
        WIRE_COUNTERS(X)
#undef X
        readings->frames_bypassed += lane->bypass.frames_sent;
        readings->polled_queues += polling_is_on(&lane->polling);
        struct ofi_transfers *native = fabric_transfers_of(lane);
        struct ofi_counters ofi =
            native ? ofi_transfers_counters(native) : (struct ofi_counters){0};
#define X(name, help) readings->ofi.name += ofi.name;
        OFI_COUNTERS(X)
#undef X
        if (locked)
            lock_release(&lane->lock);
    }
}

uint64_t statistics_read(const struct counter *counter)
{
    struct readings readings = {.messages = message_counters()};
    if ((counter->group == COUNTERS_OF_UDP || counter->group == COUNTERS_OF_OFI) &&
        progress.has_network)
        read_lanes(&readings);
    else if (counter->group == COUNTERS_OF_REFLEX && offload.reflex.rank)
        readings.reflex = reflex_read_counters(&offload.reflex);
    else if (counter->is_level)
        readings.queues = message_queues();
    return *(const uint64_t *)((const char *)&readings + counter->offset);
}

static void describe_paths(FILE *out)
{
    fprintf(out, "sinew: rank %d paths: shm=%d ", engine.rank, engine.neighbour_count - 1);
    if (fabric.is_up) {
        fabric_describe(out);
        return;
    }
    fprintf(out, "udp=%d reflex=%s", engine.size - engine.neighbour_count,
            offload.reflex.rank ? "on" : "off");
    for (unsigned i = 0; i < network.directory.local_count; i++) {
        char text[INET6_ADDRSTRLEN];
        fprintf(out, "%s%s", i == 0 ? " addresses=" : ",",
                network_address_text(&network.directory.locals[i].address, text));
    }
    if (offload.why_not.text[0])
        fprintf(out, " (%s)", offload.why_not.text);
}

static void describe_counters(FILE *out)
{
    fprintf(out, "sinew: rank %d counters:", engine.rank);
    for (int i = 0; i < statistics_counter_count; i++) {
        const struct counter *counter = &statistics_counters[i];
        if (!counter->is_level) /* Those need a lock that an exiting process may never get. */
            fprintf(out, " %s=%" PRIu64, counter->name, statistics_read(counter));
    }
}

void statistics_report(void)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    if (!engine.settings.stats || atomic_flag_test_and_set(&reported))
        return;
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    describe_paths(out);
    fputc('\n', out);
    describe_counters(out);
    fclose(out);
    dprintf(STDERR_FILENO, "%s\n", text);
    free(text);
}

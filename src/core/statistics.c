/* Composes the lines of SINEW_STATS. */
#include "core/statistics.h"

#include "core/engine.h"
#include "core/message.h"
#include "core/network.h"
#include "core/offload.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LOCK_ATTEMPTS = 1000
};

static void describe_paths(FILE *out)
{
    fprintf(out, "sinew: rank %d paths: shm=%d udp=%d reflex=%s", engine.rank,
            engine.neighbour_count - 1, engine.size - engine.neighbour_count,
            offload.reflex.rank ? "on" : "off");
    for (unsigned i = 0; i < network.directory.local_count; i++) {
        char text[INET6_ADDRSTRLEN];
        fprintf(out, "%s%s", i == 0 ? " addresses=" : ",",
                network_address_text(&network.directory.locals[i].address, text));
    }
    if (offload.why_not.text[0])
        fprintf(out, " (%s)", offload.why_not.text);
}

/* The lanes' locks are tried, not taken: the process may be exiting under a thread that has one. */
static void describe_counters(FILE *out)
{
    struct wire_counters total = {0};
    uint64_t frames_bypassed = 0;
    for (struct lane *lane = network.lanes; lane < network.lanes + LANES; lane++) {
        bool locked = false;
        for (int attempt = 0; attempt < LOCK_ATTEMPTS && !(locked = lock_try(&lane->lock));
             attempt++)
            sched_yield();
#define X(name) total.name += lane->wire.counters.name;
        WIRE_COUNTERS(X)
#undef X
        frames_bypassed += lane->bypass.frames_sent;
        if (locked)
            lock_release(&lane->lock);
    }
    struct reflex_counters reflex = {0};
    if (offload.reflex.rank)
        reflex = reflex_read_counters(&offload.reflex);

    fprintf(out, "sinew: rank %d counters:", engine.rank);
#define X(name) fprintf(out, " " #name "=%" PRIu64, total.name);
    WIRE_COUNTERS(X)
#undef X
    fprintf(out, " frames_bypassed=%" PRIu64, frames_bypassed);
#define X(name) fprintf(out, " " #name "=%" PRIu64, reflex.name);
    REFLEX_COUNTERS(X)
#undef X
    struct message_counters messages = message_counters();
    fprintf(out, " messages_sent=%" PRIu64 " message_bytes=%" PRIu64, messages.sent,
            messages.bytes_sent);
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

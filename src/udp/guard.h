/* Decides whether a peer that has fallen silent is dead, cut off, or merely stopped.
 *
 * The guard calls it by TCP over each route. The peer's kernel completes a connection even while
 * the process stands in a debugger, and keeps it alive; its progress thread, if it runs, sends a
 * byte.
 *
 *   no connection            the host is dead or the link is cut
 *   a connection, no byte    the rank is stopped, and is waited for
 *   a byte                   the rank runs, so something drops the job's UDP */
#pragma once

#include "udp/directory.h"

#include <pthread.h>

enum {
    GUARD_MAX_SUSPECTS = 16
};

/* In rising order of life. A peer is judged by its best route. */
enum guard_finding {
    GUARD_UNREACHABLE,
    GUARD_REFUSED,
    GUARD_UDP_BLOCKED,
    GUARD_STOPPED,
};

struct guard_call {
    int connection; /* Or -1. */
    bool is_connected;
    uint64_t expiry_ns;         /* A call that has had no answer by then counts as unanswered. */
    enum guard_finding finding; /* Of the last call that was answered or that expired. */
};

struct suspect {
    uint32_t rank;
    enum guard_finding finding; /* So far. */
    uint64_t reported_ns;       /* When it was last known to be silent. */
    uint64_t verdict_ns;        /* When the finding becomes final. */
    struct guard_call calls[NETWORK_MAX_ROUTES];
};

struct guard {
    const struct directory *directory;
    int listener;
    uint64_t patience_ns; /* From the first report of silence to a verdict. */

    pthread_mutex_t lock; /* Guards the suspects. Nothing else is taken under it. */
    unsigned suspect_count;
    struct suspect suspects[GUARD_MAX_SUSPECTS];
};

void guard_init(struct guard *guard, const struct directory *directory, int listener,
                uint64_t patience_ns);

/* Call this again and again while the rank stays silent. Any thread may. */
void guard_report_silence(struct guard *guard, uint32_t rank, uint64_t now_ns);

/* Call this several times a second. Returns true, with a copy of the suspect, at a verdict. */
bool guard_investigate(struct guard *guard, uint64_t now_ns, struct suspect *verdict);

/* Shows each peer that has connected that this rank is running. */
void guard_answer_callers(struct guard *guard);

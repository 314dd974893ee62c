/* Staging lends the kernel the pages that a long burst is laid out in. Otherwise it would allocate
 * pages, clear them, and copy a header and a payload for each frame, which can be half of the cost
 * of sending.
 *
 * The kernel never says when it is done with a page. But a frame that was sent only once, and is
 * settled, has left every queue. After any resending that is no longer sure, so the pages are left
 * to the kernel. */
#pragma once

#include "base/long_copy.h"
#include "udp/caution.h"

enum {
    STAGING_SLOTS = 96
};

/* Zeroed, it is ready. Its lane's lock guards it. */
struct staging {
    char *memory; /* Or NULL while it is closed. */
    int pipe[2];
    bool was_used; /* Since the last staging_trim. */
    struct caution caution;
    struct long_copier copier; /* A virtual link's receiver reads the pages from another core. */
    unsigned slots_lent;
    struct wire_mark marks[STAGING_SLOTS];
};

/* Returns a pipe that holds the burst, or -1 if it is better sent as it is. Give it every burst. */
int staging_load(struct staging *staging, const struct wire *wire, const struct wire_burst *burst,
                 uint64_t now_ns);

/* For a pipe that could not be sent. */
void staging_rest(struct staging *staging, uint64_t now_ns);

/* Frees the memory if it has not been used since the last call. */
void staging_trim(struct staging *staging);

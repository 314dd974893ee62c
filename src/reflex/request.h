/* What a rank and the helper say to each other. The helper reads requests from its standard input,
 * a Unix socket, answers each, and exits once it has done one thing.
 *
 *   PROBE                               the answer's text gives the user's limits
 *   CHUNKS                              the answer carries as many as the limit allows
 *   SWEEP                               removes the filters of jobs that have ended
 *   LOAD, then PEERS..., then MEMBER... the last answer carries the reflex's descriptors */
#pragma once

#include "reflex/plan.h"
#include "reflex/stamp.h"

enum helper_request_kind {
    HELPER_PROBE = 1,
    HELPER_CHUNKS, /* Number: how many. */
    HELPER_SWEEP,
    HELPER_LOAD,   /* With the shape. */
    HELPER_PEERS,  /* Number: how many follow. */
    HELPER_MEMBER, /* Number: its rank. Its sockets come with it. */
};

enum {
    HELPER_MAX_PEERS = 256
};

struct helper_request {
    char version[STAMP_VERSION_BYTES];
    uint32_t kind;
    uint32_t number;
    union {
        struct reflex_shape shape;
        struct reflex_peer peers[HELPER_MAX_PEERS];
    };
};

enum helper_verdict {
    HELPER_REFUSES,
    HELPER_GRANTS,
    HELPER_NOT_ENABLED, /* A refusal that the enabling command would end. */
};

struct helper_answer {
    uint32_t verdict;
    struct error detail;
};

/* Its version is this build's, and the rest is zero. */
void request_begin(struct helper_request *request, enum helper_request_kind kind, uint32_t number);

/* The length of its message. */
size_t request_bytes(const struct helper_request *request);

/* Whether a message of `length` bytes is a request, with the descriptors that its kind takes. */
bool request_is_sound(const struct helper_request *request, size_t length, int descriptor_count,
                      struct error *error);

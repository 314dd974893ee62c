/* How two groups, of one job or of several, become an intercommunicator. */
#pragma once

#include "core/message/match.h"
#include "mpi/comm.h"

/* How a group's leader reaches the other's: by a line (udp/port.h), or if that is -1, by messages
 * with the key. */
struct liaison {
    int line;
    struct match_key key;
};

struct meeting {
    struct comm *comm;
    int leader;
    int error_class;        /* Of a failure to reach the other group. */
    struct liaison liaison; /* The leader's. */
};

/* Collective over both groups. A leader that has no liaison gives the failure as its `code`, and
 * its group then fails alone. Otherwise both groups succeed, or both fail. */
int meeting_hold(const struct meeting *meeting, int code, struct comm **intercomm);

/* Collective over one group. Gives all the leader's failure, or else its bytes. */
int meeting_share(const struct meeting *meeting, int code, void *buffer, size_t bytes);

/* Sends to the rank in the key, or receives from it, or both: a NULL buffer skips that half. */
void converse(struct match_key key, const void *out, size_t out_bytes, void *in, size_t in_bytes);

/* One collective call, as data. Buffers may be anywhere in memory. */
#pragma once

#include "coll/reduction.h"

/* Under each kind: the fields that it reads, and how to ask for it in place. */
enum coll_kind {
    /* Returns once every member has entered. It completes no one-sided operation. */
    COLL_BARRIER,
    /* root, bytes. Only the root reads `source`; it leaves a NULL `destination` alone. */
    COLL_BROADCAST,
    /* root, bytes, reduction. Only the root writes `destination`, which may equal `source`. */
    COLL_REDUCE,
    /* bytes, reduction. `destination` may equal `source`, here and in the next three. */
    COLL_ALLREDUCE,
    /* bytes or source_blocks (which must be packed in order), reduction. Each member receives the
     * combination of its own block, at the start of `destination`. */
    COLL_REDUCE_SCATTER,
    /* bytes, reduction. Member i receives the combination of members 0 to i. */
    COLL_SCAN,
    /* The same, of members 0 to i - 1. Member 0's `destination` is left alone. */
    COLL_EXCLUSIVE_SCAN,
    /* root, bytes; if `varies`, destination_blocks on the root. The root's `source` may be its own
     * block of `destination`. */
    COLL_GATHER,
    /* root, bytes; if `varies`, source_blocks on the root. The root's `destination` may be its own
     * block of `source`. */
    COLL_SCATTER,
    /* bytes or destination_blocks. `source` may be this member's block of `destination`. */
    COLL_ALLGATHER,
    /* bytes, or both arrays of blocks. `destination` may equal `source`, on every member or on
     * none; source_blocks is then NULL. */
    COLL_ALL_TO_ALL,

    /* The kinds that follow always vary. */

    /* links. Between two members, sends match receives in the order in which they are listed. */
    COLL_EXCHANGE,
    /* Like their namesakes, but `boundary` parts the group into two sides, and each side gets what
     * the other gives. On a root's own side the others do nothing, and their `root` is -1. Blocks
     * are always listed, for the members of this one's side. None works in place. */
    COLL_BROADCAST_ACROSS,
    COLL_REDUCE_ACROSS,
    COLL_ALLREDUCE_ACROSS,
    COLL_REDUCE_SCATTER_ACROSS,
    COLL_KINDS
};

/* Where one member's share of a buffer lies. */
struct coll_block {
    ptrdiff_t offset;
    size_t bytes;
};

/* A list of blocks, each to or from a member. One with a negative member is left out. */
struct coll_links {
    int count;
    const int *members;
    const struct coll_block *blocks;
    bool crosses; /* They are taken in the order 1, 0, 3, 2... */
};

/* Why a call has failed: its ranks disagreed about it. */
struct coll_mismatch {
    char *cause; /* NULL if they did not. Whoever reads it frees it. */
};

/* Fields that a kind does not read must be zero. */
struct coll_call {
    enum coll_kind kind;
    int root; /* A member. */
    const void *source;
    void *destination;
    size_t bytes; /* The whole buffer; or one block, where a buffer has a block for each member. */
    const struct coll_reduction *reduction;

    /* A variable-size form: set on every member. The arrays are indexed by member, and are read
     * only while the call is started or prepared. */
    bool varies;
    int boundary; /* The first member of the second side. */
    const struct coll_block *source_blocks;
    const struct coll_block *destination_blocks;
    const struct coll_links *links; /* The sends, then the receives. */

    struct coll_mismatch *mismatch; /* Where to note one. If this is NULL, one ends the job. */
};

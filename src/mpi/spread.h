/* A program's buffer in a collective, and the plain bytes that stand for it in coll. */
#pragma once

#include "coll/call.h"
#include "mpi/datatype.h"
#include "mpi/numbers.h"

enum spread_shape {
    SPREAD_SINGLE,  /* Every block is the same `count` items. */
    SPREAD_EQUAL,   /* Blocks of `count` items follow each other. */
    SPREAD_VARYING, /* Each has a count, and a displacement in extents. */
    SPREAD_TYPED,   /* Each has a count, a type, and a displacement in bytes. */
};

/* How a buffer is spread over the ranks that it goes to or comes from. Nothing is checked yet. */
struct spread {
    enum spread_shape shape;
    int blocks; /* 0 if this rank's buffer is not significant. */
    const void *buffer;
    struct datatype *type;
    MPI_Count count;
    struct numbers counts;
    struct numbers displacements;
    const MPI_Datatype *types;
    const int *partners; /* If not NULL, a block whose partner is negative is left out. */
};

static inline struct spread spread_single(const void *buffer, MPI_Count count,
                                          struct datatype *type)
{
    return (struct spread){.shape = SPREAD_SINGLE, .buffer = buffer, .type = type, .count = count};
}

static inline struct spread spread_equal(const void *buffer, MPI_Count count, struct datatype *type)
{
    return (struct spread){.shape = SPREAD_EQUAL, .buffer = buffer, .type = type, .count = count};
}

static inline struct spread spread_varying(const void *buffer, struct numbers counts,
                                           struct numbers displacements, struct datatype *type)
{
    return (struct spread){.shape = SPREAD_VARYING,
                           .buffer = buffer,
                           .type = type,
                           .counts = counts,
                           .displacements = displacements};
}

static inline struct spread spread_typed(const void *buffer, struct numbers counts,
                                         struct numbers displacements, const MPI_Datatype *types)
{
    return (struct spread){.shape = SPREAD_TYPED,
                           .buffer = buffer,
                           .counts = counts,
                           .displacements = displacements,
                           .types = types};
}

/* `name` is the buffer's, for the message. A block of no items needs no valid type. */
int spread_check(const char *name, const struct spread *spread);

size_t spread_block_bytes(const struct spread *spread, int block);

/* Whether a block has data, and the same type and address in both. */
bool spreads_coincide(const struct spread *a, const struct spread *b, int block);

/* The program's own memory if each block is a run, and otherwise a packed copy. Starts zeroed. */
struct staging {
    char *data;
    struct coll_block *blocks; /* If they were listed. */
    struct piece *pieces;      /* NULL if there is no copy. They hold references to their types. */
    int piece_count;
};

/* For a spread that has been checked. Blocks that vary are always listed. */
void staging_open(struct staging *staging, const struct spread *spread, bool lists);

void staging_pack(const struct staging *staging);
void staging_unpack(const struct staging *staging);
void staging_close(struct staging *staging);

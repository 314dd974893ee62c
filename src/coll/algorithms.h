/* The algorithms. A build_ function writes a whole call. The others write one phase among a party,
 * and leave nothing under way. */
#pragma once

#include "coll/builder.h"

/* broadcast.c */
void build_broadcast(struct builder *builder);

/* The root sends `from`; the others receive at `to`. */
void broadcast_among(struct builder *builder, const struct party *party, struct place to,
                     struct place from, size_t bytes);

/* reduce.c */
void build_reduce(struct builder *builder);
void build_allreduce(struct builder *builder); /* Also the barrier. */
void build_reduce_scatter(struct builder *builder);

/* Only the root's `to` is written. It may equal `from`. */
void reduce_among(struct builder *builder, const struct party *party, struct place to,
                  struct place from, size_t bytes);

/* across.c */
void build_broadcast_across(struct builder *builder);
void build_reduce_across(struct builder *builder);
void build_allreduce_across(struct builder *builder);
void build_reduce_scatter_across(struct builder *builder);

/* scan.c */
void build_scan(struct builder *builder);

/* gather.c */
void build_gather_or_scatter(struct builder *builder);
void build_allgather(struct builder *builder);

enum direction {
    TO_ROOT,
    FROM_ROOT
};

/* Moves each index's block, at `mine`, to or from its place in the root's `all`. */
void funnel_directly(struct builder *builder, const struct party *party, enum direction direction,
                     const struct layout *all, struct place mine, size_t my_bytes);

/* Each index has its own block of `all`, which is packed, and gets the others. */
void allgather_among(struct builder *builder, const struct party *party, const struct layout *all);

/* all_to_all.c */
void build_all_to_all(struct builder *builder);
void build_exchange(struct builder *builder);

/* Sends each other index its block of `out`, and receives its block of `in`. Unlike the other
 * phases it leaves the last messages under way, so that the caller can copy meanwhile. */
void add_exchange(struct builder *builder, const struct party *party, const struct layout *in,
                  const struct layout *out);

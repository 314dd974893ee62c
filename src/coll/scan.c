/* Scans. They run over the whole group in its own order, so their first steps stay inside hosts
 * whenever members are placed in blocks. */
#include "coll/algorithms.h"

/* In step k each index from `first` on takes in the result of the one 2^k before it. */
static void scan_by_doubling(struct builder *builder, const struct party *party, int first,
                             struct place to, struct place from, struct place theirs, size_t bytes)
{
    for (int distance = 1; distance < party->count - first; distance *= 2) {
        if (party->me + distance < party->count)
            add_send(builder, party, party->me + distance, from, bytes);
        if (party->me - distance < first)
            continue;
        add_receive(builder, party, party->me - distance, theirs, bytes);
        add_await_all(builder);
        add_combine(builder, to, theirs, from, bytes);
        from = to;
    }
    add_copy(builder, to, from, bytes);
    add_await_all(builder);
}

/* An exclusive scan is an inclusive one of what each member gets from the one before it. */
static void scan_segment(struct builder *builder, const struct party *party, struct place to,
                         struct place from, struct place theirs, size_t bytes)
{
    if (builder->call->kind == COLL_SCAN) {
        scan_by_doubling(builder, party, 0, to, from, theirs, bytes);
        return;
    }
    struct place shifted = place_equals(to, from) ? theirs : to;
    if (party->me + 1 < party->count)
        add_send(builder, party, party->me + 1, from, bytes);
    if (party->me > 0)
        add_receive(builder, party, party->me - 1, shifted, bytes);
    add_await_all(builder);
    if (party->me > 0) {
        add_copy(builder, to, shifted, bytes);
        scan_by_doubling(builder, party, 1, to, to, theirs, bytes);
    }
}

/* One stage of a pipeline, which moves and combines each byte once. */
static void chain_segment(struct builder *builder, const struct party *party, struct place to,
                          struct place from, struct place theirs, struct place total, size_t bytes)
{
    bool is_inclusive = builder->call->kind == COLL_SCAN;
    bool is_last = party->me == party->count - 1;
    struct place onward = from;
    if (party->me > 0) {
        add_receive(builder, party, party->me - 1, theirs, bytes);
        add_await_all(builder);
        onward = is_inclusive ? to : total;
        if (is_inclusive || !is_last)
            add_combine(builder, onward, theirs, from, bytes);
    }
    if (!is_last)
        add_send(builder, party, party->me + 1, onward, bytes);
    if (is_inclusive || party->me > 0)
        add_copy(builder, to, is_inclusive ? onward : theirs, bytes);
    if (party->me == 0)
        add_await_all(builder);
}

void build_scan(struct builder *builder)
{
    struct party all = party_of_all(builder->shape, builder->member, 0);
    size_t total = builder->call->bytes;
    size_t segment = MIN(total, segment_bytes(builder, &all));

    /* A chain groups the operands differently from doubling. */
    bool chains = total / segment >= (size_t)all.count &&
                  (builder->call->reduction->exact || !builder->reproducible);
    struct place theirs = take_scratch(builder, segment);
    struct place spare = take_scratch(builder, chains ? segment : 0);

    for (size_t offset = 0; offset < total; offset += segment) {
        size_t bytes = MIN(total - offset, segment);
        struct place to = place_at(builder->destination, offset);
        struct place from = place_at(builder->source, offset);
        if (chains)
            chain_segment(builder, &all, to, from, theirs, spare, bytes);
        else
            scan_segment(builder, &all, to, from, theirs, bytes);
    }
}

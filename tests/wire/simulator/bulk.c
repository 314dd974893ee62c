/* The mixed workload on the bulk lane. A job is a few overlapping writes to one slot, each ordered
 * after the last. The slot must equal its shadow when a later signal shows, and on completion. */
#include "check.h"
#include "pair.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_WRITES_IN_JOB = 3
};

static struct wire *wire_of(struct pair *pair)
{
    return &pair->source->lanes[LANE_BULK];
}

static bool slot_is_right(const struct pair *pair, size_t slot)
{
    size_t offset = slot * pair->longest_stream;
    return memcmp(pair->plot->bulk + offset, pair->shadow->bulk + offset, pair->longest_stream) ==
           0;
}

static bool begin_pull(struct pair *pair)
{
    struct reading *pull = &pair->pulls[random_below(pair->random, PULLS)];
    if (pull->length > 0)
        return false;
    size_t length = random_scale(pair->random, 1, pair->longest_stream);
    *pull = (struct reading){.length = length, pair_noise(pair, length), allocate(1, length)};
    uint64_t landing;
    CHECK(wire_open_landing(wire_of(pair), &pair->ledgers[LANE_BULK], pair->target->number,
                            pull->buffer, length, &pull->arrived, &landing),
          "rank %u cannot open a landing", pair->source->number);
    wire_request_stream(wire_of(pair), pair->target->number,
                        address_make(REGION_GLOBALS, (uint64_t)(pull->expected - pair->noise)),
                        length, landing);
    return true;
}

static bool begin_job(struct pair *pair)
{
    struct random *random = pair->random;
    size_t slot = random_below(random, BULK_SLOTS);
    if (pair->jobs[slot].is_open)
        return false;
    struct ledger *ledger = &pair->ledgers[LANE_BULK];
    uint32_t peer = pair->target->number;
    size_t span = random_scale(random, pair->longest_stream / 16, pair->longest_stream);
    for (uint64_t i = 0, writes = 1 + random_below(random, MOST_WRITES_IN_JOB); i < writes; i++) {
        bool is_small = random_below(random, 4) == 0;
        size_t length = is_small ? random_scale(random, 1, MIN(span, SMALL_SLOT_BYTES))
                                 : 1 + random_below(random, span);
        char *place = pair->shadow->bulk + slot * pair->longest_stream +
                      random_below(random, span - length + 1);
        const char *source = pair_noise(pair, length);
        memcpy(place, source, length);
        if (is_small)
            wire_put(wire_of(pair), ledger, peer, pair_address(pair, place), source, length);
        else
            wire_stream(wire_of(pair), ledger, peer, pair_address(pair, place), source, length,
                        i > 0, NULL);
    }
    pair->jobs[slot] = (struct bulk_job){true, ledger_mark(ledger), pair->shadow->signal + 1};
    if (random_below(random, 2)) {
        pair->shadow->signal++;
        wire_update(wire_of(pair), ledger, peer, pair_address(pair, &pair->shadow->signal),
                    &(struct atomic){ATOMIC_ADD, sizeof(uint64_t), .operand = 1});
    }
    return true;
}

bool bulk_begin(struct pair *pair)
{
    return random_below(pair->random, 4) ? begin_job(pair) : begin_pull(pair);
}

void bulk_watch_signal(struct pair *pair)
{
    uint64_t signal = pair->plot->signal;
    if (signal == pair->signal_seen)
        return;
    CHECK(signal <= pair->shadow->signal,
          "exactly once: rank %u has %" PRIu64 " of %" PRIu64 " signals", pair->target->number,
          signal, pair->shadow->signal);
    for (size_t slot = 0; slot < BULK_SLOTS; slot++) {
        const struct bulk_job *job = &pair->jobs[slot];
        if (job->is_open && job->signal > pair->signal_seen && job->signal <= signal)
            CHECK(slot_is_right(pair, slot), "order: a signal came before its data at rank %u",
                  pair->target->number);
    }
    pair->signal_seen = signal;
}

unsigned bulk_collect(struct pair *pair)
{
    unsigned open = 0;
    for (size_t slot = 0; slot < BULK_SLOTS; slot++) {
        struct bulk_job *job = &pair->jobs[slot];
        if (job->is_open &&
            !ledger_owes(&pair->ledgers[LANE_BULK], job->mark, pair->target->number, true)) {
            CHECK(slot_is_right(pair, slot), "data: completed streams left rank %u wrong",
                  pair->target->number);
            job->is_open = false;
        }
        open += job->is_open;
    }
    for (int i = 0; i < PULLS; i++)
        open += reading_collect(pair, &pair->pulls[i], "pull");
    return open;
}

/* The mixed workload on the urgent lane. Operations take effect once and in order, so a fetch, a
 * get or a message finds the plot exactly as the shadow was when it was begun. */
#include "check.h"
#include "pair.h"

#include <inttypes.h>
#include <string.h>

enum {
    LONGEST_MESSAGE_BYTES = 80 << 10
};

/* Opens each message. */
struct note {
    uint64_t number;
    uint64_t count;
    uint64_t word;
    uint32_t noise_offset;
    uint32_t noise_bytes;
};

static struct wire *wire_of(struct pair *pair)
{
    return &pair->source->lanes[LANE_URGENT];
}

/* Most are tiny. */
static size_t draw_length(struct pair *pair, size_t longest)
{
    return random_scale(pair->random, 1, random_below(pair->random, 16) ? 64 : longest);
}

static bool begin_atomic(struct pair *pair, bool fetches)
{
    struct random *random = pair->random;
    char *word = (char *)&pair->shadow->count;
    struct atomic atomic = {ATOMIC_ADD, sizeof(uint64_t), .operand = 1};
    if (random_below(random, 2)) {
        atomic.kind = (uint32_t)random_below(random, ATOMIC_KINDS);
        atomic.width = 4U << random_below(random, 2);
        atomic.operand = random_word(random);
        word = (char *)pair->shadow->words +
               random_below(random, sizeof pair->shadow->words / atomic.width) * atomic.width;
        if (random_below(random, 2))
            memcpy(&atomic.expected, word, atomic.width);
    }
    struct ledger *ledger = &pair->ledgers[LANE_URGENT];
    if (!fetches) {
        wire_update(wire_of(pair), ledger, pair->target->number, pair_address(pair, word), &atomic);
        atomic_apply(word, atomic);
        return true;
    }
    struct fetch *fetch = pair->fetches;
    while (fetch < pair->fetches + FETCHES && fetch->is_open)
        fetch++;
    if (fetch == pair->fetches + FETCHES ||
        !wire_fetch(wire_of(pair), ledger, pair->target->number, pair_address(pair, word), &atomic,
                    &fetch->result, &fetch->arrived))
        return false;
    fetch->is_open = true;
    fetch->result = 0;
    fetch->expected = atomic_apply(word, atomic);
    return true;
}

/* A get that is repeated reads again, so its slot is left alone until it has arrived. */
static bool begin_transfer(struct pair *pair, bool is_get)
{
    size_t slot = random_below(pair->random, SMALL_SLOTS);
    struct reading *get = &pair->gets[slot];
    if (get->length > 0)
        return false;
    size_t length = draw_length(pair, SMALL_SLOT_BYTES);
    size_t span = random_below(pair->random, 2) ? MAX(length, 128) : SMALL_SLOT_BYTES;
    char *place = pair->shadow->small[slot] + random_below(pair->random, span - length + 1);
    struct ledger *ledger = &pair->ledgers[LANE_URGENT];
    if (is_get) {
        *get = (struct reading){.length = length, place, allocate(1, length)};
        wire_get(wire_of(pair), ledger, pair->target->number, pair_address(pair, place),
                 get->buffer, length, &get->arrived);
    } else {
        memcpy(place, pair_noise(pair, length), length);
        wire_put(wire_of(pair), ledger, pair->target->number, pair_address(pair, place), place,
                 length);
    }
    return true;
}

static bool begin_message(struct pair *pair)
{
    size_t length = draw_length(pair, WIRE_MAX_MESSAGE_BYTES - sizeof(struct note) + 1) - 1;
    const char *body = pair_noise(pair, length);
    struct note note = {pair->messages_sent++, pair->shadow->count, pair->shadow->words[0],
                        (uint32_t)(body - pair->noise), (uint32_t)length};
    struct iovec parts[] = {{&note, sizeof note}, {(void *)body, length}};
    wire_message(wire_of(pair), &pair->ledgers[LANE_URGENT], pair->target->number, parts,
                 random_below(pair->random, 2));
    return true;
}

/* The sender scribbles on its buffer as soon as the loan has ended. */
static bool begin_long_message(struct pair *pair)
{
    static char lent[LONGEST_MESSAGE_BYTES];
    if (!wire_is_clear(wire_of(pair), pair->target->number))
        return false;
    size_t length =
        WIRE_MAX_MESSAGE_BYTES + random_below(pair->random, sizeof lent - WIRE_MAX_MESSAGE_BYTES);
    const char *body = pair_noise(pair, length);
    struct note note = {pair->messages_sent++, pair->shadow->count, pair->shadow->words[0],
                        (uint32_t)(body - pair->noise), (uint32_t)length};
    struct iovec parts[] = {{&note, sizeof note}, {memcpy(lent, body, length), length}};
    wire_lend_message(wire_of(pair), &pair->ledgers[LANE_URGENT], pair->target->number, parts,
                      random_below(pair->random, 2));
    wire_end_loan(wire_of(pair));
    memset(lent, 0, length);
    return true;
}

static void take_piece(struct pair *pair, const char *bytes, size_t length)
{
    CHECK(length <= pair->missing_bytes && memcmp(bytes, pair->missing, length) == 0,
          "data: rank %u got a damaged message", pair->target->number);
    pair->missing += length;
    pair->missing_bytes -= length;
    pair->messages_received += pair->missing_bytes == 0;
}

void urgent_take_message(struct pair *pair, const char *bytes, size_t length)
{
    if (pair->missing_bytes > 0) {
        take_piece(pair, bytes, length);
        return;
    }
    uint32_t target = pair->target->number;
    struct note note;
    CHECK(length >= sizeof note, "data: rank %u got a message of %zu bytes", target, length);
    memcpy(&note, bytes, sizeof note);
    CHECK(note.number == pair->messages_received,
          "order: rank %u got message %" PRIu64 " in place of %" PRIu64, target, note.number,
          pair->messages_received);
    CHECK(note.count == pair->plot->count && note.word == pair->plot->words[0],
          "order: a message found %" PRIu64 " adds at rank %u, and was sent after %" PRIu64,
          pair->plot->count, target, note.count);
    CHECK(length == sizeof note + note.noise_bytes || note.noise_bytes >= WIRE_MAX_MESSAGE_BYTES,
          "data: rank %u got part of a message", target);
    pair->missing = pair->noise + note.noise_offset;
    pair->missing_bytes = note.noise_bytes;
    take_piece(pair, bytes + sizeof note, length - sizeof note);
}

bool urgent_begin(struct pair *pair)
{
    uint64_t draw = random_below(pair->random, 32);
    if (draw < 13)
        return begin_atomic(pair, draw < 3);
    if (draw < 26)
        return begin_transfer(pair, draw < 14);
    return random_below(pair->random, 16) ? begin_message(pair) : begin_long_message(pair);
}

bool reading_collect(struct pair *pair, struct reading *reading, const char *name)
{
    if (reading->length == 0 || !completion_is_done(&reading->arrived))
        return reading->length > 0;
    CHECK(memcmp(reading->buffer, reading->expected, reading->length) == 0,
          "data: a %s of %zu bytes by rank %u is wrong", name, reading->length,
          pair->source->number);
    free(reading->buffer);
    reading->length = 0;
    return false;
}

unsigned urgent_collect(struct pair *pair)
{
    unsigned open = 0;
    for (struct fetch *fetch = pair->fetches; fetch < pair->fetches + FETCHES; fetch++) {
        if (fetch->is_open && completion_is_done(&fetch->arrived)) {
            CHECK(fetch->result == fetch->expected,
                  "exactly once: rank %u fetched %#" PRIx64 " in place of %#" PRIx64,
                  pair->source->number, fetch->result, fetch->expected);
            fetch->is_open = false;
        }
        open += fetch->is_open;
    }
    for (int slot = 0; slot < SMALL_SLOTS; slot++)
        open += reading_collect(pair, &pair->gets[slot], "get");
    return open;
}

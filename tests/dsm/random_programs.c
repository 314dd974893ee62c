/* Runs a seeded random program without data races, and the same program serially in private memory.
 * Every thread must read the same values in both, and the memory must end the same.
 *
 *   random_programs [SEED [PHASES]]
 *
 * The program is phases between barriers. Each thread of each rank is an actor. In a phase an actor
 * writes only what is its own, reads only what nobody else writes, and now and then takes a lock.
 */
#include "../programs/check.h"

#include <pthread.h>
#include <sinew/dsm.h>
#include <stdint.h>

enum {
    THREADS = 2,
    ARRAYS = 2,
    ACCOUNTS = 3,
    DEFAULT_PHASES = 30,
    SLICE_BYTES = 700 << 10,
    STEPS = 12,
    STEPS_PER_LOCK = 4,
    LONGEST_WRITE_BYTES = 20000,
    LONGEST_SCAN_BYTES = 400000,
    EDGE_BYTES = 5000,
};

/* The lock guards the balance, and a copy of it in another page. */
struct account {
    sinew_dsm_lock_t lock;
    uint64_t balance;
    char apart[9000];
    uint64_t copy;
};

struct memory {
    unsigned char *arrays[ARRAYS];
    struct account *accounts;
    bool is_shared;
};

enum kind {
    SCATTER, /* Actors own interleaved pieces of an array, and half of the pieces are only read. */
    SWEEP,   /* Ranks rewrite their slices of one array, and read the edges of the other's. */
    SCAN,    /* Long reads. */
    KINDS
};

struct phase {
    enum kind kind;
    int array;
    size_t piece_bytes;
    uint64_t seed;
};

struct actor {
    const struct memory *memory;
    const struct phase *phase;
    size_t number;
    uint64_t random;
    uint64_t digest; /* Of all that it has read. What it writes depends on this. */
};

static size_t array_bytes, actors;

static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static size_t below(uint64_t *random, size_t limit)
{
    return mix(*random += UINT64_C(0x9e3779b97f4a7c15)) % limit;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void take_in(struct actor *actor, int array, size_t start, size_t bytes)
{
    const unsigned char *data = actor->memory->arrays[array];
    size_t end = least(start + bytes, array_bytes);
    uint64_t sum = 0;
    for (uint64_t word; start + sizeof word <= end; start += sizeof word) {
        memcpy(&word, data + start, sizeof word);
        sum = (sum << 1 | sum >> 63) + word;
    }
    for (; start < end; start++)
        sum = sum * 257 + data[start];
    actor->digest = mix(actor->digest + sum + 1);
}

/* Some bytes keep their values, so that the changes are not one run. */
static void give_out(struct actor *actor, size_t start, size_t bytes)
{
    unsigned char *data = actor->memory->arrays[actor->phase->array];
    size_t end = least(start + bytes, array_bytes);
    uint64_t addend = actor->digest & (below(&actor->random, 4) ? UINT64_MAX : 0xff00ffff00);
    for (uint64_t word; start + sizeof word <= end; start += sizeof word) {
        memcpy(&word, data + start, sizeof word);
        word += addend;
        memcpy(data + start, &word, sizeof word);
    }
    for (; start < end; start++)
        data[start] = (unsigned char)(actor->digest | 1);
}

/* All actors choose the same row of pieces, so they meet in the same pages. */
static void scatter(struct actor *actor, size_t step)
{
    const struct phase *phase = actor->phase;
    size_t piece = phase->piece_bytes;
    size_t row_bytes = 2 * actors * piece;
    size_t row = mix(phase->seed + step) % (array_bytes / row_bytes + 1) * row_bytes;
    size_t mine = row + (actor->number + phase->seed % actors) % actors * 2 * piece;
    take_in(actor, phase->array, row + (2 * below(&actor->random, actors) + 1) * piece, piece);
    take_in(actor, !phase->array, below(&actor->random, array_bytes), EDGE_BYTES);
    take_in(actor, phase->array, mine, piece);
    size_t skipped = below(&actor->random, piece);
    give_out(actor, mine + skipped, least(piece - skipped, LONGEST_WRITE_BYTES));
}

/* A rank's first thread sweeps, while the others' locks release what it has written so far. */
static void sweep(struct actor *actor, size_t step)
{
    size_t slice = actor->number / THREADS * SLICE_BYTES;
    if (actor->number % THREADS == 0)
        give_out(actor, slice + step * (SLICE_BYTES / STEPS), SLICE_BYTES / STEPS);
    else
        take_in(actor, !actor->phase->array, (slice + SLICE_BYTES) % array_bytes, EDGE_BYTES);
}

static void scan(struct actor *actor, size_t step)
{
    size_t start = below(&actor->random, array_bytes);
    size_t bytes = least(below(&actor->random, LONGEST_SCAN_BYTES), array_bytes - start);
    if (step % STEPS_PER_LOCK != 0)
        return;
    if (below(&actor->random, 2) && actor->memory->is_shared)
        sinew_dsm_prefetch(actor->memory->arrays[actor->phase->array] + start, bytes);
    take_in(actor, actor->phase->array, start, bytes);
}

/* Additions commute, so the order in which actors get the lock does not matter. */
static void deposit(struct actor *actor)
{
    struct account *account = &actor->memory->accounts[below(&actor->random, ACCOUNTS)];
    bool tries_first = below(&actor->random, 2);
    if (actor->memory->is_shared && (!tries_first || sinew_dsm_trylock(&account->lock) != 0))
        sinew_dsm_lock(&account->lock);
    CHECK(account->copy == account->balance);
    account->copy = account->balance += actor->digest;
    if (actor->memory->is_shared)
        sinew_dsm_unlock(&account->lock);
}

static void *act(void *argument)
{
    static void (*const steps[KINDS])(struct actor *, size_t) = {scatter, sweep, scan};
    struct actor *actor = argument;
    for (size_t step = 0; step < STEPS; step++) {
        steps[actor->phase->kind](actor, step);
        if (actor->phase->seed % 2 && below(&actor->random, STEPS_PER_LOCK) == 0)
            deposit(actor);
    }
    return NULL;
}

static struct actor cast(const struct memory *memory, const struct phase *phase, size_t number)
{
    return (struct actor){memory, phase, number, mix(phase->seed + number), phase->seed};
}

static void run_phase(const struct phase *phase, const struct memory *shared,
                      const struct memory *serial)
{
    struct actor here[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        here[i] = cast(shared, phase, (size_t)me * THREADS + (size_t)i);
        CHECK(pthread_create(&threads[i], NULL, act, &here[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    for (size_t number = 0; number < actors; number++) {
        struct actor actor = cast(serial, phase, number);
        act(&actor);
        CHECK(number / THREADS != (size_t)me || actor.digest == here[number % THREADS].digest);
    }
    sinew_dsm_barrier();
}

static struct phase choose_phase(uint64_t *random)
{
    static const size_t pieces[] = {1, 3, 8, 100, 4096, 5000, 70000};
    struct phase phase;
    phase.kind = (enum kind)below(random, KINDS);
    phase.array = (int)below(random, ARRAYS);
    phase.piece_bytes = pieces[below(random, COUNT_OF(pieces))];
    phase.seed = below(random, UINT32_MAX);
    return phase;
}

static void *zeros(bool is_shared, size_t bytes)
{
    void *block = is_shared ? sinew_dsm_alloc(bytes) : calloc(1, bytes);
    CHECK(block);
    return block;
}

static void open_memory(struct memory *memory, bool is_shared)
{
    memory->is_shared = is_shared;
    memory->accounts = zeros(is_shared, ACCOUNTS * sizeof *memory->accounts);
    for (int i = 0; i < ARRAYS; i++)
        memory->arrays[i] = zeros(is_shared, array_bytes);
}

int main(int argc, char **argv)
{
    /* Every other rank evicts all the time. */
    const char *rank = getenv("PMI_RANK");
    if (rank && strtol(rank, NULL, 10) % 2 == 1)
        setenv("SINEW_DSM_CACHE", "1M", 0);
    start();
    uint64_t random = argc > 1 ? strtoull(argv[1], NULL, 10) : (uint64_t)pes;
    long phases = argc > 2 ? strtol(argv[2], NULL, 10) : DEFAULT_PHASES;
    array_bytes = (size_t)pes * SLICE_BYTES;
    actors = (size_t)pes * THREADS;
    static struct memory shared, serial;
    open_memory(&shared, true);
    open_memory(&serial, false);

    for (long i = 0; i < phases; i++) {
        struct phase phase = choose_phase(&random);
        run_phase(&phase, &shared, &serial);
    }

    for (int i = 0; i < ARRAYS; i++) {
        size_t slice = (size_t)(i == 0 ? left : right) * SLICE_BYTES;
        CHECK(memcmp(shared.arrays[i] + slice, serial.arrays[i] + slice, SLICE_BYTES) == 0);
    }
    for (int i = 0; i < ACCOUNTS; i++)
        CHECK(shared.accounts[i].balance == serial.accounts[i].balance);
    return finish();
}

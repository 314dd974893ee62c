/* Each rank makes every kind of operation on the next, and every result is checked exactly.
 *
 *   mixed                  runs until the file `stop` exists
 *   mixed ROUNDS [light]   a round is over 1800 operations a rank; light makes its bulk shorter */
#include "job.h"

enum {
    WORDS = 600,
    FETCHES = 24, /* More than a peer has slots for. */
    MOST_SMALL_BYTES = 8192,
    MOST_BULK_BYTES = 400 << 10,
    LIGHT_BULK_BYTES = 32 << 10,
    SMALL_STRIDE = 1237,
    BULK_STRIDE = 100003,
};

struct memory {
    long words[WORDS];
    long sum, tickets, swapped;
    uint64_t signal;
    unsigned char small[MOST_SMALL_BYTES];
    unsigned char bulk[MOST_BULK_BYTES];
    unsigned char untouched[MOST_BULK_BYTES];
};

static struct memory *shared;
static unsigned char outgoing[MOST_BULK_BYTES], incoming[MOST_BULK_BYTES];
static size_t most_bulk_bytes;
static int stops;

static size_t small_bytes(long round)
{
    return 1 + (size_t)round * SMALL_STRIDE % MOST_SMALL_BYTES;
}

static size_t bulk_bytes(long round)
{
    return most_bulk_bytes - (size_t)round * BULK_STRIDE % (most_bulk_bytes / 2);
}

static size_t seed_of(long round, int pe)
{
    return (size_t)(round * pes + pe);
}

static void write_to_right(long round)
{
    fill(outgoing, bulk_bytes(round), seed_of(round, me));
    shmem_putmem_signal_nbi(shared->bulk, outgoing, bulk_bytes(round), &shared->signal, 1,
                            SHMEM_SIGNAL_ADD, right);
    shmem_putmem(shared->small, outgoing, small_bytes(round), right);
    for (long i = 0; i < WORDS; i++) {
        shmem_long_p(&shared->words[i], -1, right);
        shmem_long_atomic_add(&shared->sum, i, right);
    }
    shmem_fence();
    for (long i = 0; i < WORDS; i++)
        shmem_long_p(&shared->words[i], round + i, right);
}

/* An atomic that happened twice, or never, would leave a ticket out. */
static void fetch_from_right(long round)
{
    long tickets[FETCHES];
    bool drawn[FETCHES] = {0};
    for (int i = 0; i < FETCHES; i++)
        shmem_long_atomic_fetch_inc_nbi(&tickets[i], &shared->tickets, right);
    CHECK(shmem_long_atomic_compare_swap(&shared->swapped, round, round + 1, right) == round);
    shmem_quiet();
    for (int i = 0; i < FETCHES; i++) {
        long ticket = tickets[i] - round * FETCHES;
        CHECK(ticket >= 0 && ticket < FETCHES && !drawn[ticket]);
        drawn[ticket] = true;
    }
    shmem_getmem(incoming, shared->small, small_bytes(round), right);
    CHECK(is_filled(incoming, small_bytes(round), seed_of(round, me)));
    shmem_getmem(incoming, shared->bulk, bulk_bytes(round), right);
    CHECK(is_filled(incoming, bulk_bytes(round), seed_of(round, me)));
}

static void check_what_left_wrote(long round)
{
    CHECK(shmem_signal_wait_until(&shared->signal, SHMEM_CMP_GT, round) == (uint64_t)round + 1);
    CHECK(is_filled(shared->bulk, bulk_bytes(round), seed_of(round, left)));
    shmem_barrier_all();
    CHECK(is_filled(shared->small, small_bytes(round), seed_of(round, left)));
    for (long i = 0; i < WORDS; i++)
        CHECK(shared->words[i] == round + i);
    CHECK(shared->sum == (round + 1) * (WORDS * (WORDS - 1) / 2));
    CHECK(shared->tickets == (round + 1) * FETCHES);
}

/* Also keeps the next round's writes behind this round's checks. */
static bool all_agree_to_stop(bool wish)
{
    static int my_wish;
    my_wish = wish;
    shmem_int_min_reduce(SHMEM_TEAM_WORLD, &stops, &my_wish, 1);
    return stops;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    most_bulk_bytes = has_argument(argc, argv, "light") ? LIGHT_BULK_BYTES : MOST_BULK_BYTES;
    start();
    shared = symmetric_zeros(1, sizeof *shared);
    announce();
    long round = 0;
    do {
        write_to_right(round);
        fetch_from_right(round);
        check_what_left_wrote(round++);
    } while (!all_agree_to_stop(rounds > 0 ? round == rounds : is_told("stop")));
    CHECK(is_zero(shared->untouched, sizeof shared->untouched));
    return finish();
}

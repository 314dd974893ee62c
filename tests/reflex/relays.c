/* Small collectives, of the kind that the reflex runs. Checks each result, and prints a digest of
 * the floating-point sums, whose bits must not depend on who computed them. */
#include "../programs/check.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

enum {
    ELEMENTS = 8,
    ROUNDS = 150,
    BROADCASTS = 700,
    BROADCAST_BYTES = 1000
};

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    value = isnan(value) ? NAN : value;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double edge(uint64_t seed)
{
    static const double edges[] = {0,       DBL_TRUE_MIN,    DBL_MIN, DBL_EPSILON / 2,
                                   1,       1 + DBL_EPSILON, DBL_MAX, FLT_TRUE_MIN,
                                   FLT_MAX, INFINITY,        NAN,     0.1};
    double value = edges[mix(seed) % (COUNT_OF(edges))];
    return mix(seed) >> 40 & 1 ? -value : value;
}

/* Two PEs give operands and the others -0, so every order of combining gives the CPU's a + b. */
static void sum_edge_cases(int round)
{
    static double doubles[ELEMENTS];
    static float floats[ELEMENTS];
    int first = round % pes;
    int second = (first + 1 + round / pes % (pes - 1)) % pes;
    double a[ELEMENTS];
    double b[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++) {
        a[i] = edge((uint64_t)round << 8 | (unsigned)i);
        b[i] = edge((uint64_t)round << 8 | (unsigned)i | 0x80);
        doubles[i] = me == first ? a[i] : me == second ? b[i] : -0.0;
        floats[i] = (float)doubles[i];
    }
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, doubles, doubles, ELEMENTS);
    shmem_float_sum_reduce(SHMEM_TEAM_WORLD, floats, floats, ELEMENTS);
    for (int i = 0; i < ELEMENTS; i++) {
        CHECK(bits_of(doubles[i]) == bits_of(a[i] + b[i]));
        CHECK(bits_of(floats[i]) == bits_of((float)a[i] + (float)b[i]));
    }
}

static int16_t operand(int round, int pe, int element)
{
    return (int16_t)(mix((uint64_t)round << 32 | (unsigned)(pe << 8 | element)) >> 32);
}

static void reduce_exactly(int round)
{
    static int16_t least[ELEMENTS];
    static long sum[ELEMENTS];
    static double most[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++) {
        least[i] = operand(round, me, i);
        sum[i] = least[i];
        most[i] = least[i];
    }
    shmem_int16_min_reduce(SHMEM_TEAM_WORLD, least, least, ELEMENTS - 1);
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, sum, sum, ELEMENTS);
    shmem_double_max_reduce(SHMEM_TEAM_WORLD, most, most, ELEMENTS);
    CHECK(least[ELEMENTS - 1] == operand(round, me, ELEMENTS - 1));
    for (int i = 0; i < ELEMENTS - 1; i++) {
        long low = INT16_MAX;
        long high = INT16_MIN;
        long total = 0;
        for (int pe = 0; pe < pes; pe++) {
            long value = operand(round, pe, i);
            low = value < low ? value : low;
            high = value > high ? value : high;
            total += value;
        }
        CHECK(least[i] == low && sum[i] == total && most[i] == (double)high);
    }
}

static uint64_t sum_with_rounding(int round)
{
    static double value;
    value = 1.0 / (operand(round, me, 0) + 0.5);
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &value, &value, 1);
    return bits_of(value);
}

static void barrier_separates_rounds(int round)
{
    static int arrivals;
    shmem_int_atomic_inc(&arrivals, 0);
    shmem_barrier_all();
    CHECK(shmem_int_atomic_fetch(&arrivals, 0) >= (round + 1) * pes);
}

/* More than one stretch of them, with no other call between. */
static void broadcast_from_everywhere(void)
{
    static unsigned char source[BROADCAST_BYTES];
    static unsigned char received[BROADCAST_BYTES];
    for (int round = 0; round < BROADCASTS; round++) {
        int root = round / 20 % pes;
        size_t bytes = 1 + mix((uint64_t)round) % BROADCAST_BYTES;
        for (size_t i = 0; i < bytes; i++)
            source[i] = (unsigned char)(i * 7 + (size_t)(round + me));
        shmem_broadcastmem(SHMEM_TEAM_WORLD, received, source, bytes, root);
        for (size_t i = 0; i < bytes; i++)
            CHECK(received[i] == (unsigned char)(i * 7 + (size_t)(round + root)));
    }
}

/* Each PE in turn stays out of the library until all the others have finished a broadcast. */
static void broadcast_past_a_busy_pe(void)
{
    static long finished;
    static long value;
    for (int busy = 1; busy < pes; busy++) {
        value = me == 0 ? busy : 0;
        shmem_barrier_all();
        while (me == busy && *(volatile long *)&finished < pes - 1)
            continue;
        shmem_long_broadcast(SHMEM_TEAM_WORLD, &value, &value, 1, 0);
        CHECK(value == busy);
        if (me != busy)
            shmem_long_atomic_inc(&finished, busy);
    }
}

int main(void)
{
    start();
    uint64_t digest = 0;
    for (int round = 0; round < ROUNDS; round++) {
        sum_edge_cases(round);
        reduce_exactly(round);
        barrier_separates_rounds(round);
        digest = mix(digest ^ sum_with_rounding(round));
    }
    broadcast_from_everywhere();
    broadcast_past_a_busy_pe();
    printf("digest %016jx\n", (uintmax_t)digest);
    return finish();
}

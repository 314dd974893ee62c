/* Sums vectors of several lengths whose elements depend on every rounding, and prints a digest of
 * the first elements for each length. Odd PEs round differently, which must not matter. */
#include "../programs/check.h"

#include <fenv.h>
#include <stdint.h>

enum {
    DIGESTED = 8, /* Few enough for the reflex. */
    LONGEST = 100000,
    ROUNDS = 4,
};

static double source[LONGEST];
static double result[LONGEST];

static uint64_t digest_of_sums(size_t count)
{
    uint64_t digest = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < count; i++)
            source[i] = (me + 1.0) / (3 + me + pes * (round * DIGESTED + (int)(i % DIGESTED)));
        fesetround(me % 2 ? FE_UPWARD : FE_TONEAREST);
        shmem_double_sum_reduce(SHMEM_TEAM_WORLD, result, source, count);
        fesetround(FE_TONEAREST);
        for (size_t i = DIGESTED; i < count; i++)
            CHECK(result[i] == result[i % DIGESTED]);
        for (int i = 0; i < DIGESTED; i++) {
            uint64_t bits;
            memcpy(&bits, &result[i], sizeof bits);
            digest = digest * 1000003 + bits;
        }
    }
    return digest;
}

int main(void)
{
    static const size_t counts[] = {DIGESTED, 100, 5000, LONGEST};
    start();
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        printf("digest %016jx\n", (uintmax_t)digest_of_sums(counts[i]));
    return finish();
}

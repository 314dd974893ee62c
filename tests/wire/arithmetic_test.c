/* The integer arithmetic that the reflex uses gives the bits of the host's reduction kernels, which
 * use the CPU's floating point. */
#include "unit.h"

#include "base/compiler.h"
#include "coll/reduction.h"
#include "wire/arithmetic.h"

#include <string.h>

enum {
    BATCH = 1000,
    SEEDED_PAIRS = 100000000
};

struct subject {
    struct arithmetic arithmetic;
    enum coll_operator operation;
    enum coll_type type;
};

static uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static uint64_t mask_of(const struct subject *subject)
{
    return UINT64_MAX >> (64 - subject->arithmetic.bits);
}

static void compare(const struct subject *subject, const uint64_t *a, const uint64_t *b,
                    size_t count)
{
    static uint64_t left[BATCH + 1];
    static uint64_t right[BATCH + 1];
    const struct coll_reduction *kernel = coll_reduction(subject->operation, subject->type);
    size_t bytes = kernel->element_bytes;
    for (size_t i = 0; i < count; i++) {
        memcpy((char *)left + i * bytes, &a[i], sizeof *a);
        memcpy((char *)right + i * bytes, &b[i], sizeof *b);
    }
    kernel->apply(kernel, left, left, right, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t expected;
        memcpy(&expected, (char *)left + i * bytes, sizeof expected);
        uint64_t got = arithmetic_apply(subject->arithmetic, a[i], b[i]);
        if ((got ^ expected) & mask_of(subject))
            fail_msg("operator %d on %d bits: %jx and %jx give %jx, not %jx", subject->operation,
                     subject->arithmetic.bits, a[i], b[i], got, expected & mask_of(subject));
    }
}

static const struct subject reals[] = {
    {{ARITHMETIC_SUM, ARITHMETIC_REAL, 32}, COLL_SUM, COLL_FLOAT},
    {{ARITHMETIC_SUM, ARITHMETIC_REAL, 64}, COLL_SUM, COLL_DOUBLE},
    {{ARITHMETIC_MIN, ARITHMETIC_REAL, 32}, COLL_MIN, COLL_FLOAT},
    {{ARITHMETIC_MIN, ARITHMETIC_REAL, 64}, COLL_MIN, COLL_DOUBLE},
    {{ARITHMETIC_MAX, ARITHMETIC_REAL, 32}, COLL_MAX, COLL_FLOAT},
    {{ARITHMETIC_MAX, ARITHMETIC_REAL, 64}, COLL_MAX, COLL_DOUBLE},
};

/* Zeros, subnormals, halfway cases, the largest numbers, infinities and NaNs, with both signs. */
static size_t list_edges(const struct subject *subject, uint64_t *edges)
{
    struct real_format format = real_format_of(subject->arithmetic.bits);
    uint64_t unit = UINT64_C(1) << format.fraction_bits;
    uint64_t top = format.infinity / unit;
    uint64_t bias = top / 2;
    uint64_t apart = format.fraction_bits;
    uint64_t exponents[] = {0,
                            1,
                            2,
                            bias - apart - 2,
                            bias - apart - 1,
                            bias - apart,
                            bias - 1,
                            bias,
                            top - apart - 2,
                            top - 2,
                            top - 1,
                            top};
    uint64_t fractions[] = {0, 1, 2, 3, unit / 2 - 1, unit / 2, unit / 2 + 1, unit - 2, unit - 1};
    size_t count = 0;
    for (size_t e = 0; e < COUNT_OF(exponents); e++) {
        for (size_t f = 0; f < COUNT_OF(fractions); f++) {
            edges[count++] = exponents[e] * unit + fractions[f];
            edges[count++] = exponents[e] * unit + fractions[f] + format.sign;
        }
    }
    return count;
}

static void every_pair_of_edge_cases_agrees(void **state)
{
    (void)state;
    for (const struct subject *subject = reals; subject < reals + COUNT_OF(reals); subject++) {
        uint64_t edges[BATCH];
        uint64_t repeated[BATCH];
        size_t count = list_edges(subject, edges);
        for (size_t i = 0; i < count; i++) {
            for (size_t j = 0; j < count; j++)
                repeated[j] = edges[i];
            compare(subject, repeated, edges, count);
        }
    }
}

/* Independent numbers seldom overlap, so most pairs are close, to cancel and to round. */
static void compare_seeded(const struct subject *subject, size_t pairs)
{
    uint64_t seed = (uint64_t)subject->type << 8 | subject->operation;
    uint64_t a[BATCH];
    uint64_t b[BATCH];
    unsigned bits = subject->arithmetic.bits;
    for (size_t done = 0; done < pairs; done += BATCH) {
        for (size_t i = 0; i < BATCH; i++) {
            uint64_t choice = next_random(&seed);
            uint64_t difference =
                next_random(&seed) >> (64 - bits) >> choice % bits * (choice >> 8 & 1);
            a[i] = next_random(&seed) & mask_of(subject);
            if ((choice >> 9) % 16 == 0)
                a[i] >>= bits / 4;
            b[i] = a[i] ^ difference >> (choice >> 16) % 8 ^ (choice >> 24 & 1) << (bits - 1);
        }
        compare(subject, a, b, BATCH);
    }
}

static void a_hundred_million_seeded_sums_agree(void **state)
{
    (void)state;
    for (const struct subject *subject = reals; subject < reals + COUNT_OF(reals); subject++)
        compare_seeded(subject,
                       subject->operation == COLL_SUM ? SEEDED_PAIRS / 2 : SEEDED_PAIRS / 100);
}

static void integers_of_every_width_agree(void **state)
{
    (void)state;
    static const enum coll_operator operators[] = {
        [ARITHMETIC_SUM] = COLL_SUM,   [ARITHMETIC_MIN] = COLL_MIN,
        [ARITHMETIC_MAX] = COLL_MAX,   [ARITHMETIC_AND] = COLL_BIT_AND,
        [ARITHMETIC_OR] = COLL_BIT_OR, [ARITHMETIC_XOR] = COLL_BIT_XOR};
    for (size_t operation = 0; operation < COUNT_OF(operators); operation++) {
        for (enum coll_type type = COLL_INT8; type <= COLL_UINT64; type++) {
            uint8_t number_class = type <= COLL_INT64 ? ARITHMETIC_SIGNED : ARITHMETIC_UNSIGNED;
            struct arithmetic arithmetic = {(uint8_t)operation, number_class,
                                            (uint8_t)(8 << type % 4)};
            compare_seeded(&(struct subject){arithmetic, operators[operation], type},
                           (size_t)10 * BATCH);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_edge_cases_agrees),
        cmocka_unit_test(a_hundred_million_seeded_sums_agree),
        cmocka_unit_test(integers_of_every_width_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

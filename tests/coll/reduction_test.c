/* The built-in operations, in every instruction set that this CPU has. */
#include "unit.h"

#include "base/compiler.h"
#include "coll/reduction.h"

#include <complex.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    COUNT = 203, /* Several vectors of any width, and a tail. */
    LARGEST_VECTOR_ELEMENT_BYTES = 16,
};

/* Checks one pair of operands, both ways round, at every place in a vector. */
#define ASSERT_GIVES(operation, type, a, b, result)                                                \
    assert_gives(coll_reduction(operation, COLL_TYPE_OF(type)), &(type){a}, &(type){b},            \
                 &(type){result})

static void assert_gives(const struct coll_reduction *reduction, const void *a, const void *b,
                         const void *result)
{
    _Alignas(16) static char left[COUNT * LARGEST_VECTOR_ELEMENT_BYTES];
    _Alignas(16) static char right[sizeof left];
    size_t bytes = reduction->element_bytes;
    for (size_t i = 0; i < COUNT; i++) {
        memcpy(left + i * bytes, i % 2 ? a : b, bytes);
        memcpy(right + i * bytes, i % 2 ? b : a, bytes);
    }
    reduction->apply(reduction, left, left, right, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        assert_memory_equal(left + i * bytes, result, bytes);
}

static void integers_wrap_and_keep_their_signedness(void **state)
{
    (void)state;
    ASSERT_GIVES(COLL_SUM, int32_t, INT32_MAX, 1, INT32_MIN);
    ASSERT_GIVES(COLL_SUM, int8_t, -3, 5, 2);
    ASSERT_GIVES(COLL_PRODUCT, uint16_t, 65535, 65535, 1);
    ASSERT_GIVES(COLL_PRODUCT, long, -3, 1L << 40, -(3L << 40));
    ASSERT_GIVES(COLL_MIN, short, -1, 1, -1);
    ASSERT_GIVES(COLL_MIN, unsigned short, 65535, 1, 1);
    ASSERT_GIVES(COLL_MAX, int64_t, -1, 1, 1);
    ASSERT_GIVES(COLL_MAX, size_t, SIZE_MAX, 1, SIZE_MAX);
    ASSERT_GIVES(COLL_BIT_AND, int, 6, 3, 2);
    ASSERT_GIVES(COLL_BIT_OR, int, 6, 3, 7);
    ASSERT_GIVES(COLL_BIT_XOR, int, 6, 3, 5);
    ASSERT_GIVES(COLL_LOGICAL_AND, int, 4, 3, 1);
    ASSERT_GIVES(COLL_LOGICAL_AND, int, 4, 0, 0);
    ASSERT_GIVES(COLL_LOGICAL_OR, int, 4, 0, 1);
    ASSERT_GIVES(COLL_LOGICAL_XOR, int, 4, 3, 0);
}

#define ASSERT_REAL_RULES(type, least)                                                             \
    ASSERT_GIVES(COLL_MIN, type, 0.0, -0.0, -0.0);                                                 \
    ASSERT_GIVES(COLL_MAX, type, 0.0, -0.0, 0.0);                                                  \
    ASSERT_GIVES(COLL_MIN, type, -2, 1, -2);                                                       \
    ASSERT_GIVES(COLL_MAX, type, -2, -INFINITY, -2);                                               \
    ASSERT_GIVES(COLL_MIN, type, -nan("5"), 1, NAN);                                               \
    ASSERT_GIVES(COLL_MAX, type, -nan("5"), INFINITY, NAN);                                        \
    ASSERT_GIVES(COLL_SUM, type, -nan("5"), 1, NAN);                                               \
    ASSERT_GIVES(COLL_SUM, type, INFINITY, -INFINITY, NAN);                                        \
    ASSERT_GIVES(COLL_SUM, type, -0.0, -0.0, -0.0);                                                \
    ASSERT_GIVES(COLL_SUM, type, least, least, 2 * least);                                         \
    ASSERT_GIVES(COLL_PRODUCT, type, INFINITY, 0, NAN);                                            \
    ASSERT_GIVES(COLL_PRODUCT, type, 1.5, -4, -6)

static void reals_follow_the_rules_for_zeros_and_nans(void **state)
{
    (void)state;
    ASSERT_REAL_RULES(float, FLT_TRUE_MIN);
    ASSERT_REAL_RULES(double, DBL_TRUE_MIN);

    const struct coll_reduction *min = coll_reduction(COLL_MIN, COLL_TYPE_OF(long double));
    long double values[] = {0.0L, 1 + LDBL_EPSILON, 3};
    min->apply(min, values, values, (long double[]){-0.0L, 2, NAN}, COUNT_OF(values));
    assert_true(signbit(values[0]) && values[1] == 1 + LDBL_EPSILON && isnan(values[2]));
}

static void the_programs_floating_point_modes_change_nothing(void **state)
{
    (void)state;
    static const double left[] = {1, DBL_TRUE_MIN, INFINITY};
    static const double right[] = {DBL_EPSILON / 4, DBL_TRUE_MIN, -INFINITY};
    static const double wanted[] = {1, 2 * DBL_TRUE_MIN, NAN};
    double sums[COUNT_OF(left)];
    const struct coll_reduction *sum = coll_reduction(COLL_SUM, COLL_DOUBLE);

    fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID);
#ifdef __x86_64__
    const unsigned flush_subnormals = 0x8040;
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_subnormals);
#endif
    sum->apply(sum, sums, left, right, COUNT_OF(sums));
    int rounding = fegetround();
    fesetenv(FE_DFL_ENV);
    assert_int_equal(rounding, FE_UPWARD);
    assert_memory_equal(sums, wanted, sizeof sums);
}

/* Neither the x87's precision nor what the buffer held shows in the result's bytes. */
static void long_doubles_give_the_same_bytes_everywhere(void **state)
{
    (void)state;
    static const long double left[] = {1, 2};
    static const long double right[] = {LDBL_EPSILON, 3};
    static const long double wanted[] = {1 + LDBL_EPSILON, 5};
    for (int parts = 1; parts <= 2; parts++) {
        const struct coll_reduction *sum =
            coll_reduction(COLL_SUM, parts == 1 ? COLL_LONG_DOUBLE : COLL_LONG_DOUBLE_COMPLEX);
        long double sums[COUNT_OF(left)];
        memset(sums, 0xA5, sizeof sums);
#ifdef __x86_64__
        const uint16_t double_precision = 0x27F;
        __asm__ volatile("fldcw %0" : : "m"(double_precision));
#endif
        sum->apply(sum, sums, left, right, COUNT_OF(sums) / (size_t)parts);
        fesetenv(FE_DFL_ENV);
        assert_memory_equal(sums, wanted, sizeof sums);
    }
}

static void complex_numbers_add_and_multiply(void **state)
{
    (void)state;
    ASSERT_GIVES(COLL_SUM, float complex, 1 + 2 * I, 3 - 5 * I, 4 - 3 * I);
    ASSERT_GIVES(COLL_PRODUCT, double complex, 1 + 2 * I, 3 - 5 * I, 13 + I);
}

static void the_lower_index_wins_a_tie(void **state)
{
    (void)state;
    struct pair {
        float value;
        int index;
    } low = {1, 9}, high = {2, 4}, high_again = {2, 7};
    assert_gives(coll_reduction(COLL_MIN_LOCATION, COLL_FLOAT_AND_INDEX), &low, &high, &low);
    assert_gives(coll_reduction(COLL_MAX_LOCATION, COLL_FLOAT_AND_INDEX), &low, &high, &high);
    assert_gives(coll_reduction(COLL_MAX_LOCATION, COLL_FLOAT_AND_INDEX), &high_again, &high,
                 &high);
}

static void operators_apply_only_to_their_types(void **state)
{
    (void)state;
    for (int type = 0; type < COLL_TYPES; type++) {
        assert_int_equal(!!coll_reduction(COLL_SUM, type), type <= COLL_LONG_DOUBLE_COMPLEX);
        assert_int_equal(!!coll_reduction(COLL_MAX, type), type <= COLL_LONG_DOUBLE);
        assert_int_equal(!!coll_reduction(COLL_BIT_XOR, type), type <= COLL_UINT64);
        assert_int_equal(!!coll_reduction(COLL_MIN_LOCATION, type), type >= COLL_INT16_AND_INDEX);
    }
    assert_null(coll_reduction(COLL_OPERATORS, COLL_INT8));
}

/* Bytes of all zeros and all ones are common, so that zeros, infinities and NaNs are too. */
static void fill_with_edges(unsigned char *bytes, size_t count)
{
    static const unsigned char edges[] = {0, 0, 0, 0xFF, 0xFF, 0x7F, 0x80, 0xF0};
    for (size_t i = 0; i < count; i++)
        bytes[i] = random() % 4 ? edges[random() % COUNT_OF(edges)] : (unsigned char)random();
}

static void vector_loops_give_the_bits_of_single_elements(void **state)
{
    (void)state;
    _Alignas(16) static unsigned char buffers[4][COUNT * LARGEST_VECTOR_ELEMENT_BYTES];
    srandom(1);
    for (int i = 0; i < (COLL_AVX512 + 1) * COLL_OPERATORS * COLL_LONG_DOUBLE; i++) {
        enum coll_operator operation = i % COLL_OPERATORS;
        enum coll_type type = i / COLL_OPERATORS % COLL_LONG_DOUBLE;
        const struct coll_reduction *plain = coll_reduction_using(COLL_BASELINE, operation, type);
        const struct coll_reduction *wide =
            coll_reduction_using(i / COLL_OPERATORS / COLL_LONG_DOUBLE, operation, type);
        if (!wide)
            continue;
        size_t bytes = COUNT * wide->element_bytes;
        fill_with_edges(buffers[0], bytes);
        fill_with_edges(buffers[1], bytes);
        for (size_t at = 0; at < bytes; at += wide->element_bytes)
            plain->apply(plain, buffers[2] + at, buffers[0] + at, buffers[1] + at, 1);
        wide->apply(wide, buffers[3], buffers[1], buffers[0], COUNT);
        assert_memory_equal(buffers[3], buffers[2], bytes);
        wide->apply(wide, buffers[1], buffers[0], buffers[1], COUNT);
        assert_memory_equal(buffers[1], buffers[2], bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_wrap_and_keep_their_signedness),
        cmocka_unit_test(reals_follow_the_rules_for_zeros_and_nans),
        cmocka_unit_test(the_programs_floating_point_modes_change_nothing),
        cmocka_unit_test(long_doubles_give_the_same_bytes_everywhere),
        cmocka_unit_test(complex_numbers_add_and_multiply),
        cmocka_unit_test(the_lower_index_wins_a_tie),
        cmocka_unit_test(operators_apply_only_to_their_types),
        cmocka_unit_test(vector_loops_give_the_bits_of_single_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

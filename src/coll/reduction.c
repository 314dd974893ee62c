/* The built-in operations. Each is one plain loop, which the compiler turns into vector code once
 * for each instruction set; the widest that this CPU has is chosen at run time. All give the same
 * bits: nothing is fused or reassociated, NaNs are made uniform, and the program's floating-point
 * modes do not apply. */
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#define INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#pragma GCC optimize("fp-contract=off", "no-trapping-math", "tree-vectorize",                      \
                     "vect-cost-model=dynamic")
#define INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

#include "coll/reduction.h"

#include "base/compiler.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* The value of one element of the result, from `a` and `b` of the given type. */

#define WRAPPING_SUM(type) ((type)(a + b))
#define WRAPPING_PRODUCT(type) ((type)(1U * a * b)) /* Unsigned even where `type` is promoted. */
#define LESSER(type) ((type)(a < b ? a : b))
#define GREATER(type) ((type)(a > b ? a : b))
#define BIT_AND(type) ((type)(a & b))
#define BIT_OR(type) ((type)(a | b))
#define BIT_XOR(type) ((type)(a ^ b))
#define LOGICAL_AND(type) ((type)((a != 0) & (b != 0)))
#define LOGICAL_OR(type) ((type)((a | b) != 0))
#define LOGICAL_XOR(type) ((type)((a != 0) != (b != 0)))

/* Which NaN an instruction passes on depends on the CPU and on the compiler's operand order. */
#define UNIFORM(type, value) (isnan(value) ? (type)NAN : (value))
#define REAL_SUM(type) UNIFORM(type, a + b)
#define REAL_PRODUCT(type) UNIFORM(type, a *b)

/* Equal operands differ at most in the sign of zero. */
#define SIGN_OF(x) _Generic(x, float : copysignf, double : copysign, default : copysignl)(1, x)
#define REAL_CHOICE(type, takes_a) (isunordered(a, b) ? (type)NAN : (takes_a) ? a : b)
#define REAL_MIN(type) REAL_CHOICE(type, (a < b) | ((a == b) & (SIGN_OF(a) < 0)))
#define REAL_MAX(type) REAL_CHOICE(type, (a > b) | ((a == b) & (SIGN_OF(a) > 0)))

/* Complex numbers and pairs are structs of `first` and `second`. */
#define COMPLEX(type, real, imaginary)                                                             \
    ((type){UNIFORM(__typeof__(a.first), real), UNIFORM(__typeof__(a.first), imaginary)})
#define COMPLEX_SUM(type) COMPLEX(type, a.first + b.first, a.second + b.second)
#define COMPLEX_PRODUCT(type)                                                                      \
    COMPLEX(type, a.first *b.first - a.second * b.second, a.first * b.second + a.second * b.first)

#define LOCATION(a_wins) ((a_wins) || (a.first == b.first && a.second < b.second) ? a : b)
#define MIN_LOCATION(type) LOCATION(a.first < b.first)
#define MAX_LOCATION(type) LOCATION(a.first > b.first)

#define PAIR(name, first_type, second_type)                                                        \
    typedef struct {                                                                               \
        first_type first;                                                                          \
        second_type second;                                                                        \
    } name;
PAIR(float_complex, float, float)
PAIR(double_complex, double, double)
PAIR(extended_complex, long double, long double)
PAIR(int16_pair, int16_t, int)
PAIR(int32_pair, int32_t, int)
PAIR(int64_pair, int64_t, int)
PAIR(float_pair, float, int)
PAIR(double_pair, double, int)
PAIR(extended_pair, long double, int)
typedef long double extended;

/* The operations, as rows of X(operator, coll_type, C type, value, exact). */

#define ORDERED_INTEGER(X, id, type)                                                               \
    X(COLL_MIN, id, type, LESSER, true) X(COLL_MAX, id, type, GREATER, true)

/* These are the same for signed and unsigned integers. */
#define MODULAR_INTEGER(X, id, type)                                                               \
    X(COLL_SUM, id, type, WRAPPING_SUM, true)                                                      \
    X(COLL_PRODUCT, id, type, WRAPPING_PRODUCT, true)                                              \
    X(COLL_BIT_AND, id, type, BIT_AND, true)                                                       \
    X(COLL_BIT_OR, id, type, BIT_OR, true)                                                         \
    X(COLL_BIT_XOR, id, type, BIT_XOR, true)                                                       \
    X(COLL_LOGICAL_AND, id, type, LOGICAL_AND, true)                                               \
    X(COLL_LOGICAL_OR, id, type, LOGICAL_OR, true)                                                 \
    X(COLL_LOGICAL_XOR, id, type, LOGICAL_XOR, true)

#define INTEGER(X, SHARING, bits)                                                                  \
    MODULAR_INTEGER(X, COLL_UINT##bits, uint##bits##_t)                                            \
    MODULAR_INTEGER(SHARING, COLL_INT##bits, uint##bits##_t)                                       \
    ORDERED_INTEGER(X, COLL_UINT##bits, uint##bits##_t)                                            \
    ORDERED_INTEGER(X, COLL_INT##bits, int##bits##_t)

#define REAL(X, id, type)                                                                          \
    X(COLL_SUM, id, type, REAL_SUM, false)                                                         \
    X(COLL_PRODUCT, id, type, REAL_PRODUCT, false)                                                 \
    X(COLL_MIN, id, type, REAL_MIN, true)                                                          \
    X(COLL_MAX, id, type, REAL_MAX, true)

#define LOCATED(X, id, type, exact)                                                                \
    X(COLL_MIN_LOCATION, id, type, MIN_LOCATION, exact)                                            \
    X(COLL_MAX_LOCATION, id, type, MAX_LOCATION, exact)

/* SHARING is for rows whose loop another row defines. */
#define VECTOR_OPERATIONS(X, SHARING)                                                              \
    INTEGER(X, SHARING, 8)                                                                         \
    INTEGER(X, SHARING, 16)                                                                        \
    INTEGER(X, SHARING, 32)                                                                        \
    INTEGER(X, SHARING, 64)                                                                        \
    REAL(X, COLL_FLOAT, float)                                                                     \
    REAL(X, COLL_DOUBLE, double)                                                                   \
    X(COLL_SUM, COLL_FLOAT_COMPLEX, float_complex, COMPLEX_SUM, false)                             \
    X(COLL_SUM, COLL_DOUBLE_COMPLEX, double_complex, COMPLEX_SUM, false)

/* Complex products are here because GCC 12 fuses their vector form whatever it is told. */
#define SCALAR_OPERATIONS(X)                                                                       \
    REAL(X, COLL_LONG_DOUBLE, extended)                                                            \
    X(COLL_SUM, COLL_LONG_DOUBLE_COMPLEX, extended_complex, COMPLEX_SUM, false)                    \
    X(COLL_PRODUCT, COLL_FLOAT_COMPLEX, float_complex, COMPLEX_PRODUCT, false)                     \
    X(COLL_PRODUCT, COLL_DOUBLE_COMPLEX, double_complex, COMPLEX_PRODUCT, false)                   \
    X(COLL_PRODUCT, COLL_LONG_DOUBLE_COMPLEX, extended_complex, COMPLEX_PRODUCT, false)            \
    LOCATED(X, COLL_INT16_AND_INDEX, int16_pair, true)                                             \
    LOCATED(X, COLL_INT32_AND_INDEX, int32_pair, true)                                             \
    LOCATED(X, COLL_INT64_AND_INDEX, int64_pair, true)                                             \
    LOCATED(X, COLL_FLOAT_AND_INDEX, float_pair, false)                                            \
    LOCATED(X, COLL_DOUBLE_AND_INDEX, double_pair, false)                                          \
    LOCATED(X, COLL_LONG_DOUBLE_AND_INDEX, extended_pair, false)

/* How many long doubles begin an element. */
#define EXTENDED_PARTS(type)                                                                       \
    _Generic((type){0}, extended : 1, extended_complex : 2, extended_pair : 1, default : 0)

/* The x87 stores 10 bytes of a long double. The rest would keep whatever the buffer last held,
 * which differs from rank to rank. */
ALWAYS_INLINE void clear_padding(void *element, int extended_parts)
{
    const size_t stored_bytes = LDBL_MANT_DIG == 64 ? 10 : sizeof(extended);
    for (int i = 0; i < extended_parts; i++)
        memset((char *)((extended *)element + i) + stored_bytes, 0,
               sizeof(extended) - stored_bytes);
}

/* The x87, which does long doubles, has modes of its own, and its precision is one of them. */
ALWAYS_INLINE bool has_default_extended_modes(void)
{
#if defined(__x86_64__)
    const uint16_t modes = 0xF3F; /* Rounding, precision and traps. */
    const uint16_t defaults = 0x33F;
    uint16_t control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    return (control & modes) == defaults;
#else
    return true;
#endif
}

/* Whether this thread rounds to nearest, keeps subnormals and traps nothing. */
ALWAYS_INLINE bool has_default_modes(void)
{
#if defined(__x86_64__)
    const unsigned exception_flags = 0x3F;
    const unsigned all_masked = 0x1F80;
    return (__builtin_ia32_stmxcsr() & ~exception_flags) == all_masked;
#elif defined(__aarch64__)
    const uint64_t modes = 0x1C09F00; /* Flushing, rounding and traps. */
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return (control & modes) == 0;
#else
    return fegetround() == FE_TONEAREST;
#endif
}

/* Linking with -ffast-math is enough to change the modes, and the reflex knows nothing of them. */
COLD static void apply_in_default_modes(const struct coll_reduction *self, void *result,
                                        const void *left, const void *right, size_t count)
{
    fenv_t programs;
    fegetenv(&programs);
    fesetenv(FE_DFL_ENV);
    self->apply(self, result, left, right, count);
    fesetenv(&programs);
}

#define LOOP(set, attributes, type, value)                                                         \
    attributes static void set##_##value##_##type(const struct coll_reduction *self, void *result, \
                                                  const void *left, const void *right,             \
                                                  size_t count)                                    \
    {                                                                                              \
        if (UNLIKELY(!has_default_modes() ||                                                       \
                     (EXTENDED_PARTS(type) > 0 && !has_default_extended_modes()))) {               \
            apply_in_default_modes(self, result, left, right, count);                              \
            return;                                                                                \
        }                                                                                          \
        INDEPENDENT_ITERATIONS                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            type a = ((const type *)left)[i];                                                      \
            type b = ((const type *)right)[i];                                                     \
            ((type *)result)[i] = value(type);                                                     \
            clear_padding((type *)result + i, EXTENDED_PARTS(type));                               \
        }                                                                                          \
    }

#define ROW(set, operation, id, type, value, exact)                                                \
    [operation][id] = {set##_##value##_##type, sizeof(type), id, operation, true, exact, false},

#define NO_LOOP(...)

typedef struct coll_reduction reduction_table[COLL_OPERATORS][COLL_TYPES];

/* The baseline includes SSE2 on x86-64 and NEON on AArch64. */
#define BASELINE_LOOP(operation, id, type, value, exact) LOOP(baseline, , type, value)
#define BASELINE_ROW(...) ROW(baseline, __VA_ARGS__)
VECTOR_OPERATIONS(BASELINE_LOOP, NO_LOOP)
SCALAR_OPERATIONS(BASELINE_LOOP)
static const reduction_table baseline = {VECTOR_OPERATIONS(BASELINE_ROW, BASELINE_ROW)
                                             SCALAR_OPERATIONS(BASELINE_ROW)};

#ifdef __x86_64__
#define AVX2_LOOP(operation, id, type, value, exact)                                               \
    LOOP(avx2, __attribute__((target("avx2"))), type, value)
#define AVX2_ROW(...) ROW(avx2, __VA_ARGS__)
VECTOR_OPERATIONS(AVX2_LOOP, NO_LOOP)
static const reduction_table avx2 = {VECTOR_OPERATIONS(AVX2_ROW, AVX2_ROW)};

#define AVX512_LOOP(operation, id, type, value, exact)                                             \
    LOOP(avx512, __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl"))), type, value)
#define AVX512_ROW(...) ROW(avx512, __VA_ARGS__)
VECTOR_OPERATIONS(AVX512_LOOP, NO_LOOP)
static const reduction_table avx512 = {VECTOR_OPERATIONS(AVX512_ROW, AVX512_ROW)};
#endif

/* NULL if this CPU lacks the instructions. */
static const reduction_table *table_for(enum coll_instructions instructions)
{
#ifdef __x86_64__
    if (instructions == COLL_AVX512 && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return &avx512;
    if (instructions == COLL_AVX2 && __builtin_cpu_supports("avx2"))
        return &avx2;
#endif
    return instructions == COLL_BASELINE ? &baseline : NULL;
}

const struct coll_reduction *coll_reduction_using(enum coll_instructions instructions,
                                                  enum coll_operator operation, enum coll_type type)
{
    const reduction_table *table = table_for(instructions);
    if (!table || (unsigned)operation >= COLL_OPERATORS || (unsigned)type >= COLL_TYPES)
        return NULL;
    const struct coll_reduction *reduction = &(*table)[operation][type];
    return reduction->apply ? reduction : NULL;
}

const struct coll_reduction *coll_reduction(enum coll_operator operation, enum coll_type type)
{
    const struct coll_reduction *reduction = NULL;
    for (int set = COLL_AVX512; !reduction && set >= COLL_BASELINE; set--)
        reduction = coll_reduction_using((enum coll_instructions)set, operation, type);
    return reduction;
}

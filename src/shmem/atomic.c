/* Atomic memory operations. Each kind is compiled once for each width, on bare bits; the typed
 * functions convert their values and jump there. */
#include "shmem/access.h"

ALWAYS_INLINE void apply(const void *dest, struct atomic atomic, void *result, enum rma_return when,
                         int pe, shmem_ctx_t ctx, const char *call)
{
    bool may_be_constant = atomic.kind == ATOMIC_LOAD && (uintptr_t)dest % atomic.width == 0;
    struct remote word = may_be_constant ? access_source(dest, atomic.width, pe, ctx, call)
                                         : access_word(dest, atomic.width, pe, ctx, call);
    rma_atomic(context_operations(ctx), word, atomic, result, when);
}

/* The three forms of an operation. Not every kind has each. */
#define DEFINE_FORMS(kind, bits)                                                                   \
    UNUSED OUT_OF_LINE void update_##kind##_##bits(const void *dest, uint64_t operand, int pe,     \
                                                   shmem_ctx_t ctx, const char *call)              \
    {                                                                                              \
        struct atomic atomic = {ATOMIC_##kind, (bits) / CHAR_BIT, operand, 0};                     \
        apply(dest, atomic, NULL, RMA_REUSABLE, pe, ctx, call);                                    \
    }                                                                                              \
    OUT_OF_LINE uint##bits##_t fetch_##kind##_##bits(const void *dest, uint64_t operand,           \
                                                     uint64_t expected, int pe, shmem_ctx_t ctx,   \
                                                     const char *call)                             \
    {                                                                                              \
        struct atomic atomic = {ATOMIC_##kind, (bits) / CHAR_BIT, operand, expected};              \
        uint##bits##_t earlier;                                                                    \
        apply(dest, atomic, &earlier, RMA_REUSABLE, pe, ctx, call);                                \
        return earlier;                                                                            \
    }                                                                                              \
    OUT_OF_LINE void fetch_later_##kind##_##bits(void *fetch, const void *dest, uint64_t operand,  \
                                                 uint64_t expected, int pe, shmem_ctx_t ctx,       \
                                                 const char *call)                                 \
    {                                                                                              \
        struct atomic atomic = {ATOMIC_##kind, (bits) / CHAR_BIT, operand, expected};              \
        require_pointer(call, "fetch", fetch);                                                     \
        apply(dest, atomic, fetch, RMA_LATER, pe, ctx, call);                                      \
    }

#define DEFINE_KIND(kind) DEFINE_FORMS(kind, 32) DEFINE_FORMS(kind, 64)

DEFINE_KIND(LOAD)
DEFINE_KIND(SWAP)
DEFINE_KIND(COMPARE_SWAP)
DEFINE_KIND(ADD)
DEFINE_KIND(AND)
DEFINE_KIND(OR)
DEFINE_KIND(XOR)

/* The function of a form and kind for a type, and the bits of one of the type's values. */
#define FORM(T, form, kind)                                                                        \
    __builtin_choose_expr(sizeof(T) == sizeof(uint32_t), form##_##kind##_32, form##_##kind##_64)
#define WORD_OF(T)                                                                                 \
    __typeof__(__builtin_choose_expr(sizeof(T) == sizeof(uint32_t), (uint32_t)0, (uint64_t)0))
#define EITHER(T)                                                                                  \
    union {                                                                                        \
        T typed;                                                                                   \
        WORD_OF(T) bits;                                                                           \
    }
#define BITS(T, value) ((EITHER(T)){.typed = (value)}.bits)

/* In these, `parameters` include `dest` and `pe`; the operands are made from the others. */

#define DEFINE_UPDATE(API_FORMS, T, name, kind, parameters, operand)                               \
    API_FORMS(void, name, parameters, FORM(T, update, kind)(dest, BITS(T, operand), pe, ctx, CALL))

#define DEFINE_FETCH(API_FORMS, T, name, kind, parameters, operand, expected)                      \
    API_FORMS(T, name, parameters, {                                                               \
        EITHER(T) earlier;                                                                         \
        earlier.bits =                                                                             \
            FORM(T, fetch, kind)(dest, BITS(T, operand), BITS(T, expected), pe, ctx, CALL);        \
        return earlier.typed;                                                                      \
    })

#define DEFINE_FETCHES(T, name, kind, parameters, operand, expected)                               \
    DEFINE_FETCH(API_WITH_CONTEXT, T, name, kind, parameters, operand, expected)                   \
    API_WITH_CONTEXT(void, name##_nbi, (T * fetch, SINEW_UNPACK parameters),                       \
                     FORM(T, fetch_later, kind)(fetch, dest, BITS(T, operand), BITS(T, expected),  \
                                                pe, ctx, CALL))

#define NO_VALUE(T) (T * dest, int pe)
#define ONE_VALUE(T) (T * dest, T value, int pe)
#define TWO_VALUES(T) (T * dest, T cond, T value, int pe)

#define DEFINE_EXTENDED(T, stem, ...)                                                              \
    DEFINE_UPDATE(API_WITH_CONTEXT, T, stem##_atomic_set, SWAP, ONE_VALUE(T), value)               \
    DEFINE_FETCHES(T, stem##_atomic_swap, SWAP, ONE_VALUE(T), value, 0)                            \
    DEFINE_FETCHES(T, stem##_atomic_fetch, LOAD, NO_VALUE(const T), 0, 0)

#define DEFINE_OPERATOR(T, stem, name, kind)                                                       \
    DEFINE_UPDATE(API_WITH_CONTEXT, T, stem##_atomic_##name, kind, ONE_VALUE(T), value)            \
    DEFINE_FETCHES(T, stem##_atomic_fetch_##name, kind, ONE_VALUE(T), value, 0)

#define DEFINE_STANDARD(T, stem, ...)                                                              \
    DEFINE_OPERATOR(T, stem, add, ADD)                                                             \
    DEFINE_UPDATE(API_WITH_CONTEXT, T, stem##_atomic_inc, ADD, NO_VALUE(T), 1)                     \
    DEFINE_FETCHES(T, stem##_atomic_fetch_inc, ADD, NO_VALUE(T), 1, 0)                             \
    DEFINE_FETCHES(T, stem##_atomic_compare_swap, COMPARE_SWAP, TWO_VALUES(T), value, cond)

#define DEFINE_OLD_EXTENDED(T, stem, ...)                                                          \
    DEFINE_UPDATE(API_IN_DEFAULT_CONTEXT, T, stem##_set, SWAP, ONE_VALUE(T), value)                \
    DEFINE_FETCH(API_IN_DEFAULT_CONTEXT, T, stem##_swap, SWAP, ONE_VALUE(T), value, 0)             \
    DEFINE_FETCH(API_IN_DEFAULT_CONTEXT, T, stem##_fetch, LOAD, NO_VALUE(const T), 0, 0)

#define DEFINE_OLD_STANDARD(T, stem, ...)                                                          \
    DEFINE_UPDATE(API_IN_DEFAULT_CONTEXT, T, stem##_add, ADD, ONE_VALUE(T), value)                 \
    DEFINE_UPDATE(API_IN_DEFAULT_CONTEXT, T, stem##_inc, ADD, NO_VALUE(T), 1)                      \
    DEFINE_FETCH(API_IN_DEFAULT_CONTEXT, T, stem##_fadd, ADD, ONE_VALUE(T), value, 0)              \
    DEFINE_FETCH(API_IN_DEFAULT_CONTEXT, T, stem##_finc, ADD, NO_VALUE(T), 1, 0)                   \
    DEFINE_FETCH(API_IN_DEFAULT_CONTEXT, T, stem##_cswap, COMPARE_SWAP, TWO_VALUES(T), value, cond)

SINEW_EXTENDED_AMO_TYPES(DEFINE_EXTENDED, )
SINEW_AMO_TYPES(DEFINE_STANDARD, )
SINEW_BITWISE_AMO_TYPES(DEFINE_OPERATOR, and, AND)
SINEW_BITWISE_AMO_TYPES(DEFINE_OPERATOR, or, OR)
SINEW_BITWISE_AMO_TYPES(DEFINE_OPERATOR, xor, XOR)
SINEW_EXTENDED_AMO_TYPES(DEFINE_OLD_EXTENDED, )
SINEW_AMO_TYPES(DEFINE_OLD_STANDARD, )

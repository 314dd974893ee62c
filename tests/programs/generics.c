/* Each type-generic name reaches the function of its argument's type, with a context and without.
 * The text is C11 and C++ at once: the header test builds it as both. */
#include "check.h"
#include "types.h"

/* Each test works on memory that only this PE addresses on the next. */
static void *space;
static uint64_t arrivals;
static shmem_ctx_t context;

/* A call's leading arguments: none, or the context. */
#define PLAIN(name, ...) shmem_##name(__VA_ARGS__)
#define IN_CONTEXT(name, ...) shmem_##name(context, __VA_ARGS__)
#define QUIET() (shmem_quiet(), shmem_ctx_quiet(context))

#define DEFINE_RMA(T, stem, DO)                                                                    \
    static void rma##stem##_##DO(void)                                                             \
    {                                                                                              \
        T *there = (T *)space;                                                                     \
        T sent[] = {1, 2, 3, 4};                                                                   \
        T got[10] = {0};                                                                           \
        DO(p, there, (T)9, right);                                                                 \
        DO(put, there + 1, sent, 1, right);                                                        \
        DO(put_nbi, there + 2, sent + 1, 1, right);                                                \
        DO(iput, there + 3, sent, 2, 3, 2, right);                                                 \
        DO(put_signal, there + 4, sent + 2, 1, &arrivals, 1, SHMEM_SIGNAL_ADD, right);             \
        DO(put_signal_nbi, there + 6, sent, 1, &arrivals, 1, SHMEM_SIGNAL_ADD, right);             \
        DO(ibput, there + 7, sent + 1, 2, 2, 2, 1, right);                                         \
        QUIET();                                                                                   \
        DO(get, got, there, 3, right);                                                             \
        DO(get_nbi, got + 3, there + 3, 2, right);                                                 \
        DO(iget, got + 5, there + 5, 1, 1, 2, right);                                              \
        DO(ibget, got + 7, there + 7, 2, 2, 2, 1, right);                                          \
        QUIET();                                                                                   \
        T expected[] = {9, 1, 2, 1, 3, 4, 1, 2, 3, 0};                                             \
        for (size_t i = 0; i < COUNT_OF(got); i++)                                                 \
            CHECK(got[i] == expected[i]);                                                          \
        CHECK(DO(g, (const T *)there + 5, right) == 4);                                            \
    }

#define DEFINE_EXTENDED(T, stem, DO)                                                               \
    static void extended##stem##_##DO(void)                                                        \
    {                                                                                              \
        T *there = (T *)space;                                                                     \
        T odd = (T)-5 / 2;                                                                         \
        T got;                                                                                     \
        DO(atomic_set, there, odd, right);                                                         \
        QUIET();                                                                                   \
        CHECK(DO(atomic_swap, there, (T)7, right) == odd);                                         \
        CHECK(DO(atomic_fetch, (const T *)there, right) == 7);                                     \
        DO(atomic_swap_nbi, &got, there, odd, right);                                              \
        QUIET();                                                                                   \
        CHECK(got == 7);                                                                           \
        DO(atomic_fetch_nbi, &got, there, right);                                                  \
        QUIET();                                                                                   \
        CHECK(got == odd);                                                                         \
    }

/* The first step carries through the whole word, and must not reach the next. */
#define DEFINE_STANDARD(T, stem, DO)                                                               \
    static void standard##stem##_##DO(void)                                                        \
    {                                                                                              \
        T *there = (T *)space;                                                                     \
        T first[] = {(T)-1, 99};                                                                   \
        T got[3];                                                                                  \
        DO(put, there, first, 2, right);                                                           \
        QUIET();                                                                                   \
        CHECK(DO(atomic_fetch_inc, there, right) == (T)-1);                                        \
        CHECK(DO(atomic_fetch_add, there, (T)5, right) == 0);                                      \
        CHECK(DO(atomic_compare_swap, there, (T)4, (T)50, right) == 5);                            \
        CHECK(DO(atomic_compare_swap, there, (T)5, (T)10, right) == 5);                            \
        DO(atomic_inc, there, right);                                                              \
        DO(atomic_add, there, (T)-3, right);                                                       \
        QUIET();                                                                                   \
        DO(atomic_fetch_inc_nbi, &got[0], there, right);                                           \
        QUIET();                                                                                   \
        DO(atomic_fetch_add_nbi, &got[1], there, (T)3, right);                                     \
        QUIET();                                                                                   \
        DO(atomic_compare_swap_nbi, &got[2], there, (T)12, (T)1, right);                           \
        QUIET();                                                                                   \
        CHECK(got[0] == 8 && got[1] == 9 && got[2] == 12);                                         \
        CHECK(DO(g, there, right) == 1 && DO(g, there + 1, right) == 99);                          \
    }

#define CHECK_OPERATOR(T, DO, name, operator)                                                      \
    do {                                                                                           \
        T *there = (T *)space;                                                                     \
        T first[] = {12, 12, 12};                                                                  \
        T got[4];                                                                                  \
        DO(put, there, first, 3, right);                                                           \
        QUIET();                                                                                   \
        DO(atomic_##name, there, (T)~10, right);                                                   \
        DO(atomic_fetch_##name##_nbi, &got[3], there + 1, (T)~10, right);                          \
        CHECK(DO(atomic_fetch_##name, there + 2, (T)~10, right) == 12);                            \
        QUIET();                                                                                   \
        DO(get, got, there, 3, right);                                                             \
        CHECK(got[0] == (T)(12 operator~10) && got[1] == got[0] && got[2] == got[0] &&             \
              got[3] == 12);                                                                       \
    } while (0)

#define DEFINE_BITWISE(T, stem, DO)                                                                \
    static void bitwise##stem##_##DO(void)                                                         \
    {                                                                                              \
        CHECK_OPERATOR(T, DO, and, &);                                                             \
        CHECK_OPERATOR(T, DO, or, |);                                                              \
        CHECK_OPERATOR(T, DO, xor, ^);                                                             \
    }

#define DEFINE_BOTH(T, stem, DEFINE) DEFINE(T, stem, PLAIN) DEFINE(T, stem, IN_CONTEXT)
RMA_TYPES(DEFINE_BOTH, DEFINE_RMA)
EXTENDED_AMO_TYPES(DEFINE_BOTH, DEFINE_EXTENDED)
AMO_TYPES(DEFINE_BOTH, DEFINE_STANDARD)
BITWISE_AMO_TYPES(DEFINE_BOTH, DEFINE_BITWISE)

#define RUN_BOTH(T, stem, test)                                                                    \
    test##stem##_PLAIN();                                                                          \
    test##stem##_IN_CONTEXT();

static void names_shared_with_functions(void)
{
    static uint64_t word;
    static long work[SHMEM_SYNC_SIZE];
    shmem_signal_set(&word, 1, right);
    shmem_quiet();
    shmem_signal_add(context, &word, 2, right);
    shmem_ctx_quiet(context);
    CHECK(shmem_sync(SHMEM_TEAM_WORLD) == 0 && word == 3);
    shmem_sync(0, 0, pes, work);
    shmem_signal_set(context, &word, 10, right);
    shmem_ctx_quiet(context);
    shmem_signal_add(&word, 20, right);
    shmem_wait_until(&word, SHMEM_CMP_EQ, (uint64_t)30);
}

int main(void)
{
    const uint64_t distinct_rma_types = 14;
    start();
    space = symmetric_zeros(10, sizeof(long double));
    CHECK(shmem_ctx_create(0, &context) == 0);
    RMA_TYPES(RUN_BOTH, rma)
    EXTENDED_AMO_TYPES(RUN_BOTH, extended)
    AMO_TYPES(RUN_BOTH, standard)
    BITWISE_AMO_TYPES(RUN_BOTH, bitwise)
    names_shared_with_functions();
    CHECK(shmem_signal_fetch(&arrivals) == 4 * distinct_rma_types);
    return finish();
}

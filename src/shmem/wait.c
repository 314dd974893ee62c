/* Waits for, and tests, comparisons on this PE's own symmetric words. */
#include "core/engine.h"
#include "shmem/access.h"

#include <inttypes.h>
#include <string.h>

#define NO_INDEX SIZE_MAX

/* The words that a call looks at, and what it asks of them. A lone word is a set of one. */
struct wait_set {
    const char *call;
    const void *words;
    size_t count;
    const int *status; /* NULL, or nonzero for each word that is left out. */
    int cmp;
    const void *values;
    size_t value_stride; /* In words: 1 if each has a value of its own, otherwise 0. */
    size_t width;
    bool is_signed;
};

/* Reads a word as a key: a number whose unsigned order is the order of the set's type. Pairs with
 * the release in the writer's fence or atomic operation. */
ALWAYS_INLINE uint64_t load_key(const struct wait_set *set, const void *array, size_t index)
{
    uint64_t bits;
    if (set->width == sizeof(uint64_t))
        bits = __atomic_load_n((const uint64_t *)array + index, __ATOMIC_ACQUIRE);
    else if (set->width == sizeof(uint32_t))
        bits = __atomic_load_n((const uint32_t *)array + index, __ATOMIC_ACQUIRE);
    else
        bits = __atomic_load_n((const uint16_t *)array + index, __ATOMIC_ACQUIRE);
    return bits ^ (uint64_t)set->is_signed << (set->width * CHAR_BIT - 1);
}

ALWAYS_INLINE bool compares(uint64_t key, int cmp, uint64_t against)
{
    if (key == against)
        return cmp & SHMEM_CMP_EQ;
    return cmp & (key < against ? SHMEM_CMP_LT : SHMEM_CMP_GT);
}

ALWAYS_INLINE bool is_included(const struct wait_set *set, size_t index)
{
    return !set->status || set->status[index] == 0;
}

ALWAYS_INLINE bool is_satisfied(const struct wait_set *set, size_t index)
{
    return compares(load_key(set, set->words, index), set->cmp,
                    load_key(set, set->values, index * set->value_stride));
}

ALWAYS_INLINE void check(const struct wait_set *set)
{
    if (UNLIKELY(set->cmp < SHMEM_CMP_LT || set->cmp > SHMEM_CMP_GE))
        fatal(set->call, "cmp is %d; it must be one of the SHMEM_CMP_ constants", set->cmp);
    if (set->count == 0) {
        require_initialized(set->call);
        return;
    }
    access_word(set->words, set->width, engine.rank, SHMEM_CTX_DEFAULT, set->call);
    if (set->count > 1)
        access_target(set->words, bytes_of(set->count, set->width), engine.rank, SHMEM_CTX_DEFAULT,
                      set->call);
    require_pointer(set->call, "cmp_values", set->values);
}

static bool is_empty(const struct wait_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (is_included(set, i))
            return false;
    return true;
}

/* The first word from `index` on that is in the set and is not satisfied, or the count. */
ALWAYS_INLINE size_t skip_satisfied(const struct wait_set *set, size_t index)
{
    while (index < set->count && (!is_included(set, index) || is_satisfied(set, index)))
        index++;
    return index;
}

/* Repeated calls must come to report every satisfied word. A cursor could fall into step with a
 * program that alternates between sets; a pseudo-random start cannot. */
static size_t find_any(const struct wait_set *set)
{
    static THREAD_LOCAL uint64_t state;
    if (set->count == 0)
        return NO_INDEX;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    size_t index = (state >> 24) % set->count;
    for (size_t i = 0; i < set->count; i++) {
        if (is_included(set, index) && is_satisfied(set, index))
            return index;
        index = index + 1 < set->count ? index + 1 : 0;
    }
    return NO_INDEX;
}

static size_t find_some(const struct wait_set *set, size_t *indices)
{
    size_t found = 0;
    if (set->count > 0)
        require_pointer(set->call, "indices", indices);
    for (size_t i = 0; i < set->count; i++)
        if (is_included(set, i) && is_satisfied(set, i))
            indices[found++] = i;
    return found;
}

static void say_value(const struct wait_set *set, const void *array, size_t index)
{
    uint64_t key = load_key(set, array, index);
    if (set->is_signed)
        hang_say("%" PRId64, (int64_t)(key - (UINT64_C(1) << (set->width * CHAR_BIT - 1))));
    else
        hang_say("%" PRIu64, key);
}

COLD static void explain(const struct wait_set *set)
{
    static const char *const signs[] = {
        [SHMEM_CMP_LT] = "<",  [SHMEM_CMP_LE] = "<=", [SHMEM_CMP_EQ] = "==",
        [SHMEM_CMP_NE] = "!=", [SHMEM_CMP_GE] = ">=", [SHMEM_CMP_GT] = ">"};
    size_t count = 0;
    for (size_t i = 0; (i = skip_satisfied(set, i)) < set->count; i++) {
        if (!hang_list_item(&count))
            continue;
        hang_say("the word at ");
        hang_say_address((const char *)set->words + i * set->width);
        hang_say(", now ");
        say_value(set, set->words, i);
        hang_say(", to be %s ", signs[set->cmp]);
        say_value(set, set->values, i * set->value_stride);
    }
    hang_list_end(count);
}

/* It makes copies, so that a wait for one word can keep its set and its value in registers. */
ALWAYS_INLINE void explain_one(const struct wait_set *set)
{
    uint64_t value;
    struct wait_set copy = {.words = set->words,
                            .count = 1,
                            .cmp = set->cmp,
                            .values = &value,
                            .width = set->width,
                            .is_signed = set->is_signed};
    memcpy(&value, set->values, set->width);
    explain(&copy);
}

/* A test may be the only call in the program's loop, so it has to keep things moving. */
ALWAYS_INLINE bool conclude_test(const struct wait_set *set, bool succeeded)
{
    if (UNLIKELY(profile.is_on) && succeeded)
        profile_notice_memory(set->words, set->count * set->width);
    if (succeeded)
        flush_batches();
    else
        WAIT_TESTED_FOR(explain(set));
    return succeeded;
}

ALWAYS_INLINE void wait_one(const struct wait_set *set)
{
    check(set);
    WAIT_FOR(is_satisfied(set, 0), set->words, set->width, explain_one(set));
}

OUT_OF_LINE void wait_all(const struct wait_set *set)
{
    size_t next = 0;
    check(set);
    WAIT_FOR((next = skip_satisfied(set, next)) == set->count, set->words, set->count * set->width,
             explain(set));
}

OUT_OF_LINE size_t wait_any(const struct wait_set *set)
{
    size_t index = NO_INDEX;
    check(set);
    if (!is_empty(set))
        WAIT_FOR((index = find_any(set)) != NO_INDEX, set->words, set->count * set->width,
                 explain(set));
    return index;
}

OUT_OF_LINE size_t wait_some(const struct wait_set *set, size_t *indices)
{
    size_t found = 0;
    check(set);
    if (!is_empty(set))
        WAIT_FOR((found = find_some(set, indices)) > 0, set->words, set->count * set->width,
                 explain(set));
    return found;
}

OUT_OF_LINE int test_all(const struct wait_set *set)
{
    check(set);
    return conclude_test(set, skip_satisfied(set, 0) == set->count);
}

OUT_OF_LINE size_t test_any(const struct wait_set *set)
{
    check(set);
    size_t index = find_any(set);
    conclude_test(set, index != NO_INDEX);
    return index;
}

OUT_OF_LINE size_t test_some(const struct wait_set *set, size_t *indices)
{
    check(set);
    size_t found = find_some(set, indices);
    conclude_test(set, found > 0);
    return found;
}

#define SET(T, words, count, status, cmp, values, value_stride)                                    \
    (&(struct wait_set){CALL, words, count, status, cmp, values, value_stride, sizeof(T),          \
                        (T)-1 < 1})
#define ONE(T, word, cmp, value) SET(T, word, 1, NULL, cmp, &(value), 0)

/* A wait for one word is half of every round trip, so its loop is compiled for its type. */
#define DEFINE_WAIT_UNTIL(T, stem)                                                                 \
    API(void, shmem##stem##_wait_until, (T * ivar, int cmp, T cmp_value))                          \
    {                                                                                              \
        wait_one(ONE(T, ivar, cmp, cmp_value));                                                    \
    }

#define DEFINE_ONE(T, stem, ...)                                                                   \
    DEFINE_WAIT_UNTIL(T, stem)                                                                     \
    API(int, shmem##stem##_test, (T * ivar, int cmp, T cmp_value))                                 \
    {                                                                                              \
        return test_all(ONE(T, ivar, cmp, cmp_value));                                             \
    }

#define DEFINE_OLD_WAIT(T, stem, ...)                                                              \
    API(void, shmem##stem##_wait, (T * ivar, T cmp_value))                                         \
    {                                                                                              \
        wait_one(ONE(T, ivar, SHMEM_CMP_NE, cmp_value));                                           \
    }

/* `V against` is the last parameter, and `set` the wait set that the parameters describe. */
#define DEFINE_SET_FORMS(T, stem, suffix, V, set)                                                  \
    API(void, shmem##stem##_wait_until_all##suffix,                                                \
        (T * ivars, size_t nelems, const int *status, int cmp, V against))                         \
    {                                                                                              \
        wait_all(set);                                                                             \
    }                                                                                              \
    API(size_t, shmem##stem##_wait_until_any##suffix,                                              \
        (T * ivars, size_t nelems, const int *status, int cmp, V against))                         \
    {                                                                                              \
        return wait_any(set);                                                                      \
    }                                                                                              \
    API(size_t, shmem##stem##_wait_until_some##suffix,                                             \
        (T * ivars, size_t nelems, size_t * indices, const int *status, int cmp, V against))       \
    {                                                                                              \
        return wait_some(set, indices);                                                            \
    }                                                                                              \
    API(int, shmem##stem##_test_all##suffix,                                                       \
        (T * ivars, size_t nelems, const int *status, int cmp, V against))                         \
    {                                                                                              \
        return test_all(set);                                                                      \
    }                                                                                              \
    API(size_t, shmem##stem##_test_any##suffix,                                                    \
        (T * ivars, size_t nelems, const int *status, int cmp, V against))                         \
    {                                                                                              \
        return test_any(set);                                                                      \
    }                                                                                              \
    API(size_t, shmem##stem##_test_some##suffix,                                                   \
        (T * ivars, size_t nelems, size_t * indices, const int *status, int cmp, V against))       \
    {                                                                                              \
        return test_some(set, indices);                                                            \
    }

#define DEFINE_SETS(T, stem, ...)                                                                  \
    DEFINE_SET_FORMS(T, stem, , T, SET(T, ivars, nelems, status, cmp, &against, 0))                \
    DEFINE_SET_FORMS(T, stem, _vector, const T *, SET(T, ivars, nelems, status, cmp, against, 1))

SINEW_AMO_TYPES(DEFINE_ONE, )
SINEW_AMO_TYPES(DEFINE_SETS, )
SINEW_SHORTS(DEFINE_ONE, )
SINEW_SHORTS(DEFINE_SETS, )
SINEW_OLD_INTEGER_TYPES(DEFINE_OLD_WAIT, )
DEFINE_OLD_WAIT(long, )
DEFINE_WAIT_UNTIL(long, )

API(uint64_t, shmem_signal_wait_until, (uint64_t * sig_addr, int cmp, uint64_t cmp_value))
{
    const struct wait_set *set = ONE(uint64_t, sig_addr, cmp, cmp_value);
    uint64_t seen;
    check(set);
    WAIT_FOR(compares(seen = load_key(set, sig_addr, 0), cmp, cmp_value), sig_addr, sizeof seen,
             explain_one(set));
    return seen;
}

/* Programs poll with this, and a signal that is as this thread last saw it is a test in vain. */
API(uint64_t, shmem_signal_fetch, (const uint64_t *sig_addr))
{
    static THREAD_LOCAL uint64_t last_seen;
    access_word(sig_addr, sizeof *sig_addr, engine.rank, SHMEM_CTX_DEFAULT, CALL);
    uint64_t seen = __atomic_load_n(sig_addr, __ATOMIC_ACQUIRE);
    conclude_test(ONE(uint64_t, sig_addr, SHMEM_CMP_NE, last_seen), seen != last_seen);
    last_seen = seen;
    return seen;
}
